"""A user's data and options, checked and encoded: all that a fit needs but C and l1_ratio."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from oddsmith.arrays import Array, FloatArray, IntArray
from oddsmith.encoding.columns import columns_of
from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.gaps import Gaps
from oddsmith.encoding.labels import class_weights, encode_targets, label_name
from oddsmith.encoding.learning import learn_encoder
from oddsmith.errors import InputError, listing
from oddsmith.fitting.options import Options, feature_bounds, hashed_encoder, penalty_factors
from oddsmith.fitting.path import solve_path
from oddsmith.fitting.solver import Solution, solving
from oddsmith.model.model import Model
from oddsmith.objective.objective import NotFiniteError
from oddsmith.objective.penalty import Penalty
from oddsmith.rows.design import Targets
from oddsmith.rows.matrix import Matrix
from oddsmith.rows.rows import Rows
from oddsmith.solvers.driver import Settings


@dataclass(frozen=True)
class BaseProblem(ABC):
    """All that does not depend on where the rows lie."""

    encoder: Encoder
    classes: Array
    rows: Rows
    options: Options
    target: str | None
    features: IntArray | None
    """The Encoder's features that `rows` holds, if it leaves out many that no row uses."""

    @contextmanager
    def solving(self) -> Iterator[None]:
        """A bad value shows in the first pass, so the data is searched for one only then."""
        try:
            with solving():
                yield
        except NotFiniteError:
            self.refuse_bad_values()
            raise InputError("The weights, offsets or values are too large to sum.") from None

    @abstractmethod
    def refuse_bad_values(self) -> None: ...

    @abstractmethod
    def path(
        self,
        Cs: Sequence[float],
        l1_ratio: float,
        settings: Settings,
        start: FloatArray | None = None,
    ) -> Iterator[Solution]:
        """Run it inside `solving()`. `start` is in the user's units, with the intercept last."""

    def penalty(self, C: float, l1_ratio: float) -> Penalty:
        unit = self._unit_penalty
        return Penalty(
            unit.l1 * (l1_ratio / C), unit.l2 * ((1 - l1_ratio) / C), unit.bounds, unit.held
        )

    @cached_property
    def _unit_penalty(self) -> Penalty:
        options, encoder = self.options, self.encoder
        l1 = np.concatenate([penalty_factors(options.penalty_factor, encoder), [0.0]])
        bounds = feature_bounds(options.bounds, encoder)
        l1, bounds = self.narrowed(l1), None if bounds is None else self.narrowed(bounds)
        l2 = l1.copy()
        if options.standardize:
            # A constant column is left unscaled: with no penalty, it would rival the intercept.
            spreads = np.where(self.spreads > 0, self.spreads, 1.0)
            l1[: len(spreads)] *= spreads
            l2[: len(spreads)] *= spreads**2
        held = None
        if not options.fit_intercept:
            held = np.zeros(self.rows.coef_shape, bool)
            held[:, -1] = True
        return Penalty(l1, l2, bounds, held)

    @property
    def _n_numbers(self) -> int:
        count = self.encoder.n_numbers
        return count if self.features is None else int(np.searchsorted(self.features, count))

    @cached_property
    def means(self) -> FloatArray:
        """Of the number features, weighted."""
        count, moments = self._n_numbers, self.rows.moments
        return self.rows.design.centre[:count] + moments.plain[:count] / moments.plain[-1]

    @cached_property
    def spreads(self) -> FloatArray:
        count, (plain, _, squared) = self._n_numbers, self.rows.moments
        if not np.isfinite(squared).all():
            raise NotFiniteError
        variance = (squared - plain * (plain / plain[-1]))[:count]
        return np.sqrt(np.where(variance > 1e-13 * squared[:count], variance, 0.0) / plain[-1])

    def plain(self, coef: FloatArray) -> FloatArray:
        """From the centred design to the user's units. Softmax intercepts sum to 0."""
        coef = self.rows.uncentred(coef)
        if len(coef) > 1:
            coef[:, -1] -= coef[:, -1].mean()
        return coef

    def narrowed(self, values: FloatArray) -> FloatArray:
        """Of values for the Encoder's features and the intercept, those that are fitted."""
        return values if self.features is None else values[..., np.append(self.features, -1)]

    def widened(self, coef: FloatArray) -> FloatArray:
        """The reverse. A feature that no row uses gets the coefficient nearest to 0."""
        if self.features is None:
            return coef
        whole = np.zeros((*coef.shape[:-1], self.encoder.n_features + 1))
        whole[..., np.append(self.features, -1)] = coef
        bounds = feature_bounds(self.options.bounds, self.encoder)
        return whole if bounds is None else whole.clip(*bounds)

    def feature_name(self, column: int) -> str:
        return self.encoder.feature_name(column if self.features is None else self.features[column])

    def model(self, coef: FloatArray) -> Model:
        """`coef` is in the user's units, with the intercept last."""
        coef, means, spreads = self.widened(coef), None, None
        if self.options.standardize:
            means, spreads = np.zeros((2, self.encoder.n_numbers))
            places = slice(None) if self.features is None else self.features[: self._n_numbers]
            means[places], spreads[places] = self.means, self.spreads
        slopes, intercept = np.ascontiguousarray(coef[:, :-1]), coef[:, -1].copy()
        return Model(
            self.encoder, self.classes, slopes, intercept, 0.5, self.target, means, spreads
        )


