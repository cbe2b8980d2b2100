"""The summed loss over some rows, plus a penalty."""

import math
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.objective.penalty import Penalty
from oddsmith.rows.design import Evaluation
from oddsmith.rows.rows import Rows


class NotFiniteError(ArithmeticError):
    """The rows hold a value that is NaN, infinite or too large to square."""


class Point(NamedTuple):
    """`value` is the whole objective, and `gradient` that of its smooth part."""

    coef: FloatArray
    value: float
    gradient: FloatArray
    evaluation: Evaluation

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.value + self.gradient.sum())

    def checked(self) -> "Point":
        if not self.is_finite:
            raise NotFiniteError
        return self


class Objective(NamedTuple):
    rows: Rows
    penalty: Penalty

    def at(self, coef: FloatArray, evaluation: Evaluation | None = None) -> Point:
        """An `evaluation` at `coef` that is already known, under any penalty, saves the pass."""
        if evaluation is None:
            evaluation = self.rows.evaluate(coef)
        gradient = evaluation.gradient + self.penalty.l2 * coef
        if self.penalty.held is not None:
            gradient[self.penalty.held] = 0.0
        return Point(coef, evaluation.loss + self.penalty.value(coef), gradient, evaluation)

    def null_coef(self) -> FloatArray:
        """No slopes, and the intercepts that match the classes' shares."""
        coef, logs = np.zeros(self.rows.coef_shape), np.log(self.rows.class_totals)
        coef[:, -1] = logs[1] - logs[0] if len(coef) == 1 else logs - logs.mean()
        if self.penalty.held is not None:
            coef[self.penalty.held] = 0.0
        return self.penalty.feasible(coef)

    def null_loss(self) -> float:
        """The loss of the classes' shares alone."""
        totals = self.rows.class_totals
        return float(totals @ np.log(totals.sum() / totals))
