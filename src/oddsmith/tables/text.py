"""Read text: one level for `Yes`, `yes ` and `YES`, and no level for a cell that means missing."""

from collections import defaultdict
from collections.abc import Collection

import polars as pl

from oddsmith.encoding.reading import Reading
from oddsmith.encoding.spellings import (
    FALSE_WORDS,
    MISSING_TEXT,
    TRUE_WORDS,
    Spellings,
    spelling_key,
    tidied,
)
from oddsmith.errors import listing
from oddsmith.tables.column import Column, Typed

IS_BOOLEAN = pl.col("text").str.to_lowercase().is_in([TRUE_WORDS[0], FALSE_WORDS[0]])
MEANS_BOOLEAN = pl.col("text").str.to_lowercase().is_in([*TRUE_WORDS, *FALSE_WORDS])


def written_booleans(column: Column) -> Typed:
    truths = column.filled["text"].str.to_lowercase().is_in(TRUE_WORDS)
    values = column.spread(column.filled["cell"], truths)
    return Typed(values, Reading("boolean", column.missing_words()))


def is_nearly_unique(distinct: int, filled: int) -> bool:
    return distinct > 0.9 * filled


def _as_levels(column: Column, level_of: dict[str, str]) -> pl.Series:
    levels = pl.Series(list(level_of.values()), dtype=pl.String)
    cells = pl.Series(list(level_of), dtype=pl.String)
    return column.spread(cells, levels.cast(pl.Enum(levels.unique().sort())))


def written_text(column: Column, keep_case: bool) -> Typed:
    distinct = column.distinct
    if distinct.height > 100 and is_nearly_unique(distinct.height, int(distinct["count"].sum())):
        # Identifiers, in which letter case may be all that tells two apart.
        values = column.cells.str.strip_chars().replace(["", *column.missing], None)
        return Typed(values, Reading("text", keep_case=True))
    cells = distinct.sort("count", "cell", descending=[True, False])["cell"].to_list()
    markers = _missing_among({cell.strip() for cell in cells}, column.missing)
    groups = defaultdict(list)
    for cell in cells:
        if cell.strip() not in markers:
            groups[spelling_key(cell, keep_case)].append(cell)
    groups.pop("", None)
    level_of = {cell: _level(group) for group in groups.values() for cell in group}
    spellings = {cell: level for cell, level in sorted(level_of.items()) if cell != level}
    reading = Reading("text", tuple(sorted(markers)), spellings=spellings, keep_case=keep_case)
    merged = [group for group in groups.values() if len(group) > 1]
    return Typed(_as_levels(column, level_of), reading, _merge_remarks(merged))


def _level(group: list[str]) -> str:
    """The commonest spelling, without padding."""
    return tidied(group[0])


def _missing_among(texts: set[str], declared: Collection[str]) -> set[str]:
    markers = texts & MISSING_TEXT
    codes = [text for text in texts - markers if text.isupper() and 2 <= len(text) <= 5]
    if (
        "NA" in markers
        and codes
        and not {code.lower() for code in codes} <= {*TRUE_WORDS, *FALSE_WORDS}
    ):
        markers.remove("NA")  # Namibia, or North America.
    return markers | texts.intersection(declared)


def _merge_remarks(merged: list[list[str]]) -> tuple[str, ...]:
    remarks = [f"Read {listing(group, 4)} as one value, {_level(group)!r}, in" for group in merged]
    if len(remarks) > 3:
        remarks[2:] = [f"Merged the spellings of {len(remarks) - 2:,} more values in"]
    return tuple(remarks)


def known_text(column: Column, reading: Reading, spellings: Spellings) -> Typed:
    """Read a later file into the levels of the first. Any other text passes through."""
    cells = column.cells.unique().drop_nulls().to_list()
    level_of = {cell: level for cell in cells if (level := spellings.level(cell))}
    respelled = any(
        level != tidied(cell) and cell not in reading.spellings for cell, level in level_of.items()
    )
    remarks = ("Matched other spellings to the model's values in",) if respelled else ()
    return Typed(_as_levels(column, level_of), reading, remarks)
