"""A design for PyTorch's and CuPy's arrays, written once against the array API.

Whatever has a value for each row stays on the device: targets, scores, weights and samples.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.rows.costs import DeviceCosts
from oddsmith.rows.design import Design, Evaluation, Moments, Targets, spread_rows
from oddsmith.rows.device_matrix import DeviceMatrix
from oddsmith.rows.devices import to_host
from oddsmith.rows.likelihood import log_probabilities

# Centring costs a copy of each chunk, so it waits for a column this many spreads from zero.
FAR_FROM_ZERO = 8


class DeviceDesign(Design):
    matrix: DeviceMatrix

    def __init__(self, matrix: DeviceMatrix, centre: FloatArray | None) -> None:
        super().__init__(matrix, _rough_centre(matrix) if centre is None else centre)
        self._xp = matrix.xp
        self._centre = matrix.send(self.centre, matrix.dtype) if self.centre.any() else None

    def costs(self, n_scores: int) -> DeviceCosts:
        return DeviceCosts.of(self.matrix, n_scores)

    def rounding(self, n_classes: int) -> float:
        return 1e-7 if self.matrix.is_single else super().rounding(n_classes)

    def evaluate(self, coef: FloatArray, targets: Targets) -> Evaluation:
        matrix, xp = self.matrix, self._xp
        # One score a row costs little in float64. A score for each class would rival X itself.
        precise = xp.float64 if len(coef) == 1 else matrix.dtype
        slopes = matrix.send(coef[:, :-1], matrix.dtype)
        intercepts = matrix.send(coef[:, -1:], precise)
        losses, pulls, sums, kept = [], [], [], []
        for rows in matrix.chunks(n_scores=len(coef)):
            columns, own = self._centred(matrix.numbers[rows, :], matrix.dtype), targets.take(rows)
            scores = matrix.cast(slopes @ columns.T, precise) + intercepts
            if own.offset is not None:
                scores = scores + matrix.cast(own.offset, precise)
            loss, residuals = self._loss_and_residuals(scores, own)
            losses.append(loss)
            pulls.append(matrix.cast(matrix.cast(residuals, matrix.dtype) @ columns))
            sums.append(matrix.cast(xp.sum(residuals, axis=1, keepdims=True)))
            kept.append(scores)
        gradient = to_host(xp.concat([sum(pulls), sum(sums)], axis=1))
        return Evaluation(float(sum(losses)), gradient, xp.concat(kept, axis=1))

    def residuals(self, scores: Any, targets: Targets) -> Any:
        return self.matrix.cast(self._loss_and_residuals(scores, targets)[1])

    def _loss_and_residuals(self, scores: Any, targets: Targets) -> tuple[Any, Any]:
        xp, cast = self._xp, self.matrix.cast
        logs, is_own = log_probabilities(scores), targets.one_hot()
        own = xp.sum(logs * cast(is_own, scores.dtype), axis=0)
        residuals = xp.where(is_own, xp.expm1(own), xp.exp(logs))[-scores.shape[0] :, :]
        if targets.weights is not None:
            residuals = residuals * cast(targets.weights, scores.dtype)
        return -xp.sum(targets.weigh(cast(own))), residuals

    def curvatures(self, log_odds: Any) -> Any:
        return super().curvatures(self.matrix.cast(log_odds))

    def _centred(self, numbers: Any, dtype: Any = None) -> Any:
        numbers = self.matrix.cast(numbers, dtype)
        return numbers if self._centre is None else numbers - self._centre

    def _tiles(self, rows: Any = None) -> Iterator[tuple[slice, Any]]:
        """Centred float64 chunks of all the rows or of `rows`, each with its place among them."""
        for chunk in self.matrix.chunks(None if rows is None else rows.shape[0]):
            part = self.matrix.take_rows(chunk if rows is None else rows[chunk])
            yield chunk, self._centred(part.numbers)

    def moments(self, weights: Any, rows: IntArray | None = None) -> Moments:
        xp, weights = self._xp, self.matrix.send(weights, self._xp.float64)
        sums = self.matrix.send(np.zeros((3, self.matrix.width)))
        for chunk, tile in self._tiles(rows):
            sums += xp.stack([weights[chunk] @ each for each in (tile, xp.abs(tile), tile * tile)])
        return Moments(*np.column_stack([to_host(sums), np.full(3, float(xp.sum(weights)))]))

    def row_squares(self, factors: FloatArray) -> Any:
        sent = self.matrix.send(factors)
        return self._xp.concat([(tile * tile) @ sent for _, tile in self._tiles()])

    def gram(
        self, weights: Any, columns: IntArray | None = None, rows: IntArray | None = None
    ) -> FloatArray:
        xp = self._xp
        scales = xp.sqrt(self.matrix.send(weights, xp.float64))[:, None]
        size = self.n_columns if columns is None else len(columns) + 1
        total = xp.zeros((size, size), dtype=xp.float64, device=scales.device)
        for chunk, tile in self._tiles(rows):
            if columns is not None:
                tile = xp.take(tile, self.matrix.send(columns), axis=1)
            scaled = xp.concat([tile * scales[chunk, :], scales[chunk, :]], axis=1)
            total += scaled.T @ scaled
        return to_host(total)

    def cross(self, weights: Any, columns: IntArray, rows: IntArray | None = None) -> FloatArray:
        return self.gram(weights, None, rows)[np.append(columns, -1)]

    def row_products(self, factors: FloatArray) -> FloatArray:
        scaled = self._centred(self.matrix.numbers) * self.matrix.send(np.sqrt(factors))
        return to_host(scaled @ scaled.T)

    @cached_property
    def lottery(self) -> Any:
        """The array API draws nothing. Sums of two short draws, modulo 1, serve as well."""
        draws = self.matrix.send(np.random.default_rng(0).random((2, math.isqrt(self.n_rows) + 1)))
        table = (draws[0, :, None] + draws[1, :]) % 1.0
        return self._xp.reshape(table, (-1,))[: self.n_rows]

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
