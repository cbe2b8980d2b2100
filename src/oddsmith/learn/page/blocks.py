"""The parts of a page. A plain string is a paragraph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Table:
    """The first column labels the rows. Floats are shown to four digits."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Series:
    name: str
    xs: Sequence[float]
    ys: Sequence[float]


@dataclass(frozen=True)
class Chart:
    """Curves, or, if `log_odds` is given, two classes of points and the boundary between them."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    log_y: bool = False
    log_odds: Callable[[float, float], float] | None = None


Block = str | Code | Table | Chart


def figure(value: object) -> str:
    """A table's cell or an axis's tick, as text."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value + 0.0:.4g}"
