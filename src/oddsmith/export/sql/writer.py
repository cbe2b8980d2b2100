"""Names, values and a recipe's nodes as SQL. Every name and value is quoted by sqlglot."""

import csv
import sys
from collections.abc import Sequence
from math import isnan
from typing import Any

from sqlglot import exp
from sqlglot.dialects import Dialect as Grammar

from oddsmith.errors import InputError
from oddsmith.export.lowering import TESTS, lowered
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
from oddsmith.export.sql.dialects import Dialect

# Engines nest `a + b + c` one level per term, and stop at a depth of 1,000.
_LONGEST_RUN = 100
_LONGEST_CALL = 10_000_000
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


class Writer:
    """Raw columns belong to `t`, and added ones to `s`."""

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
            sum_of(
                [self.literal(intercept), *(self._node(part.node, score, part) for part in parts)]
            )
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


def sum_of(terms: Sequence[str]) -> str:
    if len(terms) <= _LONGEST_RUN:
        return "\n  + ".join(terms)
    runs = (terms[first : first + _LONGEST_RUN] for first in range(0, len(terms), _LONGEST_RUN))
    return sum_of([f"({sum_of(run)})" for run in runs])


def greatest_of(values: Sequence[str], dialect: Dialect) -> str:
    """SQLite's MAX takes 127 arguments at most."""
    if len(values) == 1:
        return values[0]
    first, rest = values[:_LONGEST_RUN], values[_LONGEST_RUN:]
    arguments = [*first, greatest_of(rest, dialect)] if rest else first
    return f"{'MAX' if dialect.name == 'sqlite' else 'GREATEST'}({', '.join(arguments)})"
