"""Weight of evidence and information value, from the good and bad cases in each bin."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from oddsmith.arrays import FloatArray


class Totals(NamedTuple):
    """The weight of all good and all bad cases. `row` is the weight that counts as one case."""

    goods: float
    bads: float
    row: float = 1.0

    @property
    def size(self) -> float:
        return self.goods + self.bads

    @property
    def bad_rate(self) -> float:
        return self.bads / self.size

    def woe(self, goods: ArrayLike, bads: ArrayLike) -> FloatArray:
        """ln(share of goods / share of bads).

        Where one share is zero, both gain the share that half a case has of the rarer class. That
        keeps the result finite and, unlike half a case added to each count, keeps its sign.
        """
        good, bad = np.divide(goods, self.goods), np.divide(bads, self.bads)
        padding = ((good == 0) | (bad == 0)) * (0.5 * self.row / min(self.goods, self.bads))
        return np.log((good + padding) / (bad + padding))

    def information(self, goods: ArrayLike, bads: ArrayLike) -> FloatArray:
        """Each bin's part of the information value."""
        return (np.divide(goods, self.goods) - np.divide(bads, self.bads)) * self.woe(goods, bads)

    def chance(self, n_bins: int) -> float:
        """The information value to expect of bins that have nothing to do with the outcome.

        It is then a chi-squared variable times 1 / goods + 1 / bads.
        """
        return (n_bins - 1) * self.row * (1 / self.goods + 1 / self.bads)


def row_weight(weights: FloatArray | None) -> float:
    """Weights count as rows, unless they average under 1, as when they were scaled to sum to 1."""
    return 1.0 if weights is None else min(1.0, float(weights[weights > 0].mean()))
