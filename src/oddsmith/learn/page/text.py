"""Blocks as plain ASCII, 79 columns wide."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import ceil, floor, log10
from textwrap import fill, indent

from oddsmith.learn.page.blocks import Block, Chart, Code, Series, Table, figure

LINE = 79
WIDTH, HEIGHT = 63, 15
CURVE_MARKS, CLASS_MARKS = "*o+x#", "ox"
HALF_STEPS = [(-0.5, 0.0), (0.5, 0.0), (0.0, -0.5), (0.0, 0.5)]
# The spaces in `w . x + b` and `2 (p - y) p`, where a line should not break.
INSIDE_FORMULA = re.compile(
    r" (?=[-+*/=.@] )|(?<= [-+*/=.@]) |(?<=\b\w) (?=\()|(?<=\)) (?=\w\b)|(?<=\bln) "
)

Cells = dict[tuple[int, int], str]


def as_text(block: Block) -> str:
    match block:
        case Code():
            return indent(block.text.strip("\n"), "    ")
        case Table():
            return _table(block)
        case Chart():
            return _chart(block)
    glued = INSIDE_FORMULA.sub("\N{NO-BREAK SPACE}", block)
    wrapped = fill(glued, LINE, break_long_words=False, break_on_hyphens=False)
    return wrapped.replace("\N{NO-BREAK SPACE}", " ")


def _table(table: Table) -> str:
    rows = [[figure(cell) for cell in row] for row in [table.header, *table.rows]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    words = [j == 0 or all(row[j][:1].isalpha() for row in rows[2:]) for j in range(len(widths))]
    lines = [
        "  ".join(
            cell.ljust(width) if is_words else cell.rjust(width)
            for cell, width, is_words in zip(row, widths, words, strict=True)
        ).rstrip()
        for row in rows
    ]
    return indent("\n".join(lines), "  ")


class _Axis:
    """Maps values to the cells 0 to `cells - 1`, and back."""

    def __init__(self, values: Iterable[float], cells: int, logarithmic: bool = False) -> None:
        self.logarithmic, self.last = logarithmic, cells - 1
        spots = [log10(value) if logarithmic else value for value in values]
        low, high = min(spots), max(spots)
        if high - low <= 1e-12 * abs(high) + 1e-100:
            low, high = low - (abs(low) or 1), high + (abs(high) or 1)
        # Widen the range a little, to round numbers.
        step = 1.0 if logarithmic and high - low > 3 else 10 ** floor(log10((high - low) / 2)) / 2
        first, last = floor(low / step + 1e-9), ceil(high / step - 1e-9)
        self.low, self.span = first * step, (last - first) * step

    def place(self, value: float) -> float:
        return ((log10(value) if self.logarithmic else value) - self.low) / self.span * self.last

    def value(self, cell: float) -> float:
        spot = self.low + cell / self.last * self.span
        return 10**spot if self.logarithmic else spot

    def ticks(self) -> list[str]:
        """The first, middle and last values, with enough digits to tell them apart."""
        values = [self.value(share * self.last) for share in (0, 0.5, 1)]
        if not self.logarithmic:  # What rounding leaves of a 0 is not worth showing.
            values = [value if abs(value) > 1e-9 * self.span else 0 for value in values]
        for digits in range(3, 17):
            ticks = [f"{float(f'{value:.{digits}g}'):.{digits + 3}g}" for value in values]
            if len(set(ticks)) == len(values):
                break
        return ticks


def _chart(chart: Chart) -> str:
    across = _Axis((x for series in chart.series for x in series.xs), WIDTH)
    up = _Axis((y for series in chart.series for y in series.ys), HEIGHT, chart.log_y)
    marks = CLASS_MARKS if chart.log_odds else CURVE_MARKS
    key = [f"{mark} {series.name}" for mark, series in zip(marks, chart.series, strict=False)]
    if chart.log_odds:
        points = _points(chart.series, across, up)
        cells = _regions(chart, across, up) | points
        key += ["* both"] * ("*" in points.values()) + ["# boundary"]
        key += [f". predicted {chart.series[1].name}"]
    else:
        cells = _curves(chart.series, across, up)

    up_ticks = dict(zip((0, HEIGHT // 2, HEIGHT - 1), up.ticks(), strict=True))
    margin = max(8, *map(len, up_ticks.values()))
    lines = [f"  {chart.title}", f"  {chart.y_label}{' (log scale)' if chart.log_y else ''}"]
    for row in reversed(range(HEIGHT)):
        drawn = "".join(cells.get((column, row), " ") for column in range(WIDTH))
        lines.append(f"{up_ticks.get(row, ''):>{margin}} |{drawn}".rstrip())
    left, middle, right = across.ticks()
    third = WIDTH // 3
    below = ["+" + "-" * WIDTH, f" {left:<{third}}{middle:^{third}}{right:>{third}}"]
    below.append(f" {chart.x_label:^{WIDTH}}".rstrip())
    lines += [" " * (margin + 1) + line for line in below]
    return "\n".join(lines + (_legend(key) if len(key) > 1 else []))


def _legend(key: list[str]) -> list[str]:
    lines = [""]
    for entry in key:
        if lines[-1] and len(lines[-1]) + len(entry) + 4 > LINE:
            lines.append("")
        lines[-1] += f"    {entry}"
    return lines


def _curves(curves: Sequence[Series], across: _Axis, up: _Axis) -> Cells:
    cells: Cells = {}
    for mark, curve in zip(CURVE_MARKS, curves, strict=False):
        spots = [(across.place(x), up.place(y)) for x, y in zip(curve.xs, curve.ys, strict=True)]
        cells |= {(round(x), round(y)): mark for x, y in spots}
        for (x0, y0), (x1, y1) in pairwise(spots):
            steps = ceil(max(abs(x1 - x0), abs(y1 - y0)))
            for share in (step / steps for step in range(1, steps)):
                cells[round(x0 + (x1 - x0) * share), round(y0 + (y1 - y0) * share)] = mark
    return cells


def _points(classes: Sequence[Series], across: _Axis, up: _Axis) -> Cells:
    cells: Cells = {}
    for mark, series in zip(CLASS_MARKS, classes, strict=True):
        for x, y in zip(series.xs, series.ys, strict=True):
            cell = round(across.place(x)), round(up.place(y))
            cells[cell] = mark if cells.get(cell, mark) == mark else "*"
    return cells


def _regions(chart: Chart, across: _Axis, up: _Axis) -> Cells:
    assert chart.log_odds
    cells: Cells = {}
    for column in range(WIDTH):
        for row in range(HEIGHT):
            edges = [(column + right, row + above) for right, above in HALF_STEPS]
            sides = {chart.log_odds(across.value(x), up.value(y)) >= 0 for x, y in edges}
            cells[column, row] = "#" if len(sides) == 2 else "." if True in sides else " "
    return cells
