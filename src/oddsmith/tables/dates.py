"""Read dates and times in their usual spellings, as days since 1970-01-01."""

import re

import polars as pl

from oddsmith.encoding.reading import DateOrder, Reading
from oddsmith.tables.column import Column, Typed

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_YEAR, _SMALL, _GAP = "[12][0-9]{3}|9999", "[0-9]{1,2}", "(?:st|nd|rd|th)?[-/., ]{1,2}"
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_FIELDS = (
    f"(?<a>{_YEAR}|{_SMALL}|{_MONTH}){_GAP}(?<b>{_SMALL}|{_MONTH}){_GAP}(?<c>{_YEAR}|{_SMALL})"
)
_TIME = (
    "(?:(?:t|,? +)(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])"
    "(?::(?<second>[0-6][0-9](?:[.,][0-9]+)?))? ?(?<half>[ap]m)?"
    " ?(?:z|utc|gmt)?(?:(?<east>[-+][0-9]{2}):?(?<east_minute>[0-9]{2})?)?)?"
)
_SHAPES = [
    f"(?:{_YEAR})[-/.]{_SMALL}[-/.]{_SMALL}",
    *(f"{_SMALL}[{mark}] ?{_SMALL}[{mark}] ?(?:{_YEAR}|[0-9]{{2}})" for mark in "-/."),
    f"(?:{_YEAR}|{_SMALL}){_GAP}(?:{_MONTH}){_GAP}(?:{_YEAR}|{_SMALL})",
    f"(?:{_MONTH}){_GAP}{_SMALL}{_GAP}(?:{_YEAR}|[0-9]{{2}})",
]
# Other spellings, and how to rewrite them. A month stands for its first day.
_OTHER_FORMS = {
    f"^({_YEAR})-(0[1-9]|1[0-2])$": "$1-$2-01",
    f"^(0?[1-9]|1[0-2])/({_YEAR})$": "$2-$1-01",
    f"^[a-z]{{3}} ({_MONTH}) +({_SMALL}) ([0-9:]{{8}})(?: utc)? ({_YEAR})$": "$1 $2 $4 $3",
    f"^({_MONTH})[- ]({_YEAR})$": "1 $1 $2",
    f"^({_SMALL})({_MONTH})({_YEAR})$": "$1 $2 $3",
}
_ISO_FORMATS = {
    r"[12]\d{3}-\d\d-\d\d": "%Y-%m-%d",
    r"[12]\d{3}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?": "%Y-%m-%d %H:%M:%S%.f",
    r"[12]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?": "%Y-%m-%dT%H:%M:%S%.f",
    r"[12]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z": "%Y-%m-%dT%H:%M:%S%.fZ",
}
_ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_REMARK = "Read dates, as days since 1970, in"

_LOWER = pl.col("text").str.to_lowercase()
IS_DATE = _LOWER.str.contains(
    "|".join([f"^{_WEEKDAY}(?:{'|'.join(_SHAPES)}){_TIME}$", *_OTHER_FORMS])
)


def days_since_1970(moments: pl.Series) -> pl.Series:
    if moments.dtype == pl.Date:
        return moments.cast(pl.Float64)
    return moments.dt.epoch("us") / 86_400_000_000


def typed_dates(moments: pl.Series) -> Typed:
    return Typed(days_since_1970(moments), Reading("date"), (_REMARK,))


def iso_dates(cells: pl.Series) -> Typed | None:
    """Read a column in one of the formats that programs write, at Polars' speed; else None."""
    first = cells.first(ignore_nulls=True)
    for pattern, format in _ISO_FORMATS.items():
        if re.fullmatch(pattern, str(first)) and cells.str.contains(f"^{pattern}$").all():
            moments = cells.str.to_datetime(format, time_unit="us", strict=False)
            return typed_dates(moments) if moments.null_count() == cells.null_count() else None
    return None


