"""Decide what a column holds. Every format's columns are typed here, and nowhere else."""

from contextlib import suppress

import polars as pl
from msgspec.structs import replace

from oddsmith.encoding.reading import Kind, Reading
from oddsmith.encoding.spellings import Spellings
from oddsmith.errors import InputError, listing
from oddsmith.tables import dates, numbers, text
from oddsmith.tables.cells import Cells
from oddsmith.tables.column import Column, Typed
from oddsmith.tables.options import FileOptions

_TESTS = {"number": numbers.IS_NUMBER, "date": dates.IS_DATE, "boolean": text.MEANS_BOOLEAN}
_NOUNS = {"number": "a number", "date": "a date", "boolean": "true or false"}
_MOST_CODES = 20


class ColumnReader:
    """Types one column, block after block.

    With a `known` reading the column must be of that kind. Without one, a `categorical` column
    becomes whole numbers or text, and a `numeric` one anything but text.
    """

    def __init__(
        self,
        options: FileOptions,
        known: Reading | None = None,
        *,
        categorical: bool = False,
        numeric: bool = False,
    ) -> None:
        self._options, self._known = options, known
        self._categorical, self._numeric = categorical, numeric
        self._missing = frozenset([*options.missing, *(known.missing if known else ())])
        self._spellings = known and Spellings(replace(known, missing=tuple(self._missing)))
        self._date_order = options.dates

    def read(
        self, cells: pl.Series, block: Cells, file_mark: str | None, counts: pl.Series | None = None
    ) -> Typed:
        """`file_mark` is the decimal mark that the file's cells show. `counts` is a Column's."""
        if cells.dtype == pl.Duration:
            cells = cells.dt.total_days(fractional=True)
        column = Column(
            _as_text(cells) if self._reads_as_text(cells) else cells, block, self._missing, counts
        )
        if self._known and self._spellings and self._known.kind == "text":
            return text.known_text(column, self._known, self._spellings)
        if column.cells.dtype != pl.String:
            typed = self._declared(column)
        elif self._categorical:
            typed = self._category(column)
        else:
            typed = self._written(column, file_mark)
        if typed.reading.kind == "number":
            typed = self._checked_numbers(typed, column)
        # The first block to show an order binds the rest of the file.
        self._date_order = self._date_order or typed.reading.date_order
        if words := typed.reading.missing:
            typed = typed._replace(remarks=(*typed.remarks, f"Read {listing(words)} as missing in"))
        missing = tuple(sorted({*words, *self._options.missing}))
        return typed._replace(reading=replace(typed.reading, missing=missing))

    def _reads_as_text(self, cells: pl.Series) -> bool:
        dtype = cells.dtype
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            raise InputError(
                f"Column {cells.name!r} holds {dtype.base_type()} values, which are neither "
                "numbers nor text. Leave it out with --drop."
            )
        if self._known is None:
            return not (dtype.is_numeric() or dtype in (pl.Boolean, pl.Date, pl.Datetime))
        if self._known.kind == "number":
            return not (dtype.is_numeric() or dtype == pl.Boolean)
        return self._known.kind != "date" or dtype not in (pl.Date, pl.Datetime)

    def _declared(self, column: Column) -> Typed:
        """Take a column whose type the file declares, as Parquet and Excel do."""
        values = column.cells
        if values.dtype.is_temporal():
            if self._categorical:
                return self._category(
                    Column(_as_text(values), column.block, self._missing, column.counts)
                )
            return dates.typed_dates(values)
        if values.dtype == pl.Boolean and self._known is None:
            return Typed(values, Reading("boolean"))
        if values.dtype.is_integer():
            return Typed(values, Reading("number"))
        values = values.cast(pl.Float64).fill_nan(None)
        if values.is_infinite().any() or self._categorical:
            return self.read(_as_text(values), column.block, ".", column.counts)
        return Typed(values, Reading("number"))

    def _category(self, column: Column) -> Typed:
        if plain := numbers.plain_numbers(column, whole_only=False):
            values = as_whole(plain[0])
            if values.dtype.is_integer():
                return Typed(values, Reading("number", plain[1]))
        return self._text(column)

    def _text(self, column: Column) -> Typed:
        return text.written_text(column, self._options.keep_case)

    def _written(self, column: Column, file_mark: str | None) -> Typed:
        kind = self._known.kind if self._known else None
        told, presumed = self._options.decimal, file_mark or self._remembered_mark(column.block)
        has_points = (told or presumed or ("," if column.block.separator == ";" else ".")) == "."
        if kind in (None, "number") and (plain := numbers.plain_numbers(column, not has_points)):
            values, words = plain
            return Typed(values, Reading("number", words, "." if values.dtype.is_float() else None))
        if kind in (None, "date") and not self._missing and (iso := dates.iso_dates(column.cells)):
            return iso
        if kind is None:
            kind, remarks = _likely_kind(column)
            if kind == "text" and not self._numeric:
                typed = self._text(column)
                return typed._replace(remarks=(*remarks, *typed.remarks))
            kind = "number" if kind == "text" else kind
        self._refuse_strays(column, kind)
        if kind == "number":
            return numbers.written_numbers(column, told, presumed)
        if kind == "date":
            remembered = self._known.date_order if self._known else None
            return dates.written_dates(column, self._date_order, remembered)
        return text.written_booleans(column)

    def _remembered_mark(self, block: Cells) -> str | None:
        """The training file's mark, unless this file's separator speaks against it."""
        mark = self._known.decimal if self._known else None
        return None if (mark, block.separator) in [(".", ";"), (",", ",")] else mark

    def _refuse_strays(self, column: Column, kind: str) -> None:
        strays = column.filled.filter(~_TESTS[kind])
        if strays.is_empty():
            return
        word = column.first(strays)[1][:60]
        advice = f"Correct it, or pass --missing {word!r} if it means that the value is missing"
        if self._known or self._numeric:
            raise column.refusal(strays, f"is not {_NOUNS[kind]}. {advice}.")
        other = f"or --categorical {column.cells.name!r} to read the column as text"
        raise column.refusal(
            strays, f"is not {_NOUNS[kind]}, as other cells are. {advice}, {other}."
        )

    def _checked_numbers(self, typed: Typed, column: Column) -> Typed:
        values, reading, remarks = typed
        for word in sorted(self._missing):
            with suppress(ValueError):
                # `--missing -999` means -999.0 too.
                if (absent := values == float(word)).any():
                    values = values.set(absent.fill_null(False), None)
                    reading = replace(reading, missing=tuple(sorted({*reading.missing, word})))
        fractions = values.dtype.is_float() and numbers.largest(values) <= 1
        reading = replace(reading, fractions=fractions)
        if self._known and numbers.largest(values) > 0:
            _check_same_unit(self._known, reading, column)
        return Typed(values, reading, remarks)


