"""Settle the two classes from a stream's first rows, which may well hold no click."""

from collections.abc import Sequence
from typing import Any

from oddsmith.errors import InputError, listing

_PAIRS = [(0, 1), (-1, 1), ("no", "yes"), ("No", "Yes"), ("NO", "YES"), ("n", "y"), ("N", "Y")]


def two_classes(seen: Sequence[Any], advice: str) -> list[Any]:
    """`seen` is sorted. One value of a usual pair implies the other."""
    if len(seen) > 2:
        raise InputError(
            f"Only binary classification is supported, but the labels are {listing(seen)}."
        )
    if len(seen) == 2:
        return list(seen)
    for pair in _PAIRS:
        if seen[0] in pair:
            return list(map(type(seen[0]), pair))
    raise InputError(f"The first rows hold only one class, {listing(seen)}. {advice}")
