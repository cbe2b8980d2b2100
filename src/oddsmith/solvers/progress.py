"""Judges, from the steps proposed so far, how far a fit is from the optimum.

Everything is relative to the objective or measured in log-odds, so units do not matter.
"""

import math
from enum import Enum, auto

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.objective.objective import Point
from oddsmith.solvers.method import Method, Step

# A step this many tolerances long, in any column's log-odds, is still worth taking.
SETTLED = 30
PATIENCE = 12


class State(Enum):
    FAR = auto()
    CREEPING = auto()
    """The objective has settled but some coefficient has not: a rare column, or separation."""
    DONE = auto()


class Progress:
    def __init__(self, method: Method, tol: float, floor: float) -> None:
        """`floor` stands in for an objective that separation is taking to zero."""
        self._method, self._tol, self._floor = method, tol, floor
        self._gains: list[float] = []
        self._objective, self._stragglers = _Trend(), _Trend()

    def judge(self, point: Point, step: Step) -> State:
        self._gains.append(abs(step.gain))
        scale = point.value + self._floor
        gap = self._gap_after(step)
        is_noise = not self._objective.is_falling(step.gain) and self.is_lost_in_rounding(point)
        target = self._tol**2 * scale
        # That bound is usually loose by far more than this factor.
        if (gap > target or self._method.hidden_gain(point) > 100 * target) and not is_noise:
            self._stragglers = _Trend()
            return State.FAR
        moving = self.moves(step) > SETTLED * self._tol
        if moving.any():
            at_stake = float(np.abs(step.change * point.gradient)[moving].sum())
            # A coefficient that is leaving a stiff place gains slowly at first, and then more.
            is_real = at_stake > max(target / 300, 10 * self._noise(point))
            if self._stragglers.is_falling(at_stake) or is_real:
                return State.CREEPING
        return State.DONE

    def moves(self, step: Step) -> FloatArray:
        """Each coefficient's step, in log-odds."""
        return np.abs(step.change) * self._method.reach()

    def is_lost_in_rounding(self, point: Point) -> bool:
        return self._gains[-1] <= self._noise(point)

    def _noise(self, point: Point) -> float:
        return self._method.objective.rows.rounding * (point.value + self._floor)

    def _gap_after(self, step: Step) -> float:
        """A cautious estimate of what will remain once this last step is taken."""
        *earlier, gain = self._gains
        if step.is_faithful:
            rate = gain / earlier[-1] if earlier and earlier[-1] else 1.0
            return gain * min(max(30 * rate, 0.03), 4.0)
        # A rough model underrates the gap, and its gains are uneven. Sum a series that lies above.
        if len(earlier) < 2:
            return 100 * gain
        rate, recent = min(self._rate(), 0.98), self._gains[-2 - len(earlier) // 10 :]
        return 3 * max(each * rate**age for age, each in enumerate(recent[::-1])) / (1 - rate)

    def _rate(self) -> float:
        """The factor by which the gain has lately shrunk at each step."""
        span = min(len(self._gains) - 1, 3 + len(self._gains) // 4)
        return (self._gains[-1] / (self._gains[-1 - span] + 1e-300)) ** (1 / span)

    def steps_left(self, point: Point) -> float:
        if len(self._gains) < 3 or not 0 < (rate := self._rate()) < 1:
            return np.inf
        excess = (
            self._gains[-1] / (1 - rate) / (self._tol**2 * (point.value + self._floor) + 1e-300)
        )
        return math.log(excess) / -math.log(rate) if excess > 1 else len(self._gains) / 10


class _Trend:
    """Tells a quantity that still shrinks from one that has reached the noise."""

    lowest, waited = np.inf, 0

    def is_falling(self, value: float) -> bool:
        self.waited += 1
        if value < self.lowest / 2:
            self.lowest, self.waited = value, 0
        return self.waited < PATIENCE
