"""What every kind of term does, and the view of the raw columns that it is given."""

from collections.abc import Mapping

import msgspec
import numpy as np

from oddsmith.arrays import BoolArray, FloatArray
from oddsmith.encoding.columns import Columns
from oddsmith.encoding.factors import Factor
from oddsmith.errors import InputError
from oddsmith.rows.sparse import Codes, Sparse

Block = FloatArray | Codes | Sparse
"""One term's features. An array has the shape (rows, features)."""


class RowError(InputError):
    """A fault in one row. Whoever knows that row by another number or a file's line can say so."""

    def __init__(self, fault: str, row: int, rest: str = ".") -> None:
        super().__init__(fault, row, rest)
        self.fault, self.row, self.rest = fault, row, rest

    def __str__(self) -> str:
        return self.at(f"row {self.row}")

    def at(self, place: str) -> str:
        return f"{self.fault} at {place}{self.rest}"


class Source:
    """Raw columns by name. Terms note in `unseen` and `blank` the rows that training never saw."""

    def __init__(self, columns: Columns, places: Mapping[str, int]) -> None:
        self.columns, self.places, self.n_rows = columns, places, columns.n_rows
        self.unseen: dict[str, BoolArray] = {}
        self.blank: dict[str, BoolArray] = {}

    def numbers(self, name: str) -> FloatArray:
        """NaN is missing. The array may share the user's memory."""
        column = self.columns.numbers([self.places[name]]).to_array()[:, 0]
        return column.astype(np.float64, copy=False)

    def factor(self, name: str) -> Factor:
        return self.columns.factor(self.places[name])


class BaseTerm(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="type"):
    """A kind of term subclasses this with a `tag`, and joins the union in `terms.py`.

    It checks its own fields in `__post_init__`, which also runs when a model file is read.
    """

    @property
    def columns(self) -> tuple[str, ...]:
        """The raw columns that it reads."""
        raise NotImplementedError

    @property
    def n_features(self) -> int:
        raise NotImplementedError

    @property
    def is_dense(self) -> bool:
        """Whether `encode` returns an array. Dense terms come before the others."""
        return False

    @property
    def subject(self) -> str:
        """What its part of a prediction is credited to."""
        return ":".join(self.columns)

    def known_levels(self) -> dict[str, list[str]]:
        """The columns that it reads as text, each with the levels that it knows."""
        return {}

    def feature_name(self, feature: int) -> str:
        raise NotImplementedError

    def feature_names(self) -> list[str]:
        return [self.feature_name(feature) for feature in range(self.n_features)]

    def encode(self, source: Source) -> Block:
        """The features of every row, `n_features` wide."""
        raise NotImplementedError


class ColumnTerm(BaseTerm, frozen=True):
    """A term that reads one raw column."""

    column: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)
