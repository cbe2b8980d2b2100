"""Read one raw value, as `predict_proba` reads it in a column."""

from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from math import nan
from typing import Any

import numpy as np

from oddsmith.encoding.factors import is_missing, level_text
from oddsmith.encoding.spellings import FALSE_WORDS, TRUE_WORDS, Spellings
from oddsmith.errors import InputError, listing
from oddsmith.export.recipe import Input

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = timedelta(days=1)
_TRUTHS = dict.fromkeys(TRUE_WORDS, 1.0) | dict.fromkeys(FALSE_WORDS, 0.0)
_NOUNS = {"number": "a number", "date": "a date", "boolean": "true or false"}


def as_record(record: Any, names: Sequence[str], by_position: bool) -> Any:
    """A mapping with all the `names`. If columns go `by_position`, a bare row becomes one."""
    if not hasattr(record, "keys"):
        if by_position and np.shape(np.array(record, object)) == (len(names),):
            return dict(zip(names, record, strict=True))
        raise InputError(f"A record is a dict with the keys {listing(names)}.")
    if absent := [name for name in names if name not in record]:
        raise InputError(
            f"The record lacks {listing(absent)}, which the model needs. "
            "Pass None for a value that is missing."
        )
    return record


def level_reader(column: Input) -> Callable[[Any], str | None]:
    """A function from a value to its level, or to None if it is missing."""
    respell = Spellings(column.reading).level if column.reading else str

    def read(value: Any) -> str | None:
        if isinstance(value, str):
            return respell(value)
        _refuse_collection(value, column)
        return None if is_missing(value) else level_text(value)

    return read


def read_number(value: Any, column: Input) -> float:
    """NaN if the value is missing."""
    if value is None:
        return nan
    if type(value) is not float:
        _refuse_collection(value, column)
        try:
            value = nan if is_missing(value) else _as_float(value, column)
        except TypeError, ValueError, OverflowError:
            noun = _NOUNS[column.kind]
            raise InputError(f"{column.name!r} should be {noun}, not {value!r:.60}.") from None
    return nan if value in column.missing else value


def _as_float(value: Any, column: Input) -> float:
    if isinstance(value, str):
        return _from_text(value.strip(), column)
    value = getattr(value, "start_time", value)  # A period of pandas.
    if isinstance(value, np.datetime64):
        value = value - np.datetime64(0, "s")
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "D"))
    if isinstance(value, datetime):
        value = (value if value.tzinfo else value.replace(tzinfo=UTC)) - _EPOCH
    elif isinstance(value, date):
        value = value - _EPOCH.date()
    return value / _DAY if isinstance(value, timedelta) else float(value)


def _from_text(text: str, column: Input) -> float:
    """Only spellings that mean one thing everywhere are read: `1.5` and `2024-01-31`."""
    reading = column.reading
    if not text or (reading and text in reading.missing):
        return nan
    if column.kind == "date":
        return _as_float(datetime.fromisoformat(text), column)
    if column.kind == "boolean" and text.lower() in _TRUTHS:
        return _TRUTHS[text.lower()]
    if reading and reading.decimal == "," and "." in text:
        raise ValueError("In the training file, a point separated thousands.")
    return float(text)


def _refuse_collection(value: Any, column: Input) -> None:
    if hasattr(value, "__len__") and not isinstance(value, str | bytes):
        raise InputError(
            f"{column.name!r} should be one value, not a {type(value).__name__}. "
            "To score many rows at once, use predict_proba."
        )
