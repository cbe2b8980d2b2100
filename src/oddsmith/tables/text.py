"""Read text: one level for `Yes`, `yes ` and `YES`, and no level for a cell that means missing."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

import polars as pl

from oddsmith.encoding.reading import Reading
from oddsmith.errors import listing
from oddsmith.tables.column import SPREADSHEET_ERRORS, Column, Typed

# Fewer than among numbers, and in this case only: `None`, `Nan` and `-` are real answers.
_MISSING_TEXT = {"NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "\\N", "?"}
_MISSING_TEXT.update(SPREADSHEET_ERRORS)
_TRUE, _FALSE = ("true", "t", "yes", "y", "1", "1.0"), ("false", "f", "no", "n", "0", "0.0")
IS_BOOLEAN = pl.col("text").str.to_lowercase().is_in([_TRUE[0], _FALSE[0]])
MEANS_BOOLEAN = pl.col("text").str.to_lowercase().is_in([*_TRUE, *_FALSE])


def written_booleans(column: Column) -> Typed:
    truths = column.filled["text"].str.to_lowercase().is_in(_TRUE)
    values = column.spread(column.filled["cell"], truths)
    return Typed(values, Reading("boolean", column.missing_words()))


def is_nearly_unique(distinct: int, filled: int) -> bool:
    return distinct > 0.9 * filled


def _key(cell: str, keep_case: bool) -> str:
    """What the spellings of one level have in common."""
    plain = " ".join(unicodedata.normalize("NFKC", cell).replace("\0", "").split())
    return plain if keep_case else plain.casefold()


def _as_levels(column: Column, level_of: dict[str, str]) -> pl.Series:
    levels = pl.Series(list(level_of.values()), dtype=pl.String)
    cells = pl.Series(list(level_of), dtype=pl.String)
    return column.spread(cells, levels.cast(pl.Enum(levels.unique().sort())))


def written_text(column: Column, keep_case: bool) -> Typed:
    distinct = column.distinct
    if distinct.height > 100 and is_nearly_unique(distinct.height, column.cells.count()):
        # Identifiers, in which letter case may be all that tells two apart.
        values = column.cells.str.strip_chars().replace(["", *column.missing], None)
        return Typed(values, Reading("text", keep_case=True))
    cells = distinct.sort("count", "cell", descending=[True, False])["cell"].to_list()
    markers = _missing_among({cell.strip() for cell in cells}, column.missing)
    groups = defaultdict(list)
    for cell in cells:
        if cell.strip() not in markers:
            groups[_key(cell, keep_case)].append(cell)
    groups.pop("", None)
    level_of = {cell: _level(group) for group in groups.values() for cell in group}
    spellings = {cell: level for cell, level in sorted(level_of.items()) if cell != level}
    reading = Reading("text", tuple(sorted(markers)), spellings=spellings, keep_case=keep_case)
    merged = [group for group in groups.values() if len(group) > 1]
    return Typed(_as_levels(column, level_of), reading, _merge_remarks(merged))


def _level(group: list[str]) -> str:
    """The commonest spelling, without padding."""
    return unicodedata.normalize("NFC", group[0].strip())


def _missing_among(texts: set[str], declared: Collection[str]) -> set[str]:
    markers = texts & _MISSING_TEXT
    codes = [text for text in texts - markers if text.isupper() and 2 <= len(text) <= 5]
    if "NA" in markers and codes and not {code.lower() for code in codes} <= {*_TRUE, *_FALSE}:
        markers.remove("NA")  # Namibia, or North America.
    return markers | texts.intersection(declared)


def _merge_remarks(merged: list[list[str]]) -> tuple[str, ...]:
    remarks = [f"Read {listing(group, 4)} as one value, {_level(group)!r}, in" for group in merged]
    if len(remarks) > 3:
        remarks[2:] = [f"Merged the spellings of {len(remarks) - 2:,} more values in"]
    return tuple(remarks)


class KnownText:
    """Reads later files into the levels of the first. Any other text passes through."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading

    @cached_property
    def _level_of_key(self) -> dict[str, str]:
        spellings = self._reading.spellings.items()
        return {_key(cell, self._reading.keep_case): level for cell, level in spellings}

    def read(self, column: Column) -> Typed:
        level_of, respelled = {}, False
        for cell in column.cells.unique().drop_nulls().to_list():
            if cell.strip() in column.missing:
                continue
            level = self._reading.spellings.get(cell)
            if level is None:
                key = _key(cell, self._reading.keep_case)
                level = self._level_of_key.get(key) or self._level_of_key.get(
                    key.removesuffix(".0")
                )
                respelled |= level not in (None, cell.strip())
            if level is None and cell.strip() not in _MISSING_TEXT - {"NA"}:
                level = _level([cell])
            if level:
                level_of[cell] = level
        remarks = ("Matched other spellings to the model's values in",) if respelled else ()
        return Typed(_as_levels(column, level_of), self._reading, remarks)
