"""The matrix as solvers see it: each column less a rough centre, then a column of ones.

Centring as the data is read keeps a timestamp column from cancelling against the intercept.
Every method is a sum over rows, so a solver never learns how or where the rows are stored.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.rows.costs import Costs
from oddsmith.rows.devices import is_on_device, moved, namespace, taken, to_host
from oddsmith.rows.likelihood import curvatures, losses, losses_and_residuals, probabilities
from oddsmith.rows.matrix import Matrix
from oddsmith.rows.threads import chunks, over_ranges


class Targets(NamedTuple):
    """What each row brings beside its features, in NumPy or on a device.

    `offset` has the shape of the scores.
    """

    labels: IntArray
    n_classes: int
    weights: FloatArray | None = None
    offset: FloatArray | None = None

    def take(self, rows: IntArray | slice) -> "Targets":
        return self._each(lambda values: taken(values, rows))

    def beside(self, array: Any) -> "Targets":
        if not (is_on_device(array) or is_on_device(self.labels)):
            return self
        return self._each(lambda values: moved(values, array))

    def on_host(self) -> "Targets":
        return self._each(to_host)

    def _each(self, change: Callable[[Any], Any]) -> "Targets":
        weights, offset = (None if each is None else change(each) for each in self[2:])
        return Targets(change(self.labels), self.n_classes, weights, offset)

    def by_class(self, values: FloatArray) -> FloatArray:
        """The value of each row's class."""
        return taken(moved(values, self.labels), self.labels)

    def one_hot(self) -> BoolArray:
        classes = np.arange(self.n_classes, dtype=np.int32)[:, None]
        return moved(classes, self.labels) == self.labels

    def row_weights(self) -> FloatArray:
        xp = namespace(self.labels)
        return xp.ones_like(self.labels, dtype=xp.float64) if self.weights is None else self.weights

    def weigh(self, per_row: FloatArray) -> FloatArray:
        return per_row if self.weights is None else per_row * self.weights

    def losses(self, scores: FloatArray) -> FloatArray:
        """Each row's weighted cross-entropy."""
        return self.weigh(losses(scores, self.labels))

    def class_totals(self) -> FloatArray:
        xp, n_rows = namespace(self.labels), self.labels.shape[0]
        if self.n_classes == 2 and self.weights is None:
            events = int(xp.count_nonzero(self.labels))
            return np.array([n_rows - events, events], np.float64)
        if not is_on_device(self.labels):
            return np.bincount(self.labels, self.weights, self.n_classes).astype(np.float64)
        # A device's own bincount adds in an order that changes from run to run.
        parts = map(self.take, chunks(0, n_rows, 2**25 // self.n_classes))
        return to_host(sum(xp.astype(p.one_hot(), xp.float64) @ p.row_weights() for p in parts))


class Evaluation(NamedTuple):
    loss: float
    gradient: FloatArray
    scores: FloatArray


class Moments(NamedTuple):
    """Weighted sums of x, |x| and x squared for each column, the column of ones last."""

    plain: FloatArray
    absolute: FloatArray
    squared: FloatArray

    def reach(self) -> FloatArray:
        """The typical size of each column's entries where they are not zero: 1 for a flag."""
        return self.squared / np.maximum(self.absolute, np.finfo(float).tiny)


class Design(ABC):
    _block_order: Literal["C", "F"] = "F"

    def __init__(self, matrix: Matrix, centre: FloatArray) -> None:
        self.matrix, self.centre = matrix, centre
        self.n_rows, self.n_columns = matrix.n_rows, matrix.width + 1

    def costs(self, n_scores: int) -> Costs:
        return Costs.of(self.matrix, n_scores)

    def rounding(self, n_classes: int) -> float:
        """The relative error to expect in the loss."""
        return 1e-13

    @abstractmethod
    def evaluate(self, coef: FloatArray, targets: Targets) -> Evaluation:
        """The summed loss, its gradient and every row's scores, in one read of the rows."""

    def residuals(self, scores: FloatArray, targets: Targets) -> FloatArray:
        """Each row's weighted derivative of the loss, in the scores' shape."""
        return targets.weigh(losses_and_residuals(scores, targets.labels)[1])

    def curvatures(self, log_odds: FloatArray) -> FloatArray:
        return curvatures(log_odds)

    def row_curvatures(self, scores: FloatArray) -> FloatArray:
        """Each row's curvature, summed over the classes."""
        if scores.shape[0] == 1:
            return self.curvatures(scores)[0, :]
        xp = namespace(scores)
        chances = probabilities(xp.astype(scores, xp.float64, copy=False))
        return xp.sum(chances * (1 - chances), axis=0)

    def sums(self, factors: FloatArray, rows: IntArray | slice | None = None) -> FloatArray:
        """factors @ X, over all the rows or `rows`: (k, rows) gives (k, columns)."""
        xp, matrix = (
            namespace(factors),
            self.matrix if rows is None else self.matrix.take_rows(rows),
        )
        factors = xp.astype(factors, xp.float64, copy=False)
        totals = to_host(xp.sum(factors, axis=1, keepdims=True))
        return np.hstack([matrix.transposed_product(factors) - totals * self.centre, totals])

    @abstractmethod
    def moments(self, weights: FloatArray, rows: IntArray | None = None) -> Moments:
        """Over all the rows, or over `rows`, which `weights` then belong to."""

    @abstractmethod
    def row_squares(self, factors: FloatArray) -> FloatArray:
        """X ** 2 @ factors, over the feature columns."""

    @abstractmethod
    def gram(
        self, weights: FloatArray, columns: IntArray | None = None, rows: IntArray | None = None
    ) -> FloatArray:
        """X.T @ diag(weights) @ X, for weights >= 0, over rising feature `columns` and the ones."""

    def cross(
        self, weights: FloatArray, columns: IntArray, rows: IntArray | None = None
    ) -> FloatArray:
        """The lines of the dense columns' `gram` that belong to `columns` and the ones."""
        dense, lines = np.arange(self.matrix.n_dense), np.append(columns, -1)

        def add(begin: int, end: int) -> FloatArray:
            total = np.zeros((len(lines), len(dense) + 1))
            for chunk in chunks(begin, end, 512):
                block = self.block(chunk if rows is None else rows[chunk], dense)
                total += (block[lines] * weights[chunk]) @ block.T
            return total

        return sum(over_ranges(add, len(weights), len(weights) * len(dense)), np.zeros(()))

    def row_products(self, factors: FloatArray) -> FloatArray:
        """X @ diag(factors) @ X.T, over the feature columns."""
        roots = np.append(np.sqrt(factors), 0.0)

        def add(begin: int, end: int) -> FloatArray:
            total = np.zeros((self.n_rows, self.n_rows))
            for chunk in chunks(begin, end, 1024):
                columns = np.arange(chunk.start, chunk.stop)
                block = self.block(slice(None), columns)[:-1]
                block *= roots[columns, None]
                total += block.T @ block
            return total

        return sum(over_ranges(add, len(factors), self.matrix.n_stored), np.zeros(()))

    @cached_property
    def lottery(self) -> FloatArray:
        """A uniform draw for each row, the same in every run. Samples are chosen by it."""
        return np.random.default_rng(0).random((self.n_rows,), np.float32)

    @cached_property
    def is_even(self) -> bool:
        """Whether every column spreads over many rows, so that any sample represents it."""
        if self.matrix.sparse:
            return False
        squares = np.square(self.block(spread_rows(self.n_rows, 256)))
        return bool((squares.sum(axis=1) > 4 * squares.max(axis=1)).all())

    def block(self, rows: IntArray | slice, columns: IntArray | None = None) -> FloatArray:
        """Some rows as a new dense (columns, rows) array: the feature `columns`, then the ones."""
        part, centre = self.matrix.take_rows(rows), self.centre
        if columns is not None:
            part, centre = part.take_columns(columns), centre[columns]
        block = np.empty((part.width + 1, part.n_rows), order=self._block_order)
        np.subtract(part.to_array().T, centre[:, None], out=block[:-1])
        block[-1] = 1.0
        return block


def spread_rows(n_rows: int, count: int) -> IntArray:
    """About `count` rising row numbers. Golden-ratio steps never fall in time with a pattern."""
    if count >= n_rows:
        return np.arange(n_rows)
    return np.sort((np.arange(count) * 0.6180339887498949 % 1.0 * n_rows).astype(np.intp))


def middle(values: FloatArray) -> FloatArray:
    """Each column's lower median: unmoved by outliers, and 0 for a column that is mostly 0."""
    return np.sort(values, axis=0)[(len(values) - 1) // 2].astype(np.float64)
