"""The one loop that runs every method. It owns the limits, the line search and the verdict."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.objective.objective import Objective, Point
from oddsmith.solvers.method import Method, Step
from oddsmith.solvers.progress import Progress, State
from oddsmith.solvers.stride import Stride

MOST_ITERATIONS = 100_000
MOST_FAILURES = 4
MOST_HALVINGS = 12
FINEST_TOL = 1e-10
# A step of these log-odds that gains nothing is on its way to infinity.
LONG_MOVE = 0.1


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
    floor: float = 0.0,
) -> Outcome:
    """A `floor` says that the optimum may lie at infinity, and to return if it seems to.

    It is the size of objective that counts as small, since separation takes the real one to zero.
    """
    point = point.checked()
    method.begin(objective)
    progress = Progress(method, max(settings.tol, FINEST_TOL), floor)
    limit = MOST_ITERATIONS if settings.max_iter is None else settings.max_iter
    stride = Stride(objective)
    failures = creeping = iteration = 0
    while iteration < limit:
        iteration += 1
        step = method.propose(point)
        state = progress.judge(point, step)
        if state is State.DONE and method.vouches_for(point):
            answer = objective.penalty.feasible(point.coef + step.change)
            return Outcome(answer, point, Verdict.CONVERGED, iteration)
        creeping += state is State.CREEPING
        if floor and (creeping > 4 or point.value < 1e-6 * floor):
            return Outcome(point.coef, point, Verdict.RECEDING, iteration)

        first = stride.fraction(step) if objective.penalty.is_smooth and step.is_faithful else 1.0
        before, (point, fraction) = point, _line_search(objective, point, step, first)
        stride.learn(step, point, fraction)
        method.learn(before, point, fraction, progress.steps_left(point))
        failures = 0 if fraction else failures + 1
        if failures == MOST_FAILURES:
            is_there = state is not State.FAR or progress.is_lost_in_rounding(point)
            verdict = Verdict.CONVERGED if is_there else Verdict.STALLED
            if is_there and floor and progress.moves(step).max() > LONG_MOVE:
                verdict = Verdict.RECEDING
            return Outcome(point.coef, point, verdict, iteration)
        if settings.watch and settings.watch(iteration, point):
            return Outcome(point.coef, point, Verdict.STOPPED, iteration)
    return Outcome(point.coef, point, Verdict.OUT_OF_STEPS, iteration)


def _line_search(
    objective: Objective, point: Point, step: Step, fraction: float
) -> tuple[Point, float]:
    """Backtrack until the objective falls. Returns the fraction of the step taken, or 0."""
    noise = objective.rows.rounding * point.value
    # The objective cannot fall below zero, whatever a model with no curvature says.
    fraction = min(fraction, 4 * point.value / max(-step.slope, 1e-300))
    too_far = None
    for attempt in range(24):
        trial = objective.at(objective.penalty.feasible(point.coef + fraction * step.change))
        rise, expected = trial.value - point.value, fraction * step.slope
        is_lost_in_noise = fraction > 1e-3 and rise <= noise + 1e-4 * expected
        if (rise < 1e-4 * expected or is_lost_in_noise) and trial.is_finite:
            if too_far and objective.penalty.is_smooth:
                return _up_to_the_wall(objective, point, step, (trial, fraction), too_far)
            return trial, fraction
        if -expected <= noise and rise <= 1e3 * noise:
            break
        # Go to the foot of a parabola, within a floor that drops fast enough for any overshoot.
        shrink = -expected / (2 * (rise - expected)) if rise < np.inf else 0.0
        too_far = fraction
        fraction *= min(max(shrink, 0.1 ** (1 + attempt**2 // 4)), 0.5)
    return point, 0.0


def _up_to_the_wall(
    objective: Objective, point: Point, step: Step, best: tuple[Point, float], too_far: float
) -> tuple[Point, float]:
    """A far-out row can turn from sure to wrong within a tiny part of a step.

    Short of there it has no curvature, and the next step would meet it again. So go on, by
    halving, until the slope has begun to ease.
    """
    for _ in range(MOST_HALVINGS):
        if np.vdot(best[0].gradient, step.change) > 0.9 * step.slope:
            break
        fraction = (best[1] * too_far) ** 0.5
        trial = objective.at(point.coef + fraction * step.change)
        if trial.value < best[0].value and trial.is_finite:
            best = trial, fraction
        else:
            too_far = fraction
    return best
