"""Proximal quasi-Newton, for L1 penalties and bounds.

Each step minimises the penalty plus a quadratic model of the loss: a sketch of its Hessian, with a
BFGS correction of rank two for every step since.
"""

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.objective.objective import Objective, Point
from oddsmith.objective.planning import Planner
from oddsmith.objective.sketch import unpooled
from oddsmith.rows.rows import Rows
from oddsmith.solvers.levelling import Leveller
from oddsmith.solvers.method import Step
from oddsmith.solvers.quadratic import minimise_quadratic
from oddsmith.solvers.sketching import SketchingMethod

MOST_CORRECTIONS = 24
# A sketch also takes in the coefficients that feel this much of the pull that would move them.
NEARLY_MOVING = 0.5
FEW_COEFFICIENTS = 128
# About what minimising the model adds to each pass, in nanoseconds.
SUBPROBLEM_COST = 500_000


class Proximal(SketchingMethod):
    def __init__(self, rows: Rows) -> None:
        super().__init__(Planner(rows, rows.costs.one_pass + SUBPROBLEM_COST, is_proximal=True))
        self._vectors = np.empty((MOST_CORRECTIONS, np.prod(rows.coef_shape)))
        self._signs = np.resize([1.0, -1.0], MOST_CORRECTIONS)
        self._rank = 0

    def begin(self, objective: Objective) -> None:
        super().begin(objective)
        penalty = objective.penalty
        self._terms = np.empty((4, len(penalty.l1)))
        self._terms[:2] = penalty.l1, penalty.l2
        self._terms[2:] = [[-np.inf], [np.inf]] if penalty.bounds is None else penalty.bounds

    def propose(self, point: Point) -> Step:
        penalty, coef = self.objective.penalty, point.coef
        pull = penalty.pull(coef, point.gradient)
        wanted = pull > (NEARLY_MOVING if coef.size > FEW_COEFFICIENTS else -1)
        wanted[:, -1] = True
        places, n_outside = self._coordinates(point, wanted, pull > 1)
        sketch = self._sketch

        terms = self._terms.take(places % coef.shape[1], axis=1)
        model = (
            sketch.block,
            sketch.diagonal.take(places),
            np.ascontiguousarray(self._vectors[: self._rank].take(places, axis=1).T),
            self._signs[: self._rank],
            terms,
        )
        gradient = sketch.centred_gradient(point.evaluation.gradient).take(places)
        has_null_moves = len(coef) > 1 and self.surveyor.plan.has_room
        leveller = Leveller.of(sketch, penalty) if has_null_moves else None
        best, bend, cost = minimise_quadratic(model, coef.take(places), gradient, leveller)
        self.surveyor.count_extra(cost)
        centred = np.zeros(coef.shape)
        centred.put(places, best - coef.take(places))
        change = sketch.plain_step(centred)
        slope = float(np.vdot(change, point.gradient))
        slope += float(terms[0] @ (np.abs(best) - np.abs(coef.take(places))))
        is_faithful = not n_outside and self.surveyor.is_faithful(point)
        return Step(change, slope, max(-slope - bend / 2, bend / 2), is_faithful)

    def _coordinates(
        self, point: Point, wanted: BoolArray, moving: BoolArray
    ) -> tuple[IntArray, int]:
        """The block's coefficients, then the others that are moving, and how many those are."""
        if self.surveyor.refresh(self.objective, point, wanted):
            self._sketch = unpooled(self.surveyor.sketch, wanted, self.objective.penalty)
            self._rank = 0
        outside = moving.copy()
        outside.put(self._sketch.head, False)
        others = np.flatnonzero(outside)
        if len(others) and self.surveyor.plan.has_room:
            self.surveyor.look_again()
            return self._coordinates(point, wanted, moving)
        return np.concatenate([self._sketch.head, others]), len(others)

    def correct(self, before: Point, after: Point) -> None:
        sketch = self._sketch
        move = sketch.centred_step(after.coef - before.coef).ravel()
        change = after.evaluation.gradient - before.evaluation.gradient
        turn = sketch.centred_gradient(change).ravel()
        if self._rank == MOST_CORRECTIONS:
            self._rank = 0
        expected = self._times_hessian(move)
        bend, expected_bend = move.dot(turn), move.dot(expected)
        if bend > max(1e-3 * expected_bend, 1e-28 * after.value) and expected_bend > 0:
            self._vectors[self._rank] = turn / np.sqrt(bend)
            self._vectors[self._rank + 1] = expected / np.sqrt(expected_bend)
            self._rank += 2

    def _times_hessian(self, move: FloatArray) -> FloatArray:
        sketch, vectors = self._sketch, self._vectors[: self._rank]
        product = np.where(move != 0, sketch.diagonal.ravel(), 0.0) * move
        product[sketch.head] = sketch.block @ move[sketch.head]
        return product + (self._signs[: self._rank] * (vectors @ move)) @ vectors
