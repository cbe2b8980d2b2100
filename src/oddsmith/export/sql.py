"""A model as one SQL query. Every name and value is quoted by sqlglot."""

import csv
import sys
from collections import defaultdict
from collections.abc import Sequence
from math import isnan
from typing import Any

from sqlglot import exp
from sqlglot.dialects import Dialect as Grammar

from oddsmith.encoding.bins import USUAL_REASONS, card_terms, reason_columns
from oddsmith.errors import InputError, listing
from oddsmith.export.describing import describe_for_text, describe_points
from oddsmith.export.dialects import Dialect, find_dialect
from oddsmith.export.lowering import TESTS, lowered
from oddsmith.export.naming import Names
from oddsmith.export.recipe import (
    NO_VALUE,
    Call,
    Constant,
    Input,
    Lookup,
    Node,
    Part,
    Recipe,
    Slope,
    Steps,
    pick,
)
from oddsmith.model.model import Model

Layer = dict[str, str]
"""The columns that one level of the query adds, by name."""

# Engines nest `a + b + c` one level per term, and stop at a depth of 1,000.
_LONGEST_RUN = 100
_LONGEST_CALL = 10_000_000
# PostgreSQL raises an error where EXP overflows or underflows, a little beyond ±700.
_EXP = "EXP(CASE WHEN {0} < -700 THEN -700 WHEN {0} > 700 THEN 700 ELSE {0} END)"
_FUNCTIONS = {
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "divide": "({0} / NULLIF({1}, 0))",
    "power": "CASE WHEN {0} > 0 OR ({0} = 0 AND {1} >= 0) OR ({0} < 0 AND {1} = FLOOR({1})) "
    "THEN POWER({0}, {1}) END",
    "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
    "exp": "CASE WHEN {0} < -700 THEN 0e0 WHEN {0} < 709 THEN EXP({0}) END",
    "log": "CASE WHEN {0} > 0 THEN {LN}({0}) END",
    "ceil": "CEILING({0})",
    "where": "CASE WHEN {0} <> 0 THEN {1} WHEN {0} = 0 THEN {2} END",
    **{name: f"{name.upper()}({{0}})" for name in ("abs", "floor", "sin", "cos")},
    **{
        name: f"CASE WHEN {{0}} {sign} {{1}} THEN 1e0 WHEN NOT {{0}} {sign} {{1}} THEN 0e0 END"
        for name, sign in zip(TESTS, ("=", "<>", "<", "<=", ">", ">="), strict=True)
    },
}


def to_sql(model: Model, table: str = "data", dialect: str = "sqlite") -> str:
    engine = find_dialect(dialect)
    recipe = describe_for_text(model, "SQL")
    writer, names = _Writer(engine), Names(each.name for each in recipe.inputs)
    scores = writer.scores(recipe)
    layers = (_logistic if model.is_binary else _softmax)(model, scores, writer, names)
    if card_terms(model.encoder.terms):
        card = _points_and_reasons(model, writer, names)
        layers = [layers[0] | card[0], *card[1:-1], layers[1] | card[-1]]
    columns = [*(each.name for each in recipe.inputs), *(name for each in layers for name in each)]
    _check_columns(columns, engine)
    return _query(layers, writer.table(table), writer) + "\n"


