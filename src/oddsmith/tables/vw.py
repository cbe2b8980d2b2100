"""Read Vowpal Wabbit's text format: `label importance 'tag|namespace name name:value |...`."""

from collections.abc import Iterator

import polars as pl

from oddsmith.errors import InputError
from oddsmith.tables.cells import Cells, counting
from oddsmith.tables.libsvm import FEATURES, LABEL
from oddsmith.tables.source import Source

WEIGHT = "weight"
COLUMNS = [LABEL, WEIGHT, "tag", FEATURES]


def read_vw(source: Source) -> Iterator[Cells]:
    """The features stay as text, for the hashed term to read."""
    first_line = 1
    for block in source.blocks():
        texts = block.splitlines()
        lines = counting(first_line, len(texts)).filter([bool(text.strip()) for text in texts])
        rows = [vw_record(texts[at - first_line], f"{source.name}, line {at}") for at in lines]
        first_line += len(texts)
        frame = pl.DataFrame(rows, dict.fromkeys(COLUMNS, pl.String), orient="row")
        yield Cells(frame, lines, source.name, is_vw=True)


def vw_record(text: bytes, place: str) -> list[str | None]:
    head, bar, features = text.decode().rstrip().partition("|")
    words = head.split()
    # A word that touches the bar is a tag, but nobody who writes `1|a` means the 1 as one.
    touches = head[-1:].strip() and (len(words) > 1 or head.strip().lstrip("+-") not in ("0", "1"))
    tag = words.pop().removeprefix("'") if words and (touches or words[-1][0] == "'") else None
    if not bar or len(words) > 3:
        raise InputError(f"{place} is not like `1 |user age:41 clerk`: {text.decode()[:40]!r}.")
    if words[2:] and words[2].strip("+-.0"):
        raise InputError(
            f"{place} has a base prediction, {words[2][:40]!r}, which is not supported."
        )
    return [words[0] if words else None, words[1] if words[1:] else "1", tag, bar + features]
