"""One column's text cells, seen as their distinct values, so that each is examined once."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl

from oddsmith.encoding.reading import Reading
from oddsmith.encoding.spellings import SPREADSHEET_ERRORS
from oddsmith.errors import InputError
from oddsmith.tables.cells import BadCells, Cells

# Among numbers and dates, in any letter case.
MISSING_WORDS = frozenset(
    word.lower()
    for word in (
        *("", "NA", "N/A", "N.A.", "<NA>", "NaN", "-NaN", "NaT", "null", "None", "\\N"),
        *("?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}", *SPREADSHEET_ERRORS),
    )
)


class Typed(NamedTuple):
    values: pl.Series
    reading: Reading
    remarks: tuple[str, ...] = ()
    """What was decided, as sentences that the column's name completes."""


@dataclass(frozen=True)
class Column:
    cells: pl.Series
    block: Cells
    missing: Collection[str]
    """The cells that the user, or the training file, declared to be missing."""
    counts: pl.Series | None = None
    """If `cells` are distinct already, how many rows each stands for."""

    @cached_property
    def distinct(self) -> pl.DataFrame:
        """Each distinct `cell` with its `count`, and as `text` without padding."""
        counts = self.cells.rename("cell").drop_nulls().value_counts()
        if self.counts is not None:
            rows = pl.DataFrame({"cell": self.cells, "count": self.counts}).drop_nulls()
            counts = rows.group_by("cell").sum()
        return counts.with_columns(text=pl.col("cell").str.strip_chars())

    @cached_property
    def filled(self) -> pl.DataFrame:
        """The distinct cells that would not count as missing among numbers or dates."""
        text = pl.col("text")
        blank = text.str.to_lowercase().is_in(list(MISSING_WORDS)) | text.is_in(list(self.missing))
        return self.distinct.filter(~blank)

    def missing_words(self) -> tuple[str, ...]:
        if self.filled.height == self.distinct.height:
            return ()
        absent = self.distinct.join(self.filled, on="cell", how="anti")
        return tuple(sorted(set(absent["text"]) - {""}))

    def spread(self, cells: pl.Series, values: pl.Series) -> pl.Series:
        """Give each row the value of its cell, and null where `cells` lacks it."""
        positions = self.cells.cast(pl.Enum(cells), strict=False).to_physical()
        return values.gather(positions).rename(self.cells.name)

    def first(self, among: pl.DataFrame) -> tuple[int, str]:
        """The row and the text of the earliest of some distinct cells."""
        row = self.cells.is_in(among["cell"].implode()).arg_true()[0]
        return row, self.cells[row].strip()

    def refusal(self, among: pl.DataFrame, fault: str) -> InputError:
        row, text = self.first(among)
        place = f"{self.block.place(row)}, column {self.cells.name!r}"
        rows = self.cells.is_in(among["cell"].implode()).fill_null(False)
        return BadCells(f"{place}: {text[:60]!r} {fault}", rows)
