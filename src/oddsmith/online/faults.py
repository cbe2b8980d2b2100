"""Set bad lines aside, so that the rows around them can still be read."""

from collections.abc import Callable

from oddsmith.tables.cells import BadCells, Cells

Faults = dict[int, str]
"""A message for each bad line. That of the earliest line is about that very line."""


def without_faults[Result](read: Callable[[Cells], Result], cells: Cells, faults: Faults) -> Result:
    while True:
        try:
            return read(cells)
        except BadCells as error:
            if error.rows is None or not error.rows.any():
                raise
            faults |= dict.fromkeys(cells.lines.filter(error.rows), str(error))
            cells = cells.keeping(~error.rows)
