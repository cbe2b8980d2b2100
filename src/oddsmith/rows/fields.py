"""Find one-hot fields: runs of sparse columns of which every row sets exactly one.

Such a run adds up to the intercept's column, so the loss cannot tell the two apart.
"""

import numpy as np

from oddsmith.arrays import IntArray
from oddsmith.rows.design import Design, Moments, spread_rows


def find_fields(design: Design, moments: Moments) -> IntArray:
    """Return (fields, 2): each one's first column, and the column after its last."""
    matrix = design.matrix
    if matrix.sparse is None:
        return np.empty((0, 2), np.intp)
    plain, _, squared = (each.ravel()[matrix.n_dense : -1] for each in moments)
    # Counted in the rows' total weight, each field's columns add up to 1.
    totals = (
        np.append(0.0, np.where(plain == squared, plain, 0.0).cumsum()) / moments.plain.flat[-1]
    )
    pilot = matrix.sparse.take_rows(spread_rows(matrix.n_rows, 64))
    # Other flags may come before the fields or after them, so count from both ends.
    for counts in totals, totals[-1] - totals:
        edges = np.flatnonzero(np.abs(counts - counts.round()) < 1e-9)
        steps = np.flatnonzero(np.abs(np.diff(counts[edges])).round() == 1)
        runs = np.column_stack([edges[steps], edges[steps + 1]])[:1000]
        within = (runs[:, :1] <= pilot.columns) & (pilot.columns < runs[:, 1:])
        entries = np.pad(within * (1.0 if pilot.values is None else pilot.values), ((0, 0), (1, 0)))
        row_sums = np.diff(entries.cumsum(axis=1)[:, pilot.starts], axis=1)
        if len(runs := runs[(row_sums == 1).all(axis=1)]):
            break
    return runs + matrix.n_dense
