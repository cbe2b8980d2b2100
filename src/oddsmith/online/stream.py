"""A file or a pipe as batches, in order and in constant memory."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddsmith.arrays import IntArray
from oddsmith.errors import InputError
from oddsmith.kernels.scanning import Scan
from oddsmith.online.faults import Faults
from oddsmith.online.formats import FORMATS, NO_FIELDS, Lines, Vw
from oddsmith.online.ftrl import Batch
from oddsmith.online.reading import RowReader
from oddsmith.rows.sparse import Sparse
from oddsmith.rows.threads import thread_count
from oddsmith.tables.cells import Cells, joined, with_plain_names
from oddsmith.tables.source import Source
from oddsmith.tables.table import source_cells

HEAD_ROWS = 10_000
# The learner takes one core, and this many readers keep it fed.
_MOST_READERS = 3
_MOST_FEATURES_IN_BLOCK = 2**23


class Piece(NamedTuple):
    """Good rows, with the lines that they came from and a way back to their cells."""

    batch: Batch
    lines: IntArray
    cells_at: Callable[[IntArray], Cells]
    """Takes line numbers."""

    def take(self, rows: slice) -> Piece:
        return Piece(self.batch.take(rows), self.lines[rows], self.cells_at)


class Stream:
    """`head` holds the first rows, from which to settle the types before asking for `pieces`."""

    def __init__(self, source: Source, skips_bad_lines: bool) -> None:
        self._source = source = replace(source, is_live=not source.rest.seekable())
        self._skips_bad_lines = skips_bad_lines
        self.head_faults: Faults = {}
        self.n_bad = self.n_unlabelled = 0
        self.first_fault: str | None = None
        self._lines: Lines | None = None
        self._blocks: Iterator[Any]
        if source.format in FORMATS:
            self._lines = FORMATS[source.format](source)
            self.head, self._blocks = self._text_head(self._lines)
        else:
            self.head, self._blocks = _typed_head(source_cells(source))
        if self.head.lines.is_empty():
            cause = self.head_faults[min(self.head_faults)] if self.head_faults else None
            raise InputError(cause or f"{source.name} has no rows of data.")

    def _text_head(self, lines: Lines) -> tuple[Cells, Iterator[bytes]]:
        texts: list[bytes] = []
        taken, numbers, line = [], [], lines.first_line
        for block in lines.blocks:
            taken.append(block)
            scan = lines.scan(block, NO_FIELDS)
            rows = np.arange(min(len(scan.labels), HEAD_ROWS - len(texts)))
            texts += _texts(block, scan, rows)
            numbers += (line + scan.lines[rows]).tolist()
            line += int(scan.lines[-1])
            if len(texts) == HEAD_ROWS:
                break
        head = with_plain_names(lines.cells(texts, numbers, self.head_faults))
        return replace(head, notes=list(lines.notes)), chain(taken, lines.blocks)

    def pieces(self, reader: RowReader) -> Iterator[Piece]:
        """Unless bad lines are skipped, the first one is raised once the rows above it are out."""
        read = self._from_text(self._lines, reader) if self._lines else self._from_cells(reader)
        for piece, faults in read:
            if faults:
                line = min(faults)
                # While types were open, the message could also say how to choose another.
                is_first = line == min(self.head_faults, default=None)
                message = (self.head_faults if is_first else faults)[line]
                if not self._skips_bad_lines:
                    yield piece.take(slice(int(np.searchsorted(piece.lines, line))))
                    raise InputError(f"{message} To go on past such lines, pass --skip-bad-lines.")
                self.n_bad += len(faults)
                self.first_fault = self.first_fault or message
            yield piece

    def _from_cells(self, reader: RowReader) -> Iterator[tuple[Piece, Faults]]:
        for cells in self._blocks:
            faults: Faults = {}
            batch, kept, unlabelled = reader.from_cells(cells, faults)
            self.n_unlabelled += unlabelled

            def cells_at(lines: IntArray, kept: Cells = kept) -> Cells:
                return kept.keeping(kept.lines.is_in(pl.Series(lines).implode()))

            yield Piece(batch, kept.lines.to_numpy(), cells_at), faults

    def _from_text(self, lines: Lines, reader: RowReader) -> Iterator[tuple[Piece, Faults]]:
        if isinstance(lines, Vw):
            lines.crosses = reader.term.crosses

        def scanned(block: bytes) -> tuple[bytes, Scan, Batch]:
            scan = lines.scan(block, reader.fields if _is_utf8(block) else NO_FIELDS)
            return block, scan, reader.from_scan(scan)

        line, blocks = lines.first_line, self._blocks
        if crosses := len(reader.term.crosses):
            blocks = _cut(lines, blocks, _MOST_FEATURES_IN_BLOCK // (8 * crosses))
        # A thread that waits on a silent pipe could not be stopped.
        for block, scan, batch in (map if self._source.is_live else _ahead)(scanned, blocks):
            yield self._completed(lines, reader, block, scan, batch, line)
            line += int(scan.lines[-1])
        lines.release_memory()

    def _completed(
        self, lines: Lines, reader: RowReader, block: bytes, scan: Scan, batch: Batch, line: int
    ) -> tuple[Piece, Faults]:
        """Put the rows that the kernel left in their places among the rest."""
        numbers, faults = line + scan.lines[:-1], dict[int, str]()

        def cells_at(wanted: IntArray) -> Cells:
            texts = _texts(block, scan, np.searchsorted(numbers, wanted))
            return with_plain_names(lines.cells(texts, wanted.tolist(), faults))

        is_regular = batch.labels >= 0
        if is_regular.all():
            return Piece(batch, numbers, cells_at), faults
        others, kept, unlabelled = reader.from_cells(cells_at(numbers[~is_regular]), faults)
        self.n_unlabelled += unlabelled
        every = np.append(numbers, kept.lines.to_numpy())
        rows = np.flatnonzero(np.append(is_regular, np.ones(len(kept.lines), bool)))
        rows = rows[np.argsort(every[rows], kind="stable")]
        return Piece(_stacked(batch, others).take(rows), every[rows], cells_at), faults


def _typed_head(blocks: Iterator[Cells]) -> tuple[Cells, Iterator[Cells]]:
    taken: list[Cells] = []
    while sum(len(each.lines) for each in taken) < HEAD_ROWS and (block := next(blocks, None)):
        taken.append(block)
    first = joined(taken)
    head = replace(first, frame=first.frame[:HEAD_ROWS], lines=first.lines[:HEAD_ROWS])
    return head, chain(taken, blocks)


def _texts(block: bytes, scan: Scan, rows: IntArray) -> list[bytes]:
    bounds = scan.offsets[rows].tolist(), scan.offsets[rows + 1].tolist()
    return [block[begin:end] for begin, end in zip(*bounds, strict=True)]


def _cut(lines: Lines, blocks: Iterator[bytes], most_rows: int) -> Iterator[bytes]:
    """Many crosses would make a whole block's features too large to hold."""
    for block in blocks:
        if len(block) < 64 * most_rows:
            yield block
            continue
        begins = lines.scan(block, NO_FIELDS).offsets[:-1:most_rows].tolist()
        yield from map(block.__getitem__, map(slice, begins, [*begins[1:], None], strict=False))


