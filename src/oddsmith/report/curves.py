"""ROC, precision-recall, calibration and lift curves."""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.model.confusion import share
from oddsmith.model.model import probabilities
from oddsmith.model.ranking import Ranking
from oddsmith.report.charts import Axis, Chart, Line

_POINTS = 400
_LEAST_SHARE = 0.01

Points = tuple[FloatArray, FloatArray]


class Cuts(NamedTuple):
    """The events `found` and the other rows `mistaken` for them, at several thresholds."""

    ranking: Ranking
    found: FloatArray
    mistaken: FloatArray

    def roc(self) -> Points:
        return self.mistaken / self.ranking.n_others, self.found / self.ranking.n_events

    def precision_recall(self) -> Points:
        return self.found / self.ranking.n_events, share(self.found, self.found + self.mistaken)

    def lift(self) -> Points:
        """Lift among the first few rows is noise, so it starts at one in a hundred."""
        flagged = (self.found + self.mistaken) / (self.ranking.n_events + self.ranking.n_others)
        lift = share(self.found / self.ranking.n_events, flagged)
        return flagged, np.where(flagged < _LEAST_SHARE, np.nan, lift)


def curve_charts(rankings: dict[str, Ranking]) -> dict[str, Chart]:
    """Each chart has a line per ranking, under its label. All must hold both kinds of row."""
    cuts = {label: _spread_cuts(ranking) for label, ranking in rankings.items()}
    rates = [each.n_events / (each.n_events + each.n_others) for each in rankings.values()]
    chance = [_guide(rates[0], rates[0])] if len(set(rates)) == 1 else []
    precisions = {label: each.precision_recall() for label, each in cuts.items()}
    lifts = {label: each.lift() for label, each in cuts.items()}
    bins = {label: _calibration(ranking) for label, ranking in rankings.items()}
    top = max(float(np.max(points)) for points in bins.values())
    return {
        "roc": Chart(
            "ROC curve",
            Axis("False positive rate", percent=True),
            Axis("Recall (true positive rate)", percent=True),
            [_guide(0, 1), *(Line(*each.roc(), label) for label, each in cuts.items())],
            "Top left is best. The dashed line is guessing.",
        ),
        "precision_recall": Chart(
            "Precision and recall",
            Axis("Recall", percent=True),
            Axis("Precision", high=max(map(_precision_reach, precisions.values())), percent=True),
            [*chance, *(Line(*points, label) for label, points in precisions.items())],
            "Finding more of the cases usually means being right less often.",
        ),
        "calibration": Chart(
            "Calibration",
            Axis("Predicted probability", high=top, percent=True),
            Axis("Observed share", high=top, percent=True),
            [_guide(0, 1), *(Line(*points, label, "dots") for label, points in bins.items())],
            "Each dot is about a tenth of the rows. On the dashed line, predictions come true.",
        ),
        "lift": Chart(
            "Lift",
            Axis("Share of rows, likeliest first", percent=True),
            Axis("Lift", high=max(float(np.nanmax(lift)) for _, lift in lifts.values())),
            [_guide(1, 1), *(Line(*points, label) for label, points in lifts.items())],
            "How many times more cases these rows hold than as many picked at random.",
        ),
    }


def _guide(left: float, right: float) -> Line:
    return Line([0, 1], [left, right], style="guide")


def _precision_reach(points: Points) -> float:
    """A rare event needs a shorter axis, which the luck of the first few rows must not stretch."""
    recall, precision = points
    return min(1.0, 1.5 * float(precision[recall >= _LEAST_SHARE].max()))


def _spread_cuts(ranking: Ranking) -> Cuts:
    """Cuts spread evenly over the events and over the other rows, with both sides of each step."""
    found, mistaken = ranking.true_positives, ranking.false_positives
    steps = [each.searchsorted(np.linspace(0, each[-1], _POINTS)) for each in (found, mistaken)]
    places = np.concatenate(steps)
    places = np.union1d(places, np.maximum(places - 1, 0))
    rows = found[places] + mistaken[places]
    # Across tied rows the counts run straight, but precision and lift curve.
    filled = np.union1d(rows, np.linspace(0, rows[-1], _POINTS + 1))
    return Cuts(ranking, *(np.interp(filled, rows, each[places]) for each in (found, mistaken)))


def _calibration(ranking: Ranking) -> Points:
    """The mean prediction and the observed share in each tenth of the rows. Ties stay together."""
    weights = ranking.events + ranking.others
    middles = ranking.true_positives[1:] + ranking.false_positives[1:] - weights / 2
    tenths = np.minimum(10 * middles / weights.sum(), 9).astype(np.intp)
    expected = weights * probabilities(ranking.scores)[:, 1]
    rows, predicted, observed = (
        np.bincount(tenths, x) for x in (weights, expected, ranking.events)
    )
    filled = rows > 0
    return predicted[filled] / rows[filled], observed[filled] / rows[filled]
