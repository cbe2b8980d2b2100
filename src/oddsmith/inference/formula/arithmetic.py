"""Translate the inside of a call, in R's spelling or Python's, into an Expression.

Python only parses the text. Nothing in it is run.
"""

import ast
import inspect
import math
import re
from collections.abc import Callable, Collection
from functools import reduce
from typing import Any, NamedTuple

import msgspec
import numpy as np

from oddsmith.encoding.expressions import FUNCTIONS, Column, Expression, OneOf, columns_in, evaluate
from oddsmith.encoding.factors import level_text
from oddsmith.encoding.protocol import Source
from oddsmith.errors import InputError, unknown_name
from oddsmith.inference.formula.functions import COMPOSED, SCALINGS, SUMMARIES, SYNONYMS, call
from oddsmith.inference.formula.syntax import NAME, QUOTED

# Python's ^, & and | bind too loosely or too tightly, so they are respelt before parsing.
_RESPELT = {
    **{"^": "**", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "~": "not"},
    **{"%in%": "in", "%%": "%", "%/%": "//", "{": "(", "}": ")"},
    **{word: word for word in ("!=", "and", "or", "not", "in", "if", "else")},
}
_TOKEN = re.compile(
    rf"({QUOTED})|(\d[\d.]*(?:[eE][+-]?\d+)?)|({NAME})|%in%|%%|%/%|!=|&&?|\|\|?|[\^!~{{}}#]"
)
_OPERATORS: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide"},
    **{ast.Pow: "power", ast.Mod: "mod", ast.USub: "negative", ast.Not: "logical_not"},
    **{ast.Eq: "equal", ast.NotEq: "not_equal", ast.Lt: "less", ast.LtE: "less_equal"},
    **{ast.Gt: "greater", ast.GtE: "greater_equal", ast.And: "logical_and", ast.Or: "logical_or"},
}
_CONSTANTS = {
    **dict.fromkeys(["TRUE", "True", "T"], True),
    **dict.fromkeys(["FALSE", "False", "F"], False),
    **dict.fromkeys(["pi", "np.pi"], math.pi),
}


class Invocation(NamedTuple):
    function: str
    arguments: list[ast.expr]
    keywords: dict[str, ast.expr]


