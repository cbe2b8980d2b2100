"""How much to lengthen a Newton step. Curvature falls as a fit grows sure, so they fall short."""

import numpy as np

from oddsmith.objective.objective import Objective, Point
from oddsmith.solvers.method import Step


class Stride:
    def __init__(self, objective: Objective) -> None:
        self._rows = objective.rows
        self._slope_left: float | None = None

    def fraction(self, step: Step) -> float:
        if self._slope_left is None:
            # From no model, the step is least squares. Discriminant analysis is that over 1 - R².
            explained = 2 * step.gain / float(self._rows.class_totals.sum()) / len(step.change)
            return 1 / (1 - min(explained, 0.6))
        return 1 + 1.5 * min(self._slope_left, 0.4) if self._slope_left > 0.1 else 1.0

    def learn(self, step: Step, after: Point, fraction: float) -> None:
        """Note the share of the slope that a plain step would have left."""
        left = float(np.vdot(after.gradient, step.change)) / step.slope if step.slope else 0.0
        self._slope_left = max(left, 0.0) ** (1 / fraction) if fraction >= 1 else 0.0
