"""The loss's second derivatives at one point, summed over rows in the ways that solvers need."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.rows.costs import PAIRS_PER_ROW
from oddsmith.rows.design import Design, Moments
from oddsmith.rows.devices import moved, namespace, taken, to_host
from oddsmith.rows.likelihood import probabilities

_Pair = tuple[int, int, FloatArray, IntArray | None]
"""Two classes, and the curvature between them in some rows."""


class Curvature(NamedTuple):
    """Row i adds `own[k, i] x x'` to class k's block of the Hessian.

    With several classes it also adds `-shared[k, i] shared[l, i] x x'` between classes k and l.
    In a sample, i counts along `rows`, and the values are scaled up to stand for every row.
    All three lie where the design does.
    """

    design: Design
    own: FloatArray
    shared: FloatArray | None = None
    rows: IntArray | None = None

    def pooled(self) -> "Curvature":
        """One block, summed over the classes."""
        if self.shared is None:
            return self
        own = namespace(self.own).sum(self.own, axis=0, keepdims=True)
        return Curvature(self.design, own, None, self.rows)

    def effective_rows(self) -> float:
        """How many rows of equal curvature would give as steady a sum."""
        sizes = self.pooled().own[0, :]
        return float(namespace(sizes).sum(sizes)) ** 2 / max(float(sizes @ sizes), 1e-300)

    def masses(self) -> FloatArray:
        """Each class's sum, as a column."""
        return to_host(namespace(self.own).sum(self.own, axis=1, keepdims=True))

    def between_classes(self) -> FloatArray:
        """The Hessian of the intercepts alone."""
        assert self.shared is not None
        matrix = -to_host(self.shared @ self.shared.T)
        np.fill_diagonal(matrix, self.masses())
        return matrix

    def sums(self) -> FloatArray:
        """Each class's curvature-weighted sum of the rows, in the shape of the coefficients."""
        return self.design.sums(self.own, self.rows)

    def moments(self) -> Moments:
        """Each class's curvature-weighted moments, in the shape of the coefficients."""
        each = [self.design.moments(self.own[k, :], self.rows) for k in range(self.own.shape[0])]
        return Moments(*map(np.array, zip(*each, strict=True)))

    def cross(self, columns: IntArray) -> FloatArray:
        """Of one block: some dense `columns` and the ones, against all of those and the ones."""
        return self.design.cross(self.own[0, :], columns, self.rows)

    def hessian(self, chosen: BoolArray | None = None, *, thinly: bool = False) -> FloatArray:
        """Over all coefficients, or the `chosen` ones, which include the intercepts, in C order.

        With several classes it is a sum over their pairs, in which nothing cancels. `thinly` draws
        only a few pairs for each row, by their share of its curvature.
        """
        if self.shared is None:
            columns = None if chosen is None or chosen.all() else np.flatnonzero(chosen[0, :-1])
            return self.design.gram(self.own[0, :], columns, self.rows)
        if chosen is None:
            chosen = np.ones((self.own.shape[0], self.design.n_columns), bool)
        ends = chosen.sum(axis=1).cumsum()
        spans = list(map(slice, [0, *ends], ends))
        total = np.zeros((ends[-1], ends[-1]))
        pairs = self._pairs(self.shared)
        for first, second, weights, rows in self._thinned(pairs) if thinly else pairs:
            used = chosen[first] | chosen[second]
            gram = self.design.gram(
                weights, None if used.all() else np.flatnonzero(used[:-1]), rows
            )
            a, b = (slice(None) if chosen[k].all() else chosen[k, used] for k in (first, second))
            total[spans[first], spans[first]] += gram[a][:, a]
            total[spans[second], spans[second]] += gram[b][:, b]
            total[spans[first], spans[second]] = between = -gram[a][:, b]
            total[spans[second], spans[first]] = between.T
        return total

    def _pairs(self, shared: FloatArray) -> Iterator[_Pair]:
        for first, second in combinations(range(shared.shape[0]), 2):
            yield first, second, shared[first, :] * shared[second, :], self.rows

    def _thinned(self, pairs: Iterator[_Pair]) -> Iterator[_Pair]:
        xp, random = namespace(self.own), np.random.default_rng(0)
        least = xp.sum(self.own, axis=0) / 2 / PAIRS_PER_ROW
        # A rare class would get too few draws to span its columns.
        masses = self.masses()[:, 0]
        rarities = np.clip(4 * masses / (masses.mean() + 1e-300), 1e-12, 1.0).tolist()
        for first, second, weights, among in pairs:
            floor = least * min(rarities[first], rarities[second])
            (kept,) = xp.nonzero(weights > floor * moved(random.random(floor.shape[0]), floor))
            if kept.shape[0]:
                rows = kept if among is None else taken(among, kept)
                yield first, second, xp.maximum(taken(weights, kept), taken(floor, kept)), rows


def curvature_at(
    design: Design, scores: FloatArray, weights: FloatArray | None, rows: IntArray | None = None
) -> Curvature:
    """`scores` and `weights` are those of `rows`, or of all."""
    if scores.shape[0] == 1:
        own = design.curvatures(scores)
        return Curvature(design, own if weights is None else own * weights, None, rows)
    xp = namespace(scores)
    chances = probabilities(xp.astype(scores, xp.float64, copy=False))
    likely = chances > 0.5
    # The likeliest class's complement is the sum of the others, which does not cancel.
    others = xp.sum(xp.where(likely, 0.0, chances), axis=0)
    own = chances * xp.where(likely, others, 1.0 - chances)
    # Smaller values add nothing, and their products would be subnormal numbers, which are slow.
    chances[chances < 1e-100] = 0.0
    if weights is not None:
        own, chances = own * weights, chances * xp.sqrt(weights)
    return Curvature(design, own, chances, rows)
