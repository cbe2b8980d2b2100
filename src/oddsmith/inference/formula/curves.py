"""Polynomial and spline bases, learned from a column and frozen as polynomial pieces.

Each rule takes the column's values and then the arguments that R or formulaic give it.
"""

from collections.abc import Callable
from math import factorial
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta

from oddsmith.arrays import FloatArray
from oddsmith.encoding.parts import piecewise
from oddsmith.errors import InputError

Degree = Annotated[int, Meta(ge=1, le=12)]
Freedom = Annotated[int, Meta(ge=1, le=200)] | None
Knots = float | Annotated[list[float], Meta(max_length=200)] | None


class Pieces(NamedTuple):
    """`table` is (pieces, curves, powers). A cyclic basis repeats with its `period`."""

    starts: FloatArray
    table: FloatArray
    period: float | None = None


def poly(x: FloatArray, degree: Degree = 1, raw: bool = False) -> Pieces:
    """R's: orthonormal over the data, by the three-term recurrence."""
    if raw:
        return Pieces(np.zeros(1), np.eye(degree + 1)[None, 1:])
    if len(np.unique(x)) <= degree:
        raise InputError(f"A polynomial of degree {degree} needs {degree + 1} distinct values.")
    centred, table = x - x.mean(), np.zeros((degree + 1, degree + 1))
    table[0, 0] = len(x) ** -0.5
    before, values, norm = np.zeros(len(x)), np.full(len(x), table[0, 0]), 0.0
    for power in range(1, degree + 1):
        shift = centred @ np.square(values)
        before, values = values, (centred - shift) * values - norm * before
        last = table[power - 1]
        table[power] = np.roll(last, 1) - shift * last - norm * table[power - 2]
        norm = float(np.linalg.norm(values))
        values /= norm
        table[power] /= norm
    return Pieces(x.mean(keepdims=True), table[None, 1:])


def bs(
    x: FloatArray,
    df: Freedom = None,
    knots: Knots = None,
    degree: Degree = 3,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    extrapolation: Literal["extend", "clip"] = "extend",
    *,
    intercept: bool = False,
    boundary_knots: tuple[float, float] | None = None,
) -> Pieces:
    """B-splines. As in R, the end pieces carry on beyond the data."""
    from scipy.interpolate import BSpline

    whole = intercept or include_intercept
    breaks = _breaks(x, df, degree + whole, knots, boundary_knots or (lower_bound, upper_bound))
    weights = np.eye(len(breaks) + degree - 1)[:, not whole :]
    spline = BSpline(np.pad(breaks, degree, "edge"), weights, degree)
    return _pieces(spline, breaks, degree, 0 if extrapolation == "clip" else degree)


def ns(
    x: FloatArray,
    df: Freedom = None,
    knots: Knots = None,
    intercept: bool = False,
    boundary_knots: tuple[float, float] | None = None,
) -> Pieces:
    """R's natural cubic splines: the mixes of B-splines that do not bend at either end."""
    from scipy.interpolate import BSpline

    breaks = _breaks(x, df, 1 + intercept, knots, boundary_knots or (None, None))
    padded, weights = np.pad(breaks, 3, "edge"), np.eye(len(breaks) + 2)[:, not intercept :]
    # Adding zero clears the sign of -0.0, on which LAPACK's reflections would differ from R's.
    bends = BSpline(padded, weights, 3)(breaks[[0, -1]], 2) + 0.0
    straight = np.linalg.qr(bends.T, mode="complete").Q[:, 2:]
    return _pieces(BSpline(padded, weights @ straight, 3), breaks, 3, 1)


def _regression_spline(cyclic: bool) -> Callable[..., Pieces]:
    def rule(
        x: FloatArray,
        df: Freedom = None,
        knots: Knots = None,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        constraints: Literal["center"] | None = None,
    ) -> Pieces:
        """formulaic's `cr` and `cc`: cubic splines that are each 1 at one knot and 0 at others."""
        from scipy.interpolate import CubicSpline

        free = 2 - cyclic - (constraints is not None)
        breaks = _breaks(np.unique(x), df, free, knots, (lower_bound, upper_bound))
        heights = np.eye(len(breaks) - cyclic)[np.arange(len(breaks)) % (len(breaks) - cyclic)]
        ends: Any = "periodic" if cyclic else "natural"
        pieces = _pieces(CubicSpline(breaks, heights, bc_type=ends), breaks, 3, 1)
        if cyclic:
            pieces = pieces._replace(period=float(breaks[-1] - breaks[0]))
            x = (x - breaks[0]) % pieces.period + breaks[0]
        return pieces if constraints is None else _centred(pieces, x)

    return rule


def _centred(pieces: Pieces, x: FloatArray) -> Pieces:
    """The mixes of the curves that average zero over the data."""
    means = piecewise(pieces.starts, pieces.table, x).mean(axis=0)
    mixes = np.linalg.qr(means[:, None], mode="complete").Q[:, 1:]
    return pieces._replace(table=mixes.T @ pieces.table)


def _breaks(
    x: FloatArray, df: int | None, free: int, knots: Knots, ends: tuple[float | None, float | None]
) -> FloatArray:
    """The ends and the knots between. `free` curves need no knot, and each knot adds one."""
    low, high = x.min() if ends[0] is None else ends[0], x.max() if ends[1] is None else ends[1]
    inside = x[(low <= x) & (x <= high)]
    if low >= high or not len(inside):
        raise InputError("A spline needs a range of values between its ends.")
    if df is not None and knots is not None:
        raise InputError("Give a spline `df` or `knots`, not both.")
    if df is not None and df < free:
        raise InputError(f"This spline needs a `df` of at least {free}.")
    inner = np.sort(np.array([] if knots is None else knots, np.float64, ndmin=1))
    if df is not None:
        inner = np.quantile(inside, np.linspace(0, 1, df - free + 2)[1:-1])
    breaks = np.array([low, *inner, high])
    if (np.diff(breaks) <= 0).any():
        raise InputError(
            f"The knots ({', '.join(f'{knot:g}' for knot in inner)}) must differ and lie strictly "
            f"between {low:g} and {high:g}. Give other `knots`, or a lower `df`."
        )
    return breaks


def _pieces(spline: Any, breaks: FloatArray, degree: int, tail_degree: int) -> Pieces:
    """A spline's Taylor series at each break, with a tail of `tail_degree` on either side."""
    starts = np.append(breaks[0], breaks)
    table = np.stack([spline(starts, k) / factorial(k) for k in range(degree + 1)], axis=-1)
    table[[0, -1], :, tail_degree + 1 :] = 0.0
    return Pieces(starts, table)


RULES: dict[str, Callable[..., Pieces]] = {
    "poly": poly,
    "bs": bs,
    "ns": ns,
    "cr": _regression_spline(cyclic=False),
    "cc": _regression_spline(cyclic=True),
}
