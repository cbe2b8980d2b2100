"""`oddsmith.read_table`: the commands' reader, for Python."""

import sys
from collections.abc import Sequence
from typing import Any, Literal

import polars as pl

from oddsmith.encoding.reading import Reading
from oddsmith.errors import InputError
from oddsmith.files import FilePath
from oddsmith.tables.libsvm import LABEL
from oddsmith.tables.options import FileOptions
from oddsmith.tables.table import Typist, fresh_readers, whole_cells


def read_table(
    path: FilePath,
    *,
    format: str | None = None,
    sheet: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    missing: Sequence[str] = (),
    keep_case: bool = False,
    categorical: Sequence[str] = (),
    drop: Sequence[str] = (),
    base: Literal[0, 1] | None = None,
    width: int | None = None,
    verbose: bool = True,
) -> Any:
    """Read a CSV, TSV, Excel, Parquet or JSON Lines file into a typed Polars frame.

    Columns hold numbers, booleans or text, with nulls for missing cells. Dates become days since
    1970-01-01. A LIBSVM file gives a pair instead: a SciPy CSR array and the labels. What is
    ambiguous raises `InputError`, which names the line and the option that settles it.

    Args:
        path: The file, which may be compressed, or "-" for standard input.
        format: "csv", "tsv", "excel", "parquet", "jsonl" or "libsvm".
        sheet: The name of a workbook's sheet, or its number from 1.
        separator: The character between cells.
        header: False names the columns column_1, column_2 and so on.
        skip: The number of lines above the table.
        encoding: The text's encoding, if it is not UTF-8.
        decimal: The decimal mark, "." or ",".
        dates: "dmy", "mdy" or "ymd", for dates such as 01/02/2024.
        missing: More cells that mean "no value".
        keep_case: Keep text apart that differs only in letter case.
        categorical: Columns of codes, to read as whole numbers or else as text.
        drop: Columns to leave out unread.
        base: LIBSVM's first index. For a test file, pass the training file's.
        width: LIBSVM's number of features. For a test file, pass the training file's.
        verbose: Say on standard error what was decided.
    """
    options = FileOptions(
        format, sheet, separator, header, skip, encoding, decimal, dates, missing, keep_case
    )
    cells = whole_cells(path, options)
    if not cells.sparse and (base, width) != (None, None):
        raise InputError(f"`base` and `width` apply to LIBSVM, and {cells.source} is not that.")
    if base not in (None, 0, 1) or (width or 0) < 0:
        raise InputError("`base` must be 0 or 1, and `width` cannot be negative.")
    readers = fresh_readers(cells, options, _listed(drop), _listed(categorical))
    table = Typist(readers, Reading("sparse", base=base, width=width)).type(cells)
    if verbose:
        for note in table.notes():
            print(note, file=sys.stderr)
    if table.matrix is not None:
        return table.matrix, table.frame[LABEL].to_numpy()
    return table.frame.with_columns(pl.col(pl.Enum).cast(pl.String))


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
