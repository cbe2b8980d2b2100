"""Find the optimum for one set of rows: choose a method and a start, and handle degenerate fits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array, BoolArray, FloatArray, IntArray
from oddsmith.fitting.collinearity import redundant_columns
from oddsmith.fitting.separation import Separation, find_separation
from oddsmith.objective.objective import Objective, Point
from oddsmith.objective.penalty import Penalty
from oddsmith.objective.planning import LARGEST_BLOCK
from oddsmith.rows.design import Evaluation
from oddsmith.rows.rows import Rows
from oddsmith.rows.threads import single_threaded_blas
from oddsmith.solvers.driver import Outcome, Settings, Verdict, minimise
from oddsmith.solvers.lbfgs import Lbfgs
from oddsmith.solvers.method import Method
from oddsmith.solvers.newton import Newton

# A problem is small if its exact Hessian costs less than this many nanoseconds.
SMALL_HESSIAN = 1.5e6
# One more Newton step, which squares the error, takes this to rounding.
POLISHED_TOL = 1e-7
REHEARSAL = Settings(tol=0.02, max_iter=20, polish=False)


class Solution(NamedTuple):
    coef: FloatArray
    """For the centred design: see `Rows.uncentred`."""
    evaluation: Evaluation
    """The last pass, at most one short step from `coef`."""
    loss: float
    """At `coef`, to first order in that step."""
    verdict: Verdict
    iterations: int
    redundant: BoolArray | None = None
    """The unpenalised columns that were held at 0, as combinations of earlier ones."""
    separation: Separation | None = None

    def widened(self, columns: IntArray, width: int) -> "Solution":
        """From a fit to some columns to one in which all the others are 0."""

        def widen(values: Array) -> Array:
            whole = np.zeros((*values.shape[:-1], width), values.dtype)
            whole[..., columns] = values
            return whole

        redundant, separation = self.redundant, self.separation
        if separation:
            culprits, undetermined, directions = map(widen, separation[:3])
            separation = Separation(culprits, undetermined, directions, separation.n_rows)
        redundant = None if redundant is None else widen(redundant)
        return self._replace(coef=widen(self.coef), redundant=redundant, separation=separation)


@contextmanager
def solving() -> Iterator[None]:
    """Trial steps may overflow, which the line search expects."""
    with single_threaded_blas(), np.errstate(all="ignore"):
        yield


def solve(
    rows: Rows,
    penalty: Penalty,
    settings: Settings,
    start: FloatArray | None = None,
    order: IntArray | None = None,
) -> Solution:
    """`order` ranks the feature columns: of collinear ones, the later are dropped."""
    with solving():
        return Solver(rows, settings, order).solve(penalty, start)


class Solver:
    """Solves under one penalty after another, each from the last answer and the last curvature."""

    def __init__(self, rows: Rows, settings: Settings, order: IntArray | None = None) -> None:
        self._rows, self._settings, self._order = rows, settings, order
        n_scores, n_columns = rows.coef_shape
        cost = rows.costs.hessian(rows.costs.n_rows, n_scores * n_columns, n_scores)
        self._is_small = cost <= SMALL_HESSIAN
        self._methods: dict[bool, Method] = {}
        self._last: Point | None = None

    def solve(self, penalty: Penalty, start: FloatArray | None = None) -> Solution:
        """Held coefficients keep their value in `start`, or 0."""
        free = penalty.unpenalised
        if penalty.held is not None:
            free = free & ~penalty.held.all(axis=0)
        if not free[:-1].any():
            objective = Objective(self._rows, penalty)
            return self._solution(penalty, self._run(objective, self._start(objective, start)))
        return self._solve_unpenalised(penalty, free, start)

    def _solve_unpenalised(
        self, penalty: Penalty, free: BoolArray, start: FloatArray | None
    ) -> Solution:
        shape, redundant = self._rows.coef_shape, None
        can_examine = shape[0] * np.count_nonzero(free) <= LARGEST_BLOCK
        if can_examine:
            redundant = redundant_columns(self._rows, free & penalty.unbounded, self._order)
            if redundant.any():
                penalty = penalty.holding(np.broadcast_to(redundant, shape))
                self._last = None
                start = None if start is None else np.where(redundant, 0.0, start)
        objective = Objective(self._rows, penalty)
        # Where separation could not be proved, it is not worth following far.
        floor = objective.null_loss() * (1e-6 if can_examine else 0.1)
        outcome = self._run(objective, self._start(objective, start), floor)
        separation = None
        if outcome.verdict in (Verdict.RECEDING, Verdict.STALLED) and can_examine:
            if separation := find_separation(objective, outcome.point):
                outcome = outcome._replace(verdict=Verdict.RECEDING)
            else:
                rest = self._run(objective, outcome.point)
                outcome = rest._replace(iterations=outcome.iterations + rest.iterations)
        return self._solution(penalty, outcome)._replace(redundant=redundant, separation=separation)

    def _run(self, objective: Objective, point: Point, floor: float = 0.0) -> Outcome:
        settings, is_smooth = self._settings, objective.penalty.is_smooth
        if is_smooth not in self._methods:
            self._methods[is_smooth] = self._method(is_smooth)
        method = self._methods[is_smooth]
        if settings.polish and is_smooth and not self._is_small:
            near = minimise(objective, method, point, settings, floor=floor)
            if near.verdict is not Verdict.CONVERGED:
                return near
            method, point = Newton(), objective.at(near.coef)
        if self._is_small if settings.polish is None else settings.polish:
            settings = settings._replace(tol=min(settings.tol, POLISHED_TOL))
        return minimise(objective, method, point, settings, floor=floor)

    def _method(self, is_smooth: bool) -> Method:
        if is_smooth:
            return Newton() if self._is_small else Lbfgs(self._rows)
        from oddsmith.solvers.proximal import Proximal

        return Proximal(self._rows)

    def _start(self, objective: Objective, start: FloatArray | None) -> Point:
        penalty = objective.penalty
        if start is None and self._last is not None:
            return objective.at(self._last.coef, self._last.evaluation)
        null = objective.null_coef()
        if start is None:
            start = self._rehearse(penalty)
        if start is None:
            return objective.at(null)
        start = penalty.feasible(_level(start, penalty))
        point = objective.at(start)
        if point.value <= objective.null_loss():
            return point
        # A start that is worse than no model can be far worse, where curvature says nothing.
        plain = objective.at(null if penalty.held is None else np.where(penalty.held, start, null))
        return point if point.value <= plain.value else plain

    def _rehearse(self, penalty: Penalty) -> FloatArray | None:
        """With many rows to each coefficient, a rough fit to a sample saves the first passes."""
        rows = self._rows
        n_scores, n_columns = rows.coef_shape
        count = min(
            rows.costs.n_rows // 12, max(300 * n_scores * n_columns, rows.costs.n_rows // 50)
        )
        if count < 15 * n_scores * n_columns + 1000 or self._is_small or not rows.design.is_even:
            return None
        sample = rows.sample(count)
        if not sample.class_totals.all():
            return None
        objective, solver = Objective(sample, penalty), Solver(sample, REHEARSAL)
        outcome = solver._run(
            objective, solver._start(objective, None), 1e-6 * objective.null_loss()
        )
        return outcome.coef if outcome.verdict is Verdict.CONVERGED else None

    def _solution(self, penalty: Penalty, outcome: Outcome) -> Solution:
        self._last = outcome.point
        coef = _level(outcome.coef, penalty)
        for bound in () if penalty.bounds is None else penalty.bounds:
            # A step to a bound can fall short of it by a rounding error.
            coef = np.where(np.abs(coef - bound) <= 1e-14 * np.abs(coef), bound, coef)
        last = outcome.point.evaluation
        loss = last.loss + float(np.vdot(last.gradient, outcome.coef - outcome.point.coef))
        return Solution(coef, last, loss, outcome.verdict, outcome.iterations)


def null_loss(rows: Rows, has_intercept: bool) -> float:
    """The least loss with no features: from the offsets and any intercept."""
    held = np.ones(rows.coef_shape, bool)
    held[:, -1] = not has_intercept
    objective = Objective(rows, Penalty.none(rows.coef_shape[1], held))
    if has_intercept and rows.targets.offset is None:
        return objective.null_loss()
    return solve(rows, objective.penalty, Settings(POLISHED_TOL)).loss


def _level(coef: FloatArray, penalty: Penalty) -> FloatArray:
    """Make softmax coefficients sum to 0 over the classes, where that can only help."""
    return coef if len(coef) == 1 else coef - coef.mean(axis=0) * penalty.floating
