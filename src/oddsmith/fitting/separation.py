"""Prove separation: find a direction that makes no row less likely and some rows more so.

A receding fit shows which rows may be separated: those whose rival class has all but vanished. The
others overlap, so any such direction leaves their scores alone. A linear programme then searches
the few directions that remain.
"""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray
from oddsmith.fitting.collinearity import UNEXPLAINED
from oddsmith.objective.objective import Objective, Point
from oddsmith.rows.margins import Margins

ROWS_PER_ROUND = 200
SLACK = 1e-6


class Separation(NamedTuple):
    """Both masks have the coefficients' shape."""

    culprits: BoolArray
    """A few coefficients that are enough to separate the rows."""
    undetermined: BoolArray
    """Every coefficient that the overlapping rows leave loose. None has a finite estimate."""
    n_rows: int
    """How many rows are separated from at least one other class."""


def find_separation(objective: Objective, point: Point) -> Separation | None:
    rows, penalty = objective
    free = np.broadcast_to(penalty.unpenalised, point.coef.shape).copy()
    if penalty.held is not None:
        free &= ~penalty.held
    margins = Margins(rows, point.evaluation)
    scale = 1 / np.broadcast_to(np.maximum(rows.moments.reach(), 1e-300), free.shape)[free]
    basis = _null_space(margins.overlap_gram(free) * scale * scale[:, None])
    if not basis.size:
        return None

    def direction(steps: FloatArray) -> FloatArray:
        full = np.zeros(free.shape)
        full[free] = scale * (basis @ steps)
        return full

    # Almost surely, a row that one random direction leaves alone is left alone by all.
    probe = margins.along(direction(np.random.default_rng(0).normal(size=basis.shape[1])))
    movable = np.flatnonzero(np.abs(probe) > SLACK)
    if not len(movable):
        return None
    # A row of the basis stands for a coefficient. The intercept may move at no cost.
    columns = np.nonzero(free)[1]
    prices = np.where(columns == free.shape[1] - 1, 0.0, 1.0)
    may_move = np.isinf(penalty.bounds[:, columns]) if penalty.bounds is not None else None
    programme = _Programme(basis, prices, may_move)

    # First ask that all these rows gain. Failing that, that none loses and their sum gains.
    for least in 1.0, 0.0:
        wanted = np.zeros(len(probe))
        wanted[movable] = least
        lines = (margins.total(movable)[free] * scale @ basis)[None] / len(movable)
        floors, short = np.ones(1), movable[margins.now[movable].argsort()[:ROWS_PER_ROUND]]
        while len(short):
            lines = np.vstack([lines, margins.lines(short, free) * scale @ basis])
            floors = np.append(floors, wanted[short])
            if (steps := programme.solve(lines, floors)) is None:
                break
            gains = margins.along(direction(steps))
            lacking = np.flatnonzero(gains < wanted - SLACK * max(1.0, np.abs(steps).max()))
            short = lacking[(gains - wanted)[lacking].argsort()[:ROWS_PER_ROUND]]
        if steps is not None:
            culprits, undetermined = np.zeros(free.shape, bool), np.zeros(free.shape, bool)
            sizes = np.abs(basis @ steps)
            culprits[free] = sizes > SLACK * sizes.max()
            undetermined[free] = np.abs(basis).max(axis=1) > SLACK
            return Separation(culprits, undetermined, margins.count_rows(gains > SLACK))
    return None


def _null_space(gram: FloatArray) -> FloatArray:
    """An orthonormal basis, as columns."""
    sizes = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))
    values, vectors = np.linalg.eigh(gram / sizes / sizes[:, None])
    return np.linalg.qr(vectors[:, values < UNEXPLAINED] / sizes[:, None])[0]


class _Programme(NamedTuple):
    """Among directions `basis @ steps`, the shortest in the 1-norm, which uses few columns."""

    basis: FloatArray
    prices: FloatArray
    may_move: BoolArray | None
    """Whether each coefficient may fall without limit, and whether it may rise."""

    def solve(self, lines: FloatArray, floors: FloatArray) -> FloatArray | None:
        """Require `lines @ steps >= floors`. None means that no direction can."""
        from scipy.optimize import linprog
        from scipy.sparse import csr_array, eye_array, hstack

        size, rank = self.basis.shape
        may_move = np.ones(2 * size, bool) if self.may_move is None else self.may_move.ravel()
        basis = np.where(np.abs(self.basis) > 1e-12, self.basis, 0.0)
        # The unknowns are the steps, then each coefficient's fall, then its rise.
        result = linprog(
            np.concatenate([np.zeros(rank), self.prices, self.prices]),
            A_ub=hstack([csr_array(-lines), csr_array((len(lines), 2 * size))]),
            b_ub=-floors,
            A_eq=hstack([csr_array(basis), eye_array(size), -eye_array(size)]),
            b_eq=np.zeros(size),
            bounds=[(None, None)] * rank + [(0, None if may else 0) for may in may_move],
        )
        return result.x[:rank] if result.success else None
