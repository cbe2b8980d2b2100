"""Tables as text, Markdown, LaTeX and CSV. Whatever the data holds stays text in each."""

import csv
import io
import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.inference.estimates import Table
from oddsmith.report.grid import Grid, one_line
from oddsmith.report.wording import UNDEFINED, decimal, ratio

_HEADINGS = {
    "se": "SE",
    "z": "z",
    "p": "p",
    "df": "df",
    "vif": "VIF",
    "cooks_distance": "Cook's distance",
    "se_inflation": "SE inflation",
}
_WITH_CI = ("coef", "effect", "risk", "risk_difference", "risk_ratio", "probability")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"\N{MULTIPLICATION SIGN}": r"$\times$"}
)


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else decimal(p)


def interval_heading(level: float) -> str:
    return f"{100 * level:.10g}% CI"


def grid_of(table: Table, interval: str = "CI") -> Grid:
    """Round the numbers, and join each pair of limits into one column headed `interval`."""
    columns: list[tuple[str, str, Sequence[str]]] = []
    limits = {name: _limits_of(name, table) for name in table}
    joined = {pair[0]: name for name, pair in limits.items() if pair}
    for name, values in table.items():
        heading = _HEADINGS.get(name, name.replace("_", " ").capitalize())
        if name in joined:
            columns.append(
                (interval, ">", _estimates(joined[name], table, limits[joined[name]])[1])
            )
        elif name.replace("_high", "_low") in joined:
            continue
        elif not all(value is None or isinstance(value, Real) for value in values):
            columns.append((heading, "<", [one_line(str(value)) for value in values]))
        elif all(isinstance(value, Integral) for value in values):
            columns.append((heading, ">", list(map(str, values))))
        else:
            columns.append((heading, ">", _estimates(name, table, limits[name])[0]))
    header, align, texts = zip(*columns, strict=True)
    return Grid(header, list(zip(*texts, strict=True)), "".join(align))


def _limits_of(name: str, table: Table) -> list[str]:
    pair = [f"{'ci' if name in _WITH_CI else name}_{end}" for end in ("low", "high")]
    return pair if table.keys() >= set(pair) else []


def _estimates(name: str, table: Table, limits: list[str]) -> tuple[list[str], list[str]]:
    """A column's values, and their intervals, rounded alike."""
    values, intervals = [], []
    for row in np.array([table[each] for each in (name, *limits)], np.float64).T:
        value, *ends = map(_writer(name, row), row)
        values.append(value)
        intervals.append(UNDEFINED if UNDEFINED in ends else " to ".join(ends))
    return values, intervals


def _writer(name: str, row: FloatArray) -> Callable[[float], str]:
    """`row` is a value, and its limits if it has them. Fixed decimals let a column line up."""
    if name == "p" or name.endswith("_p"):
        return p_value
    if name in ("z", "statistic", "vif", "se_inflation"):
        return partial(decimal, places=2)
    if not name.endswith("_ratio"):
        is_plain = not np.isfinite(row[0]) or not row[0] or 1e-3 <= np.nanmax(np.abs(row)) < 1e7
        return partial(decimal, places=4) if is_plain else _exponential
    if len(row) == 1:
        return ratio
    # A ratio per unit of income differs from 1 only in its sixth decimal.
    width = row[2] - row[1] if row[1] < row[2] < np.inf and row[0] > 0.1 else 1.0
    places = min(max(1 - math.floor(math.log10(width)), 2), 12)
    return lambda value: decimal(value, places) if 0.1 <= value < 1e4 else _extreme(value)


def _extreme(value: float) -> str:
    return UNDEFINED if math.isnan(value) else f"{value:#.2g}"


def _exponential(value: float) -> str:
    return UNDEFINED if math.isnan(value) else f"{value:.2e}"


def as_markdown(grid: Grid) -> str:
    rule = ["---:" if side == ">" else ":---" for side in grid.align]
    header, *rows = (
        [re.sub(r"[\\`*_\[\]|&$~]|<(?!\d)", r"\\\g<0>", cell) for cell in line]
        for line in (grid.header, *grid.rows)
    )
    return "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *rows))


def as_latex(grid: Grid) -> str:
    """A plain `tabular`, which needs no package."""
    header, *rows = (
        " & ".join(cell.translate(_LATEX) for cell in line) + r" \\"
        for line in (grid.header, *grid.rows)
    )
    opening = rf"\begin{{tabular}}{{{grid.align.replace('<', 'l').replace('>', 'r')}}}"
    return "\n".join(
        [opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""]
    )


def as_csv(table: Table) -> str:
    """Every digit is kept, and what is undefined is blank."""
    stream = io.StringIO()
    lines = [list(table), *zip(*table.values(), strict=True)]
    csv.writer(stream, lineterminator="\n").writerows(map(_csv_cell, line) for line in lines)
    return stream.getvalue()


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        # A spreadsheet would run such a cell as a formula.
        return "'" + value if re.match(r"[=+\-@\t\r]", value) else value
    return None if value != value else value
