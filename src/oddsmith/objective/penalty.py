"""What is asked of the coefficients beside a good fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Penalty:
    """sum(l1 * |coef| + l2 / 2 * coef**2), within `bounds`.

    `l1` and `l2` have one value per column, and 0 for the intercept, which is last. `bounds` is
    (2, columns): lower, then upper. `held` has the coefficients' shape and marks those that keep
    their starting value.
    """

    l1: FloatArray
    l2: FloatArray
    bounds: FloatArray | None = None
    held: BoolArray | None = None

    @classmethod
    def none(cls, n_columns: int, held: BoolArray | None = None) -> Self:
        return cls(np.zeros(n_columns), np.zeros(n_columns), held=held)

    @cached_property
    def is_smooth(self) -> bool:
        return self.bounds is None and not self.l1.any()

    @cached_property
    def unpenalised(self) -> BoolArray:
        return (self.l1 == 0) & (self.l2 == 0)

    @cached_property
    def unbounded(self) -> BoolArray:
        if self.bounds is None:
            return np.ones(len(self.l1), bool)
        return np.asarray(np.isinf(self.bounds).all(axis=0))

    @cached_property
    def floating(self) -> BoolArray:
        """The columns whose softmax coefficients sum to 0 over the classes, or may as well."""
        free = True if self.held is None else ~self.held.any(axis=0)
        return (self.l1 == 0) & self.unbounded & free

    def value(self, coef: FloatArray) -> float:
        ridge = float(np.vdot(coef * self.l2, coef)) / 2
        return ridge if self.is_smooth else ridge + float((np.abs(coef) @ self.l1).sum())

    def feasible(self, coef: FloatArray) -> FloatArray:
        return coef if self.bounds is None else coef.clip(*self.bounds)

    def pull(self, coef: FloatArray, gradient: FloatArray) -> FloatArray:
        """How hard the loss pulls on each coefficient, as a share of what keeps it at zero.

        Above 1 the coefficient moves. It is infinite for one that is not at zero.
        """
        force = np.abs(gradient)
        if self.bounds is not None:
            force[np.where(gradient > 0, *self.bounds) == 0] = 0.0
        pull = np.divide(force, self.l1, out=np.where(force > 0, np.inf, 0.0), where=self.l1 > 0)
        pull[coef != 0] = np.inf
        if self.held is not None:
            pull[self.held] = 0.0
        return pull

    def holding(self, more: BoolArray) -> "Penalty":
        return replace(self, held=more if self.held is None else self.held | more)

    def take(self, columns: IntArray) -> "Penalty":
        """For some columns, which end with the intercept."""
        bounds = None if self.bounds is None else self.bounds.take(columns, axis=1)
        held = None if self.held is None else self.held.take(columns, axis=1)
        return Penalty(self.l1[columns], self.l2[columns], bounds, held)
