"""What each feature does to the odds, strongest first, in plain words."""

import math
from bisect import bisect_right
from collections import Counter
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray
from oddsmith.encoding.bins import Bins
from oddsmith.encoding.terms import Category, MissingFlag, Number, Term
from oddsmith.model.model import Model
from oddsmith.report.wording import outcome_name, significant

LONG_CATEGORY = 12
_PERIODS = {"year": 365.25, "month": 365.25 / 12, "day": 1.0, "hour": 1 / 24}
# Beyond these shifts in log-odds, a factor is easier to grasp than a percentage.
_DOUBLING, _TENFOLD = math.log(2), math.log(10)

_Spans = list[tuple[Term, slice]]


class Effect(NamedTuple):
    """`odds_ratio` multiplies the odds of `outcome` under `change`, with the rest held fixed.

    With more than two classes these are relative odds: against the classes' geometric mean.
    """

    feature: str
    outcome: str
    coefficient: float
    odds_ratio: float
    change: str
    reading: str


class _State(NamedTuple):
    """A feature that holds or does not, such as a level, and what it is read against."""

    condition: str
    against: str

    @property
    def change(self) -> str:
        return f"vs {self.against.removeprefix('the ')}"

    def reading(self, odds: str, coefficient: float, shift: float) -> str:
        if shift >= _DOUBLING:
            size = f"{significant(_exp(shift), 2)} times those"
        elif shift <= -_TENFOLD:
            size = f"1/{significant(_exp(-shift), 2)} of those"
        else:
            size = f"{_percent(shift)} {'higher' if shift > 0 else 'lower'} than"
        return f"Where {self.condition}, {odds} are {size} for {self.against}."


class _Amount(NamedTuple):
    """A number, read per `step` (which `each` says in words) and per standard deviation."""

    name: str
    each: str = "1 more"
    step: float = 1.0
    spread: str | None = None

    @property
    def change(self) -> str:
        return f"+{self.spread} (1 SD)" if self.spread else self.each

    def reading(self, odds: str, coefficient: float, shift: float) -> str:
        moves = _moves(odds, coefficient * self.step)
        sentence = f"Each {self.each} in {self.name} {moves}"
        if self.spread:
            sentence += f"; one standard deviation ({self.spread}) {_moves('them', shift)}"
        return sentence + "."


def effects(model: Model, most: int | None = None, among: BoolArray | None = None) -> list[Effect]:
    """Features that change nothing are left out, and so are all but the `most` strongest.

    `among` flags the features to consider, for a caller that knows which are too rare to matter.
    """
    encoder = model.encoder
    # Millions of plain columns are ranked as one array, with no term made for each.
    spans = [] if encoder.terms is None else list(encoder.spans())
    coef = model.coef if model.is_binary else model.coef - model.coef.mean(axis=0)
    shifts, entangled, found = _shifts(model, coef, spans), _entangled(spans), []
    for score, feature in _strongest(shifts if among is None else shifts * among, spans, most):
        name, shift = encoder.feature_name(feature), float(shifts[score, feature])
        term, span = _term_of(feature, spans) if spans else (Number(name), slice(0, 0))
        if isinstance(term, Category):
            words: _State | _Amount = _level(term, feature - span.start, coef[:, span])
        elif isinstance(term, Bins):
            words = _State(f"{name} is in its worst bin", "its best bin")
        elif isinstance(term, MissingFlag):
            words = _State(name, "an average value")
        else:
            words = _number(model, feature) if isinstance(term, Number) else _Amount(name)
        outcome = outcome_name(model, score + model.is_binary)
        odds = f"the {'odds' if model.is_binary else 'relative odds'} of {outcome}"
        reading = words.reading(odds, float(coef[score, feature]), shift)
        if entangled.intersection(term.columns):
            reading += " Other terms use the same column, and add to this."
        coefficient = float(model.coef[score, feature])
        found.append(Effect(name, outcome, coefficient, _exp(shift), words.change, reading))
    return found


def _shifts(model: Model, coef: FloatArray, spans: _Spans) -> FloatArray:
    """What each feature's change adds to the log-odds."""
    shifts = coef.astype(np.float64)
    if model.spreads is not None:
        steps = np.where(_zero_or_one(model, slice(None)), 1.0, model.spreads)
        shifts[:, : len(steps)] *= steps
    for term, span in spans:
        if isinstance(term, Bins):
            shifts[:, span] *= min(term.woe) - max(term.woe)
        elif isinstance(term, Category) and not term.baseline:
            levels = coef[:, span]
            reference = levels[:, _reference(term, levels) or slice(None)]
            shifts[:, span] -= reference.mean(axis=1, keepdims=True)
    return shifts


