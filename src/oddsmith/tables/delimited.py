"""Read CSV and TSV files as text cells.

Polars parses each block. It pads short rows in silence and cannot name a line, so a block that
is not perfectly regular goes to the standard library's slower, more forgiving parser.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

import polars as pl

from oddsmith.errors import InputError
from oddsmith.tables.cells import Cells, counting
from oddsmith.tables.layout import HEAD_ROWS, Layout, Row, find_layout, is_figure
from oddsmith.tables.source import LONGEST_LINE, Source

_HEAD_BYTES = 2**18
_LINE_END = re.compile(rb"\r\n?|\n")
_EXCEL_HINT = re.compile(rb'"?sep=([ -~\t])"?[\r\n]')
_WELL_QUOTED = re.compile(rb'(?:[^"]++|(?<![^,;|\s])"(?:[^"]++|"")*+"(?![^,;|\s]))*+')
_ESCAPE = re.compile(rb'\\[\\"]')


def read_delimited(source: Source) -> Iterator[Cells]:
    parser, layout, blocks = open_delimited(source)
    line, notes = layout.first_line, layout.notes
    for block in blocks:
        frame, lines, line = parser.quickly(block, line, layout) or parser.slowly(
            block, line, layout
        )
        yield Cells(frame, lines, source.name, "line", layout.header, parser.separator, notes)
        notes = []


def open_delimited(source: Source) -> tuple[Parser, Layout, Iterator[bytes]]:
    """Find the separator and the header. The blocks hold the text that follows."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    blocks = map(_with_doubled_quotes, source.blocks(quoted=True))
    first = next(blocks, b"")
    if 4 * first.count(0, 0, 200) > len(first[:200]):
        raise InputError(
            f"{source.name} is not UTF-8 text: it is full of zero bytes. If it is a table, try "
            "--encoding utf-16, or else --encoding utf-16-le."
        )
    hint = _EXCEL_HINT.match(first)
    skip = source.options.skip or (1 if hint else 0)
    first = _after_lines(first, skip)
    separator = source.options.separator or (hint and hint[1].decode())
    separator = separator or ("\t" if source.format == "tsv" else _separator(first, source.name))
    parser = Parser(source.name, separator)
    layout = find_layout(parser.head(first, skip + 1), source.options, source.name, "line")
    if separator not in ",\t" and not source.options.separator:
        layout.notes.insert(0, f"Took {separator!r} as the separator.")
    return parser, layout, chain([_after_lines(first, layout.first_line - skip - 1)], blocks)


def _with_doubled_quotes(block: bytes) -> bytes:
    """Spark, MySQL and R's write.table put a backslash before a quote, where CSV doubles it."""
    # The search for one byte is many times faster than that for two.
    if b"\\" not in block or b'\\"' not in block or _WELL_QUOTED.fullmatch(block):
        return block
    doubled = _ESCAPE.sub(lambda pair: b'""' if pair[0].endswith(b'"') else pair[0], block)
    return doubled if _WELL_QUOTED.fullmatch(doubled) else block


def _after_lines(block: bytes, count: int) -> bytes:
    if count == 0:
        return block
    end = next(islice(_LINE_END.finditer(block), count - 1, None), None)
    return block[end.end() :] if end else b""


def _separator(block: bytes, source: str) -> str:
    """The separator that cuts most of the first rows into the same number of cells."""

    def merit(separator: str) -> tuple[int, int]:
        with suppress(InputError):
            widths = Counter(len(row.cells) for row in Parser(source, separator).head(block, 1))
            for width, rows in widths.most_common(1):
                # `1,5;2,5` splits evenly both ways. Of the two, commas are the ones found in cells.
                return (rows, width * (1 if separator == "," else 2)) if width > 1 else (0, 0)
        return 0, 0

    present = [separator for separator in "\t;|" if separator.encode() in block[:_HEAD_BYTES]]
    if not present and b"," in block[:_HEAD_BYTES]:
        return ","
    best = max([",", *present], key=merit)
    return " " if merit(best) == (0, 0) and _is_aligned(block) else best


def _is_aligned(block: bytes) -> bool:
    """Whether spaces cut the first lines evenly, into cells of which some are numbers."""
    lines = block[:_HEAD_BYTES].decode(errors="replace").splitlines()[:HEAD_ROWS]
    rows = [line.split() for line in lines if line.strip()]
    even = len(rows) > 1 and all(len(row) == len(rows[0]) > 1 for row in rows[:-1])
    return even and len(rows[1]) == len(rows[0]) and any(map(is_figure, rows[1]))


Parsed = tuple[pl.DataFrame, pl.Series, int]
"""A block's cells, the line of each row, and the first line of the next block."""


