"""What the diagnosis asks of the data, and the answers in plain Python."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from oddsmith.errors import InputError
from oddsmith.learn.core import checks, model
from oddsmith.learn.core.arithmetic import Matrix, Vector
from oddsmith.learn.core.checks import CheckedLabels, CheckedRows
from oddsmith.learn.core.diagnosis import matrices
from oddsmith.learn.core.diagnosis.newton import Optimum, minimise
from oddsmith.learn.core.scaling import standardize


class Moments(NamedTuple):
    means: Vector
    deviations: Vector


class Survey(ABC):
    """Facts about one table and one loss, however the rows are stored."""

    #: The most columns whose eigenvalues are worth waiting for.
    widest: int

    def __init__(self, width: int, l2: float, kind: str, names: Sequence[str] | None) -> None:
        self.l2 = checks.number(l2, "l2", least=0)
        self.kind = checks.choice(kind, "loss", model.LOSSES)
        self.names = [f"column {j}" for j in range(width)] if names is None else list(names)
        if isinstance(names, str) or len(self.names) != width:
            raise InputError(f"names must be a list with one name for each column: {width}.")

    @cached_property
    def optimum(self) -> Optimum:
        """The best point. Squared error has no sure way to its own, so it borrows this one."""
        # Near p = 1/2 squared error is half of cross-entropy, so the penalty counts double.
        return self.minimise(self.l2 if self.kind == "cross_entropy" else 2 * self.l2)

    @cached_property
    def moments(self) -> Moments:
        return self.measure_columns()

    @abstractmethod
    def loss(self, point: Vector) -> float: ...

    @abstractmethod
    def share_of_ones(self, point: Vector) -> float:
        """The share of rows predicted to be 1."""

    @abstractmethod
    def minimise(self, l2: float) -> Optimum:
        """Minimise cross-entropy with this penalty, by something surer than gradient descent."""

    @abstractmethod
    def measure_columns(self) -> Moments: ...

    @abstractmethod
    def correlations(self, columns: list[int]) -> Matrix:
        """The mean products of these columns once standardised. A constant column gives 0s."""

    @abstractmethod
    def eigenvalues(self, matrix: Matrix) -> Vector:
        """Of a symmetric matrix, smallest first."""


class ListSurvey(Survey):
    widest = 64

    def __init__(
        self,
        rows: CheckedRows,
        labels: CheckedLabels,
        l2: float,
        kind: str,
        names: Sequence[str] | None = None,
    ) -> None:
        super().__init__(len(rows[0]), l2, kind, names)
        self.rows, self.labels = rows, labels

    @cached_property
    def _standardised(self) -> tuple[Matrix, Vector, Vector]:
        return standardize(self.rows)

    def loss(self, point: Vector) -> float:
        return model.loss(self.rows, self.labels, point[:-1], point[-1], self.l2, self.kind)

    def share_of_ones(self, point: Vector) -> float:
        return sum(model.predict(self.rows, point[:-1], point[-1])) / len(self.rows)

    def minimise(self, l2: float) -> Optimum:
        return minimise(self.rows, self.labels, l2, *self.moments)

    def measure_columns(self) -> Moments:
        return Moments(*self._standardised[1:])

    def correlations(self, columns: list[int]) -> Matrix:
        scaled = [[row[j] for row in self._standardised[0]] for j in columns]
        return [[each / len(self.rows) for each in matrices.times(scaled, a)] for a in scaled]

    def eigenvalues(self, matrix: Matrix) -> Vector:
        return matrices.eigenvalues(matrix)
