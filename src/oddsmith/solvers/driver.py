"""The one loop that runs every method. It owns the limits, the line search and the verdict."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.objective.objective import Objective, Point
from oddsmith.solvers.method import Method, Step
from oddsmith.solvers.progress import Progress, State

MOST_ITERATIONS = 100_000
MOST_FAILURES = 4
FINEST_TOL = 1e-10


class Settings(NamedTuple):
    tol: float = 1e-4
    """The fit ends within tol squared, relative, of the optimal objective."""
    max_iter: int | None = None
    polish: bool | None = None
    """Whether to go on to rounding with Newton steps. By default, small problems do."""
    watch: Callable[[int, Point], bool | None] | None = None
    """Called after each iteration. It returns True to end the fit there."""


class Verdict(Enum):
    CONVERGED = auto()
    OUT_OF_STEPS = auto()
    STALLED = auto()
    """No step lowers the objective, although the gradient says that one should."""
    RECEDING = auto()
    """The objective has settled while some coefficients keep growing."""
    STOPPED = auto()


class Outcome(NamedTuple):
    """`coef` is the answer. It may lie one short step beyond `point`, the last one evaluated."""

    coef: FloatArray
    point: Point
    verdict: Verdict
    iterations: int


def minimise(
    objective: Objective,
    method: Method,
    point: Point,
    settings: Settings,
    *,
    may_recede: bool = False,
) -> Outcome:
    """With `may_recede`, return early if the optimum seems to lie at infinity."""
    point = point.checked()
    method.begin(objective)
    floor = 1e-6 * objective.null_loss() if may_recede else 0.0
    progress = Progress(method, max(settings.tol, FINEST_TOL), floor)
    limit = MOST_ITERATIONS if settings.max_iter is None else settings.max_iter
    failures = creeping = iteration = 0
    while iteration < limit:
        iteration += 1
        step = method.propose(point)
        state = progress.judge(point, step)
        if state is State.DONE and method.vouches_for(point):
            answer = objective.penalty.feasible(point.coef + step.change)
            return Outcome(answer, point, Verdict.CONVERGED, iteration)
        creeping += state is State.CREEPING
        if may_recede and creeping > 4:
            return Outcome(point.coef, point, Verdict.RECEDING, iteration)

        before, (point, fraction) = point, _line_search(objective, point, step)
        method.learn(before, point, fraction)
        failures = 0 if fraction else failures + 1
        if failures == MOST_FAILURES:
            is_there = state is not State.FAR or progress.is_lost_in_rounding(point)
            verdict = Verdict.CONVERGED if is_there else Verdict.STALLED
            return Outcome(point.coef, point, verdict, iteration)
        if settings.watch and settings.watch(iteration, point):
            return Outcome(point.coef, point, Verdict.STOPPED, iteration)
    return Outcome(point.coef, point, Verdict.OUT_OF_STEPS, iteration)


def _line_search(objective: Objective, point: Point, step: Step) -> tuple[Point, float]:
    """Backtrack until the objective falls. Returns the fraction of the step taken, or 0."""
    noise, fraction = objective.rows.rounding * point.value, 1.0
    for attempt in range(24):
        trial = objective.at(objective.penalty.feasible(point.coef + fraction * step.change))
        rise, expected = trial.value - point.value, fraction * step.slope
        if rise <= 1e-4 * expected + noise and trial.is_finite:
            return trial, fraction
        if -expected <= noise and rise <= 1e3 * noise:
            break
        # Go to the foot of a parabola, within a floor that drops fast enough for any overshoot.
        shrink = -expected / (2 * (rise - expected)) if rise < np.inf else 0.0
        fraction *= min(max(shrink, 0.1 ** (1 + attempt**2 // 4)), 0.5)
    return point, 0.0
