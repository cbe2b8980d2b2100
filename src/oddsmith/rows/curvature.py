"""The loss's second derivatives at one point, summed over rows in the ways that solvers need."""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray
from oddsmith.rows.design import Design, Moments, Targets
from oddsmith.rows.likelihood import curvatures, probabilities
from oddsmith.rows.threads import chunks, over_ranges


class Curvature(NamedTuple):
    """Row i adds `own[k, i] x x'` to class k's block of the Hessian.

    With several classes it also adds `-shared[k, i] shared[l, i] x x'` between classes k and l.
    """

    design: Design
    own: FloatArray
    shared: FloatArray | None = None

    def thinned(self, count: int, extra_chances: FloatArray | None) -> "Curvature":
        """Keep rows in proportion to their curvature, and scale them so that sums stay unbiased."""
        if 2 * count > self.design.n_rows:
            return self
        chances = _chances(self.pooled().own[0], count)
        if extra_chances is not None:
            chances += extra_chances
        kept = np.flatnonzero(self.design.lottery < chances)
        factors = 1 / np.minimum(chances[kept], 1.0)
        own = np.zeros(self.own.shape)
        own[:, kept] = self.own[:, kept] * factors
        if self.shared is None:
            return Curvature(self.design, own)
        shared = np.zeros(own.shape)
        shared[:, kept] = self.shared[:, kept] * np.sqrt(factors)
        return Curvature(self.design, own, shared)

    def pooled(self) -> "Curvature":
        """One block, summed over the classes."""
        return self if self.shared is None else Curvature(self.design, self.own.sum(axis=0)[None])

    def between_classes(self) -> FloatArray:
        """The Hessian of the intercepts alone."""
        assert self.shared is not None
        matrix = -self.shared @ self.shared.T
        np.fill_diagonal(matrix, self.own.sum(axis=1))
        return matrix

    def moments(self) -> Moments:
        """Each class's curvature-weighted moments, in the shape of the coefficients."""
        return Moments(*map(np.array, zip(*map(self.design.moments, self.own), strict=True)))

    def hessian(self, chosen: BoolArray | None = None) -> FloatArray:
        """Over all coefficients, or the `chosen` ones, which include the intercepts, in C order."""
        if self.shared is None:
            columns = None if chosen is None or chosen.all() else np.flatnonzero(chosen[0, :-1])
            return self.design.gram(self.own[0], columns)
        if chosen is None:
            chosen = np.ones((len(self.own), self.design.n_columns), bool)
        return self._softmax_hessian(self.shared, chosen)

    def _softmax_hessian(self, shared: FloatArray, chosen: BoolArray) -> FloatArray:
        used = chosen.any(axis=0)
        columns, size = np.flatnonzero(used[:-1]), int(chosen.sum())
        classes, places = np.nonzero(chosen[:, used])
        edges = np.searchsorted(classes, np.arange(len(chosen) + 1))
        spans = list(map(slice, edges[:-1], edges[1:]))
        counted = np.flatnonzero(self.own.any(axis=0))

        def add(begin: int, end: int) -> FloatArray:
            total = np.zeros((size, size))
            for chunk in chunks(begin, end, max(2**19 // size, 512)):
                rows = counted[chunk]
                block = self.design.block(rows, columns)[places]
                # A class's own block comes from p (1 - p), since p - p**2 cancels near 1.
                scaled = [block[span] * np.sqrt(self.own[k, rows]) for k, span in enumerate(spans)]
                for k, span in enumerate(spans):
                    block[span] *= shared[k, rows]
                part = block @ block.T
                for span, own in zip(spans, scaled, strict=True):
                    part[span, span] = -own @ own.T
                total -= part
            return total

        return np.add.reduce(over_ranges(add, len(counted), len(counted) * size**2 / 64))


def curvature_at(design: Design, targets: Targets, scores: FloatArray) -> Curvature:
    if len(scores) == 1:
        return Curvature(design, targets.weigh(curvatures(scores)))
    chances = probabilities(scores.astype(np.float64, copy=False))
    likely = chances > 0.5
    # The likeliest class's complement is the sum of the others, which does not cancel.
    own = chances * np.where(likely, (chances * ~likely).sum(axis=0), 1.0 - chances)
    # Smaller values add nothing, and their products would be subnormal numbers, which are slow.
    chances[chances < 1e-100] = 0.0
    if targets.weights is not None:
        chances *= np.sqrt(targets.weights)
    return Curvature(design, targets.weigh(own), chances)


def _chances(sizes: FloatArray, count: int) -> FloatArray:
    """In proportion to `sizes`. What the few that pass 1 cannot use goes to the others."""
    chances = sizes * (count / max(sizes.sum(), 1e-300))
    for _ in range(4):
        if chances.max() <= 2:
            break
        np.minimum(chances, 1.0, out=chances)
        certain = np.count_nonzero(chances == 1)
        chances *= max(1.0, (count - certain) / max(chances.sum() - certain, 1e-12))
    return chances
