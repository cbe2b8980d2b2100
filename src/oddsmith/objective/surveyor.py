"""Decides when to sketch the curvature again, and how much to spend on it.

A sketch may cost about as much as the passes made so far, and less than those still to come. Easy
problems then never pay for a close one, and hard ones end up with the exact Hessian.
"""

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray
from oddsmith.objective.objective import Objective, Point
from oddsmith.objective.planning import WHOLE_ALLOWANCE, Plan, Planner
from oddsmith.objective.sketch import Sketch, take_sketch


class Surveyor:
    """One serves a whole path, since the loss's curvature does not depend on the penalty."""

    sketch: Sketch
    plan: Plan

    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self._spent = self._spent_since = self._granted = self._extra = 0.0
        self._ahead = np.inf
        self._is_wary, self._is_due = False, True

    def restart(self) -> None:
        self._spent, self._ahead = 0.0, np.inf

    def count_pass(self, passes_left: float) -> None:
        cost, self._extra = self._planner.step_cost + self._extra, 0.0
        self._spent += cost
        self._spent_since += cost
        self._ahead = passes_left * cost

    def count_extra(self, cost: float) -> None:
        """Finding the step that is about to be tried took this much, beside its pass."""
        self._extra = cost

    def look_closer(self) -> None:
        """A step went badly wrong, so the sketch missed something."""
        if self._is_wary:
            self._granted = 4 * self._granted + 2 * WHOLE_ALLOWANCE * self._planner.step_cost
        self._is_wary = self._is_due = True

    def look_again(self) -> None:
        self._is_due = True

    def refresh(self, objective: Objective, point: Point, wanted: BoolArray) -> bool:
        """Sketch again if that is worth its cost, and say whether it was."""
        if not self._is_due and self._spent_since < self.plan.cost / 2:
            return False
        boldness = 1.5 if self._is_due or self.plan.has_room else 4.0
        budget = max(min(boldness * self._spent, self._ahead / 2), self._granted)
        plan = self._planner.best(wanted, budget)
        if not (self._is_due or self._is_worth(plan, point, objective.penalty.l2)):
            return False
        guarded = self._is_wary or (plan.has_room and not objective.rows.design.is_even)
        self.sketch = take_sketch(objective, point, plan, wanted, guarded=guarded)
        self.plan, self._spent_since, self._is_due = plan, 0.0, False
        self._coef, self._gradient = point.coef, point.evaluation.gradient
        return True

    def is_faithful(self, point: Point) -> bool:
        """Whether the sketch is within a small factor of the Hessian, in all wanted directions."""
        return self.plan.is_faithful and self._drift(point) < 0.5

    def is_outdated(self, coef: FloatArray, l2: FloatArray) -> bool:
        """Whether some column's rows have moved enough to change their curvature tenfold."""
        moved = np.abs(coef - self._coef) * self.sketch.reach > 2.5
        # Where the ridge is most of the stiffness, the loss's share can go stale without harm.
        return bool((moved & (self.sketch.diagonal > 4 * l2)).any())

    def _drift(self, point: Point) -> float:
        """The root mean square change in the scores since the sketch, weighted by curvature."""
        bend = np.vdot(point.coef - self._coef, point.evaluation.gradient - self._gradient)
        return float(abs(bend) / self.sketch.mass) ** 0.5

    def _is_worth(self, plan: Plan, point: Point, l2: FloatArray) -> bool:
        if self._ahead < plan.cost:
            return False
        drift, since = self._drift(point), self._spent_since
        # A rough model leans on what its corrections have learned, which a new one loses.
        may_replace = self.plan.is_faithful or since >= 0.4 * self._spent
        may_replace &= drift > 1 or plan.cost > self.plan.cost / 4
        if drift > 0.3 and since * min(drift, 2.0) >= plan.cost and may_replace:
            return True
        if since < plan.cost / 2:
            return False
        is_long = (
            min(since, self._ahead) > 4 * max(plan.cost, self._planner.step_cost) and may_replace
        )
        return plan.cost > 2 * self.plan.cost or (
            is_long and (drift > 0.05 or self.is_outdated(point.coef, l2))
        )
