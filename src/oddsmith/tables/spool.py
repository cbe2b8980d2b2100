"""Parse a file once into typed blocks on disk, for a table that is larger than memory."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddsmith.arrays import Array
from oddsmith.encoding.reading import Reading
from oddsmith.errors import InputError
from oddsmith.rows.on_disk import DiskBlocks, block_size
from oddsmith.tables.cells import Cells
from oddsmith.tables.libsvm import FEATURES, LABEL, sparse_features
from oddsmith.tables.options import FileOptions
from oddsmith.tables.streamed_column import Disagreement, StreamedColumn, blanks
from oddsmith.tables.table import Table, Typist, columns_by_remark

# About what one level of a category costs, from its text to its coefficient's history.
_BYTES_PER_LEVEL = 1000


class Wishes(NamedTuple):
    """By the columns' names in the file."""

    dropped: Collection[str]
    categorical: Collection[str]
    needed: Collection[str]
    """Those that must not be given up as identifiers."""


class Spooled(NamedTuple):
    blocks: DiskBlocks[Table]
    outline: Table
    """No rows, but the columns' types and all that was decided."""
    identifiers: list[str]
    """The columns that were given up, which the blocks lack."""


class _Kept(NamedTuple):
    frame: pl.DataFrame
    lines: pl.Series
    matrix: Any

    @property
    def size(self) -> int:
        """Once encoded."""
        entries = 0 if self.matrix is None else self.matrix.nnz
        return len(self.lines) * (8 * self.frame.width + 32) + 12 * entries

    def __reduce__(self) -> tuple[Any, ...]:
        """As NumPy's arrays, which go to disk and back with no copy. Polars' own take several."""
        columns = {each.name: _as_arrays(each) for each in self.frame if each.count()}
        return _restored, (columns, self.lines.to_numpy(), self.matrix)


def _as_arrays(values: pl.Series) -> tuple[Array, Array]:
    """The values, and the rows that have none."""
    values = values.cast(pl.Float64) if values.dtype == pl.Int128 else values
    return values.fill_null(strategy="zero").to_numpy(), np.flatnonzero(values.is_null().to_numpy())


def _restored(columns: dict[str, tuple[Array, Array]], lines: Array, matrix: Any) -> _Kept:
    def series(values: Array, gaps: Array) -> pl.Series:
        return pl.Series(values).scatter(gaps, None) if len(gaps) else pl.Series(values)

    frame = pl.DataFrame({name: series(*arrays) for name, arrays in columns.items()})
    return _Kept(frame, pl.Series(lines), matrix)


def spool(
    blocks: Iterable[Cells],
    again: Callable[[], Iterable[Cells]] | None,
    options: FileOptions,
    wishes: Wishes,
    budget: int,
) -> Spooled:
    """`again` starts the file afresh, for a column that turns out not to be what it seemed."""
    faults: dict[str, InputError] = {}
    while True:
        try:
            return _Spooler(options, wishes, budget, faults).run(blocks)
        except Disagreement as fault:
            if again is None:
                raise
            faults[fault.column] = InputError(str(fault))
        blocks = again()


class _Spooler:
    def __init__(
        self, options: FileOptions, wishes: Wishes, budget: int, faults: dict[str, InputError]
    ) -> None:
        self._options, self._wishes, self._budget, self._faults = options, wishes, budget, faults
        self._columns: dict[str, Any] = {}
        self._notes: list[str] = []
        self._base, self._end = 1, 0

    def run(self, blocks: Iterable[Cells]) -> Spooled:
        kept = DiskBlocks(self._gathered(self._typed(blocks)), self._budget)
        if not len(kept):
            raise InputError(f"{self._cells.source} has no rows of data.")
        identifiers = [name for name, each in self._columns.items() if each.is_identifier]
        for name in identifiers:
            del self._columns[name]
        for column in self._columns.values():
            column.settle(self._cells)
        self._readings = {name: column.reading for name, column in self._columns.items()}
        if self._cells.sparse:
            width = max(self._end - self._base, 0)
            self._readings[FEATURES] = Reading("sparse", base=1 if self._base else 0, width=width)
        tables = kept.viewed(self._table)
        (first,) = tables.some({0: lambda table: table.keeping(table.cells.lines < 0)})
        remarks = columns_by_remark({name: each.remarks for name, each in self._columns.items()})
        cells = replace(first.cells, notes=self._notes)
        return Spooled(tables, replace(first, cells=cells, remarks=remarks), identifiers)

    def _typed(self, blocks: Iterable[Cells]) -> Iterator[_Kept]:
        typist = Typist(self._columns)
        for cells in blocks:
            self._cells = replace(cells, frame=pl.DataFrame(), lines=cells.lines.clear())
            self._notes += cells.notes
            # A later line of JSON can bring a new key.
            for name in [LABEL] if cells.sparse else cells.frame.columns:
                if name not in self._columns and name not in self._wishes.dropped:
                    self._columns[name] = self._column(name)
            if len(cells.lines):
                matrix = self._sparse(cells) if cells.sparse else None
                yield _Kept(typist.type(cells).frame, cells.lines, matrix)

    def _column(self, name: str) -> StreamedColumn:
        return StreamedColumn(
            name,
            self._options,
            self._budget // _BYTES_PER_LEVEL,
            categorical=name in self._wishes.categorical,
            is_needed=name in self._wishes.needed,
            fault=self._faults.get(name),
        )

    def _sparse(self, cells: Cells) -> Any:
        """Counted from 0 for now. Only the end of the file shows that it has no index 0."""
        matrix = sparse_features(cells, Reading("sparse", base=0)).matrix
        self._base = int(matrix.indices.min(initial=self._base))
        self._end = max(self._end, matrix.shape[1])
        return matrix

    def _gathered(self, pieces: Iterable[_Kept]) -> Iterator[_Kept]:
        """Text is parsed in small blocks, since its cells are bulky. Passes want larger ones."""
        held: list[_Kept] = []
        for piece in pieces:
            if held and sum(each.size for each in held) + piece.size / 2 > block_size(self._budget):
                yield self._joined(held)
                held = []
            held.append(piece)
        if held:
            yield self._joined(held)

    def _joined(self, pieces: list[_Kept]) -> _Kept:
        frames, lines, matrices = zip(*pieces, strict=True)
        matrix = None
        if self._cells.sparse:
            from scipy.sparse import vstack

            for each in matrices:
                each.resize(each.shape[0], self._end)
            matrix = vstack(matrices)
        return _Kept(pl.concat(frames, how="diagonal_relaxed"), pl.concat(lines), matrix)

    def _table(self, kept: _Kept) -> Table:
        stored, nothing = kept.frame.to_dict(), blanks(len(kept.lines))
        frame = pl.DataFrame(
            {name: each.values(stored.get(name, nothing)) for name, each in self._columns.items()}
        )
        matrix = kept.matrix
        if matrix is not None:
            entries = matrix.data, matrix.indices - self._base, matrix.indptr
            matrix = type(matrix)(entries, (frame.height, self._readings[FEATURES].width))
        cells = replace(self._cells, frame=frame, lines=kept.lines)
        return Table(frame, cells, self._readings, {}, matrix)
