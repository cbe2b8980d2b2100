"""The left of the formula: a class for each row, or successes out of trials."""

import ast
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

from oddsmith.arrays import Array, BoolArray, FloatArray, IntArray
from oddsmith.encoding.expressions import TESTS, Call, Column, OneOf, evaluate
from oddsmith.encoding.factors import Factor, level_text
from oddsmith.encoding.labels import class_place
from oddsmith.encoding.parts import Curves, Value, factor_of, not_finite
from oddsmith.encoding.protocol import RowError, Source
from oddsmith.errors import InputError, listing
from oddsmith.inference.formula.factors import Grouping
from oddsmith.inference.formula.syntax import Atom
from oddsmith.inference.formula.variables import Reader

MOST_CLASSES = 100


@dataclass(frozen=True)
class Response:
    """`observed` is each row's place among `classes`, or its share of successes if grouped.

    `weights` are the prior weights times the `trials`.
    """

    classes: Array
    observed: Array
    weights: FloatArray | None
    trials: FloatArray | None
    column: str | None
    event: str | None

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    def weigh(self, per_row: FloatArray) -> FloatArray:
        return per_row if self.weights is None else per_row * self.weights

    def shares(self) -> FloatArray:
        """(classes, rows): the part of each row that fell in each class."""
        if self.is_binary:
            return np.array([1 - self.observed, self.observed], np.float64)
        return (self.observed == np.arange(len(self.classes))[:, None]).astype(np.float64)

    @cached_property
    def totals(self) -> FloatArray:
        if self.trials is None:
            return np.bincount(self.observed, self.weights, len(self.classes)).astype(np.float64)
        return self.weigh(self.shares()).sum(axis=1)

    @cached_property
    def least_loss(self) -> float:
        """The loss of a model that fits every row exactly, from which deviance is measured."""
        if self.trials is None:
            return 0.0
        return -float(self.weigh(xlogy(self.shares(), self.shares())).sum())

    @cached_property
    def log_orderings(self) -> float:
        """The log binomial coefficients, which the log-likelihood of grouped rows includes."""
        if self.trials is None:
            return 0.0
        each = gammaln(self.trials + 1) - gammaln(self.trials * self.shares() + 1).sum(axis=0)
        return float(self.weigh(each / self.trials).sum())


class Classes(NamedTuple):
    """A target of classes, over all the rows of the data."""

    grouping: Grouping
    factor: Factor

    def missing(self) -> BoolArray:
        return self.factor.codes < 0

    def response(self, rows: IntArray | slice, weights: FloatArray | None, event: Any) -> Response:
        factor, label = self.factor._replace(codes=self.factor.codes[rows]), self.grouping.label
        classes = _as_classes(self.grouping.values(factor), label)
        if event is not None and len(classes) > 2:
            raise InputError(
                f"`event` needs two classes, but {label} holds {listing(classes)}. For one class "
                f'against the rest, write "{label} == {event!r} ~ ...". For another baseline, '
                f'write "C({label}, ref={event!r}) ~ ...".'
            )
        if event is not None and class_place(event, classes) == 0:
            classes = classes[::-1].copy()
        known = {level_text(value): place for place, value in enumerate(classes)}
        places = np.array([known.get(level_text(value), 0) for value in factor.values], np.int32)
        column = self.grouping.of.column if isinstance(self.grouping.of, Column) else None
        described = f"{column or label} = {level_text(classes[1])}"
        if column is None and classes.dtype == bool:
            described = label if classes[1] else f"not ({label})"
        stated = described if len(classes) == 2 else None
        return Response(classes, places[factor.codes], weights, None, column, stated)


class Counts(NamedTuple):
    """A target of successes out of trials, over all the rows of the data."""

    label: str
    successes: FloatArray
    trials: FloatArray

    def missing(self) -> BoolArray:
        return np.isnan(self.successes + self.trials)

    def response(self, rows: IntArray | slice, weights: FloatArray | None, event: Any) -> Response:
        if event is not None:
            raise InputError("`event` does not go with counts of successes, which are the events.")
        trials = self.trials[rows]
        shares = self.successes[rows] / trials
        if not shares.any() or (shares == 1).all():
            raise InputError(f"{self.label} holds only {'successes' if shares[0] else 'failures'}.")
        weights = trials if weights is None else weights * trials
        return Response(np.array([0, 1]), shares, weights, trials, None, self.label)