def _is_utf8(block: bytes) -> bool:
    try:
        return block.isascii() or bool(block.decode())
    except UnicodeError:
        return False


def _stacked(top: Batch, bottom: Batch) -> Batch:
    first, second = top.features, bottom.features
    assert first.values is not None and second.values is not None
    features = Sparse(
        np.append(first.starts, first.starts[-1] + second.starts[1:]),
        np.append(first.columns, second.columns),
        np.append(first.values, second.values),
        first.width,
    )
    return Batch(
        features, np.append(top.labels, bottom.labels), np.append(top.weights, bottom.weights)
    )


def _ahead(work: Callable[[bytes], Any], blocks: Iterator[bytes]) -> Iterator[Any]:
    """`map`, with the next few blocks read and worked on in other threads."""
    count = min(thread_count(), _MOST_READERS)

    def finish(reading: Future[bytes | None]) -> Any:
        block = reading.result()
        return None if block is None else work(block)

    with ThreadPoolExecutor(1) as file_reader, ThreadPoolExecutor(count) as workers:
        pending: deque[Future[Any]] = deque()
        while True:
            while len(pending) <= count:
                pending.append(workers.submit(finish, file_reader.submit(next, blocks, None)))
            if (result := pending.popleft().result()) is None:
                return
            yield result