@dataclass(frozen=True)
class Parser:
    source: str
    separator: str

    def head(self, block: bytes, line: int) -> list[Row]:
        head: list[Row] = []
        size = 0
        for row in islice((row for row in self._rows(block, line) if row.filled), HEAD_ROWS):
            head.append(row)
            size += sum(map(len, row.cells))
            if size > _HEAD_BYTES and len(head) >= 10:
                break
        return head

    def quickly(self, block: bytes, line: int, layout: Layout) -> Parsed | None:
        width, quoted = len(layout.names), b'"' in block
        if width == 1 or self._is_spaced(block):
            return None
        # Without a header of ours, Polars takes a block that starts with `x^` for zlib data.
        header = self.separator.join(f'"{number}"' for number in range(width)).encode()
        try:
            frame = pl.read_csv(
                header + b"\n" + block, separator=self.separator, infer_schema=False
            )
        except pl.exceptions.PolarsError:
            return None
        # A short row, or an empty line, leaves the last column blank.
        if frame[:, -1].has_nulls():
            inside = _count_in_rows(frame, self.separator).sum() if quoted else 0
            if block.count(self.separator.encode()) != frame.height * (width - 1) + inside:
                return None
        if b"\r" in block and frame[:, -1].str.contains("\r$").any():
            return None
        lines, count = counting(line, frame.height), block.count(b"\n") if quoted else frame.height
        if count != frame.height:
            lines += _count_in_rows(frame, "\n").cum_sum().shift(fill_value=0)
        frame.columns = layout.names
        return frame, lines, line + count

    def slowly(self, block: bytes, line: int, layout: Layout) -> Parsed:
        rows = []
        for row in self._rows(block, line):
            if len(row.cells) == len(layout.names):
                rows.append(row)
            elif row.filled:
                raise self._ragged(row, layout)
        schema = dict.fromkeys(layout.names, pl.String)
        cells = [[cell or None for cell in row.cells] for row in rows]
        lines = pl.Series([row.line for row in rows], dtype=pl.Int64)
        count = block.count(b"\n") + block.count(b"\r") - block.count(b"\r\n")
        return pl.DataFrame(cells, schema, orient="row"), lines, line + count

    def record(self, text: bytes, line: int, layout: Layout) -> list[str | None] | None:
        """One row's cells, or None if it is empty."""
        rows = [row for row in self._rows(text, line) if row.filled]
        if len(rows) > 1:
            raise InputError(f"{self.source}, line {line} has a stray quote or carriage return.")
        if rows and len(rows[0].cells) != len(layout.names):
            raise self._ragged(rows[0], layout)
        return [cell or None for cell in rows[0].cells] if rows else None

    def _is_spaced(self, block: bytes) -> bool:
        """Whether spaces only lay the cells out, as in `a, "b"` or in aligned columns."""
        start = re.escape(self.separator.encode())
        return self.separator == " " or (
            b'"' in block and bool(re.search(start + b' +"(?!")', block))
        )

    def _rows(self, block: bytes, line: int) -> Iterator[Row]:
        """Every row but the blank lines."""
        taken: list[str] = []

        def texts() -> Iterator[str]:
            for text in io.TextIOWrapper(io.BytesIO(block), "utf-8", newline=""):
                taken.append(text)
                yield text.strip(" \r\n") + "\n" if self.separator == " " else text

        spaced = self._is_spaced(block)
        for cells in csv.reader(texts(), delimiter=self.separator, skipinitialspace=spaced):
            if len(taken) > 1 or (cells and cells[-1].endswith("\n")):
                self._check_quotes(taken, line)
            if len(cells) > 1 or taken[0].strip():
                yield Row(line, cells)
            line += len(taken)
            taken.clear()

    def _check_quotes(self, texts: list[str], line: int) -> None:
        """A quote that is never closed would swallow the rows after it."""
        try:
            list(csv.reader(texts, delimiter=self.separator, skipinitialspace=True, strict=True))
        except csv.Error:
            raise InputError(
                f'{self.source}, line {line} opens a quote (") that is not closed. '
                'Inside a quoted cell, write a quote twice: "5"" disk".'
            ) from None

    def _ragged(self, row: Row, layout: Layout) -> InputError:
        count, width = len(row.cells), len(layout.names)
        if count < width:
            advice = "Complete the line or remove it."
        else:
            advice = f"Put quotes around any cell that holds {self.separator!r}."
        if row.line == layout.first_line:
            advice += " If the header or the separator was misjudged, pass --skip or --separator."
        return InputError(
            f"{self.source}, line {row.line} has {count} {'cell' if count == 1 else 'cells'}, but "
            f"the {'header' if layout.header else 'first row'} has {width}. {advice}"
        )


def _count_in_rows(frame: pl.DataFrame, text: str) -> pl.Series:
    counts = pl.all().str.count_matches(text, literal=True)
    return frame.select(pl.sum_horizontal(counts).cast(pl.Int64)).to_series()
