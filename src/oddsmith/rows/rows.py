"""Labelled rows, ready to fit. Layers above see only sums over them, never a value per row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.rows.array_design import ArrayDesign
from oddsmith.rows.costs import Costs
from oddsmith.rows.curvature import Curvature, curvature_at
from oddsmith.rows.design import Design, Evaluation, Moments, Targets
from oddsmith.rows.device_design import DeviceDesign
from oddsmith.rows.device_matrix import DeviceMatrix
from oddsmith.rows.devices import moved, namespace, taken
from oddsmith.rows.fields import find_fields
from oddsmith.rows.likelihood import probabilities
from oddsmith.rows.matrix import Matrix
from oddsmith.rows.sampling import Sample, Sampler

# Up to this many cells a NumPy pass takes under a millisecond, so Numba is not worth loading.
SMALL = 150_000


def design_for(matrix: Matrix, centre: FloatArray | None = None) -> Design:
    """Choose by size alone, so that a rerun takes the same path. `centre` is found if not given."""
    if isinstance(matrix, DeviceMatrix):
        return DeviceDesign(matrix, centre)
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
    """They are moved to where the design lies."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "targets", self.targets.beside(self.design.matrix.numbers))

    @classmethod
    def of(cls, matrix: Matrix, targets: Targets, *, centred: bool = True) -> "Rows":
        return cls(design_for(matrix, None if centred else np.zeros(matrix.width)), targets)

    @cached_property
    def coef_shape(self) -> tuple[int, int]:
        n_classes = self.targets.n_classes
        return 1 if n_classes == 2 else n_classes, self.design.n_columns

    @cached_property
    def costs(self) -> Costs:
        return self.design.costs(self.coef_shape[0])

    @cached_property
    def rounding(self) -> float:
        """The relative error to expect in the loss."""
        return self.design.rounding(self.targets.n_classes)

    @cached_property
    def class_totals(self) -> FloatArray:
        return self.targets.class_totals()

    @cached_property
    def sampler(self) -> Sampler:
        return Sampler(self.design, self.targets)

    @cached_property
    def moments(self) -> Moments:
        return self.sampler.moments

    def centred(self, coef: FloatArray) -> FloatArray:
        """The same model, with the intercept taken at the design's centre."""
        return _move_intercept(coef, self.design.centre)

    def uncentred(self, coef: FloatArray) -> FloatArray:
        return _move_intercept(coef, -self.design.centre)

    def evaluate(self, coef: FloatArray) -> Evaluation:
        return self.design.evaluate(coef, self.targets)

    def gradients(self, evaluations: list[Evaluation]) -> FloatArray:
        """The loss's gradient at several fits to some of the columns, in one read of them all."""
        residuals = [self.design.residuals(each.scores, self.targets) for each in evaluations]
        sums = self.design.sums(namespace(residuals[0]).concat(residuals))
        return sums.reshape(-1, *self.coef_shape)

    def class_sums(self, at: Evaluation, count: int) -> FloatArray:
        """`Curvature.sums` of about `count` rows, a few at a time: each has a value per class."""
        n_rows, weights, chosen = self.design.n_rows, self.targets.weights, None
        if 2 * count < n_rows:
            chosen, weights = self.sampler.by_weight(count, guarded=False)
            n_rows = chosen.shape[0]

        def of(part: slice) -> FloatArray:
            rows = part if chosen is None else chosen[part]
            chances = probabilities(taken(at.scores, rows))
            own = chances * (1 - chances)
            return self.design.sums(own if weights is None else own * weights[part], rows)

        return self.design.matrix.total(of, n_rows, self.coef_shape[0])

    def curvature(
        self, at: Evaluation, count: int | None = None, *, guarded: bool = False
    ) -> Curvature:
        """Of all the rows, or of about `count`. A guard makes sure of rare columns' rows."""
        if count is None or count >= self.design.n_rows:
            return curvature_at(self.design, at.scores, self.targets.weights)

        def of(sample: Sample) -> Curvature:
            scores = taken(at.scores, sample.rows)
            return curvature_at(self.design, scores, sample.weights, sample.rows)

        plain = of(self.sampler.by_weight(count, guarded=guarded))
        if plain.effective_rows() > count / 2:
            return plain
        # A few rows hold most of the curvature, so they are worth a search.
        sizes = self.targets.weigh(self.design.row_curvatures(at.scores))
        return of(self.sampler.by_size(sizes, count, guarded=guarded))

    def lifted(self, curvature: Curvature, share: float) -> Curvature:
        """Give each of all the rows this share of the average row's curvature, beside its own."""
        floor = moved(share * curvature.masses() / self.class_totals.sum(), curvature.own)
        return curvature._replace(own=curvature.own + self.targets.weigh(floor))

    def gram(self, columns: IntArray, count: int | None = None) -> FloatArray:
        """Weighted products of rising `columns` and the ones, over all rows or about `count`."""
        if count is None:
            return self.design.gram(self.targets.row_weights(), columns)
        sample = self.sampler.by_weight(count, guarded=not self.design.is_even)
        return self.design.gram(sample.weights, columns, sample.rows)

    def fields(self, moments: Moments) -> IntArray:
        return find_fields(self.design, moments)

    def sample(self, count: int) -> "Rows":
        """A copy of about `count` rows that favours rare classes, weighted to stand for all."""
        sample = self.sampler.by_class(self.class_totals, count, guarded=not self.design.is_even)
        targets = self.targets.take(sample.rows)._replace(weights=sample.weights)
        matrix = self.design.matrix.take_rows(sample.rows)
        return Rows(design_for(matrix, self.design.centre), targets)

    def at_hand(self, at: Evaluation) -> "Rows":
        """Rows that can be examined one by one: these, or a sample if they lie elsewhere."""
        return self

    def take_columns(self, columns: IntArray) -> "Rows":
        """A copy of some rising feature columns, about the same centre."""
        matrix = self.design.matrix.take_columns(columns)
        return Rows(design_for(matrix, self.design.centre[columns]), self.targets)


def _move_intercept(coef: FloatArray, shift: FloatArray) -> FloatArray:
    moved = coef.copy()
    moved[..., -1] += coef[..., :-1] @ shift
    return moved
