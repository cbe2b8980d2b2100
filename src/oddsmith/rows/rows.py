"""Labelled rows, ready to fit. Layers above see only sums over them, never a value per row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.rows.array_design import ArrayDesign
from oddsmith.rows.costs import Costs
from oddsmith.rows.curvature import Curvature, curvature_at
from oddsmith.rows.design import Design, Evaluation, Moments, Targets
from oddsmith.rows.likelihood import losses_and_residuals
from oddsmith.rows.matrix import Matrix

# Up to this many cells a NumPy pass takes under a millisecond, so Numba is not worth loading.
SMALL = 150_000
# A guarded sample holds about this many rows of even the rarest column.
ROWS_PER_COLUMN = 30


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

    @cached_property
    def costs(self) -> Costs:
        return Costs.of(self.design.matrix, self.coef_shape[0])

    @cached_property
    def rounding(self) -> float:
        """The relative error to expect in the loss."""
        return self.design.rounding(self.targets.n_classes)

    @cached_property
    def class_totals(self) -> FloatArray:
        return self.targets.class_totals()

    @cached_property
    def moments(self) -> Moments:
        return self.design.moments(self._weights)

    @property
    def _weights(self) -> FloatArray:
        return np.ones(self.design.n_rows) if self.targets.weights is None else self.targets.weights

    def centred(self, coef: FloatArray) -> FloatArray:
        """The same model, with the intercept taken at the design's centre."""
        return _move_intercept(coef, self.design.centre)

    def uncentred(self, coef: FloatArray) -> FloatArray:
        return _move_intercept(coef, -self.design.centre)

    def evaluate(self, coef: FloatArray) -> Evaluation:
        return self.design.evaluate(coef, self.targets)

    def gradients(self, evaluations: list[Evaluation]) -> FloatArray:
        """The loss's gradient at several fits to some of the columns, in one read of them all."""
        labels, centre = self.targets.labels, self.design.centre
        residuals = np.concatenate([losses_and_residuals(e.scores, labels)[1] for e in evaluations])
        residuals = self.targets.weigh(residuals)
        sums = residuals.sum(axis=1, keepdims=True)
        slopes = self.design.matrix.transposed_product(residuals) - sums * centre
        return np.hstack([slopes, sums]).reshape(-1, *self.coef_shape)

    def curvature(self, at: Evaluation) -> Curvature:
        return curvature_at(self.design, self.targets, at.scores)

    def curvature_of_weights(self) -> Curvature:
        """As if every row were equally in doubt. Its Hessian is the weighted Gram matrix."""
        return Curvature(self.design, self._weights[None])

    def thinned(self, curvature: Curvature, count: int, *, guarded: bool) -> Curvature:
        """About `count` rows' curvature, scaled up. A guard adds the rows of rare columns."""
        return curvature.thinned(count, self._guard_chances if guarded else None)

    @cached_property
    def _guard_chances(self) -> FloatArray:
        """In proportion to each row's share of each column's sum of squares, over all columns."""
        squared = self.moments.squared[:-1]
        shares = self.design.row_squares(1 / np.where(squared > 1e-300, squared, np.inf))
        return ROWS_PER_COLUMN * self.targets.weigh(shares)

    def sample(self, count: int) -> "Rows":
        """A copy of about `count` rows that favours rare classes, weighted to stand for all."""
        totals, labels = self.class_totals, self.targets.labels
        # Half of the sample follows the classes' sizes, and half is shared out equally.
        rates = count / 2 * (1 / totals.sum() + 1 / len(totals) / np.maximum(totals, 1e-300))
        chances = self.targets.weigh(rates.take(labels))
        kept = np.flatnonzero(self.design.lottery < chances)
        targets = self.targets.take(kept)
        targets = targets._replace(weights=targets.weigh(1 / np.minimum(chances[kept], 1.0)))
        return Rows(design_for(self.design.matrix.take_rows(kept), self.design.centre), targets)

    def take_columns(self, columns: IntArray) -> "Rows":
        """A copy of some rising feature columns, about the same centre."""
        matrix = self.design.matrix.take_columns(columns)
        return Rows(design_for(matrix, self.design.centre[columns]), self.targets)


def _move_intercept(coef: FloatArray, shift: FloatArray) -> FloatArray:
    moved = coef.copy()
    moved[..., -1] += coef[..., :-1] @ shift
    return moved