class _Writer:
    """Turns names, values and nodes into SQL. Raw columns belong to `t`, and added ones to `s`."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._generator = Grammar.get_or_raise(dialect.name).generator()
        blank = exp.var("{}")
        self.double = self._sql(exp.cast(blank, "double")).format
        self._text = self._sql(exp.cast(blank, "text")).format
        self._ln = self._sql(exp.Ln(this=blank)).partition("(")[0]
        self._inputs: dict[Input, str] = {}

    def _sql(self, expression: exp.Expression) -> str:
        sql = self._generator.generate(expression)
        if "\0" in sql:
            raise InputError(f"Cannot export {sql!r} to SQL, which cannot hold a NUL character.")
        if sql != sql.encode(errors="replace").decode():
            raise InputError(f"Cannot export {sql!a} to SQL: it is not UTF-8 text.")
        return sql

    def name(self, name: str) -> str:
        if not name:
            raise InputError("Cannot export to SQL with a column or table whose name is empty.")
        if self.dialect.fills_variables and "${" in name:
            raise InputError(f"{self.dialect.name} would take the name {name!r} for a variable.")
        return self._sql(exp.to_identifier(name, quoted=True))

    def added(self, name: str) -> str:
        return f"s.{self.name(name)}"

    def table(self, path: str) -> str:
        """Dots separate a schema from a table, except within double quotes."""
        return ".".join(map(self.name, next(csv.reader([path], delimiter=".")) or [""]))

    def literal(self, value: Any) -> str:
        if isinstance(value, str):
            text = self.dialect.text_prefix + self._sql(exp.Literal.string(value))
            return text.replace("${", r"\u0024{") if self.dialect.fills_variables else text
        if isinstance(value, int):
            return str(value if self.dialect.has_booleans else int(value)).upper()
        if isnan(value):
            return "NULL"
        # Without an exponent, engines read an exact decimal, whose products round or overflow.
        return repr(value) if "e" in repr(value) else f"{value!r}e0"

    def scores(self, recipe: Recipe) -> list[str]:
        parts = [lowered(part, _FUNCTIONS, "SQL") for part in recipe.parts]
        self._inputs = {each: self._input(each) for each in recipe.inputs}
        return [
            _sum([self.literal(intercept), *(self._node(part.node, score, part) for part in parts)])
            for score, intercept in enumerate(recipe.intercept)
        ]

    def addend(self, part: Part) -> str:
        return self._node(part.node, 0, part)

    def _input(self, column: Input) -> str:
        # SQLite would take a bare "name" that is not a column for a string.
        value = f"t.{self.name(column.name)}"
        text = self._text(value)
        if column.kind == "text":
            return self.dialect.exact_text.format(x=value, text=text)
        if column.kind == "boolean":
            return self.dialect.truth.format(x=value, text=text, number=self._number(text, column))
        if column.kind == "date":
            if self.dialect.date is None:
                raise Part(column.name, column).refusal(
                    self.dialect.name, "only sqlite, duckdb and postgres take dates"
                )
            # SQLite alone can cast any value to a number, and alone loses digits through text.
            number = self._number(value if self.dialect.name == "sqlite" else text, column)
            return self.dialect.date.format(x=value, text=text, number=number)
        number = self._number(value, column)
        for missing in column.missing:
            number = f"NULLIF({number}, {self.literal(missing)})"
        return number

    def _number(self, value: str, column: Input) -> str:
        words = ", ".join(
            map(self.literal, ("", *(column.reading.missing if column.reading else ())))
        )
        return self.dialect.number.format(x=value, double=self.double(value), missing_words=words)

    def _node(self, node: Node, score: int, part: Part) -> str:
        match node:
            case Input():
                return self._inputs[node]
            case Constant(numbers):
                return self.literal(pick(numbers, score))
            case Slope(value, weights, blank):
                sql = f"{self.literal(pick(weights, score))} * {self._node(value, score, part)}"
                fill = pick(blank, score)
                return f"({sql})" if isnan(fill) else f"COALESCE({sql}, {self.literal(fill)})"
            case Lookup():
                return self._lookup(node, self._node(node.value, score, part), score)
            case Steps():
                return self._steps(node, self._inputs[node.value], score)
            case Call(function, arguments):
                values = [self._node(each, score, part) for each in arguments]
                if sum(map(len, values)) > _LONGEST_CALL:
                    raise part.refusal("SQL", f"it takes over {_LONGEST_CALL:,} characters")
                return _FUNCTIONS[function].format(*values, LN=self._ln)

    def _steps(self, node: Steps, value: str, score: int) -> str:
        tests = [
            (f"{value} IS NULL", node.blank),
            (f"ABS({value}) > {self.literal(sys.float_info.max)}", NO_VALUE),
            *((f"{value} = {self.literal(code)}", row) for code, row in node.codes.items()),
            *zip((f"{value} < {self.literal(cut)}" for cut in node.cuts), node.rows, strict=False),
        ]
        cases = (f"\n    WHEN {test} THEN {self.literal(pick(row, score))}" for test, row in tests)
        return f"CASE{''.join(cases)}\n    ELSE {self.literal(pick(node.rows[-1], score))} END"

    def _lookup(self, node: Lookup, value: str, score: int) -> str:
        unseen, blank = (self.literal(pick(each, score)) for each in (node.unseen, node.blank))
        results = {key: self.literal(pick(row, score)) for key, row in node.table.items()}
        kept = {self.literal(key): each for key, each in results.items() if each != unseen}
        cases = [f"\n    WHEN {key} THEN {each}" for key, each in kept.items() if each != blank]
        known = f"CASE {value}{''.join(cases)}\n    ELSE {unseen} END" if cases else unseen
        if blank == unseen:
            return known
        blanks = ", ".join(key for key, each in kept.items() if each == blank)
        test = f"{value} IS NULL" + (f" OR {value} IN ({blanks})" if blanks else "")
        return f"CASE WHEN {test} THEN {blank}\n    ELSE {known} END"


def _sum(terms: Sequence[str]) -> str:
    if len(terms) <= _LONGEST_RUN:
        return "\n  + ".join(terms)
    runs = (terms[first : first + _LONGEST_RUN] for first in range(0, len(terms), _LONGEST_RUN))
    return _sum([f"({_sum(run)})" for run in runs])


def _greatest(values: Sequence[str], dialect: Dialect) -> str:
    """SQLite's MAX takes 127 arguments at most."""
    if len(values) == 1:
        return values[0]
    first, rest = values[:_LONGEST_RUN], values[_LONGEST_RUN:]
    arguments = [*first, _greatest(rest, dialect)] if rest else first
    return f"{'MAX' if dialect.name == 'sqlite' else 'GREATEST'}({', '.join(arguments)})"


def _if_finite(value: str, result: str) -> str:
    return f"CASE WHEN {value} - {value} = 0 THEN {result} END"


