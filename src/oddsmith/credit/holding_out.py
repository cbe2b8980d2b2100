"""Score rows by a card that was developed without them: in folds, or out of time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.credit.applicants import Applicants
from oddsmith.credit.card import Card
from oddsmith.credit.dates import are_dates, day_text, days_of
from oddsmith.credit.development import draft
from oddsmith.credit.points import Placed
from oddsmith.credit.validation import Validation
from oddsmith.encoding.factors import Factor, level_text
from oddsmith.encoding.protocol import RowError
from oddsmith.errors import InputError
from oddsmith.model.ranking import Ranking

USUAL_FOLDS, MOST_FOLDS = 5, 10
LATEST_SHARE = 0.2

Progress = Callable[[float], None]


def cross_validate(
    card: Card, applicants: Applicants, folds: int, progress: Progress = lambda share: None
) -> Validation:
    """Each row is scored by a card that was developed, as `card` was, on the other folds."""
    if not isinstance(folds, Integral) or not 2 <= folds <= MOST_FOLDS:
        raise InputError(f"The folds must number from 2 to {MOST_FOLDS}, not {folds!r}.")
    counted = slice(None) if applicants.weights is None else applicants.weights > 0
    if np.bincount(applicants.is_bad[counted]).min() < (fewest := max(card.rules.min_cases, folds)):
        raise InputError(
            f"Folds need {fewest} rows of good cases and {fewest} of bad, since a row "
            "goes to one fold whatever its weight. Give one row for each applicant."
        )
    parts, n_rows = _deal(applicants, folds), len(applicants.is_bad)
    log_odds, points, ginis = np.empty(n_rows), np.empty(n_rows, np.int64), []
    for part in range(folds):
        held_out, rest = parts == part, applicants.take(parts != part)
        rows = applicants.take(held_out)
        log_odds[held_out], points[held_out] = _score_like(card, rest, rows)
        ginis.append(2 * Ranking.of(log_odds[held_out], rows.is_bad, rows.weights).auc().value - 1)
        progress((part + 1) / folds)
    method = (
        f"Held out: {n_rows:,} rows in {folds} folds, with the binning, the selection and the fit "
        "redone in each."
    )
    return _for_population(card, method, (log_odds, points), applicants, ginis)


def validate_out_of_time(
    card: Card, applicants: Applicants, dates: Factor, since: Any, *, in_days: bool = False
) -> Validation:
    """Develop on the rows before `since`, by default the last fifth's first date; test on the rest.

    `in_days` says that numbers among the dates count days since 1970.
    """
    if dates.codes.min() < 0:
        raise RowError("The date is missing", int(dates.codes.argmin()))
    days = days_of(dates.values, "An application's date")[dates.codes]
    if since is None:
        later = np.sort(days[days > days.min()]) if days.max() > days.min() else days
        start = later[max(len(later) - math.ceil(LATEST_SHARE * len(days)), 0)]
    else:
        start = days_of([since], "The first date to test on")[0]
    is_dated = in_days or are_dates(dates.values) or isinstance(dates.values[0], str)
    start_text = day_text(start) if is_dated or isinstance(since, str) else level_text(start)
    early, late = applicants.take(days < start), applicants.take(days >= start)
    early.refuse_few_cases(f"The rows before {start_text} have", card.rules.min_cases)
    late.refuse_few_cases(f"The rows from {start_text} on have", card.rules.min_cases)
    method = (
        f"Out of time: the {len(late.is_bad):,} rows from {start_text} on, under a card developed "
        f"in the same way on the {len(early.is_bad):,} before."
    )
    return _for_population(card, method, _score_like(card, early, late), late)


def _deal(applicants: Applicants, folds: int) -> IntArray:
    """Like cards: the bad cases first, then the good, then the rows of no weight."""
    order = np.random.default_rng(0).permutation(len(applicants.is_bad))
    piles = (~applicants.is_bad).astype(np.int8)
    if applicants.weights is not None:
        piles[applicants.weights == 0] = 2
    parts = np.empty(len(order), np.int8)
    parts[order[piles[order].argsort(kind="stable")]] = np.arange(len(order)) % folds
    return parts


def _score_like(card: Card, training: Applicants, rows: Applicants) -> tuple[FloatArray, IntArray]:
    twin, _ = draft(training, card.rules)
    places = [term.places(rows.values[term.column]) for term in twin.terms]
    placed = Placed(twin.terms, places, len(rows.is_bad))
    points = placed.points() if places else np.full(placed.n_rows, twin.bare_score())
    return placed.log_odds(twin.model) + card.record.shift, points + card.points_moved()


def _for_population(
    card: Card,
    method: str,
    scored: tuple[FloatArray, IntArray],
    rows: Applicants,
    fold_ginis: Sequence[float] = (),
) -> Validation:
    """A recalibrated card describes a population with another mix of good and bad."""
    weights = rows.population(card.record.shift)
    found = Validation.of(method, card, scored, rows.is_bad, weights, fold_ginis)
    if not card.record.shift:
        return found
    # The AUC is the same in any mix, but its precision comes from the cases that really exist.
    auc_ci = Ranking.of(scored[0], rows.is_bad, rows.population(0.0)).auc().interval()
    method += " Goods and bads are weighted to the mix that the card was recalibrated to."
    return replace(found, method=method, metrics=replace(found.metrics, auc_ci=auc_ci))
