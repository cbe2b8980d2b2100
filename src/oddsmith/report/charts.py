"""Line and bar charts as inline SVG, whose size does not grow with the data."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from oddsmith.arrays import FloatArray
from oddsmith.report.blocks import render
from oddsmith.report.wording import significant

WIDTH, HEIGHT = 340, 240
MOST_LINES = 8


class Axis(NamedTuple):
    """The range widens to the next round numbers."""

    label: str
    low: float = 0.0
    high: float = 1.0
    percent: bool = False

    def ticks(self) -> FloatArray:
        rough = (self.high - self.low or 1.0) / 5
        power = 10.0 ** math.floor(math.log10(rough))
        step = power * next(each for each in (1, 2, 5, 10) if each * power >= rough * 0.999)
        first, last = math.floor(self.low / step + 1e-9), math.ceil(self.high / step - 1e-9)
        return step * np.arange(first, max(last, first + 1) + 1)

    def shares(self, values: ArrayLike) -> FloatArray:
        """How far along the axis each value lies."""
        first, *_, last = self.ticks()
        return np.clip((np.asarray(values, np.float64) - first) / (last - first), 0, 1)

    def labels(self) -> list[tuple[float, str]]:
        ticks = self.ticks()
        size, sign = (100, "%") if self.percent else (1, "")
        texts = [significant(size * tick, 6) + sign for tick in ticks]
        return list(zip(self.shares(ticks).tolist(), texts, strict=True))


class Line(NamedTuple):
    """A "guide" is a dashed line to compare with. Lines with a `label` enter the legend."""

    x: ArrayLike
    y: ArrayLike
    label: str = ""
    style: Literal["line", "dots", "guide"] = "line"


class Bar(NamedTuple):
    """It rises from 0, between `left` and `right`. `label` is written above it."""

    left: float
    right: float
    height: float
    label: str = ""
    is_apart: bool = False
    """Whether to give it the second colour."""


class Chart(NamedTuple):
    """`marker` names a point for the threshold slider to move, and says where it starts."""

    title: str
    x: Axis
    y: Axis
    lines: Sequence[Line]
    caption: str = ""
    marker: tuple[str, list[float]] | None = None
    bars: Sequence[Bar] = ()

    def pixels(self, x: ArrayLike, y: ArrayLike) -> FloatArray:
        """Return (points, 2). NaN stays NaN."""
        return np.column_stack([WIDTH * self.x.shares(x), HEIGHT * (1 - self.y.shares(y))]).round(1)


def charts(*figures: Chart) -> Markup:
    """Lay charts out two to a row."""
    drawn = [(chart, _drawn_lines(chart)) for chart in figures]
    return render("charts.html", drawn=drawn, width=WIDTH, height=HEIGHT)


def _drawn_lines(chart: Chart) -> list[dict[str, Any]]:
    drawn, n_coloured = [], 0
    for line in chart.lines:
        points = chart.pixels(line.x, line.y)
        points = _visible(points[~np.isnan(points).any(axis=1)])
        look = "guide" if line.style == "guide" else f"series-{n_coloured % MOST_LINES}"
        n_coloured += line.style != "guide"
        path = " ".join(f"{x:g},{y:g}" for x, y in points)
        dots = points.tolist() if line.style == "dots" else []
        drawn.append({"label": line.label, "look": look, "path": path, "dots": dots})
    return drawn


def _visible(points: FloatArray) -> FloatArray:
    """Keep the ends, and the points at which the line enters or leaves a column of pixels."""
    keep = np.ones(len(points), bool)
    moves = np.diff(np.floor(points[:, 0])) != 0
    keep[1:-1] = moves[:-1] | moves[1:]
    return points[keep]
