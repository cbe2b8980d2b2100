"""Charts drawn with Matplotlib."""

from collections.abc import Sequence
from math import log

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from oddsmith.learn.page.blocks import Chart

# Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00"]
DASHES = ["-", "--", "-.", "-", ":"]


def draw(charts: Sequence[Chart]) -> Figure:
    """The charts side by side. Without pyplot, no window opens and no global state changes."""
    picture = Figure(figsize=(6.4 * len(charts), 5), dpi=110, layout="constrained")
    for axes, chart in zip(picture.subplots(1, len(charts), squeeze=False)[0], charts, strict=True):
        (_boundary if chart.log_odds else _curves)(axes, chart)
        axes.set_title(_literal(chart.title))
        axes.set(xlabel=_literal(chart.x_label), ylabel=_literal(chart.y_label))
        axes.spines[["top", "right"]].set_visible(False)
        if len(chart.series) > 1:
            names = [_literal(series.name) for series in chart.series]
            handles = (axes.collections if chart.log_odds else axes.lines)[: len(names)]
            axes.legend(
                handles,
                names,
                loc="upper center",
                bbox_to_anchor=(0.5, -0.13),
                ncols=2 if len(names) == 4 else 3,
                frameon=False,
            )
    return picture


def _curves(axes: Axes, chart: Chart) -> None:
    for series, colour, dashes in zip(chart.series, COLOURS, DASHES, strict=False):
        marker = "o" if len(series.xs) < 15 else ""
        axes.plot(series.xs, series.ys, color=colour, linestyle=dashes, marker=marker)
    axes.set_yscale("log" if chart.log_y else "linear")
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.grid(alpha=0.25)


def _boundary(axes: Axes, chart: Chart) -> None:
    assert chart.log_odds
    for series, colour, marker in zip(chart.series, COLOURS, "ox", strict=False):
        axes.scatter(series.xs, series.ys, color=colour, marker=marker, s=18, alpha=0.7, zorder=2)
    xs, ys = np.linspace(*axes.get_xlim(), 120), np.linspace(*axes.get_ylim(), 120)
    log_odds = np.array([[chart.log_odds(x, y) for x in xs] for y in ys])
    axes.contourf(xs, ys, log_odds, [-np.inf, 0, np.inf], colors=COLOURS[:2], alpha=0.1)
    if log_odds.min() < 0 < log_odds.max():
        axes.contour(xs, ys, log_odds, [0], colors="black")
    thresholds = {log(p / (1 - p)): f"p = {p}" for p in (0.1, 0.9)}
    if levels := [z for z in thresholds if log_odds.min() < z < log_odds.max()]:
        lines = axes.contour(xs, ys, log_odds, levels, colors="grey", linestyles=":")
        axes.clabel(lines, fmt=thresholds, fontsize="small")


def _literal(text: str) -> str:
    """Keep Matplotlib from reading a column's name as a formula."""
    return text.replace("$", r"\$")
