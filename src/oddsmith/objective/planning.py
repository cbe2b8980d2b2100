"""The closest sketch of the Hessian that a budget allows. Costs are as in `rows.costs`."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import BoolArray
from oddsmith.rows.rows import Rows

LARGEST_BLOCK = 4096
# A block that leaves out some columns gains little from growing past this.
LARGEST_PART = 1024
# What even a first sketch may cost, in passes, if it holds every wanted coefficient.
WHOLE_ALLOWANCE = 12
# What a partial sketch costs beside its block, in passes: the diagonal, and corrections lost.
PART_PASSES = 5
# From this many dense columns, common factors come before a block. They may cost these passes.
MANY_DENSE, FEWEST_FACTORS, FACTOR_ALLOWANCE = 400, 16, 8
ROWS_PER_COEFFICIENT = (3, 5, 8, 12, 20, 40, 80, 160, 320)
# From this many, a sample's curvature is within a small factor of the truth in every direction.
FAITHFUL_ROWS = 12
# For each coefficient. The noise in a class's means then adds about a quarter to its curvature.
CENTRING_ROWS = 4
CENTRING_PASSES = 1.5


class Plan(NamedTuple):
    n_rows: int
    """How many rows to sample."""
    size: int
    """How many coefficients the block may hold."""
    pooled: bool
    """Whether the classes share one block, scaled by the curvature between them."""
    thinly: bool
    """Whether each row brings only a few of its pairs of classes."""
    has_room: bool
    """Whether the block holds every wanted coefficient."""
    is_faithful: bool
    cost: float
    n_factors: int = 0
    """How many common factors stand in for a block of the dense columns."""
    centring_rows: int = 0
    """How many rows to give each class its own means from, when they share a block."""


@dataclass(frozen=True)
class Planner:
    rows: Rows
    step_cost: float
    is_proximal: bool
    """Such a method multiplies a pooled block out, and factorises parts of it at every step."""
    _known: dict[tuple[int, int, bool, bool], Plan] = field(default_factory=dict, init=False)

    def best(self, wanted: BoolArray, budget: float) -> Plan:
        n_rows, may_pool = self.rows.costs.n_rows, len(wanted) > 1
        n_wanted = n_columns = int(np.count_nonzero(wanted))
        if n_wanted <= LARGEST_BLOCK:
            if (exact := self._priced(n_rows, n_wanted)).cost <= max(budget, self.step_cost):
                return exact
            if may_pool and (sampled := self._by_pairs(n_wanted, budget)):
                return sampled
        if may_pool:
            n_columns = int(np.count_nonzero(wanted.any(axis=0)))
        if (n_wanted if self.is_proximal else n_columns) <= LARGEST_BLOCK:
            allowance = max(budget, WHOLE_ALLOWANCE * self.step_cost)
            if whole := self._whole(n_columns, allowance, may_pool):
                return whole
        if not self.is_proximal and self.rows.costs.n_dense > MANY_DENSE:
            return self._factored(budget, may_pool)
        largest = LARGEST_PART // (len(wanted) if self.is_proximal else 1)
        return self._part(min(n_columns - 1, largest, n_rows // 8), budget, may_pool)

    def _by_pairs(self, size: int, budget: float) -> Plan | None:
        """A sample of the whole softmax Hessian, which grows once the budget has room to spare."""
        thinly, best = self.rows.coef_shape[0] > 3, None
        for ratio in FAITHFUL_ROWS * 2 ** np.arange(6):
            plan = self._priced(int(ratio) * size, size, thinly=thinly)
            if plan.cost <= (budget / 2 if best else budget):
                best = plan
        return best

    def _whole(self, size: int, allowance: float, pooled: bool) -> Plan | None:
        """Each pass shrinks the gap by about the sample's rows per coefficient, unless pooled."""
        totals = {}
        for ratio in ROWS_PER_COEFFICIENT[: 5 if pooled else None]:
            plan = self._priced(ratio * size + 500, size, pooled=pooled)
            if plan.cost <= allowance:
                passes = math.log(1e8) / math.log(ratio)
                totals[plan] = plan.cost + passes * self.step_cost
        return min(totals, key=totals.__getitem__, default=None)

    def _factored(self, budget: float, pooled: bool) -> Plan:
        costs, count = self.rows.costs, FEWEST_FACTORS
        # Each step reads the factors twice, which should stay well below a pass.
        most = min(costs.n_dense // 3, costs.n_rows // 8, LARGEST_PART)
        allowance = max(budget / 3, FACTOR_ALLOWANCE * self.step_cost)
        while (more := count * 3 // 2) <= most and costs.factors(8 * more, more) <= allowance:
            count = more
        plan = self._priced(8 * count + 500, 1, pooled=pooled)
        cost = plan.cost + costs.factors(plan.n_rows, count) + PART_PASSES * costs.one_pass
        return plan._replace(has_room=False, is_faithful=False, cost=cost, n_factors=count)

    def _part(self, largest: int, budget: float, pooled: bool) -> Plan:
        """Among correlated dense columns a block for only some misleads, so they get none."""
        costs, allowance = self.rows.costs, max(budget / 10, 0.7 * self.step_cost)
        plan, size = self._priced(1000, 1, pooled=pooled), 16
        while size <= largest and costs.n_dense < largest:
            larger = self._priced(max(20 * size, costs.n_rows // 40) + 1000, size, pooled=pooled)
            if larger.cost > allowance and size > 2 * costs.n_dense + 32:
                break
            plan, size = larger, 2 * size
        return plan._replace(
            has_room=False, is_faithful=False, cost=plan.cost + PART_PASSES * costs.one_pass
        )

    def _priced(
        self, n_rows: int, size: int, *, pooled: bool = False, thinly: bool = False
    ) -> Plan:
        """The same few plans are weighed at every step."""
        key = n_rows, size, pooled, thinly
        if key not in self._known:
            self._known[key] = self._price(*key)
        return self._known[key]

    def _price(self, n_rows: int, size: int, pooled: bool, thinly: bool) -> Plan:
        costs = self.rows.costs
        is_all = 1.5 * n_rows + 1000 > costs.n_rows
        n_rows = costs.n_rows if is_all else n_rows
        cost = costs.hessian(n_rows, size, 1 if pooled else self.rows.coef_shape[0], thinly=thinly)
        is_faithful = (is_all or n_rows >= FAITHFUL_ROWS * size) and not (pooled or thinly)
        overhead = 7e5 if pooled else 2e5
        if self.is_proximal and not costs.n_dense:
            overhead += costs.hessian(0, size)
        plan = Plan(n_rows, size, pooled, thinly, True, is_faithful, cost + overhead)
        if pooled and not self.is_proximal and costs.n_dense:
            count = min(CENTRING_ROWS * math.prod(self.rows.coef_shape), costs.n_rows)
            cost = plan.cost + CENTRING_PASSES * costs.one_pass * count / costs.n_rows
            return plan._replace(cost=cost, centring_rows=count)
        return plan
