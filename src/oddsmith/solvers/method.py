"""What the driver asks of a method. A method serves one set of rows, under any penalties."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from oddsmith.arrays import FloatArray
from oddsmith.objective.objective import Objective, Point


class Step(NamedTuple):
    change: FloatArray
    slope: float
    """The objective's first-order change over the whole step, which is negative."""
    gain: float
    """The fall that the method's quadratic model predicts."""
    is_faithful: bool
    """Whether that model is close in every direction, so that `gain` is the gap to the optimum."""


class Method(ABC):
    objective: Objective

    def begin(self, objective: Objective) -> None:
        self.objective = objective

    @abstractmethod
    def propose(self, point: Point) -> Step: ...

    @abstractmethod
    def reach(self) -> FloatArray:
        """How far a unit of each coefficient moves the scores that it bears on."""

    def hidden_gain(self, point: Point) -> float:
        """A bound on what could be gained in directions that the model knows little of."""
        return 0.0

    @abstractmethod
    def learn(self, before: Point, after: Point, fraction: float, steps_left: float) -> None:
        """Hear that this fraction of the step was taken, and about how many more are to come."""

    @abstractmethod
    def vouches_for(self, point: Point) -> bool:
        """Whether the last proposal can be trusted to end the fit. If not, the next one can."""