def written_dates(column: Column, told: str | None, presumed: str | None) -> Typed:
    """Read a column whose filled cells all satisfy IS_DATE.

    `01/02/03` is read in the order `told`, else the only one that fits, else `presumed`.
    """
    text = _LOWER
    for pattern, whole in _OTHER_FORMS.items():
        text = text.str.replace(pattern, whole)
    fields = text.str.extract_groups(f"^{_WEEKDAY}{_FIELDS}{_TIME}$").struct.unnest()
    dates = column.filled.with_columns(fields)
    dates = dates.with_columns(_date(order).alias(order) for order in _ORDER_WORDS)
    order = _order(column, dates, told, presumed)
    if (impossible := dates.filter(pl.col(order or "dmy").is_null() | ~_SOUND_TIME)).height:
        given = f" when read {_ORDER_WORDS[order]}" if order else ""
        raise column.refusal(impossible, f"is no date{given}. Correct it, or see --dates.")
    moments = dates.select(pl.col(order or "dmy").cast(pl.Datetime("us")) + _time_of_day())
    values = column.spread(dates["cell"], days_since_1970(moments.to_series()))
    remark = _REMARK.replace("dates", f"dates {_ORDER_WORDS[order]}") if order else _REMARK
    return Typed(values, Reading("date", column.missing_words(), date_order=order), (remark,))


def _is_digits(field: str) -> pl.Expr:
    return pl.col(field).str.contains("^[0-9]")


_YEAR_LEADS = _is_digits("a") & (pl.col("a").str.len_bytes() == 4)
_IS_OPEN = _is_digits("a") & _is_digits("b") & ~_YEAR_LEADS


def _date(order: str) -> pl.Expr:
    """Each cell's date, taking those that do not show their order to be in `order`."""

    def part(letter: str) -> pl.Expr:
        def placed(order: str) -> pl.Expr:
            return pl.col("abc"[order.index(letter)])

        shown = pl.when(_YEAR_LEADS).then(placed("ymd")).when(_is_digits("a")).then(placed("dmy"))
        return pl.when(_IS_OPEN).then(placed(order)).otherwise(shown.otherwise(placed("mdy")))

    numbers = {name: str(number) for number, name in enumerate(_MONTHS, 1)}
    month = part("m").str.head(3).replace(numbers)
    # As in POSIX, two-digit years run from 1969 to 2068.
    year = part("y").cast(pl.Int32, strict=False)
    year += pl.when(year < 69).then(2000).when(year < 100).then(1900).otherwise(0)
    return pl.format("{}-{}-{}", year, month, part("d")).str.to_date("%Y-%m-%d", strict=False)


def _order(
    column: Column, dates: pl.DataFrame, told: str | None, presumed: str | None
) -> DateOrder | None:
    open_dates = dates.filter(_IS_OPEN)
    if open_dates.is_empty():
        return None
    orders: list[DateOrder] = ["dmy", "mdy", "ymd"]
    failures = {order: open_dates[order].null_count() for order in orders}
    best = [order for order in orders if failures[order] == min(failures.values())]
    if told or presumed in best:
        return next(order for order in orders if order == (told or presumed))
    # Short years rarely lead, and nobody writes 01.31.2024.
    if len(best) > 1 and not open_dates["text"].str.contains("^[0-9]+-").all():
        best = [order for order in best if order != "ymd"]
    if "dmy" in best and open_dates["text"].str.contains(r"^[0-9]+\.").all():
        return "dmy"
    unclear = open_dates.filter(pl.col(best[0]) != pl.col(best[-1]))
    if unclear.height:
        choices = " or ".join(f"--dates {order} if it is {_ORDER_WORDS[order]}" for order in best)
        raise column.refusal(unclear, f"could be more than one date. Pass {choices}.")
    return best[0] if len(best) == 1 else None


def _number(field: str) -> pl.Expr:
    return pl.col(field).str.replace(",", ".").cast(pl.Float64).fill_null(0)


_SOUND_TIME = _number("hour") <= pl.when(pl.col("half").is_null()).then(24).otherwise(12)


def _time_of_day() -> pl.Expr:
    """In UTC, where the cell gives its offset."""
    half, hour = pl.col("half"), _number("hour")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    sign = pl.when(pl.col("east").str.starts_with("-")).then(-1).otherwise(1)
    minutes = 60 * (hour - _number("east")) + _number("minute") - sign * _number("east_minute")
    microseconds = ((60 * minutes + _number("second")) * 1e6).round().cast(pl.Int64)
    return microseconds.cast(pl.Duration("us"))
