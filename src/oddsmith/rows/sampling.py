"""Choose rows whose weighted sums stand for those of all the rows."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.rows.design import Design, Moments, Targets
from oddsmith.rows.devices import namespace, taken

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
        return self._design.moments(self._targets.row_weights())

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
        rates = self._targets.by_class(class_rates(totals, count))
        return self._draw(self._targets.weigh(rates), guarded)

    def at_rates(self, rates: FloatArray, guard: FloatArray | None) -> Sample:
        """For one block of many. `guard` is `guard_factors` of the moments of them all."""
        if guard is not None:
            rates = rates + self._design.row_squares(guard)
        return self._draw(self._targets.weigh(rates), guarded=False)

    def _draw(self, chances: FloatArray | float, guarded: bool) -> Sample:
        if guarded:
            chances = chances + self._guard
        xp, own = namespace(self._design.lottery), self._targets.weights
        (rows,) = xp.nonzero(self._design.lottery < chances)
        if isinstance(chances, float):
            weights = xp.full_like(rows, 1 / min(chances, 1.0), dtype=xp.float64)
        else:
            weights = 1 / _at_most_one(taken(chances, rows))
        return Sample(rows, weights if own is None else weights * taken(own, rows))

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
    xp = namespace(sizes)
    chances = sizes * (count / max(float(xp.sum(sizes)), 1e-290))
    for _ in range(4):
        if xp.max(chances) <= 2:
            break
        chances = _at_most_one(chances)
        certain = int(xp.count_nonzero(chances == 1))
        chances *= max(1.0, (count - certain) / max(float(xp.sum(chances)) - certain, 1e-12))
    return chances


def _at_most_one(chances: FloatArray) -> FloatArray:
    xp = namespace(chances)
    return xp.minimum(chances, xp.ones_like(chances[:1]))
