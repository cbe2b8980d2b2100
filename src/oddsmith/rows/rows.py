"""Labelled rows, ready to fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.rows.array_design import ArrayDesign
from oddsmith.rows.design import Design, Evaluation, Targets, spread_rows
from oddsmith.rows.matrix import Matrix

# Up to this many cells a NumPy pass takes under a millisecond, so Numba is not worth loading.
SMALL = 150_000


def design_for(matrix: Matrix, centre: FloatArray | None = None) -> Design:
    """Choose by size alone, so that a rerun takes the same path. `centre` is found if not given."""
    if matrix.n_rows * (matrix.width + 4) <= SMALL:
        return ArrayDesign(matrix, centre)
    from oddsmith.rows.compiled_design import CompiledDesign

    return CompiledDesign(matrix, centre)


@dataclass(frozen=True)
class Rows:
    """Coefficients are (1, columns) for two classes and (classes, columns) for more.

    The intercept is the last column, and belongs to the centred design until `uncentred`.
    """

    design: Design
    targets: Targets

    @classmethod
    def of(cls, matrix: Matrix, targets: Targets, *, centred: bool = True) -> "Rows":
        return cls(design_for(matrix, None if centred else np.zeros(matrix.width)), targets)

    @cached_property
    def coef_shape(self) -> tuple[int, int]:
        n_classes = self.targets.n_classes
        return 1 if n_classes == 2 else n_classes, self.design.n_columns

    def evaluate(self, coef: FloatArray) -> Evaluation:
        return self.design.evaluate(coef, self.targets)

    def centred(self, coef: FloatArray) -> FloatArray:
        """The same model, with the intercept taken at the design's centre."""
        return _move_intercept(coef, self.design.centre)

    def uncentred(self, coef: FloatArray) -> FloatArray:
        return _move_intercept(coef, -self.design.centre)

    def sample(self, chances: FloatArray) -> tuple["Rows", IntArray]:
        """Keep each row with its chance, weighted so that sums over the sample are unbiased."""
        draws = np.random.default_rng(0).random(len(chances), np.float32)
        kept = np.flatnonzero((draws < chances) & (chances > 0))
        targets = self.targets.take(kept)
        targets = targets._replace(weights=targets.weigh(1 / np.minimum(chances[kept], 1.0)))
        design = design_for(self.design.matrix.take_rows(kept), self.design.centre)
        return Rows(design, targets), kept

    @cached_property
    def is_even(self) -> bool:
        """Whether every column spreads over many rows, so that any sample represents it."""
        if self.design.matrix.sparse:
            return False
        squares = np.square(self.design.block(spread_rows(self.design.n_rows, 256)))
        return bool((squares.sum(axis=1) > 4 * squares.max(axis=1)).all())

    @cached_property
    def rarity(self) -> FloatArray:
        """Each row's share of each column's sum of squares, added over the columns.

        A sample that keeps rows with chance k * rarity holds about k rows of every column.
        """
        weights = self.targets.weigh(np.ones(self.design.n_rows))
        squared = self.design.moments(weights).squared[:-1]
        return weights * self.design.row_squares(1 / np.where(squared > 1e-300, squared, np.inf))


def _move_intercept(coef: FloatArray, shift: FloatArray) -> FloatArray:
    moved = coef.copy()
    moved[:, -1] += coef[:, :-1] @ shift
    return moved
