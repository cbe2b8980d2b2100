"""Read one sheet of a workbook."""

import io
import logging
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from oddsmith.errors import InputError, listing, unknown_name
from oddsmith.tables.cells import Cells, counting
from oddsmith.tables.layout import HEAD_ROWS, Row, find_layout
from oddsmith.tables.source import Source

# fastexcel would print a warning for each empty column.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())

MOST_CELLS = 2**28
_EXCEL_COLUMNS = 2**14
_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
# A sheet of more than MOST_CELLS passes column IV or has a million rows.
_FAR_CELL = re.compile(rb' r="(?:[A-Za-z]{3}|[I-Zi-z][A-Za-z]|[A-Za-z]*+\d{7})')
_FILLED_CELL = re.compile(rb' r="([A-Za-z]+)(\d+)"[^>/]*>')

# Among text, fastexcel writes a number to nine decimal places.
_MAYBE_ROUNDED = r"^-?(0|[0-9]+\.[0-9]{6,9})$"


def read_excel(source: Source) -> Iterator[Cells]:
    contents = source.whole()
    try:
        if source.start.startswith(b"PK"):
            _check_parts(contents, source.name)
        cells = _read(fastexcel.read_excel(contents), source)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, RuntimeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{source.name} cannot be read as a workbook: {cause}") from None
    yield cells


def _check_parts(contents: Path | bytes, name: str) -> None:
    """Unpacking a part tests its checksum, which fastexcel stops short of."""
    with zipfile.ZipFile(io.BytesIO(contents) if isinstance(contents, bytes) else contents) as book:
        for part in book.namelist():
            text = book.read(part)
            if _SHEET.fullmatch(part) and _FAR_CELL.search(text):
                _refuse_far_cells(text, name)


def _refuse_far_cells(sheet: bytes, name: str) -> None:
    """fastexcel holds a sheet as one rectangle, and aborts the process if that is too large.

    The size that a sheet states is no guide: it may be wrong, and counts cells with only a style.
    """
    columns, rows = set(), set()
    for cell in _FILLED_CELL.finditer(sheet):
        columns.add(cell[1])
        rows.add(cell[2])
    letters = max(map(bytes.upper, columns), key=lambda each: (len(each), each), default=b"")
    width = sum(26**place * (letter - ord("@")) for place, letter in enumerate(letters[::-1]))
    height = max(map(int, rows), default=0)
    corner = f"{letters.decode()}{height}"
    if width > _EXCEL_COLUMNS:
        raise InputError(f"{name} is damaged: a sheet reaches {corner}, past Excel's last column.")
    if width * height > MOST_CELLS:
        raise InputError(
            f"A sheet of {name} spans over {MOST_CELLS:,} cells, out to {corner}. Delete any stray "
            "cells beyond the table, or save it as CSV."
        )


def _read(book: fastexcel.ExcelReader, source: Source) -> Cells:
    sheet, head = _chosen_sheet(book, source)
    layout = find_layout(head, source.options, source.name, "row")
    if layout.first_line > head[-1].line:
        frame = pl.DataFrame(schema=dict.fromkeys(layout.names, pl.String))
    else:
        frame = _body(book, sheet, layout.first_line - 1)
        frame.columns = layout.names
    notes = layout.notes
    if len(book.sheet_names) > 1 and source.options.sheet is None:
        others = listing(name for name in book.sheet_names if name != sheet)
        notes.insert(0, f"Read the sheet {sheet!r}. --sheet chooses another: {others}.")
    lines = counting(layout.first_line, frame.height)
    return Cells(frame, lines, source.name, "row", layout.header, notes=notes)


def _chosen_sheet(book: fastexcel.ExcelReader, source: Source) -> tuple[str, list[Row]]:
    """The sheet asked for, or else the first that holds a table, with its first rows."""
    names, asked = book.sheet_names, source.options.sheet
    if not names:
        raise InputError(f"{source.name} has no sheets.")
    if asked is not None:
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        known = by_number | {name.casefold(): name for name in names}
        if asked.casefold() not in known:
            raise unknown_name("sheet", asked, names)
        names = [known[asked.casefold()]]
    heads = []
    for name in names:
        heads.append((name, _head(book, name, source.options.skip or 0)))
        if sum(len(row.filled) > 1 for row in heads[-1][1]) > 2:
            return heads[-1]
    return max(heads, key=lambda sheet: len(sheet[1]))


def _load(book: fastexcel.ExcelReader, sheet: str, skip: int, **options: Any) -> pl.DataFrame:
    return pl.DataFrame(book.load_sheet(sheet, header_row=None, skip_rows=skip, **options))


def _head(book: fastexcel.ExcelReader, sheet: str, skip: int) -> list[Row]:
    frame = _load(book, sheet, 0, n_rows=skip + 10 * HEAD_ROWS, dtypes="string").fill_null("")
    rows = [Row(line, cells) for line, cells in enumerate(frame.rows(), 1)]
    return [row for row in rows[skip:] if row.filled][:HEAD_ROWS]


def _body(book: fastexcel.ExcelReader, sheet: str, skip: int) -> pl.DataFrame:
    frame = _load(book, sheet, skip, schema_sample_rows=None)
    texts = frame.select(pl.col(pl.String))
    if rounded := [each.name for each in texts if each.str.contains(_MAYBE_ROUNDED).any()]:
        exact = _load(book, sheet, skip, dtypes="float")
        frame = frame.with_columns(_unrounded(frame[name], exact[name]) for name in rounded)
    return pl.DataFrame([_as_shown(cells) for cells in frame])


def _unrounded(cells: pl.Series, exact: pl.Series) -> pl.Series:
    differs = (cells.cast(pl.Float64, strict=False) != exact).fill_null(False)
    return exact.cast(pl.String).zip_with(differs, cells)


def _as_shown(cells: pl.Series) -> pl.Series:
    """A workbook stores 3 as 3.0, and a date as its midnight."""
    if cells.dtype == pl.Float64:
        plain = cells.cast(pl.Int64, strict=False)
    elif cells.dtype == pl.Datetime:
        plain = cells.cast(pl.Date)
    else:
        return cells
    return plain if plain.cast(cells.dtype).equals(cells) else cells
