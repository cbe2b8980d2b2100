"""L-BFGS that starts each step from a sketch of the Hessian, not from the identity."""

from collections import deque

import numpy as np
from scipy.linalg.blas import daxpy

from oddsmith.arrays import FloatArray
from oddsmith.objective.objective import Objective, Point
from oddsmith.objective.preconditioner import Preconditioner
from oddsmith.objective.surveyor import Surveyor
from oddsmith.rows.rows import Rows
from oddsmith.solvers.method import Step
from oddsmith.solvers.sketching import SketchingMethod

MEMORY = 12


class Lbfgs(SketchingMethod):
    def __init__(self, rows: Rows) -> None:
        super().__init__(Surveyor(rows, may_pool=True))
        self._everything = np.ones(rows.coef_shape, bool)
        self._pairs: deque[tuple[FloatArray, FloatArray, float]] = deque(maxlen=MEMORY)

    def begin(self, objective: Objective) -> None:
        super().begin(objective)
        self._preconditioner: Preconditioner | None = None

    def propose(self, point: Point) -> Step:
        is_new = self.surveyor.refresh(self.objective, point, self._everything)
        if is_new or self._preconditioner is None:
            self._preconditioner = Preconditioner(self.surveyor.sketch, self.objective.penalty)
            self._pairs.clear()
        is_faithful = self.surveyor.is_faithful(point)
        change = self._two_loops(-point.gradient, self._preconditioner, rescale=not is_faithful)
        slope = float(np.vdot(change, point.gradient))
        return Step(change, slope, -slope / 2, is_faithful)

    def _two_loops(self, pull: FloatArray, start: Preconditioner, *, rescale: bool) -> FloatArray:
        """Nocedal's recursion: the inverse Hessian that fits the pairs, applied to `pull`."""
        shape, vector, weights = pull.shape, pull.ravel(), []
        for move, turn, bend in reversed(self._pairs):
            weights.append(move.dot(vector) / bend)
            vector = daxpy(turn, vector, a=-weights[-1])
        vector = start.solve(vector.reshape(shape)).ravel()
        if rescale and self._pairs:
            _, turn, bend = self._pairs[-1]
            vector *= bend / np.vdot(turn, start.solve(turn.reshape(shape)))
        for (move, turn, bend), weight in zip(self._pairs, reversed(weights), strict=True):
            vector = daxpy(move, vector, a=weight - turn.dot(vector) / bend)
        return vector.reshape(shape)

    def correct(self, before: Point, after: Point) -> None:
        move, turn = (after.coef - before.coef).ravel(), (after.gradient - before.gradient).ravel()
        if (bend := float(move.dot(turn))) > 1e-28 * after.value:
            self._pairs.append((move, turn, bend))
