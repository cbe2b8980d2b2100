"""Choose rows whose weighted sums stand for those of all the rows."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.rows.design import Design, Moments, Targets

# A guarded sample holds about this many rows of even the rarest column.
ROWS_PER_COLUMN = 30


class Sample(NamedTuple):
    rows: IntArray
    weights: FloatArray
    """Each row's own weight, over its chance of being here."""


class Sampler:
    """Each row is drawn on its own, so neither the rows' order nor any pattern in it matters."""

    def __init__(self, design: Design, targets: Targets) -> None:
        self._design, self._targets = design, targets
        self._plain: dict[tuple[int, bool], Sample] = {}

    @cached_property
    def moments(self) -> Moments:
        weights = self._targets.weights
        return self._design.moments(np.ones(self._design.n_rows) if weights is None else weights)

    def by_weight(self, count: int, *, guarded: bool) -> Sample:
        if (count, guarded) not in self._plain:
            weights = self._targets.weights
            chances = count / self._design.n_rows if weights is None else _chances(weights, count)
            self._plain[count, guarded] = self._draw(chances, guarded)
        return self._plain[count, guarded]

    def by_size(self, sizes: FloatArray, count: int, *, guarded: bool) -> Sample:
        return self._draw(_chances(sizes, count), guarded)

    def by_class(self, totals: FloatArray, count: int, *, guarded: bool) -> Sample:
        if totals.min() * len(totals) > totals.sum() / 2:
            return self.by_weight(count, guarded=guarded)
        rates = class_rates(totals, count).take(self._targets.labels)
        return self._draw(self._targets.weigh(rates), guarded)

    def at_rates(self, rates: FloatArray, guard: FloatArray | None) -> Sample:
        """For one block of many. `guard` is `guard_factors` of the moments of them all."""
        if guard is not None:
            rates = rates + self._design.row_squares(guard)
        return self._draw(self._targets.weigh(rates), guarded=False)

    def _draw(self, chances: FloatArray | float, guarded: bool) -> Sample:
        if guarded:
            chances = chances + self._guard
        rows = np.flatnonzero(self._design.lottery < chances)
        weights = 1 / np.minimum(np.broadcast_to(chances, self._design.n_rows)[rows], 1.0)
        own = self._targets.weights
        return Sample(rows, weights if own is None else weights * own[rows])

    @cached_property
    def _guard(self) -> FloatArray:
        """Chances in proportion to each row's share of each column's sum of squares."""
        return self._targets.weigh(self._design.row_squares(guard_factors(self.moments)))


def class_rates(totals: FloatArray, count: int) -> FloatArray:
    """Half of the sample follows the classes' sizes, and half is shared out equally."""
    return count / 2 * (1 / totals.sum() + 1 / len(totals) / totals)


def guard_factors(moments: Moments) -> FloatArray:
    squared = moments.squared[:-1]
    return ROWS_PER_COLUMN / np.where(squared > 1e-290, squared, np.inf)


def _chances(sizes: FloatArray, count: int) -> FloatArray:
    """In proportion to `sizes`. What the few that pass 1 cannot use goes to the others."""
    chances = sizes * (count / max(sizes.sum(), 1e-290))
    for _ in range(4):
        if chances.max() <= 2:
            break
        np.minimum(chances, 1.0, out=chances)
        certain = np.count_nonzero(chances == 1)
        chances *= max(1.0, (count - certain) / max(chances.sum() - certain, 1e-12))
    return chances
