"""Match a column's values to the levels that a model knows."""

from collections.abc import Mapping

import numpy as np

from oddsmith.arrays import IntArray
from oddsmith.encoding.factors import Factor, level_text
from oddsmith.encoding.protocol import RowError
from oddsmith.errors import listing


def level_places(factor: Factor, places: Mapping[str | None, int]) -> IntArray:
    """Each row's place among the levels, or -1. The level None stands for missing."""
    texts = [*map(level_text, factor.values), None]
    return np.array([places.get(text, -1) for text in texts], np.int32)[factor.codes]


def number_levels(levels: tuple[str | None, ...], name: str) -> dict[str | None, int]:
    places = {level: place for place, level in enumerate(levels)}
    if not 0 < len(places) == len(levels):
        raise ValueError(f"{name!r} needs levels, each listed once")
    return places


def not_a_level(name: str, factor: Factor, row: int, levels: tuple[str | None, ...]) -> RowError:
    if factor.codes[row] < 0:
        return RowError(f"{name!r} is missing", row, ", and the model needs it.")
    rest = f", a level that was unseen in the fit. The model knows {listing(levels)}."
    return RowError(f"{name!r} holds {level_text(factor.values[factor.codes[row]])!r}", row, rest)
