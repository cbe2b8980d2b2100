"""The ways in which raw columns become features. Each term is plain data in the model file."""

from functools import cached_property

import numpy as np

from oddsmith.arrays import BoolArray
from oddsmith.encoding.bins import Bins
from oddsmith.encoding.hashed import Hashed
from oddsmith.encoding.levels import level_places, not_a_level, number_levels
from oddsmith.encoding.products import Product
from oddsmith.encoding.protocol import ColumnTerm, Source
from oddsmith.errors import InputError
from oddsmith.rows.sparse import Codes

ALLOW_MISSING = 'Fill it in, or fit with missing="indicator".'


class Number(ColumnTerm, tag="number", frozen=True):
    """The column's value, or `fill` where it is missing. With no `fill`, missing is an error.

    The Encoder takes all of these as one block, which spares a copy of the user's array.
    """

    fill: float | None = None

    @property
    def n_features(self) -> int:
        return 1

    @property
    def is_dense(self) -> bool:
        return True

    def feature_name(self, feature: int) -> str:
        return self.column


class MissingFlag(ColumnTerm, tag="missing", frozen=True):
    """1 where a number column is missing."""

    @property
    def n_features(self) -> int:
        return 1

    def feature_name(self, feature: int) -> str:
        return f"{self.column} is missing"

    def encode(self, source: Source) -> Codes:
        flag = source.blank.pop(self.column, np.zeros(source.n_rows, bool))
        return Codes(flag.view(np.int8) - 1, 1)


class Category(ColumnTerm, tag="category", frozen=True, dict=True):
    """One feature per level. A level of null stands for missing, and an unseen value sets none.

    With `baseline`, the first level has no feature. `blank_allowed` makes a missing value that is
    not a level count as unseen; otherwise it is an error. With `strict`, so is an unseen value.
    """

    levels: tuple[str | None, ...]
    baseline: bool = False
    blank_allowed: bool = False
    strict: bool = False

    def __post_init__(self) -> None:
        number_levels(self.levels, self.column)

    @property
    def n_features(self) -> int:
        return len(self.levels) - self.baseline

    def known_levels(self) -> dict[str, list[str]]:
        return {self.column: [level for level in self.levels if level is not None]}

    def feature_name(self, feature: int) -> str:
        level = self.levels[feature + self.baseline]
        return f"{self.column} is missing" if level is None else f"{self.column}={level}"

    @cached_property
    def _places(self) -> dict[str | None, int]:
        return number_levels(self.levels, self.column)

    def encode(self, source: Source) -> Codes:
        places = level_places(source.factor(self.column), self._places)
        if (unknown := places < 0).any():
            self._note_unknown(unknown, source)
        return Codes(np.maximum(places - 1, -1) if self.baseline else places, self.n_features)

    def _note_unknown(self, unknown: BoolArray, source: Source) -> None:
        factor = source.factor(self.column)
        if self.strict:
            raise not_a_level(self.column, factor, int(unknown.argmax()), self.levels)
        blank = unknown & (factor.codes < 0)
        if blank.any() and not self.blank_allowed:
            place = f"row {blank.argmax()}, column {self.column!r}"
            raise InputError(f"X holds a missing value (NaN) at {place}. {ALLOW_MISSING}")
        for found, rows in (source.blank, blank), (source.unseen, unknown & ~blank):
            if rows.any():
                found[self.column] = rows


Term = Number | MissingFlag | Category | Product | Bins | Hashed
