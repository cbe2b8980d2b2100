"""Tables as text, Markdown, LaTeX and CSV. Whatever the data holds stays text in each."""

import csv
import io
import math
import re
from numbers import Integral, Real
from typing import Any

from oddsmith.inference.estimates import Table
from oddsmith.report.grid import Grid, one_line
from oddsmith.report.wording import UNDEFINED, decimal, ratio

_HEADINGS = {
    "se": "SE",
    "z": "z",
    "p": "p",
    "df": "df",
    "vif": "VIF",
    "se_inflation": "SE inflation",
}
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else decimal(p)


def number(value: float) -> str:
    """Four decimals, so that a column lines up, unless they would hide the size."""
    return f"{value:.2e}" if value and not 1e-3 <= abs(value) < 1e7 else decimal(value, 4)


def _writer(name: str) -> Any:
    if name == "p" or name.endswith("_p"):
        return p_value
    if name in ("z", "statistic", "vif", "se_inflation"):
        return lambda value: decimal(value, 2)
    return ratio if name.endswith("_ratio") else number


def grid_of(table: Table, interval: str = "CI") -> Grid:
    """Round the numbers, and join each pair of limits into one column headed `interval`."""
    columns: list[tuple[str, str, list[str]]] = []
    for name, column in table.items():
        values, stem = list(column), name.rpartition("_")[0]
        is_limit = name.endswith(("_low", "_high")) and {f"{stem}_low", f"{stem}_high"} <= set(
            table
        )
        heading = _HEADINGS.get(name, name.replace("_", " ").capitalize())
        if not all(value is None or isinstance(value, Real) for value in values):
            columns.append((heading, "<", [one_line(str(value)) for value in values]))
        elif all(isinstance(value, Integral) for value in values):
            columns.append((heading, ">", list(map(str, values))))
        elif not is_limit:
            columns.append((heading, ">", [_cell(_writer(name), value) for value in values]))
        elif name.endswith("_low"):
            write = _writer("risk_ratio" if stem == "ci" and "risk_ratio" in table else stem)
            pairs = zip(values, table[f"{stem}_high"], strict=True)
            columns.append((interval, ">", [_cell(write, *pair) for pair in pairs]))
    header, align, texts = zip(*columns, strict=True)
    return Grid(list(header), list(map(list, zip(*texts, strict=True))), "".join(align))


def _cell(write: Any, *values: float | None) -> str:
    if any(value is None or math.isnan(value) for value in values):
        return UNDEFINED
    return " to ".join(map(write, values))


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
