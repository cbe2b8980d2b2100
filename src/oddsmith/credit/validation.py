"""How well a card does on rows that played no part in its bins, its columns or its weights."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.credit.applicants import Applicants
from oddsmith.credit.bands import band_counts, band_cuts, band_labels
from oddsmith.credit.card import Card
from oddsmith.credit.dates import are_dates, day_text, days_of
from oddsmith.credit.development import draft
from oddsmith.credit.frames import Library, frame
from oddsmith.credit.points import Placed
from oddsmith.credit.sheets import Row, as_json, grid, rows_of
from oddsmith.encoding.factors import Factor, level_text
from oddsmith.encoding.protocol import RowError
from oddsmith.errors import InputError
from oddsmith.model.metrics import Metrics, measure, plain
from oddsmith.model.model import probabilities
from oddsmith.model.ranking import Ranking
from oddsmith.report.grid import Grid
from oddsmith.report.shown import Shown
from oddsmith.report.wording import decimal, interval, percent

USUAL_FOLDS, MOST_FOLDS = 5, 10
LATEST_SHARE = 0.2
GAINS = "band count bads bad_rate predicted_bad_rate bads_so_far goods_so_far lift"
CUTOFFS = "cutoff approval_rate bad_rate bads_declined goods_declined"

Progress = Callable[[float], None]


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Shown):
    """Gini, KS and calibration, with `gains()` by score band and `cutoffs()`."""

    method: str
    metrics: Metrics
    """All that `oddsmith.evaluate` measures."""
    fold_ginis: Sequence[float]
    _points: Ranking
    _predicted: FloatArray
    """The bad cases that the card expects at each score."""
    _library: Library

    @classmethod
    def of(
        cls,
        method: str,
        card: Card,
        scored: tuple[FloatArray, IntArray],
        is_bad: BoolArray,
        weights: FloatArray | None,
        fold_ginis: Sequence[float] = (),
    ) -> Self:
        log_odds, points = scored
        metrics = measure(card.model, log_odds, is_bad.astype(np.int32), weights)
        if not metrics.per_class[0].ranking.has_both:
            raise InputError("A card cannot be validated on rows that are all good or all bad.")
        ranking = Ranking.of(points.astype(np.float64), is_bad, weights)
        risks = probabilities(log_odds)[:, 1] * (1.0 if weights is None else weights)
        # A row of no weight may have a score that no other has. It adds 0 wherever it lands.
        places = (-ranking.scores[:-1]).searchsorted(-points)
        predicted = np.bincount(places, risks, len(ranking.scores)).astype(np.float64)
        return cls(method, metrics, fold_ginis, ranking, predicted, card.record.library)

    @property
    def gini(self) -> float:
        """Twice the AUC, less 1."""
        return 2 * self.metrics.auc - 1

    @property
    def gini_ci(self) -> tuple[float, float]:
        """DeLong's 95% interval."""
        low, high = self.metrics.auc_ci
        return 2 * low - 1, 2 * high - 1

    @property
    def ks(self) -> float:
        """The widest gap between the shares of bads and of goods that are riskier than a cut."""
        ranking = self.metrics.per_class[0].ranking
        gaps = (
            ranking.true_positives / ranking.n_events - ranking.false_positives / ranking.n_others
        )
        return float(np.abs(gaps).max())

    @property
    def bad_rate(self) -> float:
        return self._points.n_events / self._size

    @property
    def predicted_bad_rate(self) -> float:
        return float(self._predicted.sum()) / self._size

    def gains(self) -> Any:
        """A frame with a row per score band, from the lowest scores up."""
        return frame(self.gain_rows, self._library)

    def cutoffs(self) -> Any:
        """A frame with a row per score: what follows from approving that score and above."""
        return frame(self.cutoff_rows, self._library)

    def to_dict(self) -> dict[str, Any]:
        own = "method", "gini", "gini_ci", "ks", "fold_ginis", "bad_rate", "predicted_bad_rate"
        shared = "n_rows", "auc", "log_loss", "brier", "calibration_slope", "calibration_intercept"
        return {
            **{name: plain(getattr(self, name)) for name in own},
            **{name: plain(getattr(self.metrics, name)) for name in shared},
            "gains": as_json(self.gain_rows),
            "cutoffs": as_json(self.cutoff_rows),
        }

    @property
    def _size(self) -> float:
        return self._points.n_events + self._points.n_others

    @cached_property
    def gain_rows(self) -> list[Row]:
        points = self._points
        cuts = band_cuts(points)
        goods, bads, predicted = (
            band_counts(points, cuts, each)
            for each in (points.others, points.events, self._predicted)
        )
        counts = goods + bads
        return rows_of(
            band=band_labels(cuts),
            count=counts,
            goods=goods,
            bads=bads,
            bad_rate=bads / counts,
            predicted_bad_rate=predicted / counts,
            bads_so_far=bads.cumsum() / bads.cumsum()[-1],
            goods_so_far=goods.cumsum() / goods.cumsum()[-1],
            lift=bads / counts / self.bad_rate,
        )

    @cached_property
    def cutoff_rows(self) -> list[Row]:
        points = self._points
        bads, goods = points.true_positives[:0:-1], points.false_positives[:0:-1]
        return rows_of(
            cutoff=points.scores[::-1].astype(np.int64),
            approval_rate=(goods + bads) / self._size,
            bad_rate=bads / (goods + bads),
            bads_declined=1 - bads / points.n_events,
            goods_declined=1 - goods / points.n_others,
        )

    def band_cutoffs(self) -> list[Row]:
        """The cut-offs at which a band begins."""
        wanted = {self.cutoff_rows[0]["cutoff"], *band_cuts(self._points)}
        return [row for row in self.cutoff_rows if row["cutoff"] in wanted]

    def measures(self) -> list[list[str]]:
        """Each headline figure's name, value and meaning."""
        metrics, predicted = self.metrics, percent(self.predicted_bad_rate)
        slope, intercept = metrics.calibration_slope, metrics.calibration_intercept
        return [
            ["Gini", decimal(self.gini), f"95% interval {interval(self.gini_ci)}"],
            ["KS", decimal(self.ks), "the widest gap between bads and goods"],
            ["AUC", decimal(metrics.auc), "guessing gives 0.5"],
            ["Bad rate", percent(self.bad_rate), f"the card predicts {predicted}"],
            ["Calibration slope", decimal(slope, 2), "ideal 1; below 1 is overconfident"],
            ["Calibration intercept", decimal(intercept, 2), "ideal 0; above 0 underpredicts"],
        ]

    def _parts(self) -> list[str | Grid]:
        return [
            self.method,
            Grid([""] * 3, self.measures(), "<><"),
            grid(self.gain_rows, GAINS),
            "Approving each cut-off and above:",
            grid(self.band_cutoffs(), CUTOFFS),
        ]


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
