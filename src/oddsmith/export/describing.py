"""How each kind of term scores. A new kind of term gets a case in `_Describer.addends`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial, reduce
from itertools import product

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.encoding import expressions, parts
from oddsmith.encoding.bins import Bins, card_terms
from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.factors import level_text
from oddsmith.encoding.products import Product
from oddsmith.encoding.reading import Reading
from oddsmith.encoding.rereading import missing_numbers
from oddsmith.encoding.spellings import MISSING_TEXT, Spellings
from oddsmith.encoding.terms import Category, MissingFlag, Number, Term
from oddsmith.errors import InputError
from oddsmith.export.recipe import (
    NO_VALUE,
    Constant,
    Input,
    Kind,
    Lookup,
    Node,
    Numbers,
    Part,
    Recipe,
    Slope,
    Steps,
    call,
)
from oddsmith.model.model import Model

MOST_WRITTEN = 500_000
_TRUTHS = {"False": 0.0, "True": 1.0}


def describe(model: Model) -> Recipe:
    describer = _Describer(model)
    found = [
        part
        for term, span in model.encoder.spans()
        for part in describer.addends(term, model.coef[:, span].T)
    ]
    return Recipe(list(describer.inputs.values()), _numbers(model.intercept), found)


def describe_for_text(model: Model, format: str) -> Recipe:
    """For a format that spells out each coefficient."""
    if model.coef.size > MOST_WRITTEN:
        raise InputError(
            f"The model has {model.coef.size:,} coefficients, and the limit for {format} is "
            f"{MOST_WRITTEN:,}. Export it to ONNX."
        )
    return describe(model)


def describe_points(model: Model) -> list[Part]:
    """The addends of a scorecard's points, one for each term. Other models have none."""
    terms = card_terms(model.encoder.terms)
    inputs = describe_inputs(model.encoder) if terms else {}
    return [
        Part(term.column, _bins(term, inputs[term.column], term.by_bin(term.points)))
        for term in terms
    ]


def is_plain(encoder: Encoder) -> bool:
    """Whether a row is a bare vector, which may be millions wide and needs no recipe."""
    return encoder.terms is None and encoder.names is None


class _Describer:
    """Throughout, `weights` has a row per feature and a column per score."""

    def __init__(self, model: Model) -> None:
        self.inputs = describe_inputs(model.encoder)
        self._flag_weights = {
            term.column: model.coef[:, span.start]
            for term, span in model.encoder.spans()
            if isinstance(term, MissingFlag)
        }

    def addends(self, term: Term, weights: FloatArray) -> Iterator[Part]:
        match term:
            case Number():
                yield Part(term.column, self._number(term, weights[0]))
            case MissingFlag():
                pass  # It is in its number's slope.
            case Category():
                yield Part(term.column, self._category(term, weights))
            case Bins():
                values = np.outer(term.by_bin(term.woe), weights[0])
                yield Part(term.column, _bins(term, self.inputs[term.column], values))
            case Product():
                yield from (Part(term.label, node) for node in self._product(term, weights))
            case _:
                raise InputError(f"Cannot export {term.subject!r}: its kind of term has no recipe.")

    def _number(self, term: Number, weights: FloatArray) -> Slope:
        blank = NO_VALUE
        if term.fill is not None:
            blank = _numbers(term.fill * weights + self._flag_weights.get(term.column, 0.0))
        return Slope(self.inputs[term.column], _numbers(weights), blank)

    def _category(self, term: Category, weights: FloatArray) -> Lookup:
        rows = dict(zip(term.levels, _level_rows(weights, term.baseline), strict=True))
        unseen = NO_VALUE if term.strict else (0.0,)
        blank = rows.pop(None, unseen if term.blank_allowed else NO_VALUE)
        table = {str(level): row for level, row in rows.items()}
        return _lookup(self.inputs[term.column], table, unseen, blank)

    def _product(self, term: Product, weights: FloatArray) -> Iterator[Node]:
        """The widest factor takes in the weights, once for each feature of the others."""
        if not term.n_features:
            return
        widths = [len(factor.suffixes()) for factor in term.parts]
        widest = int(np.argmax(widths))
        others = [self._features(each) for at, each in enumerate(term.parts) if at != widest]
        grid = np.moveaxis(weights.reshape((*widths, -1), order="F"), widest, -2)
        for features, cell in zip(product(*others), np.ndindex(grid.shape[:-2]), strict=True):
            weighted = self._weighted(term.parts[widest], grid[cell])
            yield reduce(partial(call, "multiply"), features, weighted)

    def _features(self, factor: parts.Part) -> list[Node]:
        if isinstance(factor, parts.Value):
            return [self._expression(factor.of)]
        return [self._weighted(factor, unit[:, None]) for unit in np.eye(len(factor.suffixes()))]

    def _weighted(self, factor: parts.Part, weights: FloatArray) -> Node:
        """The weighted sum of one factor's features."""
        value = self._expression(factor.of)
        match factor:
            case parts.Value():
                return Slope(value, _numbers(weights[0]))
            case parts.Curves():
                pieces = np.einsum("pfk,fs->pks", factor.coefficients, weights)
                return _piecewise(value, factor.starts, pieces)
            case parts.Levels():
                if factor.contrasts:
                    weights = np.array([values for _, values in factor.contrasts]).T @ weights
                rows = _level_rows(weights, factor.baseline and not factor.contrasts)
                table = dict(zip(factor.levels, rows, strict=True))
                return _lookup(value, table, NO_VALUE, NO_VALUE)

    def _expression(self, expression: expressions.Expression) -> Node:
        match expression:
            case expressions.Column(column):
                return self.inputs[column]
            case expressions.OneOf(column, levels):
                return _lookup(self.inputs[column], dict.fromkeys(levels, (1.0,)), (0.0,), NO_VALUE)
            case expressions.Call(function, arguments):
                return call(function, *map(self._expression, arguments))
        return Constant((float(expression),))


