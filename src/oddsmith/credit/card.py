"""A developed card: its Model, the record of its development, and the scale of its points."""

import math
from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np
from msgspec import structs

from oddsmith.arrays import FloatArray
from oddsmith.credit.evidence import Totals
from oddsmith.credit.record import Record, Study
from oddsmith.credit.rules import Rules
from oddsmith.encoding.bins import MOST_POINTS, Bins, card_terms
from oddsmith.errors import InputError
from oddsmith.estimators.arguments import from_json, to_json
from oddsmith.model.calibration import calibration_intercept
from oddsmith.model.file import Saved
from oddsmith.model.model import Model
from oddsmith.model.ranking import Ranking

KIND = "Scorecard"


@dataclass(frozen=True)
class Card:
    """The Model's second class is the bad outcome, and its coefficients are 0 or below."""

    model: Model
    record: Record

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        """Raises ValueError if the details are not a card's."""
        try:
            card = cls(saved.model, msgspec.convert(saved.details, Record))
            card.rules.check()
        except (msgspec.ValidationError, TypeError) as error:
            raise ValueError(f"its details are not a scorecard's: {error}") from None
        studied = [(each.name, len(each.bins)) for each in card.studies]
        scored = [(each.column, len(each.woe)) for each in card.terms]
        if not scored or studied != scored or not card.model.is_binary:
            raise ValueError("its details do not match its bins")
        return card

    def details(self) -> dict[str, Any]:
        return msgspec.to_builtins(self.record)

    @cached_property
    def rules(self) -> Rules:
        return Rules(**{name: from_json(each) for name, each in self.record.arguments.items()})

    @property
    def terms(self) -> list[Bins]:
        return card_terms(self.model.encoder.terms)

    @property
    def studies(self) -> list[Study]:
        """Of the columns on the card, in the order of `terms`."""
        return [each for each in self.record.studies if each.dropped is None]

    @property
    def totals(self) -> Totals:
        scores = self.record.scores
        return Totals(math.fsum(scores.goods), math.fsum(scores.bads), self.record.row_weight)

    def score_range(self) -> tuple[int, int]:
        points = [each.points for each in self.terms]
        return sum(map(min, points)), sum(map(max, points))

    def bare_score(self) -> int:
        """The score that the intercept alone gives."""
        return round(_score(self.model.intercept[0], self.rules))

    def points_moved(self) -> int:
        """What recalibration has added to every score."""
        return -round(points_per_logit(self.rules) * self.record.shift)

    def expected(self, goods: list[float], bads: list[float]) -> FloatArray:
        """Development's cases in each bin, in the mix of good and bad that the card expects."""
        mixed = np.add(goods, np.multiply(bads, math.exp(self.record.shift)))
        return mixed * (self.totals.size / mixed.sum())

    def with_reasons(self, texts: Mapping[str, str]) -> Self:
        rules = self.rules._replace(reason_texts={**(self.rules.reason_texts or {}), **texts})
        rules.check()
        rules.check_columns([each.name for each in self.record.studies])
        terms = [structs.replace(each, reason=rules.reason_of(each.column)) for each in self.terms]
        record = structs.replace(self.record, arguments=arguments_of(rules))
        return replace(self, model=with_terms(self.model, terms), record=record)

    def recalibrated(
        self, bad_rate: float, log_odds: FloatArray | None = None, weights: FloatArray | None = None
    ) -> Self:
        """Move every score by the same whole number, so that no rank and no reason changes.

        Given the `log_odds` of a population's rows, their mean probability becomes `bad_rate`.
        Otherwise development's goods and bads are taken to have been sampled at different rates.
        """
        rules, before = self.rules._replace(bad_rate=bad_rate), self.record.shift
        rules.check()
        if bad_rate is None or (log_odds is not None and not len(log_odds)):
            raise InputError("Recalibrating needs a bad rate, and any sample must have rows.")
        if log_odds is None:
            shift = math.log(bad_rate / (1 - bad_rate) * self.totals.goods / self.totals.bads)
        else:
            rows = Ranking.of(log_odds, np.ones(len(log_odds), bool), weights)
            wanted = Ranking(rows.scores, rows.events * bad_rate, rows.events * (1 - bad_rate))
            shift = before + calibration_intercept(wanted)
        if not abs(shift) <= 100:
            raise InputError(f"The card cannot be moved as far as a bad rate of {bad_rate:g}.")
        old, new = self.points_moved(), -round(points_per_logit(rules) * shift)
        # Whole shares of the move, one for each column, that add up to it.
        places = np.arange(count := len(self.terms))
        shares, moved = (new + places) // count - (old + places) // count, new - old
        terms = [
            _with_points(term, np.add(term.points, share))
            for term, share in zip(self.terms, shares, strict=True)
        ]
        intercept = self.model.intercept + (shift - before)
        scores = structs.replace(
            self.record.scores, cuts=[cut + moved for cut in self.record.scores.cuts]
        )
        return replace(
            self,
            model=replace(with_terms(self.model, terms), intercept=intercept),
            record=structs.replace(
                self.record, arguments=arguments_of(rules), scores=scores, shift=shift
            ),
        )


def arguments_of(rules: Rules) -> dict[str, Any]:
    return {name: to_json(_plain(value)) for name, value in rules._asdict().items()}


def _plain(value: Any) -> Any:
    """Any collection becomes a list, and a date or a decimal becomes its text."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, Collection) and not isinstance(value, str):
        return list(map(_plain, sorted(value, key=str) if isinstance(value, Set) else value))
    return (
        value if isinstance(value, str | int | float | np.number | np.bool_ | None) else str(value)
    )


def points_per_logit(rules: Rules) -> float:
    return rules.pdo / math.log(2)


def _score(log_odds: float, rules: Rules) -> float:
    return rules.base_score - points_per_logit(rules) * (log_odds + math.log(rules.base_odds))


def with_points(model: Model, rules: Rules) -> Model:
    """The columns share the intercept, so a score is the plain sum of its bins' points."""
    terms, factor = card_terms(model.encoder.terms), points_per_logit(rules)
    base = _score(model.intercept[0], rules) / max(len(terms), 1)
    scaled = [
        _with_points(term, np.rint(base - factor * coef * np.array(term.woe)))
        for term, coef in zip(terms, model.coef[0], strict=True)
    ]
    return with_terms(model, scaled)


def _with_points(term: Bins, points: FloatArray) -> Bins:
    if np.abs(points).max() > MOST_POINTS:
        raise InputError(f"A bin of {term.column!r} would have over {MOST_POINTS:,} points.")
    return structs.replace(term, points=tuple(points.astype(np.int64).tolist()))


def with_terms(model: Model, terms: list[Bins]) -> Model:
    return replace(model, encoder=structs.replace(model.encoder, terms=tuple(terms)))
