"""One fit, from a Problem to a Model, with what the user should be told about it."""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray
from oddsmith.errors import CollinearityWarning, SeparationWarning, UnfinishedWarning, listing
from oddsmith.fitting.problem import BaseProblem
from oddsmith.fitting.solver import Solution
from oddsmith.model.model import Model
from oddsmith.solvers.driver import Settings, Verdict

_CURE = 'Use a penalty (a finite C), or Firth\'s fit: oddsmith.logit("y ~ .", data, firth=True).'


class Fit(NamedTuple):
    model: Model
    iterations: int
    warnings: list[UserWarning]


def fit_model(
    problem: BaseProblem,
    C: float,
    l1_ratio: float,
    settings: Settings,
    start: FloatArray | None = None,
) -> Fit:
    with problem.solving():
        (solution,) = problem.path([C], l1_ratio, settings, start)
        model = problem.model(problem.plain(solution.coef))
    return Fit(model, solution.iterations, warnings_about(solution, problem))


def warnings_about(solution: Solution, problem: BaseProblem) -> list[UserWarning]:
    def names(coefficients: BoolArray) -> str:
        features = np.flatnonzero(np.atleast_2d(coefficients)[:, :-1].any(axis=0))
        return listing(map(problem.feature_name, features.tolist()))

    found: list[UserWarning] = []
    if solution.redundant is not None and solution.redundant.any():
        found.append(
            CollinearityWarning(
                f"Collinear columns: {names(solution.redundant)} can be made from the intercept "
                "and earlier columns. With no penalty to share the effect, each is set to 0."
            )
        )
    if separation := solution.separation:
        found.append(
            SeparationWarning(
                f"The data has separation: {names(separation.culprits)} can rule out a class for "
                f"{separation.n_rows:,} rows, so the best coefficients are infinite and those "
                f"returned are only large. {_CURE}"
            )
        )
    elif solution.verdict is Verdict.RECEDING:
        largest = np.abs(solution.coef) * problem.rows.moments.reach()
        found.append(
            SeparationWarning(
                "The coefficients keep growing while the loss has settled, which points to "
                f"separation. The largest are {names(largest > largest[:, :-1].max() / 2)}. {_CURE}"
            )
        )
    elif solution.verdict is Verdict.OUT_OF_STEPS:
        found.append(
            UnfinishedWarning(
                f"The fit did not converge within max_iter={solution.iterations} iterations. "
                "Leave max_iter at None to let it finish."
            )
        )
    elif solution.verdict is Verdict.STALLED:
        found.append(
            UnfinishedWarning(
                "The fit did not converge: rounding errors hide any further progress. The usual "
                "causes are nearly collinear columns and extreme outliers, under a weak penalty."
            )
        )
    return found
