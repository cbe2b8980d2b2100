"""The ways in which a raw column becomes features. Each term is plain data in the model file."""

from functools import cached_property

import msgspec
import numpy as np

from oddsmith.arrays import BoolArray
from oddsmith.encoding.factors import Factor, level_text
from oddsmith.rows.sparse import Codes


class _Term(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="type"):
    column: str


class Number(_Term, tag="number", frozen=True):
    """The column's value, or `fill` where it is missing. With no `fill`, missing is an error."""

    fill: float | None = None

    def feature_names(self) -> list[str]:
        return [self.column]


class MissingFlag(_Term, tag="missing", frozen=True):
    """1 where a number column is missing."""

    def feature_names(self) -> list[str]:
        return [f"{self.column} is missing"]


class Category(_Term, tag="category", frozen=True, dict=True):
    """One feature per level. A level of null stands for missing, and an unseen value sets none.

    With `baseline`, the first level has no feature. `blank_allowed` makes a missing value that is
    not a level count as unseen; otherwise it is an error.
    """

    levels: tuple[str | None, ...]
    baseline: bool = False
    blank_allowed: bool = False

    def feature_names(self) -> list[str]:
        return [
            f"{self.column} is missing" if level is None else f"{self.column}={level}"
            for level in self.levels[self.baseline :]
        ]

    @cached_property
    def _places(self) -> dict[str | None, int]:
        return {level: place for place, level in enumerate(self.levels)}

    def encode(self, factor: Factor) -> tuple[Codes, BoolArray]:
        """Return each row's feature, and which rows hold no known level."""
        texts = [*map(level_text, factor.values), None]
        places = np.array([self._places.get(text, -1) for text in texts], np.int32)[factor.codes]
        codes = np.maximum(places - 1, -1) if self.baseline else places
        return Codes(codes, len(self.levels) - self.baseline), places < 0


Term = Number | MissingFlag | Category
