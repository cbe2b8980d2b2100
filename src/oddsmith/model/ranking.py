"""How well scores put events first: AUC with DeLong's variance, and average precision.

A weight counts as that many rows. What the rows cannot define is NaN.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray

_Z_95 = 1.959963984540054


class Estimate(NamedTuple):
    value: float
    variance: float

    def interval(self, lowest: float = 0.0) -> tuple[float, float]:
        """The 95% normal interval, cut to the values that are possible."""
        reach = _Z_95 * math.sqrt(self.variance)
        low, high = np.clip([self.value - reach, self.value + reach], lowest, 1.0).tolist()
        return low, high


@dataclass(frozen=True, eq=False)
class Ranking:
    """The distinct scores from the highest down, with the events and other rows at each."""

    scores: FloatArray
    events: FloatArray
    others: FloatArray

    @classmethod
    def of(cls, scores: FloatArray, is_event: BoolArray, weights: FloatArray | None = None) -> Self:
        keys = np.negative(scores, dtype=np.float64)
        if weights is None:
            # Sorting values is several times faster than finding their order.
            event_keys = np.sort(keys.compress(is_event))
            keys.sort()
            firsts = _firsts(keys)
            distinct = keys[firsts]
            places = distinct.searchsorted(event_keys)
            events = np.bincount(places, minlength=len(firsts)).astype(np.float64)
            return cls(-distinct, events, np.diff(firsts, append=len(keys)) - events)
        # The sign carries the label, which saves a read in scattered order.
        signed = np.where(is_event, weights, -weights)
        if not weights.all():
            keys, signed = keys[weights > 0], signed[weights > 0]
        order, keys = _sorted(keys)
        firsts, signed = _firsts(keys), signed.take(order)
        events, others = np.maximum(signed, 0.0), np.maximum(-signed, 0.0)
        if len(firsts) < len(keys):
            events, others = np.add.reduceat(events, firsts), np.add.reduceat(others, firsts)
        return cls(-keys[firsts], events, others)

    @cached_property
    def true_positives(self) -> FloatArray:
        """The events among the 0, 1, 2, ... highest scores."""
        return _running_total(self.events)

    @cached_property
    def false_positives(self) -> FloatArray:
        return _running_total(self.others)

    @property
    def n_events(self) -> float:
        return float(self.true_positives[-1])

    @property
    def n_others(self) -> float:
        return float(self.false_positives[-1])

    @property
    def has_both(self) -> bool:
        return self.n_events > 0 and self.n_others > 0

    def placements(self) -> tuple[FloatArray, FloatArray]:
        """At each score, the share of other rows below it and of events above it. Ties count half.

        AUC is the mean of the first over the events, and of the second over the other rows.
        """
        others_above = self.false_positives[:-1] + self.false_positives[1:]
        others_above /= 2 * self.n_others
        events_above = self.true_positives[:-1] + self.true_positives[1:]
        events_above /= 2 * self.n_events
        return np.subtract(1.0, others_above, out=others_above), events_above

    def auc(self) -> Estimate:
        """The chance that an event outscores another row, with DeLong's (1988) variance."""
        if not self.has_both:
            return Estimate(math.nan, math.nan)
        return _delong(*self.placements(), self.events, self.others)

    def average_precision(self) -> float:
        if not self.n_events:
            return math.nan
        steps = np.flatnonzero(self.events > 0)
        found, mistaken = self.true_positives[1:][steps], self.false_positives[1:][steps]
        return float(self.events[steps] @ (found / (found + mistaken))) / self.n_events


class AucTest(NamedTuple):
    """DeLong's paired test. The difference is the first AUC less the second."""

    difference: float
    ci: tuple[float, float]
    z: float
    p_value: float


def compare_auc(
    first: FloatArray, second: FloatArray, is_event: BoolArray, weights: FloatArray | None = None
) -> AucTest:
    """Test whether two scores for the same rows have the same AUC."""
    weights = np.ones(len(is_event)) if weights is None else weights
    events, others = weights * is_event, weights * ~is_event
    if not (events.any() and others.any()):
        return AucTest(math.nan, (math.nan, math.nan), math.nan, math.nan)
    gaps = _row_placements(first, events, others) - _row_placements(second, events, others)
    difference = _delong(gaps, gaps, events, others)
    if difference.variance == 0:
        z = math.copysign(math.inf, difference.value) if difference.value else 0.0
    else:
        z = difference.value / math.sqrt(difference.variance)
    return AucTest(difference.value, difference.interval(-1.0), z, math.erfc(abs(z) / math.sqrt(2)))


def _row_placements(scores: FloatArray, events: FloatArray, others: FloatArray) -> FloatArray:
    order, keys = _sorted(np.negative(scores, dtype=np.float64))
    firsts = _firsts(keys)
    groups = np.empty(len(keys), np.intp)
    groups[order] = np.arange(len(firsts)).repeat(np.diff(firsts, append=len(keys)))
    totals = (np.bincount(groups, each).astype(float, copy=False) for each in (events, others))
    ranking = Ranking(-keys[firsts], *totals)
    of_events, of_others = ranking.placements()
    return np.where(events > 0, of_events[groups], of_others[groups])


def _delong(
    of_events: FloatArray, of_others: FloatArray, events: FloatArray, others: FloatArray
) -> Estimate:
    """The mean placement, and the sum of its squared standard errors over the two classes."""
    mean = float(events @ of_events / events.sum())
    variance = 0.0
    for placements, weights in (of_events, events), (of_others, others):
        total, squares = float(weights.sum()), placements - mean
        squares *= squares
        variance += float(weights @ squares) / (total * (total - 1)) if total > 1 else math.nan
    return Estimate(mean, variance)


def _sorted(keys: FloatArray) -> tuple[IntArray, FloatArray]:
    """The order of float64 keys and the keys in it, in under half of `argsort`'s time.

    Each row's number rides through a plain sort in the last bits of its key. That leaves only
    close neighbours out of order, which a merge sort repairs in about one pass.
    """
    last_bits = (1 << len(keys).bit_length()) - 1
    bits = keys.view(np.int64)
    # With all but the sign bit of negative numbers flipped, floats sort as integers do.
    order = bits >> 63
    order &= np.iinfo(np.int64).max
    order ^= bits
    order &= ~last_bits
    order |= np.arange(len(keys))
    order.sort()
    order &= last_bits
    nearly = keys.take(order)
    repair = nearly.argsort(kind="stable")
    return order.take(repair), nearly.take(repair)


def _firsts(keys: FloatArray) -> IntArray:
    """Where each run of equal keys begins."""
    return np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))


def _running_total(values: FloatArray) -> FloatArray:
    totals = np.zeros(len(values) + 1)
    values.cumsum(out=totals[1:])
    return totals
