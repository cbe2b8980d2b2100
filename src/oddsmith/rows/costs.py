"""Rough prices of work, in nanoseconds. Only their ratios matter.

Solvers plan by these and never by a clock, so that a rerun takes the same steps.
"""

from typing import NamedTuple, Self

from oddsmith.rows.matrix import Matrix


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
            60_000
            + dense * matrix.numbers.itemsize * (0.04 + 0.006 * n_scores)
            + entries * (0.6 + 0.3 * n_scores)
            + (4 * matrix.n_rows + 30 * matrix.width) * n_scores
        )
        return cls(matrix.n_rows, matrix.n_dense, matrix.width, entries / matrix.n_rows, one_pass)

    def hessian(self, n_rows: int, size: int, *, across_classes: bool = False) -> float:
        """Summing and factorising the curvature of `size` coefficients over `n_rows` rows."""
        dense = size if across_classes else min(size, self.n_dense)
        entries = 0 if across_classes else min(size - dense, self.entries_per_row)
        per_row = dense * (2 + 0.02 * dense) + entries * (3 + 0.4 * entries + 0.2 * dense)
        return min(n_rows, self.n_rows) * per_row + size**2 * (10 + 0.012 * size)
