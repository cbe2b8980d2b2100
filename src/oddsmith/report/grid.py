"""A table of text, which reads the same in a terminal and on a page."""

from collections.abc import Sequence
from typing import NamedTuple


class Grid(NamedTuple):
    """`align` has a `<` or `>` for each column. A header of empty names is not shown."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str

    def __str__(self) -> str:
        from rich.cells import cell_len

        rows = [self.header, *self.rows] if any(self.header) else self.rows
        lines = [list(map(one_line, row)) for row in rows]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

        def padded(cell: str, width: int, side: str) -> str:
            padding = " " * (width - cell_len(cell))
            return cell + padding if side == "<" else padding + cell

        return "\n".join(
            "  ".join(map(padded, line, widths, self.align)).rstrip() for line in lines
        )


def one_line(text: str) -> str:
    """Spell out line breaks and other characters that cannot be seen."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
