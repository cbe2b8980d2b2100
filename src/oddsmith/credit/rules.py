"""What a user asks of a scorecard, checked before any work is done."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from oddsmith.credit.partition import SHAPES
from oddsmith.errors import InputError, unknown_name

MOST_FOUND_BINS = 50


class Rules(NamedTuple):
    """Each has the meaning of `Scorecard`'s argument of the same name."""

    base_score: float = 600
    base_odds: float = 50
    pdo: float = 20
    max_bins: int = 8
    min_bin_share: float = 0.05
    shape: Any = "monotone"
    special: Any = None
    bins: Any = None
    categorical: Any = None
    min_iv: float = 0.02
    max_correlation: float = 0.8
    keep: Any = None
    C: float = 1.0
    reason_texts: Any = None
    event: Any = None
    bad_rate: float | None = None
    min_cases: int = 10

    def check(self, spelled: Callable[[str], str] = str) -> None:
        """`spelled` turns an argument's name into the one that the user knows."""
        for name, (holds, wanted) in _LIMITS.items():
            value = getattr(self, name)
            is_unset = name == "bad_rate" and value is None
            if not is_unset and not (isinstance(value, Real) and holds(value)):
                raise InputError(f"{spelled(name)} must be {wanted}, not {value!r}.")
        for name in "bins", "reason_texts":
            if not isinstance(getattr(self, name), Mapping | None):
                raise InputError(f"{name} must be a mapping from the names of columns.")
        if any(isinstance(key, bool | np.bool_) for key in listed(self.categorical)):
            raise InputError("categorical takes the names or positions of columns, not a mask.")
        for shape in self.shape.values() if isinstance(self.shape, Mapping) else [self.shape]:
            if not isinstance(shape, str) or shape not in SHAPES:
                raise unknown_name("shape", shape, SHAPES)
        for column, text in (self.reason_texts or {}).items():
            if not isinstance(text, str) or not text.strip():
                raise InputError(f"The reason for {column!r} must be some text, not {text!r}.")

    def check_columns(self, columns: Collection[str]) -> None:
        by_column = self.shape, self.special, self.bins, self.reason_texts
        named = [name for each in by_column if isinstance(each, Mapping) for name in each]
        for name in *named, *listed(self.keep):
            if name not in columns:
                raise unknown_name("column", name, columns)

    def shape_of(self, column: str) -> str:
        return self.shape.get(column, "monotone") if isinstance(self.shape, Mapping) else self.shape

    def special_of(self, column: str) -> list[Any]:
        is_by_column = isinstance(self.special, Mapping)
        return listed(self.special.get(column) if is_by_column else self.special)

    def bins_of(self, column: str) -> list[Any] | None:
        return listed(self.bins[column]) if column in (self.bins or ()) else None

    def reason_of(self, column: str) -> str:
        return (self.reason_texts or {}).get(column, column)

    def keeps(self, column: str) -> bool:
        return column in listed(self.keep) or column in (self.bins or ())


def listed(given: Any) -> list[Any]:
    """None, one value or several."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


_LIMITS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "base_score": (lambda value: abs(value) <= 1e5, "a number from -100,000 to 100,000"),
    "base_odds": (lambda value: 0 < value < math.inf, "a number above 0"),
    "pdo": (lambda value: 1 <= value <= 1000, "a number from 1 to 1,000"),
    "max_bins": (
        lambda value: isinstance(value, Integral) and 2 <= int(value) <= MOST_FOUND_BINS,
        f"a whole number from 2 to {MOST_FOUND_BINS}",
    ),
    "min_bin_share": (lambda value: 0 <= value <= 0.5, "a share from 0 to 0.5"),
    "min_cases": (lambda value: isinstance(value, Integral) and int(value) > 0, "1 or more"),
    "min_iv": (lambda value: value >= 0, "0 or more"),
    "max_correlation": (lambda value: 0 < value <= 1, "above 0 and at most 1"),
    "C": (lambda value: value > 0, "a number above 0"),
    "bad_rate": (lambda value: 0 < value < 1, "a share between 0 and 1"),
}
