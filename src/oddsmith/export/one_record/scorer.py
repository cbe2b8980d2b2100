"""Score one raw record in microseconds, on the request path."""

from collections.abc import Callable, Mapping
from itertools import chain
from math import exp, isfinite
from numbers import Integral
from typing import Any

import numpy as np

from oddsmith.encoding.columns import columns_of
from oddsmith.encoding.hashing import Feature, crossed, slot
from oddsmith.errors import InputError
from oddsmith.export.describing import describe, is_plain
from oddsmith.export.one_record.evaluating import Evaluator, evaluator, inputs_of
from oddsmith.export.one_record.hashing import RecordHasher, hasher_of
from oddsmith.export.one_record.values import as_record, read_number
from oddsmith.export.recipe import Input, Lookup, Part, Recipe, Slope, pick
from oddsmith.model.model import Model

_MOST_REMEMBERED = 10_000
# With more keys than this, it is quicker to go through those that a record has.
_MOST_OPTIONAL = 200


class Scorer:
    """Call it with a mapping from column names to raw values, in which None means missing.

    It returns the event's probability, or with more than two classes a dict of each one's.
    Threads can share it.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self.classes: list[Any] = model.classes.tolist()
        self.threshold = model.threshold
        self._is_binary = model.is_binary
        self._log_odds: Callable[[Any], float]
        self._scores: Callable[[Any], list[float]]
        if is_plain(model.encoder):
            vector = _Vector(model)
            self._log_odds, self._scores = lambda record: vector.scores(record)[0], vector.scores
        else:
            each = _score_functions(model)
            self._log_odds, self._scores = each[0], lambda record: [of(record) for of in each]

    def __call__(self, record: Any) -> Any:
        if self._is_binary:
            log_odds = self._log_odds(record)
            return 1.0 / (1.0 + exp(-log_odds)) if log_odds > -700.0 else exp(log_odds)
        scores = self._scores(record)
        top = max(scores)
        odds = [exp(score - top) for score in scores]
        total = sum(odds)
        return {label: each / total for label, each in zip(self.classes, odds, strict=True)}

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self._model,)


def _score_functions(model: Model) -> list[Callable[[Any], float]]:
    scores = range(len(model.coef))
    if hasher := hasher_of(model.encoder):
        return [_HashedScore(model, hasher, score).of for score in scores]
    recipe, by_position = describe(model), model.encoder.names is None
    return [_Score(recipe, score, by_position).of for score in scores]


class _Score:
    """One score. Python numbers and known levels take a short way, and the rest a careful one."""

    def __init__(self, recipe: Recipe, score: int, by_position: bool) -> None:
        self._names = [each.name for each in recipe.inputs]
        self._by_position = by_position
        self._intercept = recipe.intercept[score]
        self._parts = [(part, evaluator(part.node, score)) for part in recipe.parts]
        self._slopes: list[tuple[str, float, float]] = []
        self._tables: list[tuple[str, dict[Any, float], Evaluator]] = []
        self._others: list[Evaluator] = []
        for part, evaluate in self._parts:
            match part.node:
                case Slope(Input(name, "number" | "boolean", ()), weights, blank):
                    self._slopes.append((name, pick(weights, score), pick(blank, score)))
                case Lookup(Input(name), table, _, blank):
                    rows = [*table.items(), (None, blank)]
                    found = {key: pick(row, score) for key, row in rows}
                    self._tables.append((name, found, evaluate))
                case _:
                    self._others.append(evaluate)

    def of(self, record: Any) -> float:
        total = self._intercept
        try:
            for name, weight, blank in self._slopes:
                value = record[name]
                total += blank if value is None else weight * value
            for name, table, evaluate in self._tables:
                value = table.get(record[name])
                total += evaluate(record) if value is None else value
            for evaluate in self._others:
                total += evaluate(record)
        except LookupError, TypeError, ValueError, OverflowError:
            return self._carefully(record)
        # A NumPy value leaves its type on the total, and a float32 has rounded it.
        return total if type(total) is float and isfinite(total) else self._carefully(record)

    def _carefully(self, record: Any) -> float:
        record = as_record(record, self._names, self._by_position)
        total = self._intercept
        for part, evaluate in self._parts:
            total += evaluate(record)
            if not isfinite(total):
                raise _no_value(part, record)
        return total


class _HashedScore:
    """One score of a hashed model. A few values make up most traffic, so their parts are kept."""

    def __init__(self, model: Model, hasher: RecordHasher, score: int) -> None:
        self._hasher, self._bits, self._crosses = hasher, hasher.term.bits, hasher.term.crosses
        self._intercept = float(model.intercept[score])
        self._coef: Any = np.ascontiguousarray(model.coef[score], np.float64).data
        self._crossed, self._numbers = set(chain(*self._crosses)), set(hasher.term.numbers)
        self._parts: list[tuple[str, dict[Any, float]]] = [(name, {}) for name in hasher.columns]
        self._is_irregular = hasher.term.namespaces is not None or (
            hasher.term.optional and len(hasher.columns) > _MOST_OPTIONAL
        )

    def of(self, record: Any) -> float:
        if self._is_irregular:
            return self._carefully(record)
        total, columns = self._intercept, self._hasher.columns
        try:
            value_of = record.get if self._hasher.term.optional else record.__getitem__
            for name, parts in self._parts:
                part = parts.get(value := value_of(name))
                total += self._part(name, value, parts) if part is None else part
        except LookupError, TypeError, AttributeError:
            return self._carefully(record)
        if self._crosses:
            groups = {
                name: columns[name].features(value_of(name))
                for name in self._crossed
                if name in columns
            }
            total += self._sum(crossed(groups, self._crosses))
        return total

    def _part(self, name: str, value: Any, parts: dict[Any, float]) -> float:
        part = self._sum(self._hasher.columns[name].features(value))
        # Fractions seldom recur. As categories, 0 and 1 are not the False and True that they equal.
        is_whole = type(value) in (int, bool) and (name in self._numbers or value not in (0, 1))
        if type(value) is str or value is None or is_whole:
            if len(parts) >= _MOST_REMEMBERED:
                parts.clear()
            parts[value] = part
        return part

    def _carefully(self, record: Any) -> float:
        return self._intercept + self._sum(self._hasher.features(record))

    def _sum(self, features: list[Feature]) -> float:
        total = 0.0
        for key, value in features:
            total += self._coef[slot(key, self._bits)] * value
        return total


def _no_value(part: Part, record: Any) -> InputError:
    cells = (f"{each.name!r} is {record[each.name]!r:.60}" for each in inputs_of(part.node))
    return InputError(
        f"The model cannot score {part.label!r} where {' and '.join(dict.fromkeys(cells))}: "
        "it has no rule for a value that is missing, unseen or out of range there."
    )


class _Vector:
    """For a model fitted on a bare array: a record is a row, or a dict of its non-zero places."""

    def __init__(self, model: Model) -> None:
        self._model, self._width = model, model.encoder.width

    def scores(self, record: Any) -> list[float]:
        weights = self._model.coef
        if not isinstance(record, Mapping):
            values = columns_of([record]).numbers().numbers[0]
            if len(values) != self._width:
                raise InputError(f"The record has {len(values):,} values, not {self._width:,}.")
        elif "x0" in record:
            names = self._model.encoder.column_names
            as_record(record, names, by_position=False)
            values = np.array([read_number(record[name], Input(name)) for name in names])
        else:
            weights = weights[:, list(map(self._place, record))]
            values = np.array([read_number(each, Input(f"x{at}")) for at, each in record.items()])
        with np.errstate(invalid="ignore", over="ignore"):
            scores = (weights @ values + self._model.intercept).tolist()
        if not isfinite(sum(scores)):
            raise InputError("The record holds a value that is missing or out of range.")
        return scores

    def _place(self, key: Any) -> int:
        if not (isinstance(key, Integral) and 0 <= int(key) < self._width):
            raise InputError(
                f"There is no column {key!r}. The model was fitted without names: give a row of "
                f"{self._width:,} numbers, or a dict from places, counted from 0, to numbers."
            )
        return int(key)
