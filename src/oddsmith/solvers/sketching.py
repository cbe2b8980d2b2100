"""What the quasi-Newton methods share: a sketch of the Hessian, corrected by each step."""

from abc import abstractmethod

from oddsmith.arrays import FloatArray
from oddsmith.objective.objective import Objective, Point
from oddsmith.objective.planning import Planner
from oddsmith.objective.surveyor import Surveyor
from oddsmith.solvers.method import Method


class SketchingMethod(Method):
    def __init__(self, planner: Planner) -> None:
        self.surveyor = Surveyor(planner)

    def begin(self, objective: Objective) -> None:
        self.objective = objective
        self.surveyor.restart()

    def reach(self) -> FloatArray:
        return self.surveyor.sketch.reach

    def learn(self, before: Point, after: Point, fraction: float, steps_left: float) -> None:
        self.surveyor.count_pass(steps_left)
        # A sketch that leaves out correlations is expected to overshoot at first.
        if fraction < (0.05 if self.surveyor.plan.has_room else 1e-5):
            self.surveyor.look_closer()
        else:
            self.correct(before, after)

    @abstractmethod
    def correct(self, before: Point, after: Point) -> None:
        """Make the model agree with the curvature seen between two points."""

    def vouches_for(self, point: Point) -> bool:
        if is_outdated := self.surveyor.is_outdated(point.coef, self.objective.penalty.l2):
            self.surveyor.look_again()
        return not is_outdated
