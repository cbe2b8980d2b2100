"""Read numbers as people write them: `1,234.5`, `1.234,5`, `$ 12`, `12%`, `(12)`."""

import math
import re
from typing import Literal

import polars as pl

from oddsmith.encoding.reading import Reading
from oddsmith.tables.column import MISSING_WORDS, Column, Typed

# Longer whole numbers are identifiers, whose last digits a float would lose.
_LONGEST_WHOLE = 15
_EVIDENCE_CELLS = 20_000
_MINUS = "-\N{MINUS SIGN}\N{EN DASH}"
_GAPS = "'\N{RIGHT SINGLE QUOTATION MARK} \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_UNIT = r"(?:(?:US|R|A|C|CA|AU|NZ|HK)\$|[$€£¥₹₩₽₺₪₱₫฿%]|USD|EUR|GBP|CHF)"
_PLAIN = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}{_GAPS}][0-9]{{3}})+"
    indian = rf"[1-9][0-9]?(?:[{thousands}][0-9]{{2}})+[{thousands}][0-9]{{3}}"
    digits = rf"(?:(?:[0-9]+|{grouped}|{indian})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    digits += "(?:[eE][-+]?[0-9]+)?"
    before, after, sign = rf"(?:{_UNIT}\s*)?", rf"(?:\s*{_UNIT})?", f"[{_MINUS}+]?"
    forms = [
        f"{sign}{before}{digits}{after}",
        f"{before}{sign}{digits}",
        f"{before}{digits}-{after}",
        rf"{_UNIT}\s*-|-\s*{_UNIT}",  # A spreadsheet's accounting format shows 0 so.
        rf"{before}\({before}{digits}{after}\){after}",
    ]
    return f"^(?:{'|'.join(forms)})$"


_MARKS: dict[str | None, Literal[".", ","]] = {".": ".", ",": ","}
_TEXT = pl.col("text")
_FITS = {".": _TEXT.str.contains(_pattern(".", ",")), ",": _TEXT.str.contains(_pattern(",", "."))}
_ONLY = {".": _FITS["."] & ~_FITS[","], ",": _FITS[","] & ~_FITS["."]}
IS_NUMBER = _FITS["."] | _FITS[","]
IS_CODE = _TEXT.str.contains(rf"^(?:0[0-9]+|[0-9]{{{_LONGEST_WHOLE + 1},}})$")
IS_DIGITS = _TEXT.str.contains("^[0-9]+$")
IS_INFINITE = _TEXT.str.contains(r"^(?i)[-+]?(?:inf|infinity|∞)$")


def shown_decimal_mark(frame: pl.DataFrame) -> str | None:
    """The decimal mark of a sample of a file's cells, if they show one and not the other."""
    texts = [cells for cells in frame if cells.dtype == pl.String][:200]
    if not texts:
        return None
    step = 1 + frame.height * len(texts) // _EVIDENCE_CELLS
    sample = pl.concat([cells.gather_every(step) for cells in texts]).str.strip_chars()
    shown = sample.to_frame("text").select(_ONLY[mark].any().alias(mark) for mark in ".,")
    marks = [mark for mark in ".," if shown[mark].item()]
    return marks[0] if len(marks) == 1 else None


def plain_numbers(column: Column, whole_only: bool) -> tuple[pl.Series, tuple[str, ...]] | None:
    """The values and the missing words of a column that a cast reads, as most are; else None."""
    cells = column.cells
    head = [cell for cell in cells.head(20).to_list() if cell]
    figures = [cell.strip() for cell in head if not _is_missing(cell, column)]
    if not all(map(_PLAIN.fullmatch, figures)):
        return None
    if any(cell != cell.strip() for cell in head):
        cells = cells.str.strip_chars()
    dtypes: list[type[pl.DataType]] = [] if whole_only else [pl.Float64]
    if all(figure.lstrip("-+").isdigit() for figure in figures):
        dtypes.insert(0, pl.Int64)
    for dtype in dtypes:
        values, words = cells.cast(dtype, strict=False), []
        if dtype == pl.Float64 and math.isnan(values.sum()):
            values = values.fill_nan(None)
        if values.null_count() > cells.null_count():
            words = cells.filter(values.is_null()).drop_nulls().unique().to_list()
        if all(_is_missing(word, column) for word in words):
            words = sorted({word.strip() for word in words} - {""})
            return None if _may_be_codes(cells, values) else (values, tuple(words))
    return None


