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

ROWS_PER_ROUND, MOST_ROUNDS = 200, 100
MOST_NAMED = 5
# With more, the programme takes seconds, so the fit itself is first tried as the proof.
MANY_DIRECTIONS = 500
SLACK = 1e-6


class Separation(NamedTuple):
    """The masks have the coefficients' shape."""

    culprits: BoolArray
    """A few coefficients that are enough to separate the rows."""
    undetermined: BoolArray
    """Every coefficient that the overlapping rows leave loose. None has a finite estimate."""
    directions: FloatArray
    """(count, *shape): a basis for the moves that leave the overlapping rows alone."""
    n_rows: int
    """How many rows are separated from at least one other class."""


def find_separation(objective: Objective, point: Point) -> Separation | None:
    if (rows := objective.rows.at_hand(point.evaluation)) is not objective.rows:
        objective = objective._replace(rows=rows)
        point = objective.at(point.coef)
    search = _Search(objective, point)
    if not len(search.movable):
        return None
    if (steps := _proof(search, point.coef)) is None:
        return None
    directions = np.array([search.direction(unit) for unit in np.eye(len(steps))])
    undetermined = search.spread(np.abs(search.basis).max(axis=1)) > SLACK
    n_rows = search.margins.count_rows(search.margins.along(search.direction(steps)) > SLACK)
    return Separation(search.sizes(steps) > SLACK, undetermined, directions, n_rows)


def _proof(search: "_Search", coef: FloatArray) -> FloatArray | None:
    if search.basis.shape[1] > MANY_DIRECTIONS and (steps := search.towards(coef)) is not None:
        return _with_fewer_columns(search, steps, 1.0)
    # First ask that all those rows gain. Failing that, that none loses and their sum gains.
    for least in 1.0, 0.0:
        if (steps := search.find(np.ones(coef.shape[1], bool), least)) is not None:
            return _with_fewer_columns(search, steps, least)
    return None


def _with_fewer_columns(search: "_Search", steps: FloatArray, least: float) -> FloatArray:
    """The shortest direction also leans on columns that merely help. Try the largest few alone."""
    sizes = search.sizes(steps).max(axis=0)
    ranked = np.argsort(-sizes[:-1])
    for count in range(1, min(int((sizes[:-1] > SLACK).sum()), MOST_NAMED)):
        allowed = np.isin(np.arange(len(sizes)), [*ranked[:count], len(sizes) - 1])
        if (fewer := search.find(allowed, least)) is not None:
            return fewer
    return steps


class _Search:
    """Directions are `basis @ steps`, over the free coefficients, in units of each one's reach."""

    def __init__(self, objective: Objective, point: Point) -> None:
        rows, penalty = objective
        self._free = np.broadcast_to(penalty.unpenalised, point.coef.shape).copy()
        if penalty.held is not None:
            self._free &= ~penalty.held
        self._columns, reach = np.nonzero(self._free)[1], rows.moments.reach()
        self._scale = 1 / np.where(reach > 0, reach, 1.0)[self._columns]
        self._may_move = np.ones((2, len(self._columns)), bool)
        if penalty.bounds is not None:
            self._may_move = np.isinf(penalty.bounds[:, self._columns])
        self.margins = Margins(rows, point.evaluation)
        gram = self.margins.overlap_gram(self._free)
        self.basis = _null_space(gram * self._scale * self._scale[:, None])
        # Almost surely, a row that one random direction leaves alone is left alone by all.
        probe = self.direction(np.random.default_rng(0).normal(size=self.basis.shape[1:]))
        self.movable = np.flatnonzero(np.abs(self.margins.along(probe)) > SLACK)

    def spread(self, values: FloatArray) -> FloatArray:
        whole = np.zeros(self._free.shape)
        whole[self._free] = values
        return whole

    def direction(self, steps: FloatArray) -> FloatArray:
        return self.spread(self._scale * (self.basis @ steps))

    def sizes(self, steps: FloatArray) -> FloatArray:
        sizes = self.spread(np.abs(self.basis @ steps))
        return sizes / sizes.max()

    def towards(self, coef: FloatArray) -> FloatArray | None:
        """The steps nearest to a fit's own coefficients, if every movable row gains by them."""
        steps = self.basis.T @ (coef[self._free] / self._scale)
        gains = self.margins.along(self.direction(steps))[self.movable]
        return steps if self._may_move.all() and gains.min() > 1 else None

    def find(self, allowed: BoolArray, least: float) -> FloatArray | None:
        """Steps in `allowed` columns that gain each movable row `least`, and the average row 1.

        Rows join the programme a few at a time, as its answers turn out to fail them.
        """
        margins, movable = self.margins, self.movable
        to_steps = self._scale[:, None] * self.basis
        wanted = np.zeros(len(margins.now))
        wanted[movable] = least
        lines = margins.total(movable)[self._free][None] @ to_steps / len(movable)
        floors, short = np.ones(1), movable[margins.now[movable].argsort()[:ROWS_PER_ROUND]]
        for _ in range(MOST_ROUNDS):
            lines = np.vstack([lines, margins.lines(short, self._free) @ to_steps])
            floors = np.append(floors, wanted[short])
            if (steps := self._shortest(lines, floors, allowed)) is None:
                break
            surplus = margins.along(self.direction(steps)) - wanted
            lacking = np.flatnonzero(surplus < -SLACK * max(1.0, np.abs(steps).max()))
            if not len(lacking):
                return steps
            short = lacking[surplus[lacking].argsort()[:ROWS_PER_ROUND]]
        return None

    def _shortest(
        self, lines: FloatArray, floors: FloatArray, allowed: BoolArray
    ) -> FloatArray | None:
        """In the 1-norm, which favours few columns, such that `lines @ steps >= floors`."""
        from scipy.optimize import linprog
        from scipy.sparse import csr_array, eye_array, hstack

        size, rank = self.basis.shape
        prices = (self._columns < len(allowed) - 1) * 1.0  # The intercept moves at no cost.
        may_move = (self._may_move & allowed[self._columns]).ravel()
        basis = np.where(np.abs(self.basis) > 1e-12, self.basis, 0.0)
        # The unknowns are the steps, then each coefficient's fall, then its rise.
        result = linprog(
            np.concatenate([np.zeros(rank), prices, prices]),
            A_ub=hstack([csr_array(-lines), csr_array((len(lines), 2 * size))]),
            b_ub=-floors,
            A_eq=hstack([csr_array(basis), eye_array(size), -eye_array(size)]),
            b_eq=np.zeros(size),
            bounds=[(None, None)] * rank + [(0, None if may else 0) for may in may_move],
        )
        return result.x[:rank] if result.success else None


def _null_space(gram: FloatArray) -> FloatArray:
    """An orthonormal basis, as columns."""
    sizes = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))
    values, vectors = np.linalg.eigh(gram / sizes / sizes[:, None])
    return np.linalg.qr(vectors[:, values < UNEXPLAINED] / sizes[:, None])[0]
