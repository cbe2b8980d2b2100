"""Metrics as rows of text, for terminals, notebooks and reports alike."""

import math

from oddsmith.encoding.factors import level_text
from oddsmith.model.metrics import Metrics
from oddsmith.report.grid import Grid
from oddsmith.report.wording import count, decimal, interval, percent, significant

MOST_CONFUSION_CLASSES = 12


def metrics_parts(metrics: Metrics) -> list[str | Grid]:
    """Everything that was measured, as sentences and tables."""
    parts: list[str | Grid] = [Grid([""] * 3, probability_measures(metrics), "<><")]
    if metrics.is_binary:
        event = level_text(metrics.classes[1])
        parts.append(f"Predicting {event} where its probability is above {metrics.threshold:.12g}:")
    else:
        parts += [class_grid(metrics), "Predicting each row's likeliest class:"]
    if len(metrics.classes) <= MOST_CONFUSION_CLASSES:
        parts.append(confusion_grid(metrics))
    return [*parts, Grid([""] * 3, decision_measures(metrics), "<><")]


def probability_measures(metrics: Metrics) -> list[list[str]]:
    """The name, value and meaning of each measure that needs no threshold."""
    mean = "" if metrics.is_binary else "mean over the classes; "
    baseline = significant(metrics.baseline_log_loss)
    auc = f"95% interval {interval(metrics.auc_ci)}"
    if math.isnan(metrics.auc_ci[0]):
        auc = f"{mean}guessing gives 0.5"
    shares = [each.support / metrics.confusion_matrix.sum() for each in metrics.per_class]
    chance = significant(float(sum(shares)) / max(sum(each > 0 for each in shares), 1))
    rows = [
        ["AUC", decimal(metrics.auc), auc],
        ["Average precision", _small(metrics.average_precision), f"{mean}guessing gives {chance}"],
        ["Log loss", _small(metrics.log_loss), f"lower is better; guessing gives {baseline}"],
        ["Brier score", _small(metrics.brier), "lower is better"],
    ]
    if metrics.is_binary:
        rows += [
            [
                "Calibration slope",
                decimal(metrics.calibration_slope, 2),
                "ideal 1; below 1 is overconfident",
            ],
            [
                "Calibration intercept",
                decimal(metrics.calibration_intercept, 2),
                "ideal 0; above 0 underpredicts",
            ],
        ]
    return rows


def decision_measures(metrics: Metrics) -> list[list[str]]:
    """The same for the measures of the predicted classes."""
    meanings = ["mean over the classes"] * 3
    if metrics.is_binary:
        event = level_text(metrics.classes[1])
        meanings = [
            f"of the rows predicted {event} are {event}",
            f"of the {event} rows are found",
            "the balance of the two",
        ]
    return [
        ["Accuracy", percent(metrics.accuracy), "of the rows are predicted correctly"],
        ["Precision", percent(metrics.precision), meanings[0]],
        ["Recall", percent(metrics.recall), meanings[1]],
        ["F1", decimal(metrics.f1), meanings[2]],
    ]


def confusion_grid(metrics: Metrics) -> Grid:
    labels = list(map(level_text, metrics.classes))
    across = [f"Predicted {label}" for label in labels] if metrics.is_binary else labels
    rows = zip(labels, metrics.confusion_matrix.tolist(), strict=True)
    return Grid(
        ["" if metrics.is_binary else "Predicted as:", *across],
        [[f"Actual {label}", *map(count, counts)] for label, counts in rows],
        "<" + ">" * len(labels),
    )


def class_grid(metrics: Metrics) -> Grid:
    header = "Class,Rows,Precision,Recall,F1,AUC,95% interval,Avg. prec.,Slope,Intercept"
    rows = [
        [
            level_text(each.label),
            count(each.support),
            percent(each.precision),
            percent(each.recall),
            decimal(each.f1),
            decimal(each.auc),
            interval(each.auc_ci),
            _small(each.average_precision),
            decimal(each.calibration_slope, 2),
            decimal(each.calibration_intercept, 2),
        ]
        for each in metrics.per_class
    ]
    return Grid(header.split(","), rows, "<" + ">" * 9)


def _small(value: float) -> str:
    """Rare events make these measures tiny, where three decimals would show nothing."""
    return significant(value) if 0 < value < 0.1 else decimal(value)