def read_target(
    atom: Atom, reader: Reader, trials: FloatArray | None, weights: FloatArray | None
) -> tuple[Classes | Counts, FloatArray | None]:
    """Also returns the prior weights, which are none where R's habit makes them the trials."""
    source = reader.source
    if pair := _read_pair(atom, reader):
        if trials is not None:
            raise InputError("Give cbind(successes, failures) or `trials`, not both.")
        successes, failures = (_values(each, source) for each in pair)
        return _counts(pair[0].label, successes, successes + failures), weights
    variable = reader.variable(atom)
    if isinstance(variable, Curves) or (trials is not None and isinstance(variable, Grouping)):
        needed = "one column" if trials is None else "a count of successes, to go with `trials`"
        raise InputError(f"The target {atom.label} must be {needed}.")
    if isinstance(variable, Grouping):
        return Classes(variable, factor_of(variable.of, source)), weights
    values = _values(variable, source)
    if trials is not None:
        return _counts(variable.label, values, trials), weights
    if weights is not None and _are_shares(values):
        return Counts(variable.label, values * weights, weights), None
    return Classes(
        Grouping(variable.label, variable.of), _factor(variable, values, source)
    ), weights


def _read_pair(atom: Atom, reader: Reader) -> list[Value] | None:
    """The two counts in `cbind(successes, failures)`."""
    if atom.is_name:
        return None
    with atom.blamed():
        translator = reader.translator(atom)
        if isinstance(translator.root, ast.BinOp) and isinstance(translator.root.op, ast.Add):
            raise InputError("For counts, write cbind(successes, failures). For a sum, use I().")
        called = translator.invocation(translator.root)
        if called is None or called.function != "cbind":
            return None
        pair = translator.bind(lambda yes, no: (yes, no), called, translator.number)
        return [
            Value(each.column if isinstance(each, Column) else atom.text, each) for each in pair
        ]


def _values(variable: Value, source: Source) -> FloatArray:
    values = evaluate(variable.of, source)
    for row in np.flatnonzero(np.isinf(values))[:1]:
        raise not_finite(variable.label, variable.of, source, int(row))
    return values


def _are_shares(values: FloatArray) -> bool:
    return bool(((values > 0) & (values < 1)).any() and not ((values < 0) | (values > 1)).any())


def _factor(variable: Value, values: FloatArray, source: Source) -> Factor:
    for row in np.flatnonzero(np.abs(values - np.rint(values)) > 0)[:1]:
        advice = (
            ". A target holds classes, or counts with `trials`, or proportions with their "
            "numbers of trials as `weights`."
        )
        raise RowError(f"The target {variable.label} is {values[row]:g}", int(row), advice)
    factor = factor_of(variable.of, source)
    is_test = isinstance(of := variable.of, OneOf) or (
        isinstance(of, Call) and of.function in TESTS
    )
    return factor._replace(values=list(map(bool, factor.values))) if is_test else factor


def _counts(label: str, successes: FloatArray, trials: FloatArray) -> Counts:
    fractional = np.abs(successes - np.rint(successes)) + np.abs(trials - np.rint(trials)) > 1e-6
    for row in np.flatnonzero(fractional | (successes < 0) | (successes > trials))[:1]:
        fault = f"{label} is {successes[row]:g} out of {trials[row]:g}"
        raise RowError(fault, int(row), ". Both must be whole numbers, from 0 up to the trials.")
    return Counts(label, np.rint(successes), np.rint(trials))


def _as_classes(values: list[Any], label: str) -> Array:
    if len(values) < 2:
        raise InputError(f"{label} holds only one class, {listing(values)}, in the rows used.")
    if len(values) > MOST_CLASSES:
        raise InputError(f"{label} holds {len(values):,} classes. The limit is {MOST_CLASSES}.")
    if all(isinstance(value, bool | np.bool_) for value in values):
        return np.array(values, bool)
    if all(
        isinstance(value, int | float | np.number) and float(value) % 1 == 0 for value in values
    ):
        return np.array(list(map(int, values)))
    return np.array(list(map(level_text, values)), object)
