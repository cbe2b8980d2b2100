"""What each feature does to the odds, strongest first, in plain words."""

import math
from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.encoding.terms import Category, MissingFlag, Number, Term
from oddsmith.model.model import Model
from oddsmith.report.wording import outcome_name, significant

_PERIODS = {"year": 365.25, "month": 365.25 / 12, "day": 1.0, "hour": 1 / 24}


class Effect(NamedTuple):
    """`odds_ratio` multiplies the odds of `outcome` under `change`, with the rest held fixed.

    With more than two classes the odds are against the classes' geometric mean.
    """

    feature: str
    outcome: str
    coefficient: float
    odds_ratio: float
    change: str
    reading: str


class _Words(NamedTuple):
    """A reading is `{subject} raises the odds of ... {ending}.`

    Its size is that of `step` units of the feature. Without one, it is that of the odds ratio.
    """

    change: str
    subject: str
    step: float | None = None
    ending: str = ""


def effects(model: Model, most: int | None = None) -> list[Effect]:
    """Features that change nothing are left out. Only the `most` strongest are put into words."""
    encoder = model.encoder
    spans = [] if encoder.terms is None else list(encoder.spans())
    coef = model.coef if model.is_binary else model.coef - model.coef.mean(axis=0)
    shifts = coef.copy()
    shifts[:, : encoder.n_numbers] *= _steps(model)
    for term, span in spans:
        if isinstance(term, Category):
            shifts[:, span] = _level_shifts(term, coef[:, span])
    sizes = np.abs(shifts).ravel()
    active = np.flatnonzero(sizes)
    found = []
    for place in active[np.argsort(-sizes[active], kind="stable")[:most]].tolist():
        score, feature = divmod(place, encoder.n_features)
        name, shift = encoder.feature_name(feature), float(shifts[score, feature])
        term, span = _term_of(feature, spans) if spans else (Number(name), slice(0))
        words = _words(model, feature, term, coef[:, span], feature - (span.start or 0))
        outcome = outcome_name(model, score + model.is_binary)
        reading = _reading(words, outcome, float(coef[score, feature]), shift)
        coefficient = float(model.coef[score, feature])
        found.append(Effect(name, outcome, coefficient, _exp(shift), words.change, reading))
    return found


def _term_of(feature: int, spans: list[tuple[Term, slice]]) -> tuple[Term, slice]:
    return spans[bisect_right(spans, feature, key=lambda each: each[1].stop)]


def _steps(model: Model) -> FloatArray | float:
    """The change that each number is judged by: its standard deviation, or 1 for a yes or no."""
    if model.spreads is None:
        return 1.0
    return np.where(_zero_or_one(model, slice(None)), 1.0, model.spreads)


def _zero_or_one(model: Model, features: int | slice) -> FloatArray:
    """Whether a feature's training mean and spread are those of a column of zeros and ones."""
    assert model.spreads is not None
    spreads = model.spreads[features]
    means = 0.0 * spreads if model.means is None else np.clip(model.means[features], 0, 1)
    return (spreads > 0) & np.isclose(spreads, np.sqrt(means * (1 - means)), rtol=1e-6, atol=0)


def _reference(term: Category, coef: FloatArray) -> list[int]:
    """The levels that the others are read against. Empty stands for the average level.

    A penalised fit has no baseline. A lasso makes one of the levels that it leaves at zero, and
    of two levels it is plainest to set one against the other.
    """
    if term.baseline:
        return [0]
    return np.flatnonzero(~coef.any(axis=0)).tolist() or [0] * (len(term.levels) == 2)


def _level_shifts(term: Category, coef: FloatArray) -> FloatArray:
    if term.baseline:
        return coef
    return coef - coef[:, _reference(term, coef) or slice(None)].mean(axis=1, keepdims=True)


def _words(model: Model, feature: int, term: Term, coef: FloatArray, place: int) -> _Words:
    """`coef` is the term's, and `place` is the feature's among them."""
    if isinstance(term, Category):
        return _level_words(term, term.levels[place + term.baseline], _reference(term, coef))
    if isinstance(term, MissingFlag):
        ending = ", compared with an average value"
        return _Words("vs an average value", f"A missing {term.column}", ending=ending)
    name = model.encoder.feature_name(feature)
    if feature >= model.encoder.n_numbers:
        return _Words("+1", f"Each 1 more in {name}")
    return _number_words(model, feature, name)


def _level_words(term: Category, level: str | None, reference: list[int]) -> _Words:
    against = "the average level"
    if len(reference) == 1:
        other = term.levels[reference[0]]
        against = "a missing value" if other is None else f"'{other}'"
    elif reference:
        against = f"the {len(reference):,} levels with no effect"
    subject = f"A missing {term.column}" if level is None else f"Having {term.column} '{level}'"
    return _Words(f"vs {against}", subject, ending=f", compared with {against}")


def _number_words(model: Model, feature: int, name: str) -> _Words:
    reading = model.encoder.readings.get(name)
    kind = reading.kind if reading else "number"
    spread = None if model.spreads is None else float(model.spreads[feature])
    if spread is None or _zero_or_one(model, feature):
        if kind == "boolean":
            return _Words("true vs false", f"Having {name} true", ending=", compared with false")
        if spread is not None:
            return _Words("1 vs 0", f"Having {name} 1", ending=", compared with 0")
        if kind == "date":
            return _Words("+1 day", f"Each day later in {name}")
        return _Words("+1", f"Each 1 more in {name}")
    if kind == "date":
        period = next((period for period, days in _PERIODS.items() if days <= spread), "hour")
        step, subject = _PERIODS[period], f"Each {period} later in {name}"
        size = f"{significant(spread / step)} {period}s"
    else:
        # One unit of a salary does nothing that shows, and one of a ratio is off the scale.
        step = 1.0 if 0.5 <= spread < 100 else 10.0 ** math.floor(math.log10(spread))
        subject, size = f"Each {significant(step)} more in {name}", significant(spread)
    return _Words(f"+{size} (1 SD)", subject, step, f"; one standard deviation ({size})")


def _reading(words: _Words, outcome: str, coefficient: float, shift: float) -> str:
    odds = f"the odds of {outcome}"
    if words.step is None:
        return f"{words.subject} {_moves(odds, shift)}{words.ending}."
    per_step = _moves(odds, coefficient * words.step)
    return f"{words.subject} {per_step}{words.ending} {_moves('them', shift)}."


def _moves(odds: str, shift: float) -> str:
    """Percentages for small changes, and factors where percentages would mislead."""
    if shift >= math.log(2):
        return f"multiplies {odds} by {significant(_exp(shift), 2)}"
    if shift <= -math.log(10):
        return f"divides {odds} by {significant(_exp(-shift), 2)}"
    verb = "raises" if shift > 0 else "lowers"
    return f"{verb} {odds} by {significant(100 * abs(math.expm1(shift)), 2)}%"


def _exp(shift: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.exp(shift))
