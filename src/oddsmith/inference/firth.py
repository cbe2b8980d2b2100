"""Firth's fit: the loss less half the log-determinant of the information.

The penalty's exact Hessian costs rows x columns**3, so BFGS learns it instead, from a start that
has the larger part of it. That also converges where plain scoring crawls, on small separated data.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.inference.information import model_root, score_variances
from oddsmith.inference.likelihood import Likelihood, Optimum, unsettled
from oddsmith.rows.curvature import Curvature
from oddsmith.rows.likelihood import curvatures

MOST_ROUNDS = 25
STEPS_PER_ROUND = 20
# The fit ends when the next step is this short, in squared standard errors.
SETTLED = 1e-22
# Of a fit with fixed coefficients only the loss is used, and this is about its error.
SETTLED_LOSS = 1e-11


class _Point(NamedTuple):
    coef: FloatArray
    loss: float
    gradient: FloatArray
    augmented: FloatArray
    """Each row's curvature, with its leverage added to its weight."""


class Firth(NamedTuple):
    """The penalty always covers all of the likelihood's columns, fixed or not, as in logistf."""

    likelihood: Likelihood

    def root(self, coef: FloatArray) -> FloatArray:
        """Of logistf's covariance, the inverse of X' W (1 + h) X."""
        return self._root(self._at(coef))

    def minimise(self, start: FloatArray | None = None, fixed: Sequence[int] = ()) -> Optimum:
        """The `fixed` coefficients keep the value, in the user's units, that `start` gives them."""
        try:
            point = self._at(np.zeros(self.likelihood.size) if start is None else start)
        except np.linalg.LinAlgError:
            raise unsettled() from None
        for _ in range(MOST_ROUNDS):
            # Steps are taken in coordinates in which the starting curvature is the identity.
            axes = self._axes(point, fixed)
            inverse: FloatArray = np.eye(axes.shape[1])
            slope = point.gradient @ axes
            for _ in range(STEPS_PER_ROUND):
                step = -inverse @ slope
                if -step @ slope < (SETTLED_LOSS if len(fixed) else SETTLED):
                    return Optimum(point.coef, point.loss)
                point, fraction = self._search(point, axes @ step, float(step @ slope))
                before, slope = slope, point.gradient @ axes
                if -step @ before < 1e-14 and slope @ slope >= before @ before:
                    return Optimum(point.coef, point.loss)  # Only rounding is left.
                inverse = _updated(inverse, fraction * step, slope - before)
        raise unsettled()

    def _at(self, coef: FloatArray) -> _Point:
        likelihood, rows = self.likelihood, self.likelihood.rows
        evaluation = rows.evaluate(likelihood.spread(coef))
        curvature, log_odds = rows.curvature(evaluation), evaluation.scores[0]
        root = model_root(likelihood, curvature)
        leverages = curvature.own[0] * score_variances(likelihood, rows.design, root)
        pull = rows.design.moments(leverages * np.tanh(log_odds / 2) / 2).plain
        return _Point(
            coef,
            evaluation.loss + float(np.log(root.diagonal()).sum()),
            (evaluation.gradient[0] + pull)[likelihood.columns],
            curvature.own[0] + leverages * curvatures(log_odds),
        )

    def _root(self, point: _Point) -> FloatArray:
        return model_root(
            self.likelihood, Curvature(self.likelihood.rows.design, point.augmented[None])
        )

    def _axes(self, point: _Point, fixed: Sequence[int]) -> FloatArray:
        """Directions, as columns, that leave the fixed coefficients alone."""
        root = self._root(point)
        if not len(fixed):
            return root
        moves = self.likelihood.uncentred(root.T)[:, list(fixed)]
        return root @ np.linalg.qr(moves, mode="complete").Q[:, len(fixed) :]

    def _search(self, point: _Point, change: FloatArray, slope: float) -> tuple[_Point, float]:
        noise = 1e-11 * (1 + abs(point.loss))
        for fraction in 0.5 ** np.arange(60):
            try:
                trial = self._at(point.coef + fraction * change)
            except np.linalg.LinAlgError:
                continue  # So far out that no row is left in doubt.
            if trial.loss <= point.loss + 1e-4 * fraction * slope + noise:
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
