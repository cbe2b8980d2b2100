"""A design for small data: one dense array and NumPy, which spares the half second Numba takes."""

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.rows.design import Design, Evaluation, Moments, Targets, middle, spread_rows
from oddsmith.rows.likelihood import losses_and_residuals
from oddsmith.rows.matrix import Matrix


class ArrayDesign(Design):
    _block_order = "C"

    def __init__(self, matrix: Matrix, centre: FloatArray | None) -> None:
        if centre is None:
            centre = middle(matrix.take_rows(spread_rows(matrix.n_rows, 15)).to_array())
        super().__init__(matrix, centre)
        self._columns = super().block(slice(None))

    def evaluate(self, coef: FloatArray, targets: Targets) -> Evaluation:
        scores = coef.dot(self._columns)
        if targets.offset is not None:
            scores += targets.offset
        losses, residuals = losses_and_residuals(scores, targets.labels)
        gradient = targets.weigh(residuals).dot(self._columns.T)
        return Evaluation(float(targets.weigh(losses).sum()), gradient, scores)

    def moments(self, weights: FloatArray, rows: IntArray | None = None) -> Moments:
        columns = self._columns if rows is None else self._columns.take(rows, axis=1)
        return Moments(columns @ weights, np.abs(columns) @ weights, np.square(columns) @ weights)

    def row_squares(self, factors: FloatArray) -> FloatArray:
        return factors @ np.square(self._columns[:-1])

    def gram(
        self, weights: FloatArray, columns: IntArray | None = None, rows: IntArray | None = None
    ) -> FloatArray:
        chosen = self._columns if columns is None else self._columns[np.append(columns, -1)]
        scaled = (chosen if rows is None else chosen.take(rows, axis=1)) * np.sqrt(weights)
        return scaled.dot(scaled.T)

    def block(self, rows: IntArray | slice, columns: IntArray | None = None) -> FloatArray:
        chosen = self._columns if columns is None else self._columns[np.append(columns, -1)]
        return np.array(chosen[:, rows])
