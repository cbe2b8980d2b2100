"""Find the unpenalised columns that repeat what earlier ones say."""

import numpy as np
from scipy.linalg.lapack import dpotrf

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.objective.objective import NotFiniteError
from oddsmith.rows.rows import Rows

# A column is redundant if earlier ones leave less than this share of its sum of squares.
UNEXPLAINED = 1e-11


def redundant_columns(rows: Rows, among: BoolArray, order: IntArray | None = None) -> BoolArray:
    """Mark them, as R does. `order` lists the feature columns; the intercept comes before all."""
    n_columns = len(among)
    order = np.append(n_columns - 1, np.arange(n_columns - 1) if order is None else order)
    order = order[among[order]]
    columns = np.flatnonzero(among[:-1])
    places = np.searchsorted(columns, order)
    # Columns that are independent in a sample are independent in the whole.
    enough = 10 * len(order) + 2000
    for count in [enough, None] if 4 * enough < rows.costs.n_rows else [None]:
        gram = rows.gram(columns, count)[np.ix_(places, places)]
        if not np.isfinite(gram).all():
            raise NotFiniteError
        factor, failed = dpotrf(gram, lower=True)
        if not failed and (factor.diagonal() ** 2 > UNEXPLAINED * gram.diagonal()).all():
            return np.zeros(n_columns, bool)
    redundant = np.zeros(n_columns, bool)
    redundant[order] = _dependent(gram)
    return redundant


def _dependent(gram: FloatArray) -> BoolArray:
    """Cholesky's method in the given order, passing over each column that has nothing left."""
    factor, dependent = np.zeros(gram.shape), np.zeros(len(gram), bool)
    for j in range(len(gram)):
        left = gram[j, j:] - factor[j:, :j] @ factor[j, :j]
        dependent[j] = left[0] <= UNEXPLAINED * gram[j, j]
        if not dependent[j]:
            factor[j:, j] = left / np.sqrt(left[0])
    return dependent