def _logistic(model: Model, scores: list[str], writer: _Writer, names: Names) -> list[Layer]:
    [probability_name], log_odds_name = names.probabilities(model), names.fresh("log_odds")
    log_odds = writer.added(log_odds_name)
    probability = _if_finite(log_odds, f"1 / (1 + {_EXP.format(f'-{log_odds}')})")
    measure, cut = (log_odds, 0.0) if model.threshold == 0.5 else (probability, model.threshold)
    other, event = map(writer.literal, model.classes.tolist())
    choice = f"CASE WHEN {measure} > {writer.literal(float(cut))} THEN {event} ELSE {other} END"
    return [
        {log_odds_name: writer.double(scores[0])},
        {probability_name: probability, names.fresh("prediction"): _if_finite(log_odds, choice)},
    ]


def _softmax(model: Model, scores: list[str], writer: _Writer, names: Names) -> list[Layer]:
    probability_names = names.probabilities(model)
    summed = {names.fresh(f"score_{n}"): writer.double(each) for n, each in enumerate(scores, 1)}
    top_name, total_name = names.fresh("top_score"), names.fresh("total_odds")
    scores, top = list(map(writer.added, summed)), writer.added(top_name)
    odds = [_EXP.format(f"{score} - {top}") for score in scores]
    shares = [f"{each} / {writer.added(total_name)}" for each in odds]
    labels = map(writer.literal, model.classes.tolist())
    cases = [
        f"WHEN {score} = {top} THEN {label}" for score, label in zip(scores, labels, strict=True)
    ]
    return [
        summed,
        {top_name: _if_finite(f"({_sum(scores)})", _greatest(scores, writer.dialect))},
        {total_name: _sum(odds)},
        {
            **dict(zip(probability_names, shares, strict=True)),
            names.fresh("prediction"): f"CASE {' '.join(cases)} END",
        },
    ]


def _points_and_reasons(model: Model, writer: _Writer, names: Names) -> list[Layer]:
    """Each column's points, their total, a level for each reason in turn, and then the texts.

    A reason's key is its lost points times the number of reasons, less its place. So no two are
    equal, ties follow column order, and only a reason that lost something is above 0.
    """
    terms, total_name = card_terms(model.encoder.terms), names.fresh("points")
    own = {
        names.fresh(f"points_{part.label}"): writer.addend(part) for part in describe_points(model)
    }
    points, reasons = list(map(writer.added, own)), reason_columns(terms)
    keys = {}
    for place, (text, members) in enumerate(reasons.items()):
        most = len(reasons) * sum(max(terms[each].points) for each in members) - place
        keys[text] = f"({most} - {len(reasons)} * ({_sum([points[each] for each in members])}))"
    layers, last = [own, {total_name: _sum(points)}], {}
    candidates = list(keys.values())
    for rank in range(1, USUAL_REASONS + 1):
        name = names.fresh(f"reason_key_{rank}")
        layers.append({name: _greatest(candidates, writer.dialect)})
        top = writer.added(name)
        cases = "".join(
            f"\n    WHEN {key} THEN {writer.literal(text)}" for text, key in keys.items()
        )
        # Some engines' GREATEST passes over NULL, which would give reasons to a row with no score.
        is_due = f"{top} > 0 AND {writer.added(total_name)} IS NOT NULL"
        last[names.fresh(f"reason_{rank}")] = f"CASE WHEN {is_due} THEN CASE {top}{cases} END END"
        candidates = [f"CASE WHEN {key} < {top} THEN {key} ELSE 0 END" for key in keys.values()]
    return [*layers, last]


def _query(layers: list[Layer], table: str, writer: _Writer) -> str:
    """Added columns come first: where the table has the same name, engines then choose ours."""

    def select(layer: Layer, *rest: str) -> str:
        columns = [*(f"{sql} AS {writer.name(name)}" for name, sql in layer.items()), *rest]
        return "SELECT\n  " + ",\n  ".join(columns)

    lateral, fence = writer.dialect.lateral, f"\n{writer.dialect.fence}".rstrip()
    query = select(layers[0]) if lateral else f"{select(layers[0], 't.*')}\nFROM {table} AS t"
    for layer in layers[1:]:
        query = f"{select(layer, 's.*')}\nFROM ({query}{fence}) AS s"
    if lateral:
        return f"SELECT s.*, t.*\nFROM {table} AS t\nCROSS JOIN LATERAL ({query}) AS s"
    return query


def _check_columns(names: list[str], dialect: Dialect) -> None:
    if dialect.most_columns and len(names) > dialect.most_columns:
        raise InputError(
            f"The query needs {len(names):,} columns, and {dialect.name} allows "
            f"{dialect.most_columns:,}. Export to ONNX, or to the duckdb dialect."
        )
    alike = defaultdict(list)
    for name in names:
        kept = name.encode()[: dialect.longest_name]
        alike[kept if dialect.minds_case else kept.lower()].append(name)
    for group in alike.values():
        if len(group) > 1:
            raise InputError(f"{dialect.name} cannot tell the columns {listing(group)} apart.")
