"""Refuse bad input, and say where it is. Rows and columns count from 0, as in `X[row][column]`."""

from collections.abc import Collection, Iterable, Mapping, Set
from math import isnan
from operator import index
from typing import Any

from oddsmith.errors import InputError, unknown_name
from oddsmith.learn.core.arithmetic import Vector

Numbers = Iterable[float]
Table = Iterable[Numbers]

# The product of two such numbers, summed over any table, still fits in a float.
LARGEST = 1e100


class CheckedRows(list[Vector]):
    """Rows that have passed, so that a training loop does not check them at every epoch."""


class CheckedLabels(list[int]):
    """Labels that have passed."""


def number(value: Any, place: str, least: float = -LARGEST, most: float = LARGEST) -> float:
    try:
        if isinstance(value, str | bytes | complex):
            raise TypeError
        result = float(value)
    except TypeError, ValueError:
        raise InputError(f"{place} is {value!r:.60}, which is not a number.") from None
    except OverflowError:
        raise InputError(f"{place} is too large for a float.") from None
    if isnan(result):
        raise InputError(f"{place} is NaN, which is not a number.")
    if not least <= result <= most:
        limit = f"at least {least:g}" if result < least else f"at most {most:g}"
        raise InputError(f"{place} is {result:g}, but must be {limit}.")
    return result


def positive(value: Any, place: str) -> float:
    if number(value, place) <= 0:
        raise InputError(f"{place} is {float(value):g}, but must be above 0.")
    return float(value)


def whole(value: Any, place: str, least: int = 0) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise InputError(f"{place} is {value!r:.60}, but must be a whole number, {least} or more.")
    return index(value)


def choice(value: Any, kind: str, known: Collection[str]) -> str:
    if not isinstance(value, str) or value not in known:
        raise unknown_name(kind, value, known)
    return value


def numbers(values: Any, place: str) -> Vector:
    return [number(value, f"{place}[{i}]") for i, value in enumerate(_listed(values, place))]


def rows(X: Any, width: int | None = None) -> CheckedRows:
    """A copy of `X` as lists of floats, all of one length: `width`, if that is given."""
    table = X if isinstance(X, CheckedRows) else _copy_rows(X)
    if width is not None and len(table[0]) != width:
        raise InputError(f"The rows of X have length {len(table[0])}, but {width} was expected.")
    return table


def labels(y: Any, place: str = "y") -> CheckedLabels:
    if isinstance(y, CheckedLabels):
        return y
    result = CheckedLabels()
    for i, value in enumerate(_listed(y, place)):
        label = number(value, f"The label in row {i}, {place}[{i}],")
        if label not in (0, 1):
            raise InputError(f"The label in row {i}, {place}[{i}], is {value}, not 0 or 1.")
        result.append(int(label))
    return result


def examples(X: Any, y: Any) -> tuple[CheckedRows, CheckedLabels]:
    table, answers = rows(X), labels(y)
    if len(table) != len(answers):
        raise InputError(f"X has {len(table)} rows, but y has {len(answers)} labels.")
    return table, answers


def _copy_rows(X: Any) -> CheckedRows:
    table = CheckedRows()
    for i, row in enumerate(_listed(X, "X")):
        cells = _listed(row, f"Row {i} of X")
        if table and len(cells) != len(table[0]):
            raise InputError(
                f"Row {i} of X has length {len(cells)}, but row 0 has length {len(table[0])}: "
                f"they differ from column {min(len(cells), len(table[0]))} on."
            )
        table.append([number(x, f"X at row {i}, column {j}") for j, x in enumerate(cells)])
    if not table or not table[0]:
        raise InputError(f"X has no {'columns' if table else 'rows'}.")
    return table


def _listed(values: Any, place: str) -> list[Any]:
    if hasattr(values, "columns"):  # Looping over a data frame gives its columns, not its rows.
        raise InputError(f"{place} is a data frame, not a list. Pass its .to_numpy().")
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise InputError(f"{place} is {values!r:.60}, which is not a list.")
    return list(values)
