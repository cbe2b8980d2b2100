"""Choose the probability above which the event is predicted."""

import math
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray
from oddsmith.errors import InputError
from oddsmith.model.confusion import Confusion, share
from oddsmith.model.model import Model, probabilities
from oddsmith.model.ranking import Ranking

# Sums of weights can fall a rounding error short of a requirement that they meet.
_SLACK = 1 - 1e-12


@dataclass(frozen=True)
class Rule:
    """At most one of these. With none, the threshold is the one with the best F1."""

    recall: float | None = None
    """The best precision that has at least this recall."""
    precision: float | None = None
    """The best recall that has at least this precision."""
    costs: tuple[float, float] | None = None
    """The lowest total, given the cost of a false positive and of a false negative."""

    def __post_init__(self) -> None:
        if sum(each is not None for each in (self.recall, self.precision, self.costs)) > 1:
            raise InputError("Choose a threshold by one of recall, precision or costs.")
        for name, least in ("recall", self.recall), ("precision", self.precision):
            if least is not None and not 0 < least <= 1:
                raise InputError(f"A required {name} is above 0 and at most 1, not {least:g}.")
        if self.costs is not None and (
            np.shape(self.costs) != (2,) or not all(0 < cost < math.inf for cost in self.costs)
        ):
            raise InputError(
                "The costs of a false positive and of a false negative are two numbers above 0, "
                f"not {self.costs!r}."
            )

    def __str__(self) -> str:
        if self.recall is not None:
            return f"the best precision with a recall of at least {self.recall:g}"
        if self.precision is not None:
            return f"the best recall with a precision of at least {self.precision:g}"
        if self.costs is not None:
            return "the lowest cost, at {:g} a false positive and {:g} a false negative".format(
                *self.costs
            )
        return "the best F1"


def require_two_classes(model: Model) -> None:
    if not model.is_binary:
        raise InputError(f"A threshold needs two classes, but the model has {len(model.classes)}.")


def with_threshold(model: Model, threshold: float | None) -> Model:
    if threshold is None:
        return model
    require_two_classes(model)
    if not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise InputError(f"A threshold is a probability, from 0 to 1, not {threshold!r}.")
    return replace(model, threshold=float(threshold))


def choose_threshold(ranking: Ranking, rule: Rule) -> float:
    """The best threshold for these rows' log-odds. Of equally good ones, the highest."""
    if not ranking.has_both:
        raise InputError("A threshold cannot be chosen from rows that are all of one class.")
    edges = np.concatenate([[1.0], probabilities(ranking.scores)[:, 1], [0.0]])
    # No threshold parts two scores whose probabilities round to the same number.
    cuts = np.flatnonzero(np.concatenate([[True], edges[1:-1] > edges[2:]]))
    found, mistaken = ranking.true_positives[cuts], ranking.false_positives[cuts]
    cut = cuts[_merit(found, mistaken, ranking.n_events, rule).argmax()]
    return _short_number(float(edges[cut + 1]), float(edges[cut]))


def confusion_at(ranking: Ranking, thresholds: FloatArray) -> Confusion:
    """One confusion matrix per threshold."""
    cuts = np.searchsorted(-probabilities(ranking.scores)[:, 1], -thresholds)
    found, mistaken = ranking.true_positives[cuts], ranking.false_positives[cuts]
    counts = [[ranking.n_others - mistaken, mistaken], [ranking.n_events - found, found]]
    return Confusion(np.moveaxis(np.array(counts), -1, 0))


def _merit(found: FloatArray, mistaken: FloatArray, n_events: float, rule: Rule) -> FloatArray:
    if rule.costs is not None:
        return -(rule.costs[0] * mistaken + rule.costs[1] * (n_events - found))
    precision, recall = np.nan_to_num(share(found, found + mistaken)), found / n_events
    if rule.recall is not None:
        return np.where(_meets("recall", recall, rule.recall), precision, -1.0)
    if rule.precision is not None:
        return np.where(_meets("precision", precision, rule.precision), recall, -1.0)
    return 2 * found / (found + mistaken + n_events)


def _meets(name: str, values: FloatArray, least: float) -> BoolArray:
    if values.max() < least * _SLACK:
        raise InputError(
            f"No threshold gives a {name} of {least:g} on these rows. "
            f"The best is {math.floor(values.max() * 1e4) / 1e4:g}."
        )
    return values >= least * _SLACK


def _short_number(low: float, high: float) -> float:
    """A number near the middle with few digits, so that the threshold as printed is exact."""
    roundings = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(2, 18))
    return next((number for number in roundings if low < number < high), low)
