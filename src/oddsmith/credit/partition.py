"""Join neighbouring fine bins for the greatest information value, by dynamic programming."""

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray
from oddsmith.credit.evidence import Totals

RISES, FALLS = 0, 1
SHAPES: dict[str, list[tuple[int, ...]]] = {
    "monotone": [(RISES,), (FALLS,)],
    "rising": [(RISES,)],
    "falling": [(FALLS,)],
    "peak": [(RISES, FALLS)],
    "valley": [(FALLS, RISES)],
}
"""The courses that the bad rate may take. A course may skip either of its legs."""

_ROUNDING = 1e-12


def best_partition(
    goods: FloatArray, bads: FloatArray, totals: Totals, shape: str, least: float, most_bins: int
) -> list[int]:
    """The fine bins at which a second, third, ... bin begins. Each bin weighs at least `least`.

    Of equally good partitions it takes one with the fewest bins. If none is allowed, there is one.
    """
    # Entry [i, j] of a table describes the bin that runs from fine bin i up to, but not over, j.
    good, bad = _range_sums(goods), _range_sums(bads)
    size = good + bad
    allowed = (size > 0) & (size >= least * (1 - _ROUNDING))
    gains = np.where(allowed, totals.information(good, bad), -np.inf)
    # The two orders differ only where a bin lacks one class, and both must hold.
    risks = -totals.woe(good, bad), bad / np.where(allowed, size, 1.0)
    steps = [
        np.logical_and(*(order(risk[:, :, None], risk) for risk in risks))
        for order in (np.less, np.greater)
    ]
    found = [_search(gains, [steps[leg] for leg in legs], most_bins) for legs in SHAPES[shape]]
    return max(found, key=lambda each: each[0])[1]


def _range_sums(values: FloatArray) -> FloatArray:
    running = np.concatenate([[0.0], values.cumsum()])
    return np.triu(running - running[:, None])


def _search(gains: FloatArray, legs: list[BoolArray], most_bins: int) -> tuple[float, list[int]]:
    """`legs[leg][i, j, k]` says whether the bin [j, k) may follow [i, j) on that leg.

    `tables[n][leg][j, k]` is the most that n + 1 bins can gain if the last is [j, k), and the
    course has got no further than that leg.
    """
    first = np.full(gains.shape, -np.inf)
    first[0] = gains[0]
    tables = [np.array([first] * len(legs))]
    while len(tables) < most_bins and tables[-1].max() > -np.inf:
        extended = [
            np.where(may_follow, best[:, :, None], -np.inf).max(axis=0) + gains
            for may_follow, best in zip(legs, tables[-1], strict=True)
        ]
        tables.append(np.maximum.accumulate(extended))
    whole = np.array([table[-1, :, -1].max() for table in tables])
    n_cuts = int(np.argmax(whole >= whole.max() - _ROUNDING))
    return float(whole[n_cuts]), _trace_back(tables[: n_cuts + 1], legs)


def _trace_back(tables: list[FloatArray], legs: list[BoolArray]) -> list[int]:
    leg, end = len(legs) - 1, tables[0].shape[-1] - 1
    begin, starts = int(tables[-1][leg, :, end].argmax()), []
    for table in tables[-2::-1]:
        starts.append(begin)
        may_follow = [each[:, begin, end] for each in legs[: leg + 1]]
        before = np.where(may_follow, table[: leg + 1, :, begin], -np.inf)
        end, (leg, begin) = begin, divmod(int(before.argmax()), before.shape[1])
    return starts[::-1]
