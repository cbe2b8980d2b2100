"""How well a card does on rows that played no part in its bins, its columns or its weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.credit.bands import band_counts, band_cuts, band_labels
from oddsmith.credit.card import Card
from oddsmith.credit.frames import Library, frame
from oddsmith.credit.sheets import Row, as_json, grid, rows_of
from oddsmith.errors import InputError
from oddsmith.model.metrics import Metrics, measure, plain
from oddsmith.model.model import probabilities
from oddsmith.model.ranking import Ranking
from oddsmith.report.grid import Grid
from oddsmith.report.shown import Shown
from oddsmith.report.wording import decimal, interval, percent

GAINS = "band count bads bad_rate predicted_bad_rate bads_so_far goods_so_far lift"
CUTOFFS = "cutoff approval_rate bad_rate bads_declined goods_declined"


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
