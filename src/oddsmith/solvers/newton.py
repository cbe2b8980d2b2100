"""Newton's method, for problems whose exact Hessian is cheap or must be known."""

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.objective.cholesky import Cholesky, pin_class_sums
from oddsmith.objective.objective import Objective, Point
from oddsmith.solvers.method import Method, Step


class Newton(Method):
    def begin(self, objective: Objective) -> None:
        self.objective = objective
        n_scores, n_columns = objective.rows.coef_shape
        self._columns = np.arange(n_scores * n_columns) % n_columns
        self._l2 = objective.penalty.l2[self._columns]

    def propose(self, point: Point) -> Step:
        rows, penalty = self.objective
        self._curvature = rows.curvature(point.evaluation)
        hessian = self._curvature.hessian()
        if len(point.coef) > 1:
            pin_class_sums(hessian, self._columns, penalty.floating, len(point.coef))
        if penalty.held is not None:
            held = penalty.held.ravel()
            hessian[held] = hessian[:, held] = 0.0
        change = -Cholesky(hessian, self._l2).solve(point.gradient.ravel())
        slope = float(change.dot(point.gradient.ravel()))
        return Step(change.reshape(point.coef.shape), slope, -slope / 2, True)

    def reach(self) -> FloatArray:
        return self._curvature.pooled().moments().reach()[0]

    def learn(self, before: Point, after: Point, fraction: float, steps_left: float) -> None:
        """Each step starts afresh."""

    def vouches_for(self, point: Point) -> bool:
        return True
