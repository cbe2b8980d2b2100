"""A design for PyTorch's and CuPy's arrays, written once against the array API."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.rows.costs import Costs
from oddsmith.rows.design import Design, Evaluation, Moments, Targets, spread_rows
from oddsmith.rows.device_matrix import DeviceMatrix, device_log_probabilities
from oddsmith.rows.devices import to_host
from oddsmith.rows.matrix import Matrix

# Centring costs a copy of each chunk, so it waits for a column this many spreads from zero.
FAR_FROM_ZERO = 8


class DeviceScores:
    """Stands for an array of scores, and fetches only the rows that are asked for."""

    def __init__(self, chunks: list[Any], matrix: DeviceMatrix) -> None:
        self.chunks, self._matrix = chunks, matrix

    def __len__(self) -> int:
        return self.chunks[0].shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> FloatArray:
        return np.concatenate(list(map(to_host, self.chunks)), axis=1, dtype=np.float64)

    def take(self, rows: IntArray, axis: int) -> FloatArray:
        xp = self._matrix.xp
        taken = xp.take(xp.concat(self.chunks, axis=1), self._matrix.send(rows), axis=axis)
        return to_host(taken).astype(np.float64)


class DeviceDesign(Design):
    matrix: DeviceMatrix

    def __init__(self, matrix: DeviceMatrix, centre: FloatArray | None) -> None:
        super().__init__(matrix, _rough_centre(matrix) if centre is None else centre)
        self._xp, self._centre = matrix.xp, matrix.send(self.centre, matrix.dtype)
        self._sent: tuple[Targets, list[Any]] | None = None

    def costs(self, n_scores: int) -> Costs:
        kind = np.float32 if self.matrix.is_single else np.float64
        alike = np.broadcast_to(kind(0), (self.n_rows, self.matrix.width))
        return Costs.of(Matrix(alike), n_scores)

    def rounding(self, n_classes: int) -> float:
        return 1e-7 if self.matrix.is_single else super().rounding(n_classes)

    def evaluate(self, coef: FloatArray, targets: Targets) -> Evaluation:
        matrix, xp = self.matrix, self._xp
        labels, weights, offset = self._on_device(targets)
        # One score a row costs little in float64. A score for each class would rival X itself.
        precise = xp.float64 if len(coef) == 1 else matrix.dtype
        slopes, intercepts = (
            matrix.send(coef[:, :-1], matrix.dtype),
            matrix.send(coef[:, -1:], precise),
        )
        classes = matrix.send(np.arange(targets.n_classes, dtype=np.int32)[:, None])
        losses, pulls, sums, kept = [], [], [], []
        for rows in matrix.chunks(n_scores=len(coef)):
            columns = self._centred(matrix.numbers[rows, :], matrix.dtype)
            scores = matrix.cast(slopes @ columns.T, precise) + intercepts
            if offset is not None:
                scores = scores + matrix.cast(offset[:, rows], precise)
            logs, is_own = device_log_probabilities(scores), classes == labels[rows]
            own = xp.sum(logs * matrix.cast(is_own, precise), axis=0)
            residuals = xp.where(is_own, xp.expm1(own), xp.exp(logs))[-len(coef) :, :]
            own = matrix.cast(own)
            if weights is not None:
                own, residuals = (
                    own * weights[rows],
                    residuals * matrix.cast(weights[rows], precise),
                )
            losses.append(-xp.sum(own))
            pulls.append(matrix.cast(matrix.cast(residuals, matrix.dtype) @ columns))
            sums.append(matrix.cast(xp.sum(residuals, axis=1, keepdims=True)))
            kept.append(scores)
        gradient = to_host(xp.concat([sum(pulls), sum(sums)], axis=1))
        return Evaluation(float(sum(losses)), gradient, DeviceScores(kept, matrix))  # type: ignore[arg-type]

    def _on_device(self, targets: Targets) -> list[Any]:
        if self._sent is None or self._sent[0] is not targets:
            each = targets.labels, targets.weights, targets.offset
            self._sent = targets, [None if one is None else self.matrix.send(one) for one in each]
        return self._sent[1]

    def row_curvatures(self, scores: Any) -> FloatArray:
        xp, sizes = self._xp, []
        for chunk in scores.chunks:
            logs = device_log_probabilities(chunk)[-len(scores) :, :]
            sizes.append(-xp.sum(xp.exp(logs) * xp.expm1(logs), axis=0))
        return to_host(xp.concat(sizes)).astype(np.float64)

    def _centred(self, numbers: Any, dtype: Any = None) -> Any:
        numbers = self.matrix.cast(numbers, dtype)
        return numbers - self._centre if self.centre.any() else numbers

    def _tiles(self, rows: IntArray | None = None) -> Iterator[tuple[slice, Any]]:
        """Centred float64 chunks of all the rows or of `rows`, each with its place among them."""
        for chunk in self.matrix.chunks(None if rows is None else len(rows)):
            part = self.matrix.take_rows(chunk if rows is None else rows[chunk])
            yield chunk, self._centred(part.numbers)

    def moments(self, weights: FloatArray, rows: IntArray | None = None) -> Moments:
        xp, sent = self._xp, self.matrix.send(weights, self._xp.float64)
        sums = self.matrix.send(np.zeros((3, self.matrix.width)))
        for chunk, tile in self._tiles(rows):
            sums += xp.stack([sent[chunk] @ each for each in (tile, xp.abs(tile), tile * tile)])
        return Moments(*np.column_stack([to_host(sums), np.full(3, weights.sum())]))

    def row_squares(self, factors: FloatArray) -> FloatArray:
        sent = self.matrix.send(factors)
        return to_host(self._xp.concat([(tile * tile) @ sent for _, tile in self._tiles()]))

    def gram(
        self, weights: FloatArray, columns: IntArray | None = None, rows: IntArray | None = None
    ) -> FloatArray:
        xp, scales = self._xp, self.matrix.send(np.sqrt(weights)[:, None], self._xp.float64)
        size = self.n_columns if columns is None else len(columns) + 1
        total = self.matrix.send(np.zeros((size, size)))
        for chunk, tile in self._tiles(rows):
            if columns is not None:
                tile = xp.take(tile, self.matrix.send(columns), axis=1)
            scaled = xp.concat([tile * scales[chunk, :], scales[chunk, :]], axis=1)
            total += scaled.T @ scaled
        return to_host(total)

    def cross(
        self, weights: FloatArray, columns: IntArray, rows: IntArray | None = None
    ) -> FloatArray:
        return self.gram(weights, None, rows)[np.append(columns, -1)]

    def row_products(self, factors: FloatArray) -> FloatArray:
        scaled = self._centred(self.matrix.numbers) * self.matrix.send(np.sqrt(factors))
        return to_host(scaled @ scaled.T)

    @cached_property
    def is_even(self) -> bool:
        xp = self._xp
        squares = xp.square(next(self._tiles(spread_rows(self.n_rows, 256)))[1])
        return bool(xp.all(xp.sum(squares, axis=0) > 4 * xp.max(squares, axis=0)))


def _rough_centre(matrix: DeviceMatrix) -> FloatArray:
    xp = matrix.xp
    pilot = matrix.cast(matrix.take_rows(spread_rows(matrix.n_rows, 15)).numbers, matrix.dtype)
    middle = (pilot.shape[0] - 1) // 2
    centre = xp.sort(pilot, axis=0)[middle, :]
    spread = xp.sort(xp.abs(pilot - centre), axis=0)[middle, :]
    is_far = bool(xp.any(xp.abs(centre) > FAR_FROM_ZERO * spread))
    return to_host(centre).astype(np.float64) if is_far else np.zeros(matrix.width)
