"""Rough prices of work, in nanoseconds. Only their ratios matter.

Solvers plan by these and never by a clock, so that a rerun takes the same steps.
"""

from typing import NamedTuple, Self

from oddsmith.rows.matrix import Matrix

# About how many pairs of classes each row brings to a thinned softmax Hessian.
PAIRS_PER_ROW = 5


class Costs(NamedTuple):
    n_rows: int
    n_dense: int
    width: int
    entries_per_row: float
    """The sparse part's average."""
    one_pass: float
    """An evaluation, with the solver's own work on its result."""

    @classmethod
    def of(cls, matrix: Matrix, n_scores: int) -> Self:
        dense, entries = matrix.numbers.size, matrix.n_stored - matrix.numbers.size
        one_pass = (
            (100_000 if n_scores == 1 else 400_000)
            + dense * matrix.numbers.itemsize * (0.04 + 0.006 * n_scores)
            + entries * (0.6 + 0.3 * n_scores)
            + (4 * matrix.n_rows + 30 * matrix.width) * n_scores
        )
        return cls(matrix.n_rows, matrix.n_dense, matrix.width, entries / matrix.n_rows, one_pass)

    def hessian(self, n_rows: int, size: int, n_classes: int = 1, *, thinly: bool = False) -> float:
        """Summing and factorising the curvature of `size` coefficients, shared among classes."""
        n_pairs = max(n_classes * (n_classes - 1) // 2, 1)
        columns = min(size, 2 * size / n_classes, self.width + 1)
        n_products = min(n_rows, self.n_rows) * (
            min(n_pairs, PAIRS_PER_ROW / 2) if thinly else n_pairs
        )
        return n_pairs * self._gram(n_products / n_pairs, columns) + factorising(size)

    def _gram(self, n_rows: float, columns: float) -> float:
        dense = min(columns, self.n_dense)
        entries = min(columns - dense, self.entries_per_row)
        per_row = 10 + dense * (2 + 0.015 * dense) + entries * (3 + 0.4 * entries + 0.2 * dense)
        return 40_000 + n_rows * per_row

    def factors(self, n_rows: int, count: int) -> float:
        """Regressing the dense columns on `count` of them."""
        return self.n_dense * (n_rows * (2 + 0.02 * count) + count * (20 + 0.05 * count))


class DeviceCosts(Costs):
    """A GPU makes light of rows. What counts is each launch, and the algebra left to the host."""

    @classmethod
    def of(cls, matrix: Matrix, n_scores: int) -> Self:
        on_device = matrix.n_stored * (3e-3 + 8e-5 * n_scores) + 0.02 * matrix.n_rows * n_scores
        one_pass = 500_000 + on_device + 50 * matrix.width * n_scores
        return cls(matrix.n_rows, matrix.width, matrix.width, 0.0, one_pass)

    def _gram(self, n_rows: float, columns: float) -> float:
        return 400_000 + 3 * columns**2 + n_rows * (0.1 + 0.05 * self.width + 4e-5 * columns**2)

    def factors(self, n_rows: int, count: int) -> float:
        return self._gram(n_rows, self.width) + super().factors(0, count)


def factorising(size: int) -> float:
    return size**2 * (6 + 0.012 * size)
