"""Sparse features as compressed rows. Category codes are the case with no values to store."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.errors import InputError


class Codes(NamedTuple):
    """At most one feature per row, out of `width`. A code of -1 sets none."""

    codes: IntArray
    width: int
    values: FloatArray | None = None


class Sparse(NamedTuple):
    """Row i holds `columns[starts[i] : starts[i + 1]]`. Without `values`, each entry is 1."""

    starts: IntArray
    columns: IntArray
    values: FloatArray | None
    width: int

    @classmethod
    def from_scipy(cls, matrix: Any) -> Self:
        """View any SciPy format as rows. CSR of floats is not copied."""
        if matrix.format in ("csr", "csc"):
            _check_indices(matrix)
        csr = matrix.tocsr()
        stored = csr.indptr[-1]
        values = csr.data[:stored]
        if (values[:64] == 1).all() and (values == 1).all():
            values = None
        elif values.dtype not in (np.float32, np.float64):
            values = values.astype(np.float64)
        return cls(csr.indptr, csr.indices[:stored], values, csr.shape[1])

    @classmethod
    def from_codes(cls, fields: Sequence[Codes]) -> Self:
        """Put the fields' features side by side."""
        n_rows = len(fields[0].codes)
        columns = np.empty((len(fields), n_rows), np.int32)
        counts = np.zeros(n_rows + 1, np.int64)
        present = np.empty(columns.shape, bool)
        width = 0
        for place, field in enumerate(fields):
            np.add(field.codes, width, out=columns[place], dtype=np.int32, casting="unsafe")
            counts[1:] += np.greater_equal(field.codes, 0, out=present[place])
            width += field.width
        kept = slice(None) if present.all() else present.T.ravel()
        values = None
        if any(field.values is not None for field in fields):
            each = [np.ones(n_rows) if field.values is None else field.values for field in fields]
            values = np.stack(each, axis=1).ravel()[kept]
        return cls(counts.cumsum(), columns.T.ravel()[kept], values, width)

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_array

        values = np.ones(len(self.columns), np.float32) if self.values is None else self.values
        # SciPy would otherwise widen, and so copy, the longer of the two index arrays.
        starts = self.starts.astype(self.columns.dtype) if len(values) < 2**31 else self.starts
        return csr_array((values, self.columns, starts), (len(self.starts) - 1, self.width))

    def take_rows(self, rows: IntArray | slice) -> "Sparse":
        entries: IntArray | slice
        if isinstance(rows, slice):
            first, last, _ = rows.indices(len(self.starts) - 1)
            entries = slice(self.starts[first], self.starts[last])
            starts = self.starts[first : last + 1] - self.starts[first]
        else:
            lengths = self.starts[rows + 1] - self.starts[rows]
            starts = np.concatenate([[0], lengths.cumsum()])
            entries = np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
        values = None if self.values is None else self.values[entries]
        return Sparse(starts, self.columns[entries], values, self.width)

    def take_columns(self, columns: IntArray) -> "Sparse":
        taken = self.to_scipy()[:, columns]
        values = None if self.values is None else taken.data
        return Sparse(taken.indptr, taken.indices, values, len(columns))

    def merged(self) -> "Sparse":
        """A copy in which no row stores a column twice."""
        matrix = self.to_scipy().copy()
        matrix.sum_duplicates()
        return Sparse(matrix.indptr, matrix.indices, matrix.data, self.width)

    def row_of(self, entries: IntArray) -> IntArray:
        return np.searchsorted(self.starts, entries, side="right") - 1


def _check_indices(matrix: Any) -> None:
    """SciPy's constructors skip this check, and compiled loops do not test bounds."""
    lines, limit = matrix.shape if matrix.format == "csr" else matrix.shape[::-1]
    starts, indices = matrix.indptr, matrix.indices
    if (
        len(starts) != lines + 1
        or starts[0] != 0
        or starts[-1] > min(len(indices), len(matrix.data))
        or (starts[1:] < starts[:-1]).any()
    ):
        raise InputError("The sparse matrix is malformed: its indptr does not match its entries.")
    # Read as unsigned, a negative index is a huge one, so one scan finds both faults.
    if starts[-1] and indices[: starts[-1]].view(f"u{indices.itemsize}").max() >= limit:
        raise InputError(f"The sparse matrix is malformed: an index is outside 0 to {limit - 1}.")
