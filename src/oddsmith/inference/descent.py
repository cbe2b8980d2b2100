"""BFGS with some coefficients fixed in the user's units, for what the main solver cannot take.

That is Firth's penalty, and a fixed intercept: about the centre, it ties all the slopes together.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.inference.likelihood import Likelihood, Optimum, unsettled

MOST_ROUNDS = 25
STEPS_PER_ROUND = 20
# A fit ends when its next step is this short, in squared standard errors.
SETTLED = 1e-22
# Of a fit with fixed coefficients only the loss is used, and this is about its error.
SETTLED_LOSS = 1e-11


class Point(NamedTuple):
    coef: FloatArray
    loss: float
    gradient: FloatArray
    root: Callable[[], FloatArray]
    """Works out a root of the inverse Hessian, or of something near it."""


def descend(
    likelihood: Likelihood,
    at: Callable[[FloatArray], Point],
    start: FloatArray,
    fixed: Sequence[int],
) -> Optimum:
    """`at` may raise LinAlgError where no row is left in doubt."""
    try:
        return _descend(likelihood, at, at(start), fixed)
    except np.linalg.LinAlgError:
        raise unsettled() from None


def _descend(
    likelihood: Likelihood, at: Callable[[FloatArray], Point], point: Point, fixed: Sequence[int]
) -> Optimum:
    for _ in range(MOST_ROUNDS):
        # Steps are taken in coordinates in which the starting curvature is the identity.
        axes = _free_axes(likelihood, point.root(), fixed)
        inverse: FloatArray = np.eye(axes.shape[1])
        slope = point.gradient @ axes
        for _ in range(STEPS_PER_ROUND):
            step = -inverse @ slope
            if (gain := float(-step @ slope)) < (SETTLED_LOSS if len(fixed) else SETTLED):
                return Optimum(point.coef, point.loss)
            point, fraction = _search(at, point, axes @ step, gain)
            before, slope = slope, point.gradient @ axes
            if gain < 1e-14 and slope @ slope >= before @ before:
                return Optimum(point.coef, point.loss)  # Only rounding is left.
            inverse = _updated(inverse, fraction * step, slope - before)
    raise unsettled()


def _free_axes(likelihood: Likelihood, root: FloatArray, fixed: Sequence[int]) -> FloatArray:
    """Directions, as columns, that leave the fixed coefficients alone."""
    if not len(fixed):
        return root
    moves = likelihood.uncentred(root.T)[:, list(fixed)]
    return root @ np.linalg.qr(moves, mode="complete").Q[:, len(fixed) :]


def _search(
    at: Callable[[FloatArray], Point], point: Point, change: FloatArray, gain: float
) -> tuple[Point, float]:
    noise = 1e-11 * (1 + abs(point.loss))
    for fraction in 0.5 ** np.arange(60):
        with suppress(np.linalg.LinAlgError):
            trial = at(point.coef + fraction * change)
            if trial.loss <= point.loss - 1e-4 * fraction * gain + noise:
                return trial, fraction
    raise unsettled()


def _updated(inverse: FloatArray, step: FloatArray, change: FloatArray) -> FloatArray:
    """The BFGS update, skipped where the loss, which need not be convex, bends the wrong way."""
    bend = step @ change
    if bend <= 0:
        return inverse
    moved = inverse @ change
    half = np.outer(step, (bend + change @ moved) / (2 * bend) * step - moved) / bend
    return inverse + half + half.T
