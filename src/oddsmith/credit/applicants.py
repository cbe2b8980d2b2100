"""Raw columns and outcomes, checked once and ready to be split into folds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from oddsmith.arrays import Array, BoolArray, FloatArray
from oddsmith.credit.evidence import Totals, row_weight
from oddsmith.credit.frames import Library, library_of
from oddsmith.credit.parallel import in_parallel
from oddsmith.credit.rules import Rules, listed
from oddsmith.encoding.bins import refuse_infinite
from oddsmith.encoding.columns import SparseColumns, columns_of
from oddsmith.encoding.factors import Factor, level_text
from oddsmith.encoding.kinds import readings_of
from oddsmith.encoding.labels import class_place, encode_targets
from oddsmith.encoding.learning import column_position
from oddsmith.encoding.protocol import Source
from oddsmith.encoding.reading import Reading
from oddsmith.encoding.spellings import FALSE_WORDS, TRUE_WORDS
from oddsmith.errors import InputError, listing

_BAD_WORDS = {"bad", "default", "defaulted", *TRUE_WORDS}
_GOOD_WORDS = {"good", *FALSE_WORDS}


@dataclass(frozen=True)
class Applicants:
    values: dict[str, FloatArray | Factor]
    readings: dict[str, Reading]
    is_named: bool
    classes: Array
    """The good label, and then the bad."""
    is_bad: BoolArray
    weights: FloatArray | None
    target: str | None
    library: Library

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any, rules: Rules) -> Self:
        columns = columns_of(X)
        if isinstance(columns, SparseColumns):
            raise InputError("A scorecard needs a table of columns, not sparse data.")
        if not columns.n_rows:
            raise InputError("X has no rows.")
        if not columns.width:
            shape = columns.n_rows, 0
            raise InputError(f"X has 0 feature(s) ({shape=}) while a minimum of 1 is required.")
        places = {columns.name(position): position for position in range(columns.width)}
        rules.check_columns(places)
        outcomes = _outcomes(y, sample_weight, columns.n_rows, rules.event)
        source, types = Source(columns, places), columns.types()
        declared = [
            column_position(k, columns.names, len(places)) for k in listed(rules.categorical)
        ]
        coded = {*map(columns.name, [*columns.text_positions(), *declared])}
        coded |= {name for name, kind in types.items() if kind.is_boolean()}

        def read(name: str) -> FloatArray | Factor:
            if name in coded:
                return source.factor(name)
            refuse_infinite(numbers := source.numbers(name), name)
            return numbers

        values = dict(zip(places, in_parallel(read, list(places), columns.n_rows), strict=True))
        name = getattr(y, "name", None)
        target = name if name and isinstance(name, str) else None
        readings = readings_of(types, coded)
        found = cls(values, readings, bool(columns.names), *outcomes, target, library_of(X))
        found.refuse_few_cases("The data has", rules.min_cases)
        return found

    @cached_property
    def totals(self) -> Totals:
        goods, bads = np.bincount(self.is_bad, self.weights, 2).tolist()
        return Totals(goods, bads, row_weight(self.weights) if goods + bads else 1.0)

    def refuse_few_cases(self, subject: str, fewest: int) -> None:
        goods, bads, row = self.totals
        for kind, label, weight in zip(("good", "bad"), self.classes, (goods, bads), strict=True):
            if round(weight / row) < fewest:
                raise InputError(
                    f"{subject} too few {kind} cases: {weight / row:.0f} labelled "
                    f"{level_text(label)!r}. A scorecard needs at least {fewest}."
                )

    def population(self, shift: float) -> FloatArray | None:
        """Weights, in rows, that give the mix of good and bad whose log-odds are `shift` higher."""
        totals, odds = self.totals, np.exp(shift)
        if not shift and totals.row == 1:
            return self.weights
        size = (totals.goods + odds * totals.bads) / totals.size * totals.row
        factors = np.where(self.is_bad, odds, 1.0) / size
        return factors if self.weights is None else self.weights * factors

    def take(self, rows: BoolArray) -> Self:
        places = np.flatnonzero(rows)
        values = {
            name: each._replace(codes=each.codes[places])
            if isinstance(each, Factor)
            else each[places]
            for name, each in self.values.items()
        }
        weights = None if self.weights is None else self.weights[places]
        return replace(self, values=values, is_bad=self.is_bad[places], weights=weights)

    def without(self, column: str) -> Self:
        return replace(self, values={k: each for k, each in self.values.items() if k != column})


def _outcomes(
    y: Any, sample_weight: Any, n_rows: int, event: Any
) -> tuple[Array, BoolArray, FloatArray | None]:
    classes, targets = encode_targets(y, n_rows, sample_weight=sample_weight)
    if len(classes) > 2:
        raise InputError(
            "Only binary classification is supported: a scorecard needs a binary target, good or "
            f"bad, but it holds {len(classes):,} classes: {listing(classes)}."
        )
    bad = (
        _likely_bad(classes, targets.class_totals())
        if event is None
        else class_place(event, classes)
    )
    return classes[[1 - bad, bad]], targets.labels == bad, targets.weights


def _likely_bad(classes: Array, totals: FloatArray) -> int:
    """Sorted order will do for numbers, but in text it would make "good" the bad outcome."""
    if not isinstance(classes[0], str):
        return 1
    words = [label.strip().casefold() for label in classes]
    ranks = [
        ((word in _BAD_WORDS) - (word in _GOOD_WORDS), -total)
        for word, total in zip(words, totals, strict=True)
    ]
    return int(ranks[1] >= ranks[0])
