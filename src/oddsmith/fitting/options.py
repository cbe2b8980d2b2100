"""What a user asks of a fit, apart from the penalty's strength."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.encoding.columns import Columns
from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.hashed_learning import learn_hashed_encoder
from oddsmith.encoding.learning import MissingRule, column_position
from oddsmith.errors import InputError, listing


class Options(NamedTuple):
    """Each has the meaning of `LogisticRegression`'s argument of the same name."""

    fit_intercept: bool = True
    standardize: bool = False
    categorical: Any = None
    missing: MissingRule = "error"
    class_weight: Any = None
    penalty_factor: Any = None
    bounds: Any = None
    bits: int | None = None
    interactions: Any = None

    @property
    def is_hashed(self) -> bool:
        return self.bits is not None or self.interactions is not None

    @property
    def recodes(self) -> bool:
        """Whether an array's features may be other than its columns as they stand."""
        return self.is_hashed or self.categorical is not None or self.missing != "error"


def hashed_encoder(columns: Columns, options: Options) -> Encoder:
    """Hashing has its own rules for scales and gaps, and its slots belong to no one column."""
    given = {
        "standardize": options.standardize,
        "missing": options.missing != "error",
        "penalty_factor": options.penalty_factor is not None,
        "bounds": options.bounds is not None,
    }
    if names := [name for name, is_given in given.items() if is_given]:
        raise InputError(f"{listing(names)} cannot apply to hashed features.")
    return learn_hashed_encoder(
        columns, options.bits, categorical=options.categorical, interactions=options.interactions
    )


def penalty_factors(given: Any, encoder: Encoder) -> FloatArray:
    if given is None:
        return np.ones(encoder.n_features)
    factors = _per_feature(given, 1.0, encoder, "penalty_factor")
    for feature in np.flatnonzero((factors < 0) | (factors == np.inf))[:1]:
        raise InputError(
            f"penalty_factor is {factors[feature]:g} for {encoder.feature_name(feature)!r}. "
            "A factor must be finite, and 0 or more."
        )
    return factors


def feature_bounds(given: Any, encoder: Encoder) -> FloatArray | None:
    """Return (2, features + 1), with no bounds on the intercept, or None if nothing is bounded."""
    if given is None:
        return None
    if isinstance(given, Mapping | str) or not hasattr(given, "__len__") or len(given) != 2:
        raise InputError("bounds must be a pair: (lower, upper).")
    lower = np.append(_per_feature(given[0], -np.inf, encoder, "The lower bound"), -np.inf)
    upper = np.append(_per_feature(given[1], np.inf, encoder, "The upper bound"), np.inf)
    for feature in np.flatnonzero((lower > upper) | (lower == np.inf) | (upper == -np.inf))[:1]:
        raise InputError(
            f"The bounds for {encoder.feature_name(feature)!r} are crossed: no number is at least "
            f"{lower[feature]:g} and at most {upper[feature]:g}."
        )
    bounds = np.array([lower, upper])
    return bounds if np.isfinite(bounds).any() else None


def _per_feature(given: Any, default: float, encoder: Encoder, name: str) -> FloatArray:
    """Spread a number, one value per column of X, or a mapping by name over the features."""
    values = np.full(encoder.n_features, default)
    if given is None:
        return values
    # A pandas Series with names is a mapping in all but type.
    if hasattr(given, "items") and (
        isinstance(given, Mapping) or any(isinstance(key, str) for key, _ in given.items())
    ):
        return _from_mapping(dict(given.items()), values, encoder, name)
    numbers = _numbers(given, default, name)
    if numbers.shape not in ((), (encoder.width,)):
        raise InputError(f"{name} has {numbers.size} values, but X has {encoder.width} columns.")
    if numbers.ndim == 0 or encoder.terms is None:
        return np.broadcast_to(numbers, values.shape).copy()
    return _from_mapping(dict(enumerate(numbers)), values, encoder, name)


def _from_mapping(
    given: dict[Any, Any], values: FloatArray, encoder: Encoder, name: str
) -> FloatArray:
    """A column's value goes to all its features, unless one such as "job=clerk" has its own."""
    numbers = dict(zip(given, _numbers(list(given.values()), values[0], name), strict=True))
    levels = {} if encoder.terms is None else {n: i for i, n in enumerate(encoder.feature_names)}
    is_level = {key: key in levels and key not in encoder.column_names for key in numbers}
    by_column = {
        column_position(key, encoder.names, encoder.width): number
        for key, number in numbers.items()
        if not is_level[key]
    }
    if encoder.terms is None:
        values[list(by_column)] = list(by_column.values())
        return values
    by_name = {encoder.column_names[position]: number for position, number in by_column.items()}
    for term, span in encoder.spans():
        if term.columns[0] in by_name:
            values[span] = by_name[term.columns[0]]
    for key in filter(is_level.get, numbers):
        values[levels[key]] = numbers[key]
    return values


def _numbers(given: Any, default: float, name: str) -> FloatArray:
    if isinstance(given, list | tuple):
        given = [default if value is None else value for value in given]
    try:
        numbers = np.asarray(given, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} should hold numbers: {error}.") from None
    if np.isnan(numbers).any():
        raise InputError(f"{name} holds NaN.")
    return numbers
