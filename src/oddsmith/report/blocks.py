"""The pieces that a report is built from. Each returns HTML in which all text stays text."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from oddsmith.report.grid import Grid
from oddsmith.report.wording import ratio

_TEMPLATES = Environment(
    loader=PackageLoader("oddsmith.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
# One runaway odds ratio would shrink every other bar to nothing.
_WIDEST_RATIO = 1000.0


class Tile(NamedTuple):
    label: str
    value: str
    hint: str = ""


class Shaded(NamedTuple):
    """A table cell whose background shows a share from 0 to 1."""

    text: str
    share: float
    good: bool = True


def render(template: str, **values: Any) -> Markup:
    return Markup(_TEMPLATES.get_template(template).render(values))


def _macro(name: str, *arguments: Any) -> Markup:
    return getattr(_TEMPLATES.get_template("blocks.html").module, name)(*arguments)


def section(title: str, *blocks: str) -> Markup:
    return _macro("section", title, blocks)


def panel(title: str, text: str, left: str, right: str) -> Markup:
    """A table with a chart beside it, under a small heading."""
    return _macro("panel", title, text, left, right)


def paragraph(text: str) -> Markup:
    return _macro("paragraph", text)


def bullets(texts: Iterable[str]) -> Markup:
    return _macro("bullets", list(texts))


def facts(values: Mapping[str, object]) -> Markup:
    return _macro("facts", values)


def tiles(items: Iterable[Tile]) -> Markup:
    return _macro("tiles", items)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "") -> Markup:
    """`align` has a `<`, `^` or `>` for each column. Those that it leaves out go to the right."""
    return _macro("table", header, rows, (align or "<").ljust(len(header), ">"))


def from_parts(parts: Iterable[str | Grid]) -> list[Markup]:
    """What a terminal would show, as blocks."""
    return [table(*part) if isinstance(part, Grid) else paragraph(part) for part in parts]


def explained(text: str, explanation: str) -> Markup:
    """A table cell with a quieter second line."""
    return _macro("explained", text, explanation)


def ratio_bars(
    ratios: Sequence[float], intervals: Sequence[Sequence[float]] | None = None
) -> list[Markup]:
    """A table cell per odds ratio, on one log scale: a bar from 1, or a dot on its interval."""
    values = np.array(ratios, np.float64)[:, None]
    if intervals is not None:
        values = np.hstack([values, np.reshape(np.array(intervals, np.float64), (-1, 2))])
    logs = np.log(values.clip(1 / _WIDEST_RATIO, _WIDEST_RATIO))
    reach = np.nanmax(np.abs(logs), initial=0.0) or 1.0
    places = (50 + 47 * logs / reach).round(1).tolist()
    return [
        Markup() if math.isnan(place) else _macro("ratio", ratio(value), place, _span(ends))
        for value, (place, *ends) in zip(ratios, places, strict=True)
    ]


def _span(ends: list[float]) -> list[float]:
    return [] if any(map(math.isnan, ends)) else ends