def _is_missing(cell: str, column: Column) -> bool:
    return cell.strip().lower() in MISSING_WORDS or cell.strip() in column.missing


def _may_be_codes(cells: pl.Series, values: pl.Series) -> bool:
    if largest(values) >= 10**_LONGEST_WHOLE:
        return True
    if values.dtype != pl.Int64:
        return False
    return (cells.str.starts_with("0") & (cells.str.len_bytes() > 1)).any()


def largest(values: pl.Series) -> float:
    ends = values.min(), values.max()
    return max((abs(end) for end in ends if isinstance(end, int | float)), default=0)


def written_numbers(column: Column, told: str | None, presumed: str | None) -> Typed:
    """Read a column whose filled cells all satisfy IS_NUMBER.

    The decimal mark is the one `told`, else the one that the cells show, else `presumed`.
    """
    mark = _decimal_mark(column, told, presumed)
    parsed = column.filled.with_columns(value=_value(mark or "."), unit=_TEXT.str.extract(_UNIT, 0))
    if (overflows := parsed.filter(pl.col("value").is_infinite())).height:
        raise column.refusal(overflows, "is too large a number.")
    values = parsed["value"]
    fractional = parsed["text"].str.contains(f"[{mark or '.'}]|[0-9][eE][-+0-9]").any()
    if not fractional and largest(values) < 10**_LONGEST_WHOLE:
        values = values.cast(pl.Int64)
    unit = _unit(column, parsed)
    remarks = [f"Removed the sign {unit!r} from"] if unit else []
    if mark == "," or (mark and parsed["text"].str.contains(",").any()):
        example = "1.234,5" if mark == "," else "1,234.5"
        remarks.append(f"Read numbers written like {example} in")
    reading = Reading("number", column.missing_words(), _MARKS.get(mark), unit)
    return Typed(column.spread(parsed["cell"], values), reading, tuple(remarks))


def _decimal_mark(column: Column, told: str | None, presumed: str | None) -> str | None:
    marked = column.filled.filter(_TEXT.str.contains("[.,]"))
    if marked.is_empty():
        return None
    showing = {mark: marked.filter(_ONLY[mark]) for mark in ".,"}
    mark = told or max(showing, key=lambda mark: showing[mark]["count"].sum())
    if (contrary := showing["," if mark == "." else "."]).height:
        why = f"--decimal is {mark!r}" if told else f"other cells have the decimal mark {mark!r}"
        raise column.refusal(contrary, f"is not a number, given that {why}. Correct the cell.")
    if told or showing[mark].height:
        return mark
    if presumed == "." or (presumed is None and _points_are_usual(column, marked)):
        return "."
    if presumed == "," and (column.block.separator != "," or not _has_points(marked)):
        return ","
    raise column.refusal(
        marked,
        "could have a decimal mark or a thousands separator. Pass --decimal . if a half is "
        "written 0.5 in this file, or --decimal , if it is written 0,5.",
    )


def _has_points(marked: pl.DataFrame) -> bool:
    return marked["text"].str.contains(".", literal=True).any()


def _points_are_usual(column: Column, marked: pl.DataFrame) -> bool:
    """Spreadsheets separate cells with semicolons in the countries that write 1.234 for 1234."""
    return column.block.separator != ";" and not marked["text"].str.contains(",").any()


def _value(mark: str) -> pl.Expr:
    bare = _TEXT.str.replace_all(rf"{_UNIT}|[\s{_GAPS}{',' if mark == '.' else '.'}]", "")
    size = bare.str.strip_chars(f"{_MINUS}+()").str.replace(",", ".").replace("", "0")
    sign = pl.when(bare.str.contains(f"^[{_MINUS}(].|.-$")).then(-1).otherwise(1)
    return sign * size.cast(pl.Float64)


def _unit(column: Column, parsed: pl.DataFrame) -> str | None:
    """The column's one sign. `12%` beside `0.12`, or dollars beside euros, cannot be compared."""
    signed = parsed.drop_nulls("unit")
    if signed.is_empty():
        return None
    usual = signed.group_by("unit").agg(pl.sum("count")).sort("count", "unit")["unit"][-1]
    odd = signed.filter(pl.col("unit") != usual)
    if odd.is_empty() and usual == "%":
        value = pl.col("value")
        odd = parsed.filter(pl.col("unit").is_null() & (value.abs() <= 1) & (value != 0))
    if odd.height:
        raise column.refusal(odd, f"lacks the sign {usual!r} of other cells. Write them alike.")
    return usual