def _numbers(array: FloatArray) -> Numbers:
    return tuple(array.tolist())


def _level_rows(weights: FloatArray, baseline: bool) -> list[Numbers]:
    return [(0.0,)] * baseline + list(map(tuple, weights.tolist()))


def _bins(term: Bins, column: Input, values: FloatArray) -> Lookup | Steps:
    """`values` has a row for each bin, and a last one for what has no bin."""
    rows = list(map(_numbers, values.reshape(len(values), -1)))
    blank = rows[term.missing_bin]
    if term.groups is not None:
        levels = {level: rows[place] for level, place in term.level_bins.items()}
        return _lookup(column, levels, rows[-1], blank)
    codes = {code: rows[place] for code, place in term.code_bins.items()}
    return Steps(column, term.cuts, rows[: len(term.cuts) + 1], codes, blank)


def _piecewise(value: Node, starts: Sequence[float], pieces: FloatArray) -> Node:
    """`pieces` has the shape (pieces, powers, scores). Halving keeps the nesting shallow."""
    if half := len(starts) // 2:
        below = _piecewise(value, starts[:half], pieces[:half])
        above = _piecewise(value, starts[half:], pieces[half:])
        return call("where", call("less", value, starts[half]), below, above)
    distance = call("subtract", value, starts[0])
    total: Node = Constant(_numbers(pieces[0, -1]))
    for coefficients in pieces[0, -2::-1]:
        total = call("add", call("multiply", total, distance), Constant(_numbers(coefficients)))
    return total


def _lookup(value: Node, levels: Mapping[str, Numbers], unseen: Numbers, blank: Numbers) -> Lookup:
    """Key the levels' rows by what a column really holds: numbers, or each known spelling."""
    table: dict[str | float, Numbers] = {}
    if not (isinstance(value, Input) and value.kind == "text"):
        numbered = ((_level_number(level), row) for level, row in levels.items())
        table.update((number, row) for number, row in numbered if number is not None)
    elif value.reading is None:
        table.update(levels.items())
    else:
        spellings = Spellings(value.reading)
        for cell in _likely_cells(value.reading):
            level = spellings.level(cell)
            if level is None or level in levels:
                table[cell] = blank if level is None else levels[level]
    return Lookup(value, table, unseen, blank)


def _likely_cells(reading: Reading) -> Iterator[str]:
    """The training file's cells, and what Python reads alike among those that tables often hold."""
    yield from reading.spellings
    # A database writes 3 as 3.0 in a column that also holds 3.5.
    yield from (f"{cell}.0" for cell in reading.spellings if cell.isdecimal())
    # A reading keeps its missing words without their padding.
    for word in "", *reading.missing:
        yield from (word, f" {word}", f"{word} ")
    yield from sorted(MISSING_TEXT)


def _level_number(level: str) -> float | None:
    """The number whose level this is, if a float holds it exactly."""
    with suppress(ValueError):
        if abs(number := float(level)) < 2**53 and level_text(number) == level:
            return number
    return _TRUTHS.get(level)


def describe_inputs(encoder: Encoder) -> dict[str, Input]:
    computed = {name for term in encoder.all_terms for name in _computed_with(term)}
    inputs = {}
    for name in encoder.column_names:
        reading = encoder.readings.get(name)
        levels = None if name in computed else encoder.known_levels.get(name)
        kind = _kind(reading, levels)
        if kind != "text":
            inputs[name] = Input(name, kind, missing_numbers(reading), reading)
        elif reading and reading.kind == "text":
            inputs[name] = Input(name, kind, reading=reading.knowing(levels or ()))
        else:
            inputs[name] = Input(name, kind)
    return inputs


def _computed_with(term: Term) -> list[str]:
    """The columns that must be numbers, even if another term takes them as levels."""
    if not isinstance(term, Product):
        return [name for name in term.columns if name not in term.known_levels()]
    return [
        node.column
        for factor in term.parts
        if not (isinstance(factor, parts.Levels) and isinstance(factor.of, expressions.Column))
        for node in expressions.nodes(factor.of)
        if isinstance(node, expressions.Column)
    ]


def _kind(reading: Reading | None, levels: list[str] | None) -> Kind:
    if levels is not None and None in map(_level_number, levels):
        return "text"
    match reading and reading.kind:
        case "number" | "boolean" | "date" as kind:
            return kind
    return "number" if levels is None else "text"
