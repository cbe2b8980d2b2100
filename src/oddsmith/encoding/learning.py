"""Learn an Encoder from training data."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, Literal

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray
from oddsmith.encoding.columns import Columns
from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.factors import Factor, level_text
from oddsmith.encoding.gaps import Gaps
from oddsmith.encoding.kinds import readings_of
from oddsmith.encoding.terms import Category, MissingFlag, Number, Term
from oddsmith.errors import InputError, unknown_name

MissingRule = Literal["error", "indicator"]


def learn_encoder(
    columns: Columns,
    weights: FloatArray | None = None,
    *,
    categorical: Any = None,
    missing: MissingRule = "error",
    baseline: bool = False,
    has_intercept: bool = True,
) -> tuple[Encoder, Gaps | None]:
    """Rows of zero weight teach it nothing. Also returns the gaps that it filled on the way.

    With no intercept to stand for the baseline, the first category keeps all its levels.
    """
    coded = sorted({*columns.text_positions(), *_positions(categorical, columns)})
    readings = readings_of(columns.types(), set(map(columns.name, coded)))
    if not coded and missing == "error":
        return Encoder(columns.width, columns.names, None, readings), None

    counted = None if weights is None or weights.all() else weights > 0
    plain = sorted(set(range(columns.width)).difference(coded))
    names = [columns.name(position) for position in plain]
    terms: list[Term] = [Number(name) for name in names]
    gaps = None
    if missing == "indicator":
        gaps = Gaps(columns.numbers(plain if coded else None))
        # An infinite value spoils its mean, and is refused by name on the first pass.
        with np.errstate(invalid="ignore", over="ignore"):
            means = gaps.fill_with_means(weights)
        terms = [Number(name, float(mean)) for name, mean in zip(names, means, strict=True)]
        terms += [
            MissingFlag(names[place])
            for place, rows in gaps.rows.items()
            if counted is None or counted[rows].any()
        ]
    for position in coded:
        name, factor = columns.name(position), columns.factor(position)
        drops_first = baseline and (has_intercept or position != coded[0])
        terms.append(_category(name, factor, counted, missing, drops_first))
    return Encoder(columns.width, columns.names, tuple(terms), readings), gaps


def _category(
    name: str, factor: Factor, counted: BoolArray | None, missing: MissingRule, baseline: bool
) -> Category:
    values, has_missing = factor.present(counted)
    levels: list[str | None] = list(dict.fromkeys(map(level_text, values)))
    if has_missing and missing == "indicator":
        levels.append(None)
    # A column with no known value gets one level, so that encoding it can name the first gap.
    return Category(name, tuple(levels or [""]), baseline, blank_allowed=missing == "indicator")


def _positions(categorical: Any, columns: Columns) -> Iterable[int]:
    """`categorical` is a name, a position, a list of either, or a mask with one flag per column."""
    if categorical is None:
        return []
    keys = [categorical] if isinstance(categorical, str | Integral) else list(categorical)
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        if len(keys) != columns.width:
            raise InputError(f"`categorical` has {len(keys)} flags for {columns.width} columns.")
        return [position for position, flag in enumerate(keys) if flag]
    return [column_position(key, columns.names, columns.width) for key in keys]


def column_position(key: Any, names: tuple[str, ...] | None, width: int) -> int:
    if isinstance(key, Integral):
        if not -width <= int(key) < width:
            raise InputError(f"There is no column {key}: X has {width} columns.")
        return int(key) % width
    names = names or tuple(f"x{position}" for position in range(width))
    if key not in names:
        raise unknown_name("column", key, names)
    return names.index(key)
