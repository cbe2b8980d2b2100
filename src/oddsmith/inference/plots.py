"""A forest plot of odds ratios, and adjusted risk against one variable."""

import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter

from oddsmith.errors import InputError
from oddsmith.inference.effects import adjusted_risks, levels_of
from oddsmith.inference.estimates import Table
from oddsmith.inference.fit import Fit
from oddsmith.inference.layout import INTERCEPT
from oddsmith.inference.markup import grid_of, interval_heading
from oddsmith.inference.record import Record
from oddsmith.report.grid import one_line
from oddsmith.rows.design import spread_rows

BLUE = "#0072B2"
MOST_ROWS = 300
GRID_POINTS = 41
# One runaway limit would shrink every other interval to nothing.
WIDEST_RATIO = 1000.0


class _Picture(Figure):
    """A notebook shows it without pyplot, which would open windows and keep every figure."""

    def _repr_png_(self) -> bytes:
        self.savefig(stream := io.BytesIO(), format="png")
        return stream.getvalue()


def forest(record: Record, table: Table, level: float, axes: Axes | None) -> Figure:
    kept = [place for place, term in enumerate(table["term"]) if term != INTERCEPT]
    if not 0 < len(kept) <= MOST_ROWS:
        raise InputError(f"A forest plot takes from 1 to {MOST_ROWS} slopes, not {len(kept):,}.")
    ratios = {name: table[name][kept] for name in table if name.startswith("odds_ratio")}
    captions = record.captioned(table)["term"]
    classes = [f"{each}: " for each in table.get("class", ())] or [""] * len(captions)
    labels = [_plain(classes[place] + captions[place]) for place in kept]
    texts = [
        f"{ratio} ({limits})" if np.isfinite(table["coef"][place]) else "no finite estimate"
        for place, (ratio, limits) in zip(kept, grid_of(ratios).rows, strict=True)
    ]
    axes = axes or _new_axes(6.2 + 0.08 * max(map(len, labels)), 1.3 + 0.3 * len(kept))
    rows, values = np.arange(len(kept)), np.array(list(ratios.values()))
    values[:, ~np.isfinite(table["coef"][kept])] = np.nan
    drawn = values.clip(1 / WIDEST_RATIO, WIDEST_RATIO)
    axes.axvline(1, color="grey", linewidth=1, linestyle="--")
    axes.hlines(rows, drawn[1], drawn[2], color=BLUE)
    axes.plot(np.where(drawn[0] == values[0], drawn[0], np.nan), rows, "s", color=BLUE, ms=5)
    for side, arrow in (1, "<"), (2, ">"):
        axes.plot(np.where(drawn[side] != values[side], drawn[side], np.nan), rows, arrow, c=BLUE)
    _ratio_scale(axes, np.nanmin(drawn, initial=1.0), np.nanmax(drawn, initial=1.0))
    axes.set_yticks(rows, labels)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    right = axes.secondary_yaxis("right")
    right.set_yticks(rows, texts)
    for edge in axes, right:
        edge.tick_params(axis="y", length=0)
        edge.spines[["left", "right"]].set_visible(False)
    axes.set_xlabel(f"Odds ratio ({interval_heading(level)})")
    axes.set_title(
        _plain(f"Odds of {record.event or 'each class against the baseline'}"), loc="left"
    )
    return _figure(axes)


def _ratio_scale(axes: Axes, low: float, high: float) -> None:
    spare = max((high / low) ** 0.06, 1.001)
    axes.set(xscale="log", xlim=(low / spare, high * spare))
    axes.xaxis.set_minor_locator(NullLocator())
    span = high / low
    marks = [1.0] if span > 300 else [1, 2, 5] if span > 12 else [1, 1.5, 2, 3, 5, 7]
    evenly = MaxNLocator(5, steps=[1, 2, 5, 10])  # These steps always put a mark at 1.
    axes.xaxis.set_major_locator(LogLocator(subs=marks) if span > 3 else evenly)
    axes.xaxis.set_major_formatter("{x:g}")


def risk_plot(fit: Fit, record: Record, name: str, level: float, axes: Axes | None) -> Figure:
    levels, at = levels_of(fit, name), None
    if levels is None:
        column = fit.sample.held.column(name)
        at = np.linspace(np.nanmin(column), np.nanmax(column), GRID_POINTS)
    table = adjusted_risks(fit, record.estimates, name, at, level)
    classes = list(dict.fromkeys(table.get("class", [""])))
    curves = np.reshape(
        [table[each] for each in ("risk", "ci_low", "ci_high")], (3, -1, len(classes))
    )
    axes = axes or _new_axes(6.4, 4.4)
    handles = []
    for place, (risk, low, high) in enumerate(curves.transpose(2, 0, 1)):
        colour = f"C{place}" if len(classes) > 1 else BLUE
        if at is None:
            xs = np.arange(len(risk)) + 0.4 * (place - (len(classes) - 1) / 2) / len(classes)
            handles += axes.plot(xs, risk, "o", color=colour)
            axes.vlines(xs, low, high, color=colour)
        else:
            handles += axes.plot(at, risk, color=colour)
            axes.fill_between(at, low, high, color=colour, alpha=0.18, linewidth=0)
    if at is None:
        names = list(map(_plain, table["level"][:: len(classes)]))
        is_long = max(map(len, names)) * len(names) > 60
        slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if is_long else {}
        axes.set_xticks(range(len(names)), names, **slant)
        axes.set_xlim(-0.5, len(names) - 0.5)
    else:
        # A rug shows where the data lies, and so where the curve is only extrapolated.
        rug = column[spread_rows(len(column), 500)]
        axes.plot(rug, 0 * rug, "|", color="black", alpha=0.25, markersize=12)
    if len(classes) > 1:
        axes.legend(handles, map(_plain, classes), frameon=False)
    axes.set(
        xlabel=_plain(name), ylabel=f"Adjusted risk ({interval_heading(level)})", ylim=(0, None)
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", alpha=0.25)
    axes.set_title(_plain(f"Risk of {record.event or 'each class'}"), loc="left")
    return _figure(axes)


def _new_axes(width: float, height: float) -> Axes:
    axes = _Picture(figsize=(min(width, 16), height), dpi=110, layout="constrained").add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _figure(axes: Axes) -> Figure:
    figure = axes.figure.figure
    assert isinstance(figure, Figure)
    return figure


def _plain(text: str) -> str:
    """Matplotlib would read what lies between two dollar signs as mathematics."""
    return one_line(text).replace("$", r"\$")
