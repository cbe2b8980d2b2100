"""A block of a file's rows before typing, which is what every format's reader yields."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from typing import Self

import polars as pl

from oddsmith.errors import InputError

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)
_ROW = re.compile(r"\brow ([0-9]+(,[0-9]{3})*)")
_PATTERN = re.compile(r"\*|\^.*\$", re.DOTALL)
_WORD = re.compile(r"[^\W\d_]{2}")


class BadCells(InputError):
    """Names the first of some faulty rows. `rows` flags them all, for a caller that can go on."""

    def __init__(self, message: str, rows: pl.Series | None = None) -> None:
        super().__init__(message)
        self.rows = rows


@dataclass(frozen=True)
class Cells:
    frame: pl.DataFrame
    """The user's cells: text, or the types that the file itself declares."""
    lines: pl.Series
    """Where each row starts in the file, counting from 1."""
    source: str
    line_word: str = "line"
    header: Sequence[str] | None = None
    """The column names as the file spells them, if it has a row of them."""
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    sparse: bool = False
    """Whether these are LIBSVM lines, whose features are still to be parsed."""
    is_vw: bool = False
    """Whether they are in Vowpal Wabbit's format, which only a hashed model can take."""

    def place(self, row: int) -> str:
        return f"{self.source}, {self.line_word} {self.lines[row]}"

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        """Reword errors about these rows as an array, which count from 0 and call it X."""
        try:
            yield
        except InputError as error:
            message, row = str(error), _ROW.search(str(error))
            if row is None or (number := int(row[1].replace(",", ""))) >= len(self.lines):
                raise
            message = message.replace(row[0], f"{self.line_word} {self.lines[number]}", 1)
            named = message.removeprefix("X") if message.startswith("X ") else f": {message}"
            raise InputError(self.source + named) from None

    def keeping(self, rows: pl.Series) -> Self:
        return replace(self, frame=self.frame.filter(rows), lines=self.lines.filter(rows))


def counting(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True)


def joined(blocks: Iterable[Cells]) -> Cells:
    parts = list(blocks)
    return replace(
        parts[0],
        frame=pl.concat([part.frame for part in parts], how="diagonal"),
        lines=pl.concat([part.lines for part in parts]),
        notes=[note for part in parts for note in part.notes],
    )


def with_plain_names(block: Cells) -> Cells:
    """Polars takes the names `*` and `^...$` for patterns, unless a space follows."""
    frame = block.frame.clone()
    frame.columns = [name + " " * bool(_PATTERN.fullmatch(name)) for name in frame.columns]
    return replace(block, frame=frame)


def data_rows(blocks: Iterable[Cells]) -> Iterator[Cells]:
    """Leave out what spreadsheets hold besides data: empty rows, and totals at the bottom."""
    for block, following in pairwise(chain(map(_without_empty_rows, blocks), [None])):
        assert block is not None
        _refuse_repeated_header(block)
        yield block if following or block.header is None else _without_totals(block)


def _without_empty_rows(block: Cells) -> Cells:
    if block.separator and block.frame.width == 1:
        return block  # Its empty lines are gone, and `""` is a row with a missing value.
    empty = pl.repeat(True, block.frame.height, eager=True)
    for cells in block.frame.iter_columns():
        text = cells.dtype == pl.String
        empty &= (cells.str.strip_chars() == "").fill_null(True) if text else cells.is_null()
        if not empty.any():
            return block
    note = f"Left out rows whose cells are all empty: {empty.sum():,}."
    return replace(block.keeping(~empty), notes=[*block.notes, note])


def _refuse_repeated_header(block: Cells) -> None:
    if block.header is None or block.frame.width < 2:
        return
    same = pl.repeat(True, block.frame.height, eager=True)
    for name, cells in zip(block.header, block.frame.iter_columns(), strict=True):
        if cells.dtype != pl.String or not (same := same & (cells == name)).any():
            return
    raise InputError(f"{block.place(same.arg_true()[0])} repeats the header. Remove it.")


def _without_totals(block: Cells) -> Cells:
    """A last row is totals if its one word says so, and it holds gaps or the columns' sums."""
    if block.frame.height < 3:
        return block
    last = block.frame.row(-1, named=True)
    words = {name: cell for name, cell in last.items() if _WORD.search(str(cell or ""))}
    if len(words) != 1:
        return block
    [(name, word)] = words.items()
    if not _TOTAL.fullmatch(str(word).strip()) or (block.frame[name] == word).sum() > 1:
        return block
    if all(cell not in (None, "") for cell in last.values()) and not _ends_in_sums(block.frame):
        return block
    note = f"Left out the totals on {block.line_word} {block.lines[-1]}."
    return replace(
        block, frame=block.frame[:-1], lines=block.lines[:-1], notes=[*block.notes, note]
    )


def _ends_in_sums(frame: pl.DataFrame) -> bool:
    number = pl.all().cast(pl.String).cast(pl.Float64, strict=False)
    total, above = number.last(), number.head(frame.height - 1).sum()
    return any(frame.select((total != 0) & total.is_close(above, rel_tol=1e-3)).row(0))
