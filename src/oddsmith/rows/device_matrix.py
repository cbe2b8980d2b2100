"""A dense matrix that stays on its device. Only sums over it come to the host."""

from collections.abc import Callable, Iterator
from typing import Any

from oddsmith.arrays import Array, FloatArray, IntArray
from oddsmith.rows.devices import moved, namespace, to_host
from oddsmith.rows.matrix import Cell, Matrix
from oddsmith.rows.threads import chunks

# Enough to hide the cost of launching a GPU kernel, and few enough to copy in float64.
CHUNK_NUMBERS = 2**25


class DeviceMatrix(Matrix):
    numbers: Any

    def __init__(self, numbers: Any) -> None:
        self.numbers, self.sparse, self.xp = numbers, None, namespace(numbers)
        self.n_rows, self.width = map(int, numbers.shape)
        self.n_dense, self.n_stored = self.width, self.n_rows * self.width
        self.is_single = numbers.dtype != self.xp.float64
        self.dtype = self.xp.float32 if self.is_single else self.xp.float64
        """That of products, to which any other type is converted a chunk at a time."""

    def send(self, values: Any, dtype: Any = None) -> Any:
        return moved(values, self.numbers, dtype)

    def cast(self, values: Any, dtype: Any = None) -> Any:
        return self.xp.astype(values, self.xp.float64 if dtype is None else dtype, copy=False)

    def chunks(self, n_rows: int | None = None, n_scores: int = 1) -> Iterator[slice]:
        step = CHUNK_NUMBERS // max(self.width, 4 * n_scores)
        return chunks(0, self.n_rows if n_rows is None else n_rows, step)

    def take_rows(self, rows: IntArray | slice) -> "DeviceMatrix":
        if isinstance(rows, slice):
            return DeviceMatrix(self.numbers[rows, :])
        return DeviceMatrix(self.xp.take(self.numbers, self.send(rows), axis=0))

    def take_columns(self, columns: IntArray) -> "DeviceMatrix":
        if len(columns) == self.width:
            return self
        return DeviceMatrix(self.xp.take(self.numbers, self.send(columns), axis=1))

    def to_array(self) -> Array:
        return to_host(self.cast(self.numbers))

    def device_product(self, coef: FloatArray) -> Any:
        """coef @ X.T in float64, left on the device."""
        slopes = self.send(coef)
        parts = [slopes @ self.cast(self.numbers[rows, :]).T for rows in self.chunks()]
        return self.xp.concat(parts or [slopes @ self.cast(self.numbers).T], axis=1)

    def over_products(self, coef: FloatArray, use: Callable[[slice, FloatArray], None]) -> None:
        use(slice(self.n_rows), to_host(self.device_product(coef)).copy())

    def transposed_product(self, factors: FloatArray) -> FloatArray:
        sent = self.send(factors)
        return to_host(
            sum(sent[:, rows] @ self.cast(self.numbers[rows, :]) for rows in self.chunks())
        )

    def total(self, work: Callable[[slice], FloatArray], n_rows: int, n_scores: int) -> FloatArray:
        return sum(map(work, chunks(0, n_rows, CHUNK_NUMBERS // n_scores)))  # type: ignore[return-value]

    def first_cell_beyond(self, limit: float) -> Cell | None:
        for rows in self.chunks():
            part = self.cast(self.numbers[rows, :])
            lines, columns = self.xp.nonzero(~(self.xp.abs(part) <= limit))
            if lines.shape[0]:
                row, column = int(lines[0]), int(columns[0])
                return Cell(rows.start + row, column, float(part[row, column]))
        return None
