"""Check the constructor arguments that the estimators share, and keep them in a model file."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from oddsmith.errors import InputError

SOLVERS = (
    "auto",
    "lbfgs",
    "liblinear",
    "newton-cd",
    "newton-cd-gram",
    "newton-cg",
    "newton-cholesky",
    "sag",
    "saga",
)
PENALTIES = ("deprecated", "l1", "l2", "elasticnet", None)

Rule = tuple[Callable[[Any], bool], str]


def _is_number(value: Any) -> bool:
    # Plain types come first: asking an abstract class is slow enough to show in tiny fits.
    return isinstance(value, (float, int, Real))


def _is_whole(value: Any) -> bool:
    return isinstance(value, (int, Integral))


def _one_of(*choices: Any) -> Rule:
    def holds(value: Any) -> bool:
        return isinstance(value, (str, type(None))) and value in choices

    return holds, "one of " + ", ".join(map(repr, choices))


_FLAG: Rule = (lambda value: isinstance(value, (bool, np.bool_)), "True or False")
_POSITIVE: Rule = (lambda value: _is_number(value) and value > 0, "a number above 0")
_FINITE: Rule = (lambda value: _is_number(value) and 0 <= value < np.inf, "a number, 0 or more")
_RULES: dict[str, Rule] = {
    "alpha": _FINITE,
    "C": _POSITIVE,
    "class_weight": (
        lambda value: value is None or isinstance(value, Mapping) or str(value) == "balanced",
        'None, "balanced" or a mapping from class to weight',
    ),
    "dual": _FLAG,
    "fit_intercept": _FLAG,
    "intercept_scaling": _POSITIVE,
    "l1_ratio": (
        lambda value: value is None or (_is_number(value) and 0 <= value <= 1),
        "a number from 0 to 1",
    ),
    "max_iter": (
        lambda value: value is None or (_is_whole(value) and value >= 0),
        "None or a whole number, 0 or more",
    ),
    "missing": _one_of("error", "indicator"),
    "n_jobs": (lambda value: value is None or (_is_whole(value) and value != 0), "None or a count"),
    "penalty": _one_of(*PENALTIES),
    "refit": _FLAG,
    "rule": _one_of("best", "1se"),
    "solver": _one_of(*SOLVERS),
    "standardize": _FLAG,
    "tol": _FINITE,
    "use_legacy_attributes": _FLAG,
    "verbose": (lambda value: _is_whole(value) and value >= 0, "a whole number, 0 or more"),
    "warm_start": _FLAG,
}


def check_arguments(owner: str, arguments: Mapping[str, Any]) -> None:
    for name, value in arguments.items():
        if name in _RULES and not _RULES[name][0](value):
            wanted = _RULES[name][1]
            raise InputError(f"The {name!r} parameter of {owner} must be {wanted}. Got {value!r}.")


def explicit_Cs(given: Any, name: str = "Cs") -> list[float] | None:
    """The values of C in the order given, or None for a count. "alphas" are their inverses."""
    if _is_whole(given):
        if given < 1:
            raise InputError(f"{name} must be a count of 1 or more, or a list. Got {given}.")
        return None
    holds, wanted = _RULES[name.removesuffix("s")]
    values = list(given) if np.ndim(given) == 1 else []
    if not values or not all(map(holds, values)):
        raise InputError(f"{name} must be a count, or a list with each {wanted}. Got {given!r}.")
    return list(map(float if name == "Cs" else inverse, values))


def inverse(strength: float) -> float:
    """C from alpha, or alpha from C."""
    return 1 / float(strength) if strength else np.inf


def to_json(value: Any) -> Any:
    """An argument as plain data. JSON has no infinity, and no keys but text."""
    if hasattr(value, "items"):
        return {"items": [[to_json(key), to_json(each)] for key, each in value.items()]}
    if isinstance(value, np.generic) or hasattr(value, "__array__"):
        value = np.asarray(value).tolist()
    if isinstance(value, list | tuple | range):
        return list(map(to_json, value))
    if isinstance(value, float) and not np.isfinite(value):
        return {"number": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"{type(value).__name__} is not plain data")


def from_json(value: Any) -> Any:
    match value:
        case {"items": list(items)}:
            return {from_json(key): from_json(each) for key, each in items}
        case {"number": str(text)}:
            return float(text)
        case list():
            return list(map(from_json, value))
    return value
