"""Learn an Encoder from training data."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.encoding.columns import Columns
from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.factors import factorize, level_text
from oddsmith.encoding.gaps import Gaps
from oddsmith.encoding.kinds import readings_of
from oddsmith.encoding.reading import Reading
from oddsmith.encoding.terms import Category, MissingFlag, Number, Term
from oddsmith.errors import InputError, unknown_name

MissingRule = Literal["error", "indicator"]


class Levels(NamedTuple):
    values: list[Any]
    """Those that the rows hold."""
    has_missing: bool
    order: list[Any]
    """Every value of the column's type, sorted or in declared order."""


class Survey(NamedTuple):
    """What some rows show about their columns. Surveys of the parts of a table can be merged."""

    width: int
    names: tuple[str, ...] | None
    readings: dict[str, Reading]
    levels: dict[int, Levels]
    """By the position of each category column."""
    means: FloatArray | None = None
    """Of the other columns, if their gaps are to be filled."""
    known: FloatArray | None = None
    """The weight behind each mean."""
    flagged: frozenset[int] = frozenset()
    """Which of them have gaps."""

    def encoder(self, missing: MissingRule, baseline: bool, has_intercept: bool) -> Encoder:
        """With no intercept to stand for the baseline, the first category keeps all its levels."""
        bare = Encoder(self.width, self.names, None, self.readings)
        if not self.levels and missing == "error":
            return bare
        names = [name for at, name in enumerate(bare.column_names) if at not in self.levels]
        fills = [None] * len(names) if self.means is None else self.means.tolist()
        terms: list[Term] = [*map(Number, names, fills)]
        terms += [MissingFlag(names[place]) for place in sorted(self.flagged)]
        for count, (position, levels) in enumerate(self.levels.items()):
            drops_first = baseline and (has_intercept or count > 0)
            terms.append(_category(bare.column_names[position], levels, missing, drops_first))
        return Encoder(self.width, self.names, tuple(terms), self.readings)


def learn_encoder(
    columns: Columns,
    weights: FloatArray | None = None,
    *,
    categorical: Any = None,
    missing: MissingRule = "error",
    baseline: bool = False,
    has_intercept: bool = True,
) -> tuple[Encoder, Gaps | None]:
    """Also returns the gaps that it filled on the way."""
    survey, gaps = survey_columns(columns, weights, categorical, missing)
    return survey.encoder(missing, baseline, has_intercept), gaps


def survey_columns(
    columns: Columns, weights: FloatArray | None, categorical: Any, missing: MissingRule
) -> tuple[Survey, Gaps | None]:
    """Rows of zero weight teach it nothing."""
    coded = sorted({*columns.text_positions(), *_positions(categorical, columns)})
    readings = readings_of(columns.types(), set(map(columns.name, coded)))
    if not coded and missing == "error":
        return Survey(columns.width, columns.names, readings, {}), None
    counted = None if weights is None or weights.all() else weights > 0
    factors = {position: columns.factor(position) for position in coded}
    levels = {at: Levels(*factor.present(counted), factor.values) for at, factor in factors.items()}
    survey = Survey(columns.width, columns.names, readings, levels)
    if missing == "error":
        return survey, None
    plain = sorted(set(range(columns.width)).difference(coded))
    gaps = Gaps(columns.numbers(plain if coded else None))
    # An infinite value spoils its mean, and is refused by name on the first pass.
    with np.errstate(invalid="ignore", over="ignore"):
        means, known = gaps.fill_with_means(weights)
    flagged = (at for at, rows in gaps.rows.items() if counted is None or counted[rows].any())
    return survey._replace(means=means, known=known, flagged=frozenset(flagged)), gaps


def merged(surveys: Sequence[Survey]) -> Survey:
    first = surveys[0]
    if any((each.width, each.names) != (first.width, first.names) for each in surveys):
        raise InputError("The parts of X do not all have the same columns.")
    levels = {at: _merged_levels([each.levels[at] for each in surveys]) for at in first.levels}
    if first.means is None:
        return first._replace(levels=levels)
    means, known = np.array([(each.means, each.known) for each in surveys]).swapaxes(0, 1)
    total = known.sum(axis=0)
    with np.errstate(invalid="ignore", over="ignore"):
        means = (means * known).sum(axis=0) / np.where(total > 0, total, 1.0)
    flagged = frozenset().union(*(each.flagged for each in surveys))
    return first._replace(levels=levels, means=means, known=total, flagged=flagged)


def _merged_levels(parts: Sequence[Levels]) -> Levels:
    held, order = {value for part in parts for value in part.values}, parts[0].order
    if any(part.order != order for part in parts):
        order = factorize(np.fromiter(held, object)).values
    values = [value for value in order if value in held]
    return Levels(values, any(part.has_missing for part in parts), order)


def _category(name: str, found: Levels, missing: MissingRule, baseline: bool) -> Category:
    levels: list[str | None] = list(dict.fromkeys(map(level_text, found.values)))
    if found.has_missing and missing == "indicator":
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
