"""The threshold slider. Every stop is worked out here, so the page's script only shows them."""

from typing import Any

import numpy as np
from markupsafe import Markup

from oddsmith.arrays import FloatArray
from oddsmith.encoding.factors import level_text
from oddsmith.model.metrics import plain
from oddsmith.model.model import Model, probabilities
from oddsmith.model.ranking import Ranking
from oddsmith.model.thresholds import confusion_at
from oddsmith.report.blocks import render
from oddsmith.report.charts import Chart, charts
from oddsmith.report.curves import Cuts, curve_charts
from oddsmith.report.wording import count, decimal, outcome_name, percent


def slider_and_curves(model: Model, ranking: Ranking) -> tuple[Markup, Markup]:
    """The slider with its confusion matrix, and the curves on which it moves a point."""
    thresholds = _stops(ranking, model.threshold)
    start = int(thresholds.searchsorted(model.threshold))
    confusion = confusion_at(ranking, thresholds)
    (tn, fp), (fn, tp) = np.moveaxis(confusion.counts, 0, -1)
    columns = [
        ("threshold", thresholds, "{:.12g}".format),
        ("tn", tn, count),
        ("fp", fp, count),
        ("fn", fn, count),
        ("tp", tp, count),
        ("precision", confusion.precision[:, 1], percent),
        ("recall", confusion.recall[:, 1], percent),
        ("f1", confusion.f1[:, 1], decimal),
        ("accuracy", confusion.accuracy, percent),
        ("specificity", confusion.recall[:, 0], percent),
        ("flagged", (tp + fp) / (ranking.n_events + ranking.n_others), percent),
    ]
    texts = {name: list(map(write, values.tolist())) for name, values, write in columns}
    figures = curve_charts({"": ranking}) if ranking.has_both else {}
    points = _points(figures, Cuts(ranking, tp, fp)) if figures else {}
    for name, places in points.items():
        figures[name] = figures[name]._replace(marker=(name, places[start]))
    slider = render(
        "slider.html",
        stops={"texts": texts, "points": points},
        now={name: values[start] for name, values in texts.items()},
        start=start,
        last=len(thresholds) - 1,
        outcome=outcome_name(model),
        labels=[level_text(label) for label in model.classes],
    )
    return slider, charts(*figures.values()) if figures else Markup()


def _stops(ranking: Ranking, own: float) -> FloatArray:
    """Every hundredth, and finer steps wherever the rows crowd near 0 or 1."""
    rows = ranking.true_positives[1:] + ranking.false_positives[1:]
    scores = ranking.scores[rows.searchsorted(np.linspace(0, rows[-1], 101))]
    finer = []
    for against, chance in probabilities(scores).tolist():
        if 1e-9 < min(chance, against) < 0.05:
            margin = float(f"{min(chance, against):.2g}")
            finer.append(margin if chance < against else round(1 - margin, 12))
    return np.unique([*np.arange(101) / 100, *finer, own])


def _points(figures: dict[str, Chart], cuts: Cuts) -> dict[str, list[Any]]:
    """Where each stop lies on the curves, in pixels. It is [None, None] where it is undefined."""
    curves = {"roc": cuts.roc(), "precision_recall": cuts.precision_recall(), "lift": cuts.lift()}
    return {name: plain(figures[name].pixels(*xy).tolist()) for name, xy in curves.items()}