class KindReader(ColumnReader):
    """Decides what a column holds, but leaves text as it is and spends nothing on its levels."""

    def _text(self, column: Column) -> Typed:
        return Typed(column.cells, Reading("text"))


class VerbatimReader(ColumnReader):
    """Passes on any column as text, for a hashed term, which has its own rules for spellings."""

    def read(
        self, cells: pl.Series, block: Cells, file_mark: str | None, counts: pl.Series | None = None
    ) -> Typed:
        self._reads_as_text(cells)
        if cells.dtype == pl.Boolean:
            cells = cells.replace_strict({False: "False", True: "True"})
        cells = _as_text(cells)
        if self._missing:
            cells = cells.set(cells.str.strip_chars().is_in(list(self._missing)), None)
        return Typed(cells, Reading("text"))


def as_whole(values: pl.Series) -> pl.Series:
    """Floats as integers, if all are whole. pandas saves 1 as 1.0 in a column with blanks."""
    if not values.dtype.is_float():
        return values
    whole = values.cast(pl.Int64, strict=False)
    return whole if whole.cast(values.dtype).equals(values) else values


def _as_text(cells: pl.Series) -> pl.Series:
    return cells if cells.dtype == pl.String else as_whole(cells).cast(pl.String)


def _likely_kind(column: Column) -> tuple[Kind, tuple[str, ...]]:
    """The kind that a column's cells suggest, with a remark if text might come as a surprise."""
    filled = column.filled
    if not filled["text"].str.contains("[0-9]").any():
        is_boolean = filled.height and filled.select(text.IS_BOOLEAN.all()).item()
        return "boolean" if is_boolean else "text", ()
    figures = filled.filter(numbers.IS_NUMBER | numbers.IS_INFINITE)
    codes = figures.filter(numbers.IS_CODE)
    if codes.height and figures.select(numbers.IS_DIGITS.all()).item():
        if 2 * _rows(figures) <= _rows(filled):
            return "text", ()
        return "text", (f"Kept codes such as {column.first(codes)[1]!r} as text in",)
    if _prevail(figures, filled):
        return "number", ()
    if _prevail(filled.filter(dates.IS_DATE), filled):
        return "date", ()
    if 2 * _rows(figures) > _rows(filled):
        example = column.first(filled.filter(~numbers.IS_NUMBER))[1][:60]
        return "text", (f"Read text, because of values such as {example!r} among the numbers, in",)
    return "text", ()


def _rows(distinct: pl.DataFrame) -> int:
    return int(distinct["count"].sum())


def _prevail(fitting: pl.DataFrame, filled: pl.DataFrame) -> bool:
    """Whether the cells that do not fit are slips, and not categories such as 1, 2, `3+`."""
    fits, strays = _rows(fitting), _rows(filled) - _rows(fitting)
    stray_words = filled.height - fitting.height
    if fitting.height > _MOST_CODES and stray_words <= max(3, 0.1 * fitting.height):
        return True
    return fits > strays and strays <= max(1, 0.01 * fits)


def _check_same_unit(known: Reading, found: Reading, column: Column) -> None:
    if known.unit == found.unit:
        return
    percent_may_be_fraction = "%" in (known.unit, found.unit) and known.fractions != found.fractions
    if percent_may_be_fraction or (known.unit and found.unit):
        before, now = (
            f"the sign {each.unit!r}" if each.unit else "no sign" for each in (known, found)
        )
        raise InputError(
            f"{column.block.source}, column {column.cells.name!r} has {now}, but the model was "
            f"fitted on numbers with {before}. Write them as in the training file."
        )
