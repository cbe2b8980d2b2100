"""How a model scores one row, in a form that belongs to no format.

Every node stands for one number per row and per score. A binary model has one score, and others
have one per class. NaN stands for a missing value, and in a score for a row that Python refuses.
"""

from dataclasses import dataclass, field
from functools import cached_property
from math import nan
from typing import Literal, NamedTuple

from oddsmith.encoding.reading import Reading
from oddsmith.errors import InputError

Numbers = tuple[float, ...]
"""One number for each score, or one for all."""

NO_VALUE: Numbers = (nan,)
Kind = Literal["number", "boolean", "date", "text"]


@dataclass(frozen=True)
class Input:
    """A raw column. A boolean is 1 or 0, a date is days since 1970, and text is only looked up."""

    name: str
    kind: Kind = "number"
    missing: tuple[float, ...] = ()
    """Numbers such as -999 that stand for a missing value."""
    reading: Reading | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Constant:
    numbers: Numbers


@dataclass(frozen=True)
class Slope:
    """`weights` times a value, or `blank` where the value is missing."""

    value: Node
    weights: Numbers
    blank: Numbers = NO_VALUE


@dataclass(frozen=True, eq=False)
class Lookup:
    """A value's row in `table`, whose keys are text if the value is, and numbers otherwise."""

    value: Node
    table: dict[str | float, Numbers]
    unseen: Numbers
    blank: Numbers

    @property
    def text_column(self) -> Input | None:
        return self.value if isinstance(self.value, Input) and self.value.kind == "text" else None


@dataclass(frozen=True, eq=False)
class Steps:
    """A number's row in `codes`, or else that of its range. A cut belongs to the range above it.

    An infinite number has no row.
    """

    value: Input
    cuts: tuple[float, ...]
    rows: list[Numbers]
    codes: dict[float, Numbers]
    blank: Numbers


@dataclass(frozen=True, eq=False)
class Call:
    """One of `encoding.expressions.FUNCTIONS`."""

    function: str
    arguments: tuple[Node, ...]

    @cached_property
    def size(self) -> int:
        """The number of nodes, if each use of a shared argument is written out."""
        return 1 + sum(each.size if isinstance(each, Call) else 1 for each in self.arguments)


Node = Input | Constant | Slope | Lookup | Steps | Call


class Part(NamedTuple):
    """One addend of the scores. `label` names its column or term in messages."""

    label: str
    node: Node

    def refusal(self, format: str, cause: str) -> InputError:
        return InputError(f"Cannot export {self.label!r} to {format}: {cause}.")


class Recipe(NamedTuple):
    """The scores are the intercept plus all the parts."""

    inputs: list[Input]
    intercept: Numbers
    parts: list[Part]


def call(function: str, *arguments: Node | float) -> Call:
    nodes = (Constant((each,)) if isinstance(each, int | float) else each for each in arguments)
    return Call(function, tuple(nodes))


def pick(numbers: Numbers, score: int) -> float:
    return numbers[score % len(numbers)]
