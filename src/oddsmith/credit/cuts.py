"""Where a number may be cut: near its quantiles, at values that are short to print."""

from decimal import ROUND_FLOOR, Decimal

import numpy as np

from oddsmith.arrays import FloatArray


def quantile_cuts(values: FloatArray, weights: FloatArray, count: int) -> FloatArray:
    """Cut distinct, rising `values` into about `count` equal parts, none of them empty.

    A value that fills a part alone, as 0 often does, is cut off on both sides.
    """
    if len(values) <= count:
        lows, highs = np.arange(len(values) - 1), np.arange(1, len(values))
    else:
        running = weights.cumsum()
        # A cut may stray by a quarter of a part to reach a round number.
        marks = (np.arange(1, count) + np.array([[-0.25], [0.25]])) * (running[-1] / count)
        lows, highs = running.searchsorted(marks * (1 - 1e-12))
        is_heap = lows == highs
        beside = np.union1d(lows[is_heap] - 1, lows[is_heap])
        beside = beside[(beside >= 0) & (beside < len(values) - 1)]
        lows, highs = np.append(lows[~is_heap], beside), np.append(highs[~is_heap], beside + 1)
    cuts = np.sort(list(map(round_cut, values[lows].tolist(), values[highs].tolist())))
    return cuts[np.unique(values.searchsorted(cuts), return_index=True)[1]]


def round_cut(low: float, high: float) -> float:
    """The roundest number that is above `low` and at most `high`."""
    top = Decimal(repr(high))
    step = Decimal(10) ** ((top - Decimal(repr(low))).adjusted() + 1)
    for unit in step, step / 2, step / 10:
        if low < (cut := float((top / unit).to_integral_value(ROUND_FLOOR) * unit)):
            return cut + 0.0
    return high
