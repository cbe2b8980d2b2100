"""Where a number may be cut: near its quantiles, at values that are short to print."""

from decimal import ROUND_FLOOR, Decimal

import numpy as np

from oddsmith.arrays import FloatArray, IntArray

# Where three cuts may lie, in least bins from an end. Each leaves a whole bin before the next.
_TAIL_MARKS = np.array([[1.0, 2.03, 3.06], [1.02, 2.05, 3.08]])
_ROUNDING = 1e-12


def quantile_cuts(values: FloatArray, weights: FloatArray, count: int, least: float) -> FloatArray:
    """Cut distinct, rising `values` into about `count` equal parts, none of them empty.

    `least` is the weight of the smallest bin that the parts will be joined into.
    """
    if len(values) <= count:
        lows, highs = np.arange(len(values) - 1), np.arange(1, len(values))
    else:
        running = weights.cumsum()
        spans = np.hstack([_quantile_spans(running, count), _tail_spans(running, least)])
        lows, highs = spans[:, (spans[0] >= 0) & (spans[1] < len(values))]
    cuts = np.sort(
        list(map(round_cut, values[lows].tolist(), values[highs].tolist(), strict=False))
    )
    return cuts[np.unique(values.searchsorted(cuts), return_index=True)[1]]


def _quantile_spans(running: FloatArray, count: int) -> IntArray:
    """The places of the values between which each cut lies: (2, cuts).

    A cut may stray by a quarter of a part to reach a round number. A value that fills that
    stretch alone, as 0 often does, is cut off on both sides.
    """
    marks = (np.arange(1, count) + np.array([[-0.25], [0.25]])) * (running[-1] / count)
    spans = running.searchsorted(marks * (1 - _ROUNDING))
    is_heap = spans[0] == spans[1]
    beside = np.union1d(spans[0, is_heap] - 1, spans[0, is_heap])
    return np.hstack([spans[:, ~is_heap], [beside, beside + 1]])


def _tail_spans(running: FloatArray, least: float) -> IntArray:
    """Risk changes fastest in the tails, where the best bins are often as small as they may be."""
    near, far = least * (1 - _ROUNDING) * _TAIL_MARKS
    lows, highs = running.searchsorted(near), running.searchsorted(running[-1] - near, "right")
    bottom = lows, np.maximum(lows + 1, running.searchsorted(far))
    top = np.minimum(highs - 1, running.searchsorted(running[-1] - far)), highs
    return np.hstack([bottom, top])


def round_cut(low: float, high: float) -> float:
    """The roundest number that is above `low` and at most `high`."""
    top = Decimal(repr(high))
    step = Decimal(10) ** ((top - Decimal(repr(low))).adjusted() + 1)
    for unit in step, step / 2, step / 10:
        if low < (cut := float((top / unit).to_integral_value(ROUND_FLOOR) * unit)):
            return cut + 0.0
    return high
