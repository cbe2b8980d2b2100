"""The text formats as lines: the kernel reads the regular ones, and the rest become Cells."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from oddsmith.arrays import IntArray
from oddsmith.encoding.hashing import Cross
from oddsmith.encoding.namespaces import written_features
from oddsmith.errors import InputError
from oddsmith.kernels import scanning
from oddsmith.kernels.scanning import Fields, Scan
from oddsmith.kernels.text import PADDING
from oddsmith.online.faults import Faults
from oddsmith.online.recycling import Recycler
from oddsmith.tables import vw
from oddsmith.tables.cells import Cells
from oddsmith.tables.delimited import open_delimited
from oddsmith.tables.json_lines import json_frame, json_record
from oddsmith.tables.source import Source

_ZERO = np.zeros(1, np.int64)
NO_FIELDS = Fields(
    _ZERO, _ZERO, _ZERO, _ZERO, np.full(1, np.inf), np.zeros(0), 0, 0, True, False, -1.0
)
"""With these no line is regular, so a scan only finds the rows."""

_LIBSVM_EXTRAS = re.compile(rb"#.*|[ \t]qid:\S+")
_LIBSVM_LABEL = re.compile(rb"(?m)^[ \t]*(\S+)")


class Lines(ABC):
    separator: str | None = None
    notes: Sequence[str] = ()

    def __init__(self, source: Source, blocks: Iterator[bytes], first_line: int = 1) -> None:
        self.source, self.first_line = source, first_line
        self.blocks = map(_with_line_feeds, filter(None, blocks))
        self._texts, self._scans = Recycler(), Recycler()

    def release_memory(self) -> None:
        self._texts.release()
        self._scans.release()

    def scan(self, block: bytes, fields: Fields) -> Scan:
        (padded,) = self._texts.empty([len(block) + 2 * PADDING], ["u1"])
        text = padded[PADDING:-PADDING]
        padded[:PADDING], text[:], padded[-PADDING:] = 0, np.frombuffer(block, np.uint8), 0
        n_rows = scanning.count_lines(text)
        sizes = [n_rows + 1] * 5 + [self._most_features(len(block), n_rows, fields) + 4] * 3
        room = Scan(*self._scans.empty(sizes, ("i8", "i8", "i1", "f8", "i8", "u4", "f8", "u4")))
        count = self._fill(text, fields, room)
        ends = count + 1, count + 1, count, count, count + 1, *[room.starts[count]] * 3
        return Scan._make(array[:end] for array, end in zip(room, ends, strict=True))

    def _most_features(self, n_bytes: int, n_rows: int, fields: Fields) -> int:
        """`a ` makes one, and `a:5 ` two."""
        return n_bytes // 2

    def _fill(self, text: IntArray, fields: Fields, room: Scan) -> int:
        return scanning.scan_vw(text, fields, room)

    def cells(self, texts: Sequence[bytes], lines: Sequence[int], faults: Faults) -> Cells:
        """Empty lines are left out, and so are bad ones, which go into `faults`."""
        frame, kept = self._quickly(b"".join(texts), len(texts)), lines
        if frame is None:
            rows = {}
            for text, line in zip(texts, lines, strict=True):
                try:
                    if text.strip() and (row := self._record(text, line)) is not None:
                        rows[line] = row
                except InputError as error:
                    faults[line] = str(error)
                except UnicodeError:
                    faults[line] = f"{self._place(line)} is not UTF-8 text. Pass --encoding."
            frame, kept = self._frame(list(rows.values())), list(rows)
        numbers = pl.Series(kept, dtype=pl.Int64)
        return self._described(Cells(frame, numbers, self.source.name, separator=self.separator))

    def _place(self, line: int) -> str:
        return f"{self.source.name}, line {line}"

    def _quickly(self, block: bytes, count: int) -> pl.DataFrame | None:
        return None

    def _described(self, cells: Cells) -> Cells:
        return cells

    @abstractmethod
    def _record(self, text: bytes, line: int) -> object: ...

    @abstractmethod
    def _frame(self, rows: list) -> pl.DataFrame: ...


class Delimited(Lines):
    separator: str

    def __init__(self, source: Source) -> None:
        self._parser, self._layout, blocks = open_delimited(source)
        super().__init__(source, blocks, self._layout.first_line)
        self.separator, self.notes = self._parser.separator, self._layout.notes

    def _most_features(self, n_bytes: int, n_rows: int, fields: Fields) -> int:
        return min(n_bytes, 2 * fields.n_hashed * n_rows)

    def _fill(self, text: IntArray, fields: Fields, room: Scan) -> int:
        # Spaces may come in runs, and the other separators here can be part of a number.
        is_regular = self.separator not in " .+-eE0123456789"
        separator = ord(self.separator)
        return scanning.scan_delimited(text, separator, fields if is_regular else NO_FIELDS, room)

    def _quickly(self, block: bytes, count: int) -> pl.DataFrame | None:
        parsed = self._parser.quickly(block, 1, self._layout)
        return parsed[0] if parsed and parsed[0].height == count else None

    def _record(self, text: bytes, line: int) -> object:
        return self._parser.record(text, line, self._layout)

    def _frame(self, rows: list) -> pl.DataFrame:
        return pl.DataFrame(rows, dict.fromkeys(self._layout.names, pl.String), orient="row")

    def _described(self, cells: Cells) -> Cells:
        return replace(cells, header=self._layout.header)


class Vw(Lines):
    """LIBSVM is the same, but for the bar."""

    crosses: Sequence[Cross] | None = None
    """Once these are set, each line's features are checked too."""

    def __init__(self, source: Source) -> None:
        blocks = source.blocks()
        if source.format == "libsvm":
            blocks = map(_libsvm_as_vw, blocks)
        super().__init__(source, blocks)

    def _record(self, text: bytes, line: int) -> object:
        record = vw.vw_record(text, self._place(line))
        if self.crosses is not None:
            try:
                written_features(record[-1] or "", self.crosses)
            except InputError as error:
                raise InputError(f"{self._place(line)}: {error}.") from None
        return record

    def _frame(self, rows: list) -> pl.DataFrame:
        return pl.DataFrame(rows, dict.fromkeys(vw.COLUMNS, pl.String), orient="row")

    def _described(self, cells: Cells) -> Cells:
        return replace(cells, is_vw=True)


