"""Decides when to sketch the curvature again, and how closely.

A sketch may cost about as much as the passes made so far. Easy problems then never pay for a close
one, and hard problems end up with the exact Hessian at no more than twice its price.
"""

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray
from oddsmith.objective.objective import Objective, Point
from oddsmith.objective.sketch import Plan, Sketch, take_sketch
from oddsmith.rows.rows import Rows

LARGEST_BLOCK = 4096
# What a first sketch may cost, in passes: one that holds every wanted coefficient, or only some.
WHOLE_ALLOWANCE, PART_ALLOWANCE = 10, 2


class Surveyor:
    """One serves a whole path, since the loss's curvature does not depend on the penalty."""

    sketch: Sketch

    def __init__(self, rows: Rows, *, may_pool: bool) -> None:
        self._rows, self._may_pool = rows, may_pool and rows.coef_shape[0] > 1
        self._plan: Plan | None = None
        self._spent = self._spent_since = 0.0
        self._is_wary = self._is_due = self._had_room = False

    def restart(self) -> None:
        self._spent = 0.0

    def count_pass(self) -> None:
        self._spent += self._rows.costs.one_pass
        self._spent_since += self._rows.costs.one_pass

    def look_closer(self) -> None:
        """A step went badly wrong, so the sketch missed something."""
        if self._is_wary:
            self._spent = 2 * self._spent + WHOLE_ALLOWANCE * self._rows.costs.one_pass
        self._is_wary = self._is_due = True

    def look_again(self) -> None:
        self._is_due = True

    def refresh(self, objective: Objective, point: Point, wanted: BoolArray) -> bool:
        """Sketch again if that is worth its cost, and say whether it was."""
        plan = self._best_plan(wanted)
        if not (self._plan is None or self._is_due or self._is_worth(plan, self._plan, point)):
            return False
        self.sketch = take_sketch(objective, point, plan, wanted)
        self._plan, self._spent_since, self._is_due = plan, 0.0, False
        self._coef, self._gradient = point.coef, point.evaluation.gradient
        self._had_room = self._size(wanted, plan.pooled) <= plan.size
        return True

    def is_faithful(self, point: Point) -> bool:
        """Whether the sketch is within a small factor of the Hessian, in all wanted directions."""
        assert self._plan
        return self._had_room and not self._plan.pooled and self._drift(point) < 0.5

    def is_outdated(self, coef: FloatArray) -> bool:
        """Whether some column's rows have moved enough to change their curvature severalfold."""
        return bool((np.abs(coef - self._coef) * self.sketch.reach).max() > 1.5)

    def _drift(self, point: Point) -> float:
        """The root mean square change in the scores since the sketch, weighted by curvature."""
        bend = np.vdot(point.coef - self._coef, point.evaluation.gradient - self._gradient)
        return float(abs(bend) / self.sketch.mass) ** 0.5

    def _is_worth(self, plan: Plan, last: Plan, point: Point) -> bool:
        drift = self._drift(point)
        if drift > 0.15 and self._spent_since * min(drift, 2.0) >= 0.3 * plan.cost:
            return True
        if self._spent_since < plan.cost / 2:
            return False
        is_closer = plan.cost > 2 * last.cost
        return is_closer or (self._spent_since > 4 * plan.cost and self.is_outdated(point.coef))

    def _best_plan(self, wanted: BoolArray) -> Plan:
        costs = self._rows.costs
        size = self._size(wanted, pooled=False)
        if size <= LARGEST_BLOCK:
            exact = self._priced(costs.n_rows, size, pooled=False)
            if exact.cost <= max(self._spent, costs.one_pass):
                return exact
        size = self._size(wanted, self._may_pool)
        if size <= LARGEST_BLOCK:
            whole = self._sampled(size)
            if whole.cost <= max(self._spent, WHOLE_ALLOWANCE * costs.one_pass):
                return whole
        allowance, part = max(self._spent / 2, PART_ALLOWANCE * costs.one_pass), self._sampled(16)
        while 2 * part.size <= min(size, LARGEST_BLOCK):
            if (larger := self._sampled(2 * part.size)).cost > allowance:
                break
            part = larger
        return part._replace(cost=part.cost + costs.one_pass)

    def _sampled(self, size: int) -> Plan:
        """Each pass shrinks the gap by about the sample's rows per coefficient."""
        n_rows = 20 * size + 1000 if self._may_pool else 40 * size + 1000
        return self._priced(max(n_rows, self._rows.costs.n_rows // 20), size, self._may_pool)

    def _priced(self, n_rows: int, size: int, pooled: bool) -> Plan:
        rows = self._rows
        n_rows = n_rows if 2 * n_rows <= rows.costs.n_rows else rows.costs.n_rows
        cost = rows.costs.hessian(
            n_rows, size, across_classes=rows.coef_shape[0] > 1 and not pooled
        )
        guarded = n_rows < rows.costs.n_rows and (self._is_wary or not rows.design.is_even)
        return Plan(n_rows, size, pooled, guarded, cost + rows.costs.one_pass / 2)

    @staticmethod
    def _size(wanted: BoolArray, pooled: bool) -> int:
        return int(np.count_nonzero(wanted.any(axis=0) if pooled else wanted))
