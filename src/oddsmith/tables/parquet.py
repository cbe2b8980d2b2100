"""Read a Parquet file, or many as one table. Their columns bring their own types."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from oddsmith.errors import InputError, listing
from oddsmith.files import FilePath
from oddsmith.tables.cells import Cells, counting
from oddsmith.tables.options import FileOptions
from oddsmith.tables.panics import hushing_panics
from oddsmith.tables.source import Source

_BLOCK_CELLS = 2**22
# Each row has a cost of its own downstream, however few its cells.
_BLOCK_ROWS = 2**18
# The most rows that common writers put in a group.
_ROW_GROUP = 2**20
_NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(source: Source) -> Iterator[Cells]:
    with _as_parquet(source.name):
        file = source.whole()
        yield from _blocks(_scan(file), file, source.name, 1, source.most_bytes)


def read_parquet_files(
    path: FilePath, files: Sequence[Path], options: FileOptions, most_bytes: int
) -> Iterator[Cells]:
    """Rows are numbered through all the files. A folder such as `year=2024` adds a column."""
    name = os.fspath(path)
    if not files or options.format not in (None, "parquet"):
        raise InputError(f"A folder or a glob must hold Parquet files, which {name} does not.")
    options.check_apply_to("parquet", name)
    scans, empties = [], []
    for file in files:
        with _as_parquet(str(file)):
            scans.append(_with_folders(_scan(file), file, Path(path)))
            empties.append(pl.DataFrame(schema=scans[-1].collect_schema()))
        if odd := set(empties[0].columns) ^ set(empties[-1].columns):
            raise InputError(f"Only one of {files[0]} and {file} has {listing(sorted(odd))}.")
    with _as_parquet(name):
        schema, first = pl.concat(empties, how="diagonal_relaxed").schema, 1
    for file, scan in zip(files, scans, strict=True):
        with _as_parquet(str(file)):
            for cells in _blocks(scan.cast(schema), file, name, first, most_bytes):
                first += cells.frame.height
                columns = list(map(cells.frame.get_column, schema))
                yield Cells(pl.DataFrame(columns), cells.lines, name, cells.line_word)


def _scan(file: Path | bytes) -> pl.LazyFrame:
    scan = pl.scan_parquet(file, glob=False, hive_partitioning=False)
    return scan.with_columns(
        _plain(pl.nth(at), dtype)
        for at, dtype in enumerate(scan.collect_schema().dtypes())
        if isinstance(dtype, pl.BaseExtension)
    )


def _plain(column: pl.Expr, dtype: pl.BaseExtension) -> pl.Expr:
    """Another library's own type, as what it stores. A period of pandas becomes its start."""
    if dtype.ext_name() != "pandas.period":
        return column.ext.storage()
    import pandas as pd

    frequency = json.loads(dtype.ext_metadata() or "")["freq"]

    def starts(ordinals: pl.Series) -> pl.Series:
        filled = ordinals.fill_null(pd.NaT.value).to_numpy()
        moments = pd.PeriodIndex.from_ordinals(filled, freq=frequency).start_time
        return pl.Series(moments.to_numpy("datetime64[us]"))

    return column.ext.storage().map_batches(starts, pl.Datetime("us"), is_elementwise=True)


def _with_folders(scan: pl.LazyFrame, file: Path, given: Path) -> pl.LazyFrame:
    """As text, so that they are typed like any cells and `zip=007` keeps its zeros."""
    folders = [each for each in file.parent.parts if each not in given.parts and "=" in each]
    pairs = [tuple(map(unquote, each.split("=", 1))) for each in folders]
    return scan.with_columns(
        pl.lit(None if value == _NULL_FOLDER else value, pl.String).alias(key)
        for key, value in pairs
        if key not in scan.collect_schema()
    )


def _blocks(
    scan: pl.LazyFrame, file: Path | bytes, name: str, first: int, most_bytes: int
) -> Iterator[Cells]:
    total, width = _collected(scan.select(pl.len())).item(), max(len(scan.collect_schema()), 1)
    step = min(min(_BLOCK_CELLS, most_bytes // 3) // width + 1, _BLOCK_ROWS)
    # Polars fetches a slice's whole row group, so a large one is read a few columns at a time.
    size = len(file) if isinstance(file, bytes) else file.stat().st_size
    group_size = size * min(_ROW_GROUP / max(total, 1), 1)
    count = max(int(width * 3 * most_bytes / group_size), 1)
    runs = [range(at, min(at + count, width)) for at in range(0, width, count)]
    scans = [scan.select(pl.nth(run)) for run in runs] if len(runs) > 1 else [scan]
    for start in range(0, max(total, 1), step):
        frame = pl.concat([_collected(each.slice(start, step)) for each in scans], how="horizontal")
        yield Cells(frame, counting(first + start, frame.height), name, "row")


def _collected(scan: pl.LazyFrame) -> pl.DataFrame:
    with hushing_panics():
        return scan.collect()


@contextmanager
def _as_parquet(name: str) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PanicException:
        raise InputError(f"{name} cannot be read as Parquet: it is damaged.") from None
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{name} cannot be read as Parquet: {cause}") from None