def _strongest(shifts: FloatArray, spans: _Spans, most: int | None) -> list[tuple[int, int]]:
    """The score and feature of each effect to show.

    A model does not know how common its levels are, and rare ones get wild odds ratios. So the
    levels of a long category are marked down, and no category may fill a short list.
    """
    sizes = np.abs(shifts)
    room = max(3, most // len(spans)) if most and spans and np.count_nonzero(sizes) > most else None
    for term, span in spans:
        if isinstance(term, Category):
            levels = sizes[:, span]
            # An indicator's spread falls with the square root of its share of the rows.
            levels *= min(1.0, math.sqrt(LONG_CATEGORY / len(term.levels)))
            if room:
                levels.put(np.argsort(-levels, axis=None, kind="stable")[room:], 0.0)
    sizes = sizes.ravel()
    least = np.partition(sizes, -most)[-most] if most and most < len(sizes) else 0.0
    places = np.flatnonzero((sizes >= least) & (sizes > 0))
    places = places[np.argsort(-sizes[places], kind="stable")[:most]]
    return [divmod(place, shifts.shape[1]) for place in places.tolist()]


def _entangled(spans: _Spans) -> set[str]:
    """The columns that enter several terms, as in an interaction, so that none tells it all."""
    terms = (term for term, _ in spans if not isinstance(term, MissingFlag))
    uses = Counter(column for term in terms for column in term.columns)
    return {column for column, count in uses.items() if count > 1}


def _term_of(feature: int, spans: _Spans) -> tuple[Term, slice]:
    return spans[bisect_right(spans, feature, key=lambda each: each[1].stop)]


def _zero_or_one(model: Model, features: int | slice) -> BoolArray:
    """Whether a number's training mean and spread are those of a column of zeros and ones."""
    if model.means is None or model.spreads is None:
        return np.array(False)
    means, spreads = np.clip(model.means[features], 0, 1), model.spreads[features]
    return (spreads > 0) & np.isclose(spreads, np.sqrt(means * (1 - means)), rtol=1e-6, atol=0)


def _reference(term: Category, coef: FloatArray) -> list[int]:
    """The levels that the others are read against. Empty stands for the average level.

    A penalised fit has no baseline. A lasso makes one of the levels that it leaves at zero, and
    of two levels it is plainest to set one against the other.
    """
    if term.baseline:
        return [0]
    at_zero = np.flatnonzero(~coef.any(axis=0)).tolist()
    return at_zero or ([0] if len(term.levels) == 2 else [])


def _level(term: Category, feature: int, coef: FloatArray) -> _State:
    def quoted(level: str | None) -> str:
        return "missing" if level is None else f"'{level}'"

    reference, against = _reference(term, coef), "the average level"
    if len(reference) == 1:
        against = quoted(term.levels[reference[0]])
    elif reference:
        against = f"the {len(reference):,} neutral levels"
    return _State(f"{term.column} is {quoted(term.levels[feature + term.baseline])}", against)


def _number(model: Model, feature: int) -> _State | _Amount:
    name = model.encoder.feature_name(feature)
    kind = reading.kind if (reading := model.encoder.readings.get(name)) else "number"
    if _zero_or_one(model, feature) or (kind == "boolean" and model.spreads is None):
        yes, no = ("true", "false") if kind == "boolean" else ("1", "0")
        return _State(f"{name} is {yes}", no)
    if model.spreads is None:
        return _Amount(name, "day later") if kind == "date" else _Amount(name)
    spread = float(model.spreads[feature])
    if kind == "date":
        period = next((period for period, days in _PERIODS.items() if days <= spread), "hour")
        step = _PERIODS[period]
        return _Amount(name, f"{period} later", step, f"{significant(spread / step)} {period}s")
    # One unit of a salary does nothing that shows, and one of a ratio is off the scale.
    step = 1.0 if 0.5 <= spread < 100 else 10.0 ** math.floor(math.log10(spread))
    return _Amount(name, f"{significant(step)} more", step, significant(spread))


def _moves(odds: str, shift: float) -> str:
    if shift >= _DOUBLING:
        return f"multiplies {odds} by {significant(_exp(shift), 2)}"
    if shift <= -_TENFOLD:
        return f"divides {odds} by {significant(_exp(-shift), 2)}"
    return f"{'raises' if shift > 0 else 'lowers'} {odds} by {_percent(shift)}"


def _percent(shift: float) -> str:
    return f"{significant(100 * abs(math.expm1(shift)), 2)}%"


def _exp(shift: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.exp(shift))