class JsonLines(Lines):
    """No line is regular. A key that no row of a block has is a column of blanks."""

    def __init__(self, source: Source) -> None:
        super().__init__(source, source.blocks())

    def _fill(self, text: IntArray, fields: Fields, room: Scan) -> int:
        return super()._fill(text, NO_FIELDS, room)

    def _quickly(self, block: bytes, count: int) -> pl.DataFrame | None:
        return json_frame(block, count) if count else None

    def _record(self, text: bytes, line: int) -> object:
        return json_record(text, self._place(line)) or None

    def _frame(self, rows: list) -> pl.DataFrame:
        return pl.DataFrame(rows, {key: pl.String for row in rows for key in row})


FORMATS: dict[str, Callable[[Source], Lines]] = {
    "csv": Delimited,
    "tsv": Delimited,
    "vw": Vw,
    "libsvm": Vw,
    "jsonl": JsonLines,
}


def _libsvm_as_vw(block: bytes) -> bytes:
    return _LIBSVM_LABEL.sub(rb"\1 |", _LIBSVM_EXTRAS.sub(b"", _with_line_feeds(block)))


def _with_line_feeds(block: bytes) -> bytes:
    """Old Macs end a line with a carriage return alone."""
    if block.find(b"\n", 0, -1) < 0 and block.find(b"\r", 0, -2) >= 0:
        block = block.replace(b"\r", b"\n")
    return block if block.endswith(b"\n") else block + b"\n"