class Translator:
    """Reads one piece of a formula. What it learns from the data, it freezes as constants."""

    def __init__(self, text: str, source: Source, text_columns: Collection[str]) -> None:
        self.source, self._text_columns = source, text_columns
        self._words: dict[str, str] = {}
        try:
            self.root = ast.parse(f"({_TOKEN.sub(self._respell, text)})", mode="eval").body
        except SyntaxError, MemoryError, RecursionError:
            raise InputError("This cannot be read as arithmetic on columns.") from None

    def _respell(self, match: re.Match[str]) -> str:
        """Names become `_0`, `_1` and so on, since a column may be called `class` or `a.b`."""
        quoted, number, name = match.groups()
        if match[0] in _RESPELT or match[0] == "#":
            return f" {_RESPELT.get(match[0], '?')} "
        if number or (quoted and quoted[0] != "`"):
            return f" {number} " if number else repr(re.sub(r"\\(.)", r"\1", quoted[1:-1]))
        stand_in = f"_{len(self._words)}"
        self._words[stand_in] = name or quoted[1:-1]
        return f" {stand_in} "

    def word(self, node: ast.expr) -> str | None:
        return self._words[node.id] if isinstance(node, ast.Name) else None

    def invocation(self, node: ast.expr) -> Invocation | None:
        """A call, with a method such as `x.mean()` turned into `mean(x)`."""
        if not isinstance(node, ast.Call):
            return None
        arguments, name = list(node.args), self.word(node.func) or ""
        owner, _, method = name.rpartition(".")
        if isinstance(node.func, ast.Attribute):
            arguments, name = [node.func.value, *arguments], self._words[node.func.attr]
        elif name not in SUMMARIES and owner in ("np", "numpy", "math"):
            name = method
        elif owner in self.source.places:
            self._words[owner + "."] = owner
            arguments, name = [ast.Name(owner + "."), *arguments], method
        name = name.rpartition("::")[2]
        keywords = {
            self._words.get(each.arg or "", "**").lower().replace(".", "_"): each.value
            for each in node.keywords
        }
        return Invocation(SYNONYMS.get(name, name), arguments, keywords)

    def column(self, node: ast.expr) -> str | None:
        """The column that a bare name or `Q("name")` stands for."""
        name = self.word(node)
        if (called := self.invocation(node)) and called.function == "Q":
            name = str(self.bind(lambda name: name, called, self.constant))
        if name is None or name in self.source.places:
            return name
        if name in _CONSTANTS:
            return None
        raise unknown_name("column", name, self.source.places)

    def text_column(self, node: ast.expr) -> str | None:
        name = self.column(node)
        return name if name in self._text_columns else None

    def number(self, node: ast.expr) -> Expression:
        if (name := self.column(node)) is not None:
            if name in self._text_columns:
                raise InputError(f"Column {name!r} holds text, and this needs numbers.")
            return Column(name)
        if called := self.invocation(node):
            return self._apply(called)
        match node:
            case ast.Name():
                return float(_CONSTANTS[self._words[node.id]])
            case ast.Constant(int() | float() as value) if abs(value) < 1e300:
                return float(value)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.number(operand)
            case ast.UnaryOp(operator, operand):
                return call(_OPERATORS[type(operator)], self.number(operand))
            case ast.BinOp(left, ast.FloorDiv(), right):
                return call("floor", call("divide", self.number(left), self.number(right)))
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return call(_OPERATORS[type(operator)], self.number(left), self.number(right))
            case ast.BoolOp(operator, values):
                return _joined(_OPERATORS[type(operator)], [self.number(each) for each in values])
            case ast.Compare(left, tests, others):
                return _joined(
                    "logical_and",
                    list(map(self._test, [left, *others], tests, others, strict=False)),
                )
            case ast.IfExp(test, yes, no):
                return call("where", *map(self.number, (test, yes, no)))
        raise InputError("A formula cannot work this out. Add it to the data as a column.")

    def _test(self, left: ast.expr, test: ast.cmpop, right: ast.expr) -> Expression:
        if isinstance(test, ast.NotIn):
            return call("logical_not", self._test(left, ast.In(), right))
        if isinstance(test, ast.In):
            values = self.constant(right)
            return self._among(left, values if isinstance(values, list) else [values])
        for side, other in (left, right), (right, left):
            is_text = isinstance(other, ast.Constant) and isinstance(other.value, str)
            if is_text or self.text_column(side):
                if not isinstance(test, ast.Eq | ast.NotEq):
                    raise InputError("Text can be compared only with ==, != and %in%.")
                found = self._among(side, [self.constant(other)])
                return found if isinstance(test, ast.Eq) else call("logical_not", found)
        return call(_OPERATORS[type(test)], self.number(left), self.number(right))

    def _among(self, node: ast.expr, values: list[Any]) -> Expression:
        name = self.column(node)
        if not values:
            raise InputError("The list of values is empty.")
        if name not in self._text_columns and not any(isinstance(v, str) for v in values):
            number = self.number(node)
            return _joined("logical_or", [call("equal", number, float(v)) for v in values])
        if name is None:
            raise InputError("Only a column can be compared with text.")
        known = list(map(level_text, self.source.factor(name).values))
        for value in values:
            if level_text(value) not in known:
                raise unknown_name(f"{name!r} value", level_text(value), known)
        return OneOf(name, tuple(map(level_text, values)))

    def _apply(self, called: Invocation) -> Expression:
        name = called.function
        if name in COMPOSED:
            return self.bind(COMPOSED[name], called, self.number)
        if name in FUNCTIONS:
            if called.keywords:
                raise InputError(f"{name}() takes no named arguments.")
            return call(name, *map(self.number, called.arguments))
        if name in SUMMARIES:
            called.keywords.pop("na_rm", None)  # Gaps are always left out.
            return float(self.learn(lambda x: SUMMARIES[name](x), called)[1])
        if name in SCALINGS:
            of, (shift, spread) = self.learn(SCALINGS[name], called)
            return call("divide", call("subtract", of, float(shift)), float(spread))
        raise InputError(
            f"{name}() cannot be used here: a formula calls only the functions that a saved model "
            "can hold. Add the result to the data as a column."
        )

    def learn(self, rule: Callable[..., Any], called: Invocation) -> tuple[Expression, Any]:
        """Apply a rule to the known values of the first argument. The others are constants.

        As in R, the values include rows that the fit will drop for gaps in other columns.
        """
        if not called.arguments:
            raise InputError(f"{called.function}() needs a column.")
        of = self.number(called.arguments[0])
        values = evaluate(of, self.source)
        values = values[np.isfinite(values)]
        if not len(values):
            raise InputError(f"{called.function}() was given no finite values.")
        rest = called._replace(arguments=called.arguments[1:])
        return of, self.bind(rule, rest, self.constant, values)

    def bind(
        self, rule: Callable[..., Any], called: Invocation, read: Callable[..., Any], *first: Any
    ) -> Any:
        """Call a rule with what `read` makes of each argument, checking constants' types."""
        signature = inspect.signature(rule)
        arguments = list(map(read, called.arguments))
        keywords = {name: read(node) for name, node in called.keywords.items()}
        try:
            bound = signature.bind(*first, *arguments, **keywords)
        except TypeError as error:
            raise InputError(f"In {called.function}(): {error}.") from None
        for name, value in list(bound.arguments.items())[len(first) :]:
            kind = signature.parameters[name].annotation
            if read != self.number and kind is not inspect.Parameter.empty:
                try:
                    bound.arguments[name] = msgspec.convert(value, kind)
                except msgspec.ValidationError as error:
                    raise InputError(f"In {called.function}(), `{name}`: {error}.") from None
        return rule(*bound.args, **bound.kwargs)

    def constant(self, node: ast.expr) -> Any:
        """Text, a number, a truth value or a list of them."""
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return node.value
        if isinstance(node, ast.List | ast.Tuple):
            return [self.constant(each) for each in node.elts]
        if (called := self.invocation(node)) and called.function == "c" and not called.keywords:
            return [self.constant(each) for each in called.arguments]
        if (word := self.word(node)) in _CONSTANTS:
            return _CONSTANTS[word]
        expression = self.number(node)
        if columns := columns_in(expression):
            raise InputError(f"A constant is needed where the column {columns[0]!r} stands.")
        value = float(evaluate(expression, self.source)[0])
        if not math.isfinite(value):
            raise InputError("A constant in this is not finite.")
        return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _joined(function: str, expressions: list[Expression]) -> Expression:
    return reduce(lambda left, right: call(function, left, right), expressions)
