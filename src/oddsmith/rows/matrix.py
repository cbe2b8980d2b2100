"""The features of some rows: dense columns first, then sparse ones."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array, FloatArray, IntArray
from oddsmith.rows.sparse import Sparse
from oddsmith.rows.threads import chunks, over_ranges, thread_limit

# Converting and multiplying this many numbers at a time keeps temporaries in cache.
CHUNK_SIZE = 2**17
# From this many numbers, a prediction is worth loading Numba for.
HUGE = 2**24


class Cell(NamedTuple):
    row: int
    column: int
    value: float


class Matrix:
    """`numbers` is any real array, in any layout, and is never copied whole or changed."""

    def __init__(self, numbers: Array, sparse: Sparse | None = None) -> None:
        self.numbers, self.sparse = numbers, sparse
        self.n_rows, self.n_dense = numbers.shape
        self.width: int = self.n_dense + (sparse.width if sparse else 0)
        self.n_stored: int = numbers.size + (len(sparse.columns) if sparse else 0)

    @classmethod
    def from_sparse(cls, sparse: Sparse) -> "Matrix":
        return cls(np.empty((len(sparse.starts) - 1, 0)), sparse)

    def take_rows(self, rows: IntArray | slice) -> "Matrix":
        numbers = (
            self.numbers[rows] if isinstance(rows, slice) else self._take_numbers(rows, axis=0)
        )
        return Matrix(numbers, self.sparse.take_rows(rows) if self.sparse else None)

    def take_columns(self, columns: IntArray) -> "Matrix":
        """`columns` must be in rising order."""
        if len(columns) == self.width:
            return self
        dense, sparse = self.split_columns(columns)
        taken = self.sparse.take_columns(sparse) if self.sparse and len(sparse) else None
        return Matrix(self._take_numbers(dense, axis=1), taken)

    def _take_numbers(self, places: IntArray, axis: int) -> Array:
        """Gather rows or columns on every core, keeping the layout."""
        is_by_row = self.numbers.flags.c_contiguous
        # `take` would first copy any other array whole. Dask's transfers leave some unaligned.
        if not (self.numbers.flags.forc and self.numbers.flags.aligned):
            return self.numbers[places] if axis == 0 else self.numbers[:, places]
        source, is_outer = self.numbers if is_by_row else self.numbers.T, is_by_row == (axis == 0)
        shape = (len(places), source.shape[1]) if is_outer else (len(source), len(places))
        taken = np.empty(shape, source.dtype)

        def copy(begin: int, end: int) -> None:
            if is_outer:
                source.take(places[begin:end], axis=0, out=taken[begin:end], mode="clip")
            else:
                source[begin:end].take(places, axis=1, out=taken[begin:end], mode="clip")

        over_ranges(copy, len(taken), taken.size * (1 if is_outer else 8))
        return taken if is_by_row else taken.T

    def without_empty_columns(self) -> tuple["Matrix", IntArray | None]:
        """Where most of very many columns are empty: the others, and their numbers."""
        if self.sparse is None or self.sparse.width < max(100_000, len(self.sparse.columns) // 20):
            return self, None
        is_used = np.zeros(self.sparse.width, bool)
        is_used[self.sparse.columns] = is_used[0] = True
        used = np.flatnonzero(is_used)
        if 2 * len(used) > len(is_used):
            return self, None
        places = is_used.cumsum(dtype=np.int32) - 1
        sparse = self.sparse._replace(columns=places[self.sparse.columns], width=len(used))
        return Matrix(self.numbers, sparse), np.append(np.arange(self.n_dense), self.n_dense + used)

    def widened(self, kept: IntArray | None, width: int) -> "Matrix":
        """Undo `without_empty_columns`."""
        if kept is None or self.sparse is None:
            return self
        columns = self.split_columns(kept)[1][self.sparse.columns]
        return Matrix(
            self.numbers, self.sparse._replace(columns=columns, width=width - self.n_dense)
        )

    def split_columns(self, columns: IntArray) -> tuple[IntArray, IntArray]:
        """Rising feature numbers, as positions in the dense part and in the sparse part."""
        cut = np.searchsorted(columns, self.n_dense)
        return columns[:cut], columns[cut:] - self.n_dense

    def to_array(self) -> Array:
        if self.sparse is None:
            return self.numbers
        lengths = np.diff(self.sparse.starts)
        places = np.repeat(np.arange(self.n_rows) * self.width + self.n_dense, lengths)
        cells = np.bincount(
            places + self.sparse.columns, self.sparse.values, self.n_rows * self.width
        ).astype(np.float64, copy=False)
        array = cells.reshape(self.n_rows, self.width)
        array[:, : self.n_dense] = self.numbers
        return array

    def product(self, coef: FloatArray) -> FloatArray:
        """coef @ X.T in float64: (k, width) gives (k, rows)."""
        result = np.empty((len(coef), self.n_rows))
        self.over_products(coef, lambda rows, part: np.copyto(result[:, rows], part))
        return result

    def over_products(self, coef: FloatArray, use: Callable[[slice, FloatArray], None]) -> None:
        """Hand `use` each chunk of `product` while it is in the cache, on every core."""
        dense_coef = np.ascontiguousarray(coef[:, : self.n_dense])
        sparse_coef = np.ascontiguousarray(coef[:, self.n_dense :].T)
        dtype, flags = self.numbers.dtype, self.numbers.flags
        is_compiled = len(coef) == 1 and dtype == np.float32 and self.numbers.size > HUGE
        in_place = is_compiled or (dtype == np.float64 and flags.forc)
        step = max(2**15 // len(coef), 1024) if in_place else self._chunk_rows()

        def multiply(begin: int, end: int) -> None:
            for rows in chunks(begin, end, step):
                if is_compiled:
                    part = self._compiled_product(dense_coef[0], rows)
                else:
                    part = dense_coef @ self.numbers[rows].astype(np.float64, copy=False).T
                if self.sparse:
                    part += (self.sparse.take_rows(rows).to_scipy() @ sparse_coef).T
                use(rows, part)

        over_ranges(multiply, self.n_rows, self.n_stored)

    def _compiled_product(self, coef: FloatArray, rows: slice) -> FloatArray:
        """It widens float32 in registers, where NumPy would write each chunk out again."""
        from oddsmith.kernels.dense import add_scores, read_only

        result = np.zeros((1, rows.stop - rows.start))
        add_scores(read_only(self.numbers), np.zeros_like(coef), coef.copy(), rows.start, result[0])
        return result

    def transposed_product(self, factors: FloatArray) -> FloatArray:
        """factors @ X in float64: (k, rows) gives (k, width)."""

        is_wide = self.n_dense > 4 * self.n_rows and self.numbers.size > 2**20
        if is_wide and self.sparse is None and self.numbers.flags.c_contiguous:
            return self._transposed_product_by_columns(factors)

        def multiply(begin: int, end: int) -> FloatArray:
            total = np.zeros((len(factors), self.width))
            in_place = self.numbers.dtype == np.float64 and self.numbers.flags.forc
            for rows in chunks(begin, end, end if in_place else self._chunk_rows()):
                numbers = self.numbers[rows].astype(np.float64, copy=False)
                total[:, : self.n_dense] += factors[:, rows] @ numbers
            if self.sparse:
                part = self.sparse.take_rows(slice(begin, end)).to_scipy()
                total[:, self.n_dense :] = factors[:, begin:end] @ part
            return total

        return sum(over_ranges(multiply, self.n_rows, self.n_stored))  # type: ignore[return-value]

    def _transposed_product_by_columns(self, factors: FloatArray) -> FloatArray:
        """For wide data and a few factors, on which BLAS is slow."""
        from oddsmith.kernels.dense import read_only
        from oddsmith.kernels.tiles import add_lines

        # The kernel takes rows by fours and factors by twos.
        n_rows, count = self.n_rows // 4 * 4, len(factors)
        numbers, paired = (
            read_only(self.numbers[:n_rows]),
            np.pad(factors, ((0, count % 2), (0, 0))),
        )
        result = factors[:, n_rows:] @ self.numbers[n_rows:]

        def multiply(begin: int, end: int) -> None:
            for columns in chunks(begin, end, 2048):
                sums = np.zeros((len(paired), columns.stop - columns.start))
                add_lines(numbers, columns.start, np.ascontiguousarray(paired), sums)
                result[:, columns] += sums[:count]

        over_ranges(multiply, self.width, self.n_stored)
        return result

    def total(self, work: Callable[[slice], FloatArray], n_rows: int, n_scores: int) -> FloatArray:
        """Add up work on `n_rows` of the rows, in chunks that are small with their scores."""
        step = max(CHUNK_SIZE // n_scores, 2 * self.width * self.n_rows // (self.n_stored + 1), 256)

        def add(begin: int, end: int) -> FloatArray:
            with thread_limit(1):
                return sum(map(work, chunks(begin, end, step)), np.zeros(()))

        return sum(over_ranges(add, n_rows, 20 * n_rows * n_scores), np.zeros(()))

    def first_cell_beyond(self, limit: float) -> Cell | None:
        """The first value that is NaN or larger than `limit` in size."""
        for rows in chunks(0, self.n_rows, self._chunk_rows()):
            for row, column in np.argwhere(~(np.abs(self.numbers[rows]) <= np.float64(limit)))[:1]:
                return Cell(rows.start + row, column, float(self.numbers[rows][row, column]))
        if self.sparse and (values := self.sparse.values) is not None:
            for entry in np.flatnonzero(~(np.abs(values) <= np.float64(limit)))[:1]:
                column = self.n_dense + self.sparse.columns[entry]
                return Cell(int(self.sparse.row_of(entry)), column, float(values[entry]))
        return None

    def _chunk_rows(self) -> int:
        return max(16, CHUNK_SIZE // 2 * self.n_rows // max(self.numbers.size, 8 * self.n_rows, 1))
