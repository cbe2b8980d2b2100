"""The missing values among number columns, and filling them in."""

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.rows.matrix import Matrix


class Gaps:
    """Finds NaN in a matrix that is all dense or all sparse.

    `matrix` is a private copy if there are gaps, which `fill` writes into; `rows` maps each column
    that has gaps to the rows where they lie.
    """

    def __init__(self, numbers: Matrix) -> None:
        self.matrix = numbers
        self.rows: dict[int, IntArray] = {}
        self._entries: dict[int, IntArray] = {}
        if numbers.sparse is None:
            self._find_dense()
        elif numbers.sparse.values is not None and np.isnan(numbers.sparse.values).any():
            self._find_sparse()

    def _find_dense(self) -> None:
        numbers = self.matrix.numbers
        # A minimum is NaN where any value is, and needs no temporary as large as the matrix.
        for column in np.flatnonzero(np.isnan(numbers.min(axis=0, initial=0))):
            self.rows[int(column)] = np.flatnonzero(np.isnan(numbers[:, column]))
        if self.rows:
            self.matrix = Matrix(numbers.copy(order="K"))

    def _find_sparse(self) -> None:
        assert self.matrix.sparse
        sparse = self.matrix.sparse.merged()
        assert sparse.values is not None
        self.matrix = Matrix.from_sparse(sparse)
        entries = np.flatnonzero(np.isnan(sparse.values))
        entries = entries[np.argsort(sparse.columns[entries], kind="stable")]
        columns, firsts = np.unique(sparse.columns[entries], return_index=True)
        self._entries = dict(zip(columns.tolist(), np.split(entries, firsts[1:]), strict=True))
        self.rows = {column: sparse.row_of(found) for column, found in self._entries.items()}

    def fill(self, fills: FloatArray) -> None:
        sparse = self.matrix.sparse
        for column, rows in self.rows.items():
            if sparse and sparse.values is not None:
                sparse.values[self._entries[column]] = fills[column]
            else:
                self.matrix.numbers[rows, column] = fills[column]

    def fill_with_means(self, weights: FloatArray | None) -> tuple[FloatArray, FloatArray]:
        """Fill each column with the mean of its known values. Returns those, and their weights."""
        weights = np.ones(self.matrix.n_rows) if weights is None else weights
        self.fill(np.zeros(self.matrix.width))
        known = np.full(self.matrix.width, weights.sum())
        for column, rows in self.rows.items():
            known[column] = np.delete(weights, rows).sum()
        means = self.matrix.transposed_product(weights[None])[0] / np.where(known > 0, known, 1.0)
        self.fill(means)
        return means, known
