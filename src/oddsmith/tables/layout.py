"""Find the header among the first rows of a CSV file or a sheet, and name the columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import median, mode
from typing import NamedTuple

from oddsmith.errors import InputError, listing
from oddsmith.tables.options import FileOptions

HEAD_ROWS = 100
_FIGURE = re.compile(r"[-+$€£( ]*\.?\d[-+\d.,:/ %)eET]*")


class Row(NamedTuple):
    line: int
    cells: Sequence[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: list[str] | None
    first_line: int
    """The line on which the data starts."""
    notes: list[str]


def find_layout(head: Sequence[Row], options: FileOptions, source: str, word: str) -> Layout:
    """`head` holds the first rows that are not empty, and `word` is "line" or "row"."""
    if not head:
        raise InputError(f"{source} has no rows.")
    if options.header is False:
        return Layout(_names([""] * len(head[0].cells), source), None, head[0].line, [])
    index = 0 if options.skip is not None else _header_index(head, _comment_rows(head))
    top, body = head[index], head[index + 1 :]
    if options.header is None and _looks_like_data(top, body):
        raise InputError(
            f"{source} seems to have no header: {word} {top.line} holds {listing(top.cells, 4)}. "
            "Pass --no-header to name the columns column_1, column_2 and so on, or --header if "
            "these are their names."
        )
    header = _fitted_to(body, list(top.cells))
    notes = [f"Took {word} {top.line} as the header and skipped the title above it."]
    first_line = top.line + 1 + len(re.findall(r"\r\n?|\n", " ".join(top.cells)))
    return Layout(_names(header, source), header, first_line, notes if index else [])


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith("#") and not any(map(is_figure, row.cells))


def _comment_rows(head: Sequence[Row]) -> int:
    """How many `#` lines lie above the header, which may itself be `# x,y` or `#,name`."""
    count = len(list(takewhile(_is_comment, head)))
    if not 0 < count < len(head) - 1:
        return 0
    top, *body = head[count:]
    names_follow = not any(map(is_figure, top.cells)) and any(map(is_figure, body[0].cells))
    return count if names_follow or len(head[count - 1].cells) != len(top.cells) else count - 1


def _header_index(head: Sequence[Row], first: int) -> int:
    """The first of the fullest rows above the data. Titles and group names have gaps."""
    lower = head[len(head) // 2 :]
    width = mode(len(row.cells) for row in lower)
    typical = median(len(row.filled) for row in lower)

    def fullness(row: Row) -> int:
        # pandas and R leave the name of their index column blank.
        unnamed_index = len(row.cells) > 1 and not row.cells[0] and bool(row.cells[1].strip())
        return min(len(row.filled) + unnamed_index, width)

    best = first
    for index, row in enumerate(head[first : len(head) // 2 + 1], first):
        is_data = len(row.filled) >= typical and any(map(is_figure, row.cells))
        if is_data and 2 * fullness(head[best]) > typical:
            break
        if fullness(row) > fullness(head[best]):
            best = index
    return best


def is_figure(cell: str) -> bool:
    return _FIGURE.fullmatch(cell.strip()) is not None


def _looks_like_data(top: Row, body: Sequence[Row]) -> bool:
    rows = [
        row.cells for row in body if len(row.cells) == len(top.cells) and row.cells != top.cells
    ]
    figures, recurs = [], []
    for name, *cells in zip(top.cells, *rows, strict=True):
        filled = [cell for cell in cells if cell.strip()]
        if name.strip() in ("", "NA", "?") or not filled:
            continue
        if 2 * sum(map(is_figure, filled)) <= len(filled):
            recurs.append(name in filled)
        elif is_figure(name):
            figures.append(name.strip())
        else:
            return False
    if figures:
        return any(recurs) or not _is_series(figures)
    return 2 * sum(recurs) > len(recurs) > 1


def _is_series(names: Sequence[str]) -> bool:
    """Whether names such as 0, 1, 2 or 2019, 2020, 2021 rise in equal steps."""
    if len(names) < 3 or not all(name.isdecimal() and len(name) < 10 for name in names):
        return False
    steps = {int(later) - int(earlier) for earlier, later in pairwise(names)}
    return len(steps) == 1 and min(steps) > 0


def _fitted_to(body: Sequence[Row], header: list[str]) -> list[str]:
    """Allow for a separator at the end of the header alone, or of every row but the header."""
    widths = {len(row.cells) for row in body}
    if widths == {len(header) - 1} and not header[-1].strip():
        return header[:-1]
    if widths == {len(header) + 1} and not any(row.cells[-1].strip() for row in body):
        return [*header, ""]
    return header


def _names(header: Sequence[str], source: str) -> list[str]:
    names = [
        unicodedata.normalize("NFC", name.strip()) or f"column_{number}"
        for number, name in enumerate(header, 1)
    ]
    for name, count in Counter(names).items():
        if count > 1:
            places = [str(number) for number, each in enumerate(names, 1) if each == name]
            raise InputError(
                f"{source} repeats the column name {name!r}, in columns {places[0]} and "
                f"{places[1]}. Give each column a name of its own."
            )
    return names
