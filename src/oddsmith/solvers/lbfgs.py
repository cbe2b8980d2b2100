"""L-BFGS that starts each step from a sketch of the Hessian, not from the identity."""

from collections import deque

import numpy as np
from scipy.linalg.blas import daxpy

from oddsmith.arrays import FloatArray
from oddsmith.objective.objective import Objective, Point
from oddsmith.objective.planning import Planner
from oddsmith.objective.preconditioner import Preconditioner
from oddsmith.rows.rows import Rows
from oddsmith.solvers.method import Step
from oddsmith.solvers.sketching import SketchingMethod

MEMORY, KEPT_PAIRS = 12, 3


class Lbfgs(SketchingMethod):
    def __init__(self, rows: Rows) -> None:
        super().__init__(Planner(rows, rows.costs.one_pass, is_proximal=False))
        self._everything = np.ones(rows.coef_shape, bool)
        self._pairs: deque[tuple[FloatArray, FloatArray, float]] = deque(maxlen=MEMORY)

    def begin(self, objective: Objective) -> None:
        super().begin(objective)
        self._preconditioner: Preconditioner | None = None
        self._pairs.clear()

    def propose(self, point: Point) -> Step:
        is_new = self.surveyor.refresh(self.objective, point, self._everything)
        if is_new or self._preconditioner is None:
            self._preconditioner = Preconditioner(self.surveyor.sketch, self.objective.penalty)
            # The latest pairs still tell a rough sketch something.
            while len(self._pairs) > (0 if self.surveyor.is_faithful(point) else KEPT_PAIRS):
                self._pairs.popleft()
        is_faithful = self.surveyor.is_faithful(point)
        change = self._two_loops(-point.gradient, self._preconditioner, rescale=not is_faithful)
        slope = float(np.vdot(change, point.gradient))
        return Step(change, slope, -slope / 2, is_faithful)

    def hidden_gain(self, point: Point) -> float:
        """Ten times the sketch's own view: one misjudged direction scales every step down.

        Outside the block, near copies of a column may have little curvature but the ridge's.
        """
        assert self._preconditioner is not None
        sketch, l2 = self.surveyor.sketch, self.objective.penalty.l2
        plain = 5 * float(np.vdot(point.gradient, self._preconditioner.solve(point.gradient)))
        if self.surveyor.plan.has_room:
            return plain
        gains = np.square(sketch.centred_gradient(point.gradient))
        gains /= 2 * np.maximum(l2, 1e-9 * sketch.diagonal) + 1e-290
        gains.reshape(-1, sketch.diagonal.size)[:, sketch.head] = 0.0
        return max(plain, float(gains[:, :-1].sum()))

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
