"""Arithmetic on raw columns, as a tree of plain data. Only the functions listed here can run."""

from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from typing import Any

import msgspec
import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.encoding.levels import level_places
from oddsmith.encoding.protocol import Source

DEEPEST = 100


def _test(holds: Callable[..., Any]) -> Callable[..., Any]:
    """1 where it holds and 0 where not. NumPy alone would turn NaN into a plain 0 or 1."""

    def run(*values: Any) -> Any:
        return np.where(reduce(np.logical_or, map(np.isnan, values)), np.nan, holds(*values))

    return run


def _choose(test: Any, yes: Any, no: Any) -> Any:
    return np.where(np.isnan(test), np.nan, np.where(test, yes, no))


_OF_ONE = "negative abs sign floor ceil rint sqrt exp expm1 log log2 log10 log1p sin cos tan tanh"
_OF_TWO = "add subtract multiply divide power mod minimum maximum"
_TESTS_OF_TWO = "equal not_equal less less_equal greater greater_equal logical_and logical_or"
TESTS = frozenset([*_TESTS_OF_TWO.split(), "logical_not"])

FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    **{name: (getattr(np, name), 1) for name in _OF_ONE.split()},
    **{name: (getattr(np, name), 2) for name in _OF_TWO.split()},
    **{name: (_test(getattr(np, name)), 2) for name in _TESTS_OF_TWO.split()},
    "logical_not": (_test(np.logical_not), 1),
    "where": (_choose, 3),
}
"""Each function, with its number of arguments. Names and meanings are NumPy's."""


class _Node(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="type"):
    pass


class Column(_Node, tag="column", frozen=True):
    """A column of numbers."""

    column: str


class OneOf(_Node, tag="one_of", frozen=True):
    """1 where a text column holds one of `levels`, and 0 where it holds anything else."""

    column: str
    levels: tuple[str, ...]


class Call(_Node, tag="call", frozen=True, dict=True):
    function: str
    arguments: tuple["Expression", ...]

    def __post_init__(self) -> None:
        if self.function not in FUNCTIONS:
            raise ValueError(f"{self.function!r} is not a function that a formula may call")
        if len(self.arguments) != (expected := FUNCTIONS[self.function][1]):
            raise ValueError(f"{self.function}() takes {expected} argument{'s' * (expected > 1)}")
        if self.depth > DEEPEST:
            raise ValueError(f"an expression may be nested {DEEPEST} deep at most")

    @cached_property
    def depth(self) -> int:
        return 1 + max(each.depth if isinstance(each, Call) else 0 for each in self.arguments)


Expression = float | Column | OneOf | Call


def nodes(expression: Expression) -> Iterator[Expression]:
    yield expression
    if isinstance(expression, Call):
        for argument in expression.arguments:
            yield from nodes(argument)


def columns_in(*expressions: Expression) -> tuple[str, ...]:
    found = (node for expression in expressions for node in nodes(expression))
    return tuple(dict.fromkeys(node.column for node in found if isinstance(node, Column | OneOf)))


def evaluate(expression: Expression, source: Source) -> FloatArray:
    """One value per row: NaN where a column is missing or a function has no value."""
    with np.errstate(all="ignore"):
        return np.broadcast_to(_value(expression, source), source.n_rows)


def _value(expression: Expression, source: Source) -> Any:
    match expression:
        case Column(column):
            return source.numbers(column)
        case OneOf(column, levels):
            factor = source.factor(column)
            found = level_places(factor, dict.fromkeys(levels, 0)) == 0
            return np.where(factor.codes < 0, np.nan, found)
        case Call(function, arguments):
            return FUNCTIONS[function][0](*(_value(each, source) for each in arguments))
    return np.float64(expression)
