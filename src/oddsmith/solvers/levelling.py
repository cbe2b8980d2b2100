"""Adding one number to a column in every class changes no probability, only the penalty.

Coordinate descent makes that move very slowly, and a Newton step along it has no curvature to stop
it, so the best such shift is found directly.
"""

from typing import NamedTuple, Self

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.objective.penalty import Penalty
from oddsmith.objective.sketch import Sketch


class Leveller(NamedTuple):
    places: IntArray
    """(columns, classes): where in a sketch's block each column that can shift has its slopes."""
    ratios: FloatArray
    """l2 / l1 for each of those columns."""
    intercepts: IntArray
    means: FloatArray
    """(columns, intercepts): how far the centred intercepts must move along."""

    @classmethod
    def of(cls, sketch: Sketch, penalty: Penalty) -> Self:
        n_classes, n_columns = sketch.diagonal.shape
        classes, columns = np.divmod(sketch.head, n_columns)
        can_shift = np.bincount(columns, minlength=n_columns) == n_classes
        can_shift &= (penalty.l1 > 0) & penalty.unbounded
        order = np.argsort(columns, kind="stable")
        places = order[can_shift[columns[order]]].reshape(-1, n_classes)
        intercepts = np.flatnonzero(columns == n_columns - 1)
        means = sketch.means[:, can_shift] - sketch.means[:, can_shift].mean(axis=0)
        means = np.broadcast_to(means, places.T.shape)[classes[intercepts]].T
        return cls(places, penalty.l2[can_shift] / penalty.l1[can_shift], intercepts, means)

    def level(self, x: FloatArray) -> None:
        if len(self.places):
            shifts = _best_shifts(x[self.places], self.ratios[:, None])
            x[self.places] -= shifts[:, None]
            x[self.intercepts] -= shifts @ self.means


def _best_shifts(values: FloatArray, ratios: FloatArray) -> FloatArray:
    """For each row, the t that minimises sum(|value - t| + ratio / 2 * (value - t)**2)."""
    count = values.shape[1]
    if not ratios.any():
        # Any median will do. One of the values themselves leaves a coefficient at zero.
        low, high = np.sort(values)[:, [(count - 1) // 2, count // 2]].T
        return np.where(np.abs(low) <= np.abs(high), low, high)
    # It is the median of the corners, and of the feet of the parabolas that join them.
    feet = values.mean(axis=1, keepdims=True) + np.linspace(-1, 1, count + 1) / (ratios + 1e-300)
    return np.sort(np.hstack([values, feet]))[:, count]
