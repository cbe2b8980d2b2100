"""The dates of applications, for validating out of time and for monitoring by period."""

from typing import Any

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.encoding.columns import MICROSECONDS_PER_DAY, columns_of
from oddsmith.encoding.factors import Factor, factorize, level_text
from oddsmith.encoding.learning import column_position
from oddsmith.encoding.reading import Reading
from oddsmith.errors import InputError, unknown_name

PERIODS = ("day", "week", "month", "quarter", "year")
MOST_PERIODS = 1000
_EPOCH = np.datetime64(0, "D")
_DAYS_TO_2200 = 84_000


def date_values(X: Any, date: Any) -> Factor:
    """`date` names a column of X, or holds one value per row."""
    columns = columns_of(X)
    if isinstance(date, str):
        factor = columns.factor(column_position(date, columns.names, columns.width))
    else:
        array = np.atleast_1d(np.asarray(date))
        # Nanoseconds would come out of an array as plain integers.
        factor = factorize(array.astype("M8[us]") if array.dtype.kind == "M" else array)
    if factor.codes.shape != (columns.n_rows,):
        raise InputError(
            f"X has {columns.n_rows:,} rows, but there are {len(factor.codes):,} dates."
        )
    return factor


def are_dates(values: list[Any]) -> bool:
    return bool(values) and hasattr(values[0], "year")


def days_of(values: list[Any], subject: str) -> FloatArray:
    """Days since 1970, from dates or ISO text. Numbers stay as they are."""
    if not any(isinstance(each, str | np.datetime64) or hasattr(each, "year") for each in values):
        try:
            return np.array(values, np.float64).reshape(len(values))
        except TypeError, ValueError:
            raise InputError(f"{subject} should be a date, not {values[0]!r}.") from None
    import pandas as pd

    moments = pd.to_datetime(values, format="ISO8601", utc=True, errors="coerce")
    for place in np.flatnonzero(moments.isna())[:1]:
        raise InputError(f"{subject} should be a date such as 2024-01-31, not {values[place]!r}.")
    return moments.as_unit("us").asi8 / MICROSECONDS_PER_DAY


def day_text(days: float) -> str:
    moment = _EPOCH + np.timedelta64(round(days * MICROSECONDS_PER_DAY), "us")
    return str(np.datetime_as_string(moment, "auto"))


def periods_of(dates: Factor, period: str | None) -> Factor:
    """Each row's period, in order of time. Values that are no dates are periods as they stand."""
    if period is not None and period not in PERIODS:
        raise unknown_name("period", period, PERIODS)
    if period is None and not are_dates(dates.values):
        periods = Factor(dates.codes, list(map(level_text, dates.values)))
    else:
        days = days_of(dates.values, "An application's date")
        for day in days[~(np.abs(days) < _DAYS_TO_2200)][:1]:
            raise InputError(
                f"A period needs dates, or days since 1970, and {day:.12g} is neither."
            )
        distinct, places = np.unique(np.floor(days).astype(np.int64), return_inverse=True)
        codes, labels = factorize(_period_labels(distinct, period or "month"))
        periods = Factor(np.append(codes[places], -1)[dates.codes], labels)
    if len(periods.values) > MOST_PERIODS:
        raise InputError(
            f"The dates make {len(periods.values):,} periods, and the limit is {MOST_PERIODS:,}. "
            "Name a longer period, such as month."
        )
    return periods


def file_periods(dates: Factor, reading: Reading, period: str | None) -> Factor:
    """A file's dates arrive as days since 1970."""
    if reading.kind != "date" and period is not None:
        raise InputError("--period needs dates in the --date column, such as 2024-01-31.")
    return periods_of(dates, period or ("month" if reading.kind == "date" else None))


def _period_labels(days: Any, period: str) -> Any:
    """Labels that sort in order of time. A week is named by its Monday."""
    # 1970 began on a Thursday.
    dates = _EPOCH + (days - (days + 3) % 7 if period == "week" else days)
    if period == "quarter":
        quarters = dates.astype("M8[M]").astype(np.int64) // 3
        return np.array([f"{1970 + each // 4}-Q{each % 4 + 1}" for each in quarters], str)
    unit = {"month": "M", "year": "Y"}.get(period, "D")
    return dates.astype(f"M8[{unit}]").astype(str)
