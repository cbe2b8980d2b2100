"""What was predicted against what happened."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from oddsmith.arrays import Array, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Confusion:
    """`counts[..., actual, predicted]`. Leading axes, if any, stack one matrix per threshold.

    Precision, recall and F1 have one value per class, which is NaN where it would be 0 / 0.
    """

    counts: FloatArray

    @classmethod
    def of(
        cls,
        labels: IntArray,
        predicted: IntArray,
        n_classes: int,
        weights: FloatArray | None = None,
    ) -> Self:
        cells = np.multiply(labels, n_classes, dtype=np.intp)
        cells += predicted
        counts: Array = np.bincount(cells, weights, n_classes**2)
        return cls(counts.reshape(n_classes, n_classes))

    @cached_property
    def actual(self) -> FloatArray:
        return self.counts.sum(axis=-1)

    @cached_property
    def predicted(self) -> FloatArray:
        return self.counts.sum(axis=-2)

    @cached_property
    def correct(self) -> FloatArray:
        return self.counts.diagonal(axis1=-2, axis2=-1)

    @cached_property
    def accuracy(self) -> FloatArray:
        return self.correct.sum(axis=-1) / self.actual.sum(axis=-1)

    @cached_property
    def precision(self) -> FloatArray:
        return share(self.correct, self.predicted)

    @cached_property
    def recall(self) -> FloatArray:
        return share(self.correct, self.actual)

    @cached_property
    def f1(self) -> FloatArray:
        return share(2 * self.correct, self.actual + self.predicted)


def share(part: FloatArray, whole: FloatArray | float) -> FloatArray:
    with np.errstate(invalid="ignore"):
        return part / whole
