"""What a user may choose about the learning, with the defaults of both interfaces."""

import math
from numbers import Real
from typing import Any, NamedTuple, Self

from oddsmith.errors import InputError

MOST_LISTED = 200
_RANGES = {
    "learning_rate": (1e-12, 1e6),
    "beta": (1e-12, 1e12),
    "l1": (0, 1e100),
    "l2": (0, 1e100),
    "negative_rate": (1e-12, 1),
}


class Settings(NamedTuple):
    """Each has the meaning of `OnlineLogisticRegression`'s argument of the same name."""

    learning_rate: float | None = None
    beta: float = 1.0
    l1: float = 0.0
    l2: float = 0.0
    negative_rate: float = 1.0

    @classmethod
    def checked(cls, **given: Any) -> Self:
        if given.get("learning_rate") is None:
            given.pop("learning_rate", None)
        for name, value in given.items():
            low, high = _RANGES[name]
            if not (
                isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high
            ):
                raise InputError(
                    f"{name} must be a number from {low:g} to {high:g}, not {value!r}."
                )
        return cls(**{name: float(value) for name, value in given.items()})
