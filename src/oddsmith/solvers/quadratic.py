"""Minimise a quadratic model with an L1 penalty and bounds.

Coordinate descent finds which coefficients are free, and a Cholesky step then puts them in place,
which descent alone does slowly among correlated columns.
"""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.kernels.coordinates import descend
from oddsmith.objective.cholesky import Cholesky

ROUNDS, SWEEPS = 8, 12


class Quadratic(NamedTuple):
    """The Hessian and the penalty's terms, as `descend` describes them."""

    block: FloatArray
    diagonal: FloatArray
    vectors: FloatArray
    signs: FloatArray
    terms: FloatArray

    def minimise(self, start: FloatArray, gradient: FloatArray) -> tuple[FloatArray, float]:
        """Return the best point, and step' H step for the step to it. `gradient` is the loss's."""
        x, slopes, loads = start.copy(), gradient.copy(), np.zeros(len(self.signs))
        has_tail = len(x) > len(self.block)
        for round_ in range(3 if has_tail else ROUNDS):
            accuracy = 1e-4 if has_tail else 1e-7
            if descend(*self, x, slopes, loads, SWEEPS, accuracy) and (round_ or has_tail):
                break
            if self._settle(x, slopes, loads) and not has_tail and self._is_best(x, slopes, loads):
                break
        step = x - start
        turn = slopes - gradient + self.vectors @ loads + self.terms[1] * step
        return x, float(step.dot(turn))

    def _is_best(self, x: FloatArray, slopes: FloatArray, loads: FloatArray) -> bool:
        """With the free coefficients in place, whether no other wants to move."""
        l1, l2, lower, upper = self.terms
        slope = slopes + self.vectors @ loads + l2 * x
        rises = (slope + np.where(x < 0, -l1, l1) < 0) & (x < upper)
        falls = (slope + np.where(x > 0, l1, -l1) > 0) & (x > lower)
        is_pinned = ((x == 0) & (l1 > 0)) | (x == lower) | (x == upper)
        return not ((rises | falls) & is_pinned).any()

    def _settle(self, x: FloatArray, slopes: FloatArray, loads: FloatArray) -> bool:
        """Move the block's free coefficients to their joint best, and say if they got there.

        Those that meet zero or a bound on the way stop there, and the rest go on without them.
        """
        n_head = len(self.block)
        l1, l2, lower, upper = self.terms[:, :n_head]
        head = x[:n_head]
        floor = np.where((l1 > 0) & (head >= 0), np.maximum(lower, 0.0), lower)
        ceiling = np.where((l1 > 0) & (head <= 0), np.minimum(upper, 0.0), upper)
        for _ in range(4):
            free = np.flatnonzero((floor < head) & (head < ceiling))
            if not len(free):
                break
            lines, vectors, now = self.block[free], self.vectors[free], head[free]
            matrix = lines.take(free, axis=1)
            if len(self.signs):
                matrix += (vectors * self.signs) @ vectors.T
                np.fill_diagonal(matrix, np.abs(matrix.diagonal()))
            slope = slopes[free] + vectors @ loads + l2[free] * now + l1[free] * np.sign(now)
            step = -Cholesky(matrix, l2[free]).solve(slope)
            walls = np.where(step > 0, ceiling[free], floor[free])
            room = np.where(step != 0, (walls - now) / step, np.inf)
            first_wall = min(room.min(), 1.0)
            # Stopping many at their walls at once is quicker, if it is downhill.
            for fraction in [*(each for each in (1.0, 0.3, 0.05) if each > first_wall), first_wall]:
                head[free] = np.where(room <= fraction, walls, now + fraction * step)
                change = head[free] - now
                if (
                    fraction == first_wall
                    or change @ (2 * slope + matrix @ change + l2[free] * change) < 0
                ):
                    break
            slopes[:n_head] += change @ lines
            loads += self.signs * (change @ vectors)
            if first_wall == 1:
                break
        else:
            return False
        return True
