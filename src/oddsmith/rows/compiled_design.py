"""A design for large data: compiled kernels read the matrix where it lies, on every core."""

from typing import Any

import numpy as np

from oddsmith.arrays import Array, FloatArray, IntArray
from oddsmith.kernels import dense, passes, sparse, tiles
from oddsmith.kernels.lanes import LANES
from oddsmith.rows.design import Design, Evaluation, Moments, Targets, middle, spread_rows
from oddsmith.rows.matrix import CHUNK_SIZE, Matrix
from oddsmith.rows.sparse import Sparse
from oddsmith.rows.threads import chunks, over_ranges

# A kernel returns to Python after this many numbers, so that Ctrl-C is heard.
CALL_SIZE = 2**28
# Compiled loops along fewer numbers than this skip their SIMD form.
SHORT_ROW = 20
NO_WEIGHTS, NO_OFFSET = np.empty(0), np.empty((0, 0))


class CompiledDesign(Design):
    def __init__(self, matrix: Matrix, centre: FloatArray | None) -> None:
        if matrix.sparse and _has_repeats(matrix.sparse):
            matrix = Matrix(matrix.numbers, matrix.sparse.merged())
        super().__init__(matrix, _rough_centre(matrix) if centre is None else centre)
        numbers = matrix.numbers.view(np.uint8) if matrix.numbers.dtype == bool else matrix.numbers
        self._dense = dense.read_only(numbers), self.centre[: matrix.n_dense]
        self._sparse: tuple[Any, Any, Any] = (None, None, None)
        if matrix.sparse:
            self._sparse = _sparse_arguments(matrix.sparse, self.centre[matrix.n_dense :])
        self._storage = (self._dense[0] if matrix.n_dense else None, self._dense[1], *self._sparse)
        self._row_size = max(1, matrix.n_stored // matrix.n_rows)

    def rounding(self, n_classes: int) -> float:
        single = self._product_type(n_classes) is np.float32
        return 3e-8 if single else super().rounding(n_classes)

    def _product_type(self, n_classes: int) -> type[np.floating[Any]]:
        single = n_classes > 2 and self.matrix.numbers.dtype == np.float32
        return np.float32 if single else np.float64

    def _transposes(self, n_classes: int) -> bool:
        numbers = self.matrix.numbers
        is_narrow = self.matrix.n_dense < SHORT_ROW
        return is_narrow or (dense.is_by_column(numbers) and n_classes < tiles.MANY_CLASSES)

    def _tile_rows(self, n_classes: int) -> int:
        """Enough rows to fill SIMD lanes, and few enough to stay in cache between two reads."""
        numbers = self.matrix.numbers
        if n_classes > 2:
            is_long = self._row_size <= 50 or (self._transposes(n_classes) and self._row_size < 300)
            return 256 if is_long else 64
        by_row = not dense.is_by_column(numbers)
        rows = (2**17 if by_row else 2**19) // (self._row_size * numbers.itemsize) // 16 * 16
        return min(max(rows, 16 if by_row else 64), 1024)

    def evaluate(self, coef: FloatArray, targets: Targets) -> Evaluation:
        n_classes = targets.n_classes
        scores = np.empty((len(coef), self.n_rows), self._product_type(n_classes))
        slopes = np.ascontiguousarray(coef) if n_classes == 2 else self._laid_out(coef)
        arguments = (
            *self._storage,
            targets.labels,
            NO_WEIGHTS if targets.weights is None else targets.weights,
            NO_OFFSET if targets.offset is None else targets.offset,
            slopes,
        )
        tile_rows, call_rows = self._tile_rows(n_classes), CALL_SIZE // self._row_size // len(coef)

        def run(kernel: Any, sums: Any, begin: int, end: int) -> float:
            return sum(
                kernel(*arguments, (rows.start, rows.stop, tile_rows), scores, sums)
                for rows in chunks(begin, end, call_rows + 1)
            )

        def binary(begin: int, end: int) -> tuple[Any, ...]:
            gradient = np.zeros(coef.shape)
            return run(passes.binary_pass, gradient, begin, end), gradient

        def softmax(begin: int, end: int) -> tuple[Any, ...]:
            shapes = (n_classes, self.matrix.n_dense), np.shape(slopes[1]), n_classes
            sums = tuple(map(np.zeros, shapes))
            return run(passes.softmax_pass, sums, begin, end), *sums

        size = (self.matrix.n_stored + 10 * self.n_rows) * len(coef)
        parts = over_ranges(binary if n_classes == 2 else softmax, self.n_rows, size)
        loss, gradient, *others = map(_total, zip(*parts, strict=True))
        if others:
            pieces = gradient, others[0][:, :n_classes].T, others[1][:, None]
            gradient = np.concatenate(pieces, axis=1, out=np.empty(coef.shape))
        return Evaluation(float(loss), gradient, scores)

    def _laid_out(self, coef: FloatArray) -> tuple[Array, Array, Array, bool]:
        """As `softmax_pass` takes its coefficients."""
        n_classes, n_dense = len(coef), self.matrix.n_dense
        transposing = self._transposes(n_classes)
        shape = n_classes + n_classes % 2, n_dense + -n_dense % 4 * transposing
        by_class = np.zeros(shape, self._product_type(n_classes))
        by_class[:n_classes, :n_dense] = coef[:, :n_dense]
        by_column = np.zeros((self.matrix.width - n_dense, n_classes + -n_classes % LANES))
        by_column[:, :n_classes] = coef[:, n_dense:-1].T
        return by_class, by_column, coef[:, -1].copy(), transposing

    def curvatures(self, log_odds: FloatArray) -> FloatArray:
        result = np.empty(log_odds.shape)

        def fill(begin: int, end: int) -> None:
            passes.binary_curvatures(log_odds[0, begin:end], result[0, begin:end])

        over_ranges(fill, log_odds.size, 2 * log_odds.size)
        return result

    def moments(self, weights: FloatArray, rows: IntArray | None = None) -> Moments:
        matrix, weights = self.matrix, np.ascontiguousarray(weights, np.float64)
        n_dense, every = matrix.n_dense, np.arange(matrix.n_dense)

        def add(begin: int, end: int) -> FloatArray:
            sums = np.zeros((3, self.n_columns))
            if n_dense and rows is None:
                dense.add_moments(*self._dense, weights[begin:end], begin, sums)
            elif n_dense and rows is not None:
                for chunk in chunks(begin, end, 2**15 // n_dense + 16):
                    tile = self._gather(rows[chunk], every, np.ones(chunk.stop - chunk.start))
                    dense.add_moments(
                        dense.read_only(tile), np.zeros(n_dense + 1), weights[chunk], 0, sums
                    )
            if matrix.sparse:
                by_column = np.zeros((matrix.sparse.width, 1 if self._sparse[2] is None else 3))
                part = np.arange(begin, end) if rows is None else rows[begin:end]
                sparse.add_moments(*self._sparse, part, weights[begin:end], by_column)
                sums[:, n_dense:-1] = by_column.T
            sums[:, -1] = weights[begin:end].sum()
            return sums

        return Moments(*_total(over_ranges(add, len(weights), len(weights) * self._row_size)))

    def _gather(self, rows: IntArray, columns: IntArray, scales: FloatArray) -> FloatArray:
        """Some dense columns and then the ones, with each row scaled."""
        tile = np.empty((len(rows), len(columns) + 1))
        if len(columns):
            dense.gather_scaled(*self._dense, rows, columns, scales, tile)
        else:
            tile[:, 0] = scales
        return tile

    def row_squares(self, factors: FloatArray) -> FloatArray:
        totals, n_dense = np.zeros(self.n_rows), self.matrix.n_dense

        def add(begin: int, end: int) -> None:
            if n_dense:
                dense.add_squares(*self._dense, factors, begin, totals[begin:end])
            if self.matrix.sparse:
                sparse.add_squares(*self._sparse, factors[n_dense:], begin, totals[begin:end])

        over_ranges(add, self.n_rows, self.matrix.n_stored)
        return totals

    def gram(
        self, weights: FloatArray, columns: IntArray | None = None, rows: IntArray | None = None
    ) -> FloatArray:
        matrix, weights = self.matrix, np.ascontiguousarray(weights, np.float64)
        columns = np.arange(matrix.width) if columns is None else columns
        in_dense, in_sparse = matrix.split_columns(columns)
        slots = np.full(matrix.width - matrix.n_dense, -1, np.int32)
        slots[in_sparse] = np.arange(len(in_sparse))
        n_partners, n_slots = len(in_dense) + 1, len(in_sparse)
        chunk_rows = min(max(CHUNK_SIZE // n_partners, 512), 4096)

        def add(begin: int, end: int) -> tuple[FloatArray, ...]:
            square = np.zeros((n_partners, n_partners))
            half, cross = np.zeros((n_slots, n_slots)), np.zeros((n_slots, n_partners))
            for chunk in chunks(begin, end, chunk_rows):
                part = np.arange(chunk.start, chunk.stop) if rows is None else rows[chunk]
                scales = np.sqrt(weights[chunk])
                partners = self._gather(part, in_dense, scales)
                if n_slots:
                    sparse.add_gram(*self._sparse, part, scales, slots, partners, half, cross)
                square += partners.T @ partners
            return square, half, cross

        size = len(weights) * (n_partners**2 / 16 + 4 * self._row_size)
        square, half, cross = map(_total, zip(*over_ranges(add, len(weights), size), strict=True))
        if not n_slots:
            return square
        # The sparse columns go between the dense ones and the column of ones.
        gram = np.empty((len(columns) + 1, len(columns) + 1))
        outer, inner = np.append(np.arange(n_partners - 1), -1), slice(n_partners - 1, -1)
        gram[np.ix_(outer, outer)], gram[inner, outer], gram[outer, inner] = square, cross, cross.T
        np.add(half, half.T, out=gram[inner, inner])
        return gram


def _total(parts: Any) -> FloatArray:
    total, *others = parts
    for part in others:
        total += part
    return total


def _sparse_arguments(part: Sparse, centre: FloatArray) -> tuple[Array, Array, Array | None]:
    values = part.values
    if centre.any():
        values = (1.0 if values is None else values) - centre[part.columns]
    columns = np.ascontiguousarray(part.columns)
    return (
        part.starts.astype(np.uint64),
        dense.read_only(columns.view(f"u{columns.itemsize}")),
        None if values is None else dense.read_only(np.ascontiguousarray(values)),
    )


def _has_repeats(part: Sparse) -> bool:
    starts, columns, _ = _sparse_arguments(part, np.zeros(0))

    def check(begin: int, end: int) -> bool:
        return sparse.has_repeats(starts, columns, part.width, begin, end)

    return any(over_ranges(check, len(starts) - 1, len(columns)))


def _rough_centre(matrix: Matrix) -> FloatArray:
    centre = np.zeros(matrix.width)
    pilot = matrix.take_rows(spread_rows(matrix.n_rows, 15))
    centre[: matrix.n_dense] = middle(pilot.numbers)
    if matrix.sparse and pilot.sparse and pilot.sparse.values is not None:
        # Only a column stored in every row can sit far from zero, and centring it adds no entries.
        full = np.flatnonzero(np.bincount(pilot.sparse.columns) >= pilot.n_rows)
        values = pilot.sparse.take_columns(full).to_scipy().toarray()
        middles = middle(values)
        far = np.abs(middles) > 1e3 * middle(np.abs(values - middles))
        for column, value in zip(full[far], middles[far], strict=True):
            if np.count_nonzero(matrix.sparse.columns == column) == matrix.n_rows:
                centre[matrix.n_dense + column] = value
    return centre
