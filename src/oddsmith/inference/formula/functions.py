"""The functions that a formula may call besides an Expression's own, into which they unfold."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.encoding.expressions import Call, Expression

SYNONYMS = {
    **{"ifelse": "where", "pmin": "minimum", "pmax": "maximum", "ceiling": "ceil", "std": "sd"},
    **{"absolute": "abs", "as.numeric": "I", "as.factor": "factor", "cs": "cr"},
}


def call(function: str, *arguments: Expression) -> Call:
    return Call(function, arguments)


def _log(x: Expression, base: Expression | None = None) -> Expression:
    return call("log", x) if base is None else call("divide", call("log", x), call("log", base))


def _round(x: Expression, digits: Expression = 0.0) -> Expression:
    unit = call("power", 10.0, digits)
    return call("divide", call("rint", call("multiply", x, unit)), unit)


COMPOSED: dict[str, Callable[..., Expression]] = {
    "I": lambda x: x,
    "log": _log,
    "round": _round,
    "square": lambda x: call("power", x, 2.0),
    "exp2": lambda x: call("power", 2.0, x),
    "clip": lambda x, low, high: call("minimum", call("maximum", x, low), high),
    "qlogis": lambda p: call("log", call("divide", p, call("subtract", 1.0, p))),
}


def _scale(
    x: FloatArray, center: bool | float = True, scale: bool | float = True, ddof: int = 1
) -> tuple[float, float]:
    shift = float(x.mean() if center is True else center)
    if scale is True:
        return shift, math.sqrt(np.square(x - shift).sum() / max(len(x) - ddof, 1))
    return shift, 1.0 if scale is False else scale


SCALINGS: dict[str, Callable[..., tuple[float, float]]] = {
    "scale": _scale,
    "center": lambda x: _scale(x, scale=False),
    "standardize": lambda x: _scale(x, ddof=0),
}
SUMMARIES: dict[str, Callable[..., Any]] = {
    "mean": np.mean,
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "sd": lambda x: _scale(x)[1],
    "np.std": np.std,
}
