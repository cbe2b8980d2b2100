"""From a file to typed columns, with a record of what was decided."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from oddsmith.encoding.reading import Reading
from oddsmith.errors import InputError, listing
from oddsmith.files import FilePath, files_in
from oddsmith.tables.cells import Cells, data_rows, joined, with_plain_names
from oddsmith.tables.column import Typed
from oddsmith.tables.deciding import ColumnReader
from oddsmith.tables.libsvm import FEATURES, LABEL, sparse_features
from oddsmith.tables.names import find_columns, near_matches
from oddsmith.tables.numbers import shown_decimal_mark
from oddsmith.tables.options import FileOptions
from oddsmith.tables.parquet import read_parquet_files
from oddsmith.tables.source import Source, opened

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_READERS = {
    "csv": "delimited",
    "tsv": "delimited",
    "excel": "excel",
    "parquet": "parquet",
    "jsonl": "json_lines",
    "libsvm": "libsvm",
    "vw": "vw",
}
_ROWS_FOR_THREADS = 20_000


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    """Numbers, dates as days since 1970, booleans and text (Enum or String); null if missing."""
    cells: Cells
    """The same rows as the file holds them, with every column."""
    readings: dict[str, Reading]
    remarks: dict[str, list[str]]
    """For each decision, the columns that it touched."""
    matrix: csr_array | None = None
    """A LIBSVM file's features. Their reading is under FEATURES, and `frame` holds LABEL."""
    ignored_values: int = 0
    """How many LIBSVM values had an index that the known reading lacks."""

    def notes(self, columns: Iterable[str] | None = None) -> list[str]:
        """What was decided about the file, and about all its columns or the given ones."""
        wanted = set(self.readings if columns is None else columns)
        touched = {
            remark: [name for name in names if name in wanted]
            for remark, names in self.remarks.items()
        }
        return [*self.cells.notes, *sentences(touched, self.ignored_values)]

    def keeping(self, rows: pl.Series) -> Self:
        matrix = None if self.matrix is None else self.matrix[rows.to_numpy()]
        frame, cells = self.frame.filter(rows), self.cells.keeping(rows)
        return replace(self, frame=frame, cells=cells, matrix=matrix)

    def features(self) -> Any:
        """What an Encoder takes."""
        return self.frame if self.matrix is None else self.matrix


def columns_by_remark(remarks: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    columns = defaultdict(list)
    for name, own in remarks.items():
        for remark in own:
            columns[remark].append(name)
    return dict(columns)


def sentences(remarks: Mapping[str, Collection[str]], ignored_values: int = 0) -> list[str]:
    said = [f"{remark} {listing(names)}." for remark, names in remarks.items() if names]
    if ignored_values:
        said.append(f"Ignored values whose index the model lacks: {ignored_values:,}.")
    return said


def read_cells(path: FilePath, options: FileOptions, most_bytes: int = 2**30) -> Iterator[Cells]:
    """A file's rows in blocks, before typing. There is always at least one block.

    `path` may also be a folder or a glob of Parquet files.
    """
    if (files := files_in(path)) is not None:
        yield from map(with_plain_names, read_parquet_files(path, files, options, most_bytes))
        return
    with opened(path, options) as source:
        yield from source_cells(replace(source, most_bytes=most_bytes))


def source_cells(source: Source) -> Iterator[Cells]:
    reader = _READERS[source.format]
    read = getattr(import_module(f"oddsmith.tables.{reader}"), f"read_{reader}")
    blocks = map(with_plain_names, read(source))
    return data_rows(blocks) if reader in ("delimited", "excel") else blocks


def whole_cells(path: FilePath, options: FileOptions) -> Cells:
    return all_cells(read_cells(path, options))


def all_cells(blocks: Iterable[Cells]) -> Cells:
    cells = joined(blocks)
    if cells.lines.is_empty():
        raise InputError(f"{cells.source} has no rows of data.")
    return cells


def load_table(
    path: FilePath,
    options: FileOptions,
    *,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    only: Callable[[list[str]], Collection[str]] | None = None,
) -> Table:
    """Read a whole file, deciding what each column holds. `only` picks from the columns' names."""
    cells = whole_cells(path, options)
    readers = fresh_readers(cells, options, drop, categorical)
    if only:
        wanted = only(list(readers))
        readers = {name: reader for name, reader in readers.items() if name in wanted}
    return Typist(readers, Reading("sparse")).type(cells)


def fresh_readers(
    cells: Cells, options: FileOptions, drop: Sequence[str], categorical: Sequence[str]
) -> dict[str, ColumnReader]:
    if cells.sparse and (drop or categorical):
        raise InputError("--drop and --categorical need named columns, which LIBSVM lacks.")
    if cells.is_vw:
        raise InputError(f"{cells.source} is in Vowpal Wabbit's format: use `oddsmith online`.")
    columns = [LABEL] if cells.sparse else cells.frame.columns
    left_out = {*find_columns(drop, columns), *_unnamed_and_empty(cells)}
    categories = set(find_columns(categorical, columns))
    return {
        name: ColumnReader(options, categorical=name in categories)
        for name in columns
        if name not in left_out
    }


def _unnamed_and_empty(cells: Cells) -> list[str]:
    """The columns that a separator at the end of each line leaves."""
    named = zip(cells.header or (), cells.frame.iter_columns(), strict=False)
    return [each.name for name, each in named if not name.strip() and each.count() == 0]


class Typist:
    """Types the blocks of one file, carrying what each shows over to the next."""

    def __init__(self, readers: dict[str, ColumnReader], sparse: Reading | None = None) -> None:
        """With a `sparse` reading, a LIBSVM file's features are parsed as well as its label."""
        self._readers, self._sparse = readers, sparse
        self._file_mark: str | None = None

    def type(self, cells: Cells) -> Table:
        sources = self._sources(cells)
        typed = dict(zip(self._readers, self._read(cells, sources), strict=True))
        values = {name: each.values for name, each in typed.items()}
        frame = pl.DataFrame(values or None, height=len(cells.lines))
        readings = {name: each.reading for name, each in typed.items()}
        renamed = {
            name: [f"Took the column {at!r} for"] * (at != name) for name, at in sources.items()
        }
        remarks = columns_by_remark(
            {name: [*renamed[name], *typed[name].remarks] for name in typed}
        )
        if not (cells.sparse and self._sparse):
            return Table(frame, cells, readings, remarks)
        sparse = sparse_features(cells, self._sparse)
        readings[FEATURES] = self._sparse = sparse.reading
        return Table(frame, cells, readings, remarks, sparse.matrix, sparse.ignored)

    def _sources(self, cells: Cells) -> dict[str, str]:
        sources = near_matches(self._readers, cells.frame.columns)
        if absent := [name for name in self._readers if name not in sources]:
            raise InputError(
                f"{cells.source} lacks the {'column' if len(absent) == 1 else 'columns'} "
                f"{listing(absent)}. It has {listing(cells.frame.columns)}."
            )
        return sources

    def _read(self, cells: Cells, sources: Mapping[str, str]) -> list[Typed]:
        self._file_mark = self._file_mark or shown_decimal_mark(cells.frame)
        columns = cells.frame.to_dict()

        def read(name: str) -> Typed:
            return self._readers[name].read(columns[sources[name]], cells, self._file_mark)

        if cells.frame.height < _ROWS_FOR_THREADS:
            return list(map(read, self._readers))
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            return list(pool.map(read, self._readers))