@dataclass(frozen=True)
class Problem(BaseProblem):
    """Its rows are in memory, or on a device."""

    matrix: Matrix
    given: Targets
    """With the user's own weights, where they lay. `rows` has the class weights too."""
    gaps: Gaps | None

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        options: Options,
        *,
        sample_weight: Any = None,
        offset: Any = None,
        event: Any = None,
        is_penalised: bool = True,
    ) -> Self:
        """Without a penalty, each category's first level is its baseline."""
        columns = columns_of(X)
        if not columns.n_rows or not columns.width:
            lack = "feature(s)" if columns.n_rows else "rows"
            shape = (columns.n_rows, columns.width)
            raise InputError(f"X has 0 {lack} (shape={shape}) while a minimum of 1 is required.")
        classes, targets = encode_targets(
            y, columns.n_rows, sample_weight=sample_weight, offset=offset, event=event
        )
        if options.is_hashed:
            encoder, gaps = hashed_encoder(columns, options), None
        else:
            encoder, gaps = learn_encoder(
                columns,
                targets.weights,
                categorical=options.categorical,
                missing=options.missing,
                baseline=not is_penalised,
                has_intercept=options.fit_intercept,
            )
        matrix, features = encoder.encode(columns, gaps).matrix, None
        if not (gaps and gaps.rows and gaps.matrix.sparse):
            matrix, features = matrix.without_empty_columns()
        weighted = weigh_classes(targets, classes, options.class_weight)
        with np.errstate(all="ignore"):
            rows = Rows.of(matrix, weighted, centred=options.fit_intercept)
        return cls(encoder, classes, rows, options, label_name(y), features, matrix, targets, gaps)

    @cached_property
    def targets(self) -> Targets:
        """On the host, where folds are dealt and judged."""
        return self.given.on_host()

    @property
    def class_counts(self) -> IntArray:
        """Each class's rows that have a weight above zero."""
        labels, weights = self.targets.labels, self.targets.weights
        return np.bincount(labels if weights is None else labels[weights > 0])

    def refuse_bad_values(self) -> None:
        self.encoder.refuse_bad_values(self.matrix.widened(self.features, self.encoder.n_features))

    def path(
        self,
        Cs: Sequence[float],
        l1_ratio: float,
        settings: Settings,
        start: FloatArray | None = None,
    ) -> Iterator[Solution]:
        start = None if start is None else self.rows.centred(start)
        return solve_path(self.rows, partial(self.penalty, l1_ratio=l1_ratio), Cs, settings, start)


def weigh_classes(targets: Targets, classes: Array, rule: Any) -> Targets:
    if rule is None:
        return targets
    factors = class_factors(rule, classes, targets.class_totals())
    return targets._replace(weights=targets.weigh(targets.by_class(factors)))


def class_factors(rule: Any, classes: Array, totals: FloatArray) -> FloatArray:
    factors = class_weights({} if rule is None else rule, classes, totals)
    if not factors.all():
        raise InputError(
            f"class_weight is 0 for {listing(classes[factors == 0])}, which leaves that class no "
            "finite intercept. Drop its rows instead."
        )
    return factors
