"""Write a file's own cells back out, with new columns beside them, one block at a time."""

import csv
import gzip
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from oddsmith.errors import InputError, listing
from oddsmith.files import writing
from oddsmith.tables.cells import Cells
from oddsmith.tables.source import format_of_name

Block = tuple[Cells, pl.DataFrame]
"""The user's cells, and the columns to add."""

# A spreadsheet runs a cell that starts like this, unless it is a number.
_FORMULA = r"^[=+\-@\t\r]"


def check_writable(path: Path) -> None:
    format, packed = format_of_name(path.name), path.suffix.lower()
    if (
        format not in ("csv", "parquet")
        or packed in (".xls", ".bz2", ".xz", ".zst", ".zip")
        or (format, packed) == ("parquet", ".gz")
    ):
        raise InputError(f"Cannot write {path}: choose a .csv, .tsv, .csv.gz or .parquet file.")


def write_blocks(path: Path, blocks: Iterable[Block]) -> None:
    """The name's ending chooses the format."""
    if format_of_name(path.name) == "parquet":
        _write_parquet(path, blocks)
        return
    suffixes = [suffix.lower() for suffix in path.suffixes]
    with writing(path) as stream:
        for text in csv_text(blocks, "\t" if ".tsv" in suffixes[-2:] else ","):
            # Level 1 is five times as fast as the default, for a file a fifth larger.
            stream.write(gzip.compress(text, 1, mtime=0) if suffixes[-1:] == [".gz"] else text)


def csv_text(blocks: Iterable[Block], separator: str = ",") -> Iterator[bytes]:
    columns: list[str] | None = None
    for cells, added in blocks:
        text = io.BytesIO()
        if columns is None:
            columns = cells.frame.columns
            header = io.StringIO()
            names = [*(cells.header or columns), *added.columns]
            csv.writer(header, delimiter=separator, lineterminator="\n").writerow(names)
            text.write(header.getvalue().encode())
        if late := cells.frame.columns[len(columns) :]:
            raise InputError(
                f"{cells.source} first holds {listing(late)} after {cells.line_word} "
                f"{cells.lines[0] - 1}, too late for a CSV header. Write a .parquet file instead."
            )
        frame = cells.frame.hstack(added.with_columns(_inert(pl.col(pl.String))))
        try:
            frame.write_csv(text, separator=separator, include_header=False)
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"{cells.source} cannot be copied to CSV: {str(error).splitlines()[0]}. "
                "Write a .parquet file instead."
            ) from None
        yield text.getvalue()


def _inert(text: pl.Expr) -> pl.Expr:
    is_formula = text.str.contains(_FORMULA) & text.cast(pl.Float64, strict=False).is_null()
    return pl.when(is_formula).then("'" + text).otherwise(text).name.keep()


def _write_parquet(path: Path, blocks: Iterable[Block]) -> None:
    """Polars cannot append to Parquet, so the blocks wait on disk and are then streamed into it."""
    with writing(path) as stream, TemporaryDirectory(prefix=".oddsmith", dir=path.parent) as folder:
        parts = []
        for number, (cells, added) in enumerate(blocks):
            part = Path(folder, f"{number}.arrow")
            cells.frame.hstack(added).write_ipc(part, compression="lz4")
            parts.append(pl.scan_ipc(part, glob=False))
            order = [*cells.frame.columns, *added.columns]
        whole = pl.concat(parts, how="diagonal", parallel=False)
        whole.select(pl.selectors.by_name(order)).sink_parquet(stream)
