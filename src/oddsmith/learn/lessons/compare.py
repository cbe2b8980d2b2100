"""Lesson 10: four programs on one table."""

import warnings
from collections.abc import Iterator
from functools import partial
from math import inf
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from sklearn import linear_model
from sklearn.base import clone

import oddsmith
from oddsmith.learn.core.arithmetic import Vector
from oddsmith.learn.core.diagnosis.curvature import safe_rate
from oddsmith.learn.core.training import Run, train
from oddsmith.learn.fast.estimator import GradientDescent
from oddsmith.learn.lessons.common import loss_curve, milliseconds, verdict
from oddsmith.learn.lessons.data import PLAIN_DESCENT, Data, loans
from oddsmith.learn.page.blocks import Block, Chart, Code, Series, Table

# Plain Python has to get through these rows too.
LARGEST_SIZE = 40_000
WEIGHTS_SHOWN, STEPS_SHOWN = 4, 20


class Result(NamedTuple):
    point: Vector
    steps: int
    milliseconds: float


def run(
    learning_rate: float | None = None,
    epochs: int = 100,
    l2: float = 0.01,
    data: Data | None = None,
) -> Iterator[Block]:
    data = (data or loans(1000)).at_most(LARGEST_SIZE).standardised()
    rate = learning_rate or safe_rate(data.train(1.0, 1, l2=l2).survey) / 2
    C = 1 / (len(data.y) * l2) if l2 else inf
    yield (
        "Four programs minimise one loss. The libraries sum the rows' losses where we take their "
        f"mean, and write the penalty as C = 1 / (n * l2). The data is {data.about}."
    )
    yield Code(
        f"settings = dict(learning_rate={rate:.4g}, epochs={epochs}, l2={l2:g},\n"
        '                schedule="constant", clip_norm=None, tol=0)\n'
        "learn.train(X, y, **settings)  # plain Python\n"
        "learn.GradientDescent(**settings).fit(X, y)\n"
        f"oddsmith.LogisticRegression(C={C:.4g}).fit(X, y)  # the engine\n"
        f"sklearn.linear_model.LogisticRegression(C={C:.4g}).fit(X, y)"
    )
    started = perf_counter()
    plain = train(data.X, data.y, rate, epochs, l2, names=data.names, **PLAIN_DESCENT)
    elapsed = 1000 * (perf_counter() - started)
    solvers = {
        "engine": oddsmith.LogisticRegression(C=C),
        "scikit-learn": linear_model.LogisticRegression(C=C),
    }
    estimators = {"GradientDescent": GradientDescent(rate, epochs, l2, **PLAIN_DESCENT), **solvers}
    results = {"train": Result(plain.trail.point, len(plain.losses), elapsed)}
    results |= {name: _timed(estimator, data) for name, estimator in estimators.items()}

    # The same loss as `plain`, but for the learner's own table it is quicker to ask.
    judge = data.train(rate, epochs, l2=l2)
    yield _table(data, judge, results)
    yield _agreement(results)
    yield from _progress(data, judge, solvers)
    yield from verdict(judge, "the descent")
    yield "Try next: --epochs 3, and see which of the four can still be trusted."


def _fit(estimator: Any, X: Any, y: Any) -> Vector:
    # The diagnosis reports separation, and the table shows a fit that stopped short.
    with warnings.catch_warnings(action="ignore"):
        estimator.fit(X, y)
    return [*estimator.coef_[0].tolist(), *estimator.intercept_.tolist()]


def _timed(estimator: Any, data: Data) -> Result:
    fit = partial(_fit, estimator, np.array(data.X), np.array(data.y))
    return Result(fit(), int(np.max(estimator.n_iter_)), milliseconds(fit, 3))


def _table(data: Data, judge: Run, results: dict[str, Result]) -> Table:
    sizes = np.abs(results["engine"].point[:-1])
    shown = [(f"w[{data.names[j]}]", j) for j in np.argsort(-sizes)[:WEIGHTS_SHOWN]]
    fits = results.values()
    rows: list[list[object]] = [
        [name, *(f"{fit.point[j]:.6g}" for fit in fits)] for name, j in [*shown, ("bias", -1)]
    ]
    rows.append(["loss", *(f"{judge.survey.loss(fit.point):.8g}" for fit in fits)])
    rows.append(["steps", *(fit.steps for fit in fits)])
    rows.append(["milliseconds", *(float(f"{fit.milliseconds:.3g}") for fit in fits)])
    return Table(["", *results], rows)


def _agreement(results: dict[str, Result]) -> str:
    plain, fast, engine, peer = (np.array(result.point) for result in results.values())
    return (
        "The first two share one loop, and only the gradient's code differs. Their weights are "
        f"at most {np.abs(plain - fast).max():.2g} apart. They differ from the engine's by up to "
        f"{np.abs(plain - engine).max():.2g}, and scikit-learn's differ from it by up to "
        f"{np.abs(peer - engine).max():.2g}. Each program has its own rule for when to stop."
    )


def _progress(data: Data, judge: Run, solvers: dict[str, Any]) -> Iterator[Block]:
    X, y, survey = np.array(data.X), np.array(data.y), judge.survey
    best = survey.loss(survey.optimum.point)
    descent = loss_curve("descent", judge, above=best)
    curves = [Series("descent", descent.xs[: STEPS_SHOWN + 1], descent.ys[: STEPS_SHOWN + 1])]
    for name, solver in solvers.items():
        steps = range(1, min(int(np.max(solver.n_iter_)), STEPS_SHOWN) + 1)
        points = [_fit(clone(solver).set_params(max_iter=step), X, y) for step in steps]
        gaps = [max(survey.loss(point) - best, 1e-6) for point in points]
        curves.append(Series(name, steps, gaps))
    yield (
        "Descent knows only the slope, so someone has to choose its rate. The libraries also "
        "measure or estimate how the loss bends, and that sets each step's direction and length. "
        "Newton's method measures it, as the engine does where that is cheap. L-BFGS, "
        "scikit-learn's default, estimates it from the last few gradients."
    )
    title = f"How far the loss is above its best, {best:.4f}"
    yield Chart(title, "step", "gap, down to 1e-6", curves, log_y=True)
