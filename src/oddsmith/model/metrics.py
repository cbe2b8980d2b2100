"""Every measure of a model on labelled rows, from its log-odds. What is undefined is NaN."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.model.blockwise import over_blocks
from oddsmith.model.calibration import calibration_intercept, calibration_slope
from oddsmith.model.confusion import Confusion
from oddsmith.model.model import Model
from oddsmith.model.ranking import Ranking
from oddsmith.rows.likelihood import losses_and_residuals


@dataclass(frozen=True, eq=False)
class ClassMetrics:
    """One class against the rest. `support` is its number of rows, or their total weight."""

    label: Any
    support: float
    auc: float
    auc_ci: tuple[float, float]
    average_precision: float
    calibration_slope: float
    calibration_intercept: float
    precision: float
    recall: float
    f1: float
    ranking: Ranking = field(repr=False)


@dataclass(frozen=True, eq=False)
class Metrics:
    """With two classes the measures are of the event, which is the only entry in `per_class`.

    With more they are plain means over the classes, and those of the event alone are NaN:
    `auc_ci`, the calibration and `threshold`.
    """

    n_rows: int
    classes: list[Any]
    log_loss: float
    baseline_log_loss: float
    """Of giving every row the class shares of these rows."""
    brier: float
    auc: float
    auc_ci: tuple[float, float]
    average_precision: float
    calibration_slope: float
    calibration_intercept: float
    threshold: float
    accuracy: float
    precision: float
    recall: float
    f1: float
    confusion_matrix: FloatArray
    """Actual classes down, predicted classes across."""
    per_class: list[ClassMetrics]

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    def to_dict(self) -> dict[str, Any]:
        """Plain values that JSON can hold, with None for what is undefined."""
        return {each.name: plain(getattr(self, each.name)) for each in fields(Metrics)}


def measure(
    model: Model, log_odds: FloatArray, labels: IntArray, weights: FloatArray | None = None
) -> Metrics:
    """`labels` are places in `model.classes`. `log_odds` need not be its own, as in folds."""
    classes = model.classes.tolist()
    confusion = Confusion.of(labels, model.choose(log_odds), len(classes), weights)
    per_class = [
        _class_metrics(
            classes[place], Ranking.of(scores, labels == place, weights), confusion, place
        )
        for place, scores in against_the_rest(log_odds).items()
    ]
    log_loss, brier = log_loss_and_brier(log_odds, labels, weights)
    shares = confusion.actual[confusion.actual > 0] / confusion.actual.sum()
    return Metrics(
        n_rows=len(labels),
        classes=classes,
        log_loss=log_loss,
        baseline_log_loss=abs(float(shares @ np.log(shares))),
        brier=brier,
        threshold=model.threshold if model.is_binary else math.nan,
        accuracy=float(confusion.accuracy),
        confusion_matrix=confusion.counts,
        per_class=per_class,
        **(_of_event(per_class[0]) if model.is_binary else _class_means(per_class)),
    )


def log_loss_and_brier(
    log_odds: FloatArray, labels: IntArray, weights: FloatArray | None = None
) -> tuple[float, float]:
    """With more than two classes, the Brier score sums over them, and so lies between 0 and 2."""
    scores = np.atleast_2d(log_odds.T)

    def of_block(block: slice) -> FloatArray:
        losses, residuals = losses_and_residuals(scores[:, block].astype(np.float64), labels[block])
        both = np.array([losses, np.square(residuals).sum(axis=0)])
        return (both if weights is None else both * weights[block]).sum(axis=1)

    sums = np.sum(over_blocks(of_block, len(labels), len(scores)), axis=0)
    log_loss, brier = (sums / (len(labels) if weights is None else weights.sum())).tolist()
    return log_loss, brier


def against_the_rest(log_odds: FloatArray) -> dict[int, FloatArray]:
    """The log-odds of each class against all others, by its place. Of two, only the event's."""
    if log_odds.ndim == 1:
        return {1: log_odds}
    result = np.empty(log_odds.shape[::-1])

    def fill(block: slice) -> None:
        scores = np.array(log_odds[block].T, np.float64, order="C")
        scores -= scores.max(axis=0)
        # 1 - p cancels for a row's likeliest class, so the odds of the rest are summed apart.
        likeliest = scores.argmax(axis=0), np.arange(scores.shape[1])
        scores[likeliest] = -np.inf
        second = scores.max(axis=0)
        rest = second + np.log(np.exp(scores - second).sum(axis=0))
        scores -= np.log1p(np.exp(rest) - np.exp(scores))
        scores[likeliest] = -rest
        result[:, block] = scores

    over_blocks(fill, *log_odds.shape)
    return dict(enumerate(result))


def plain(value: Any) -> Any:
    """A result as lists, dictionaries and finite numbers."""
    if isinstance(value, ClassMetrics):
        return {each.name: plain(getattr(value, each.name)) for each in fields(value) if each.repr}
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _class_metrics(label: Any, ranking: Ranking, confusion: Confusion, place: int) -> ClassMetrics:
    auc = ranking.auc()
    return ClassMetrics(
        label=label,
        support=confusion.actual[place].item(),
        auc=auc.value,
        auc_ci=auc.interval(),
        average_precision=ranking.average_precision(),
        calibration_slope=calibration_slope(ranking),
        calibration_intercept=calibration_intercept(ranking),
        precision=float(confusion.precision[place]),
        recall=float(confusion.recall[place]),
        f1=float(confusion.f1[place]),
        ranking=ranking,
    )


def _of_event(event: ClassMetrics) -> dict[str, Any]:
    own = "label", "support", "ranking"
    return {name: value for name, value in vars(event).items() if name not in own}


def _class_means(per_class: list[ClassMetrics]) -> dict[str, Any]:
    # A class that occurs but is never predicted counts as 0, or ignoring it would be rewarded.
    met = [each for each in per_class if not math.isnan(each.f1)]
    return {
        "auc": _known_mean(each.auc for each in per_class),
        "auc_ci": (math.nan, math.nan),
        "average_precision": _known_mean(each.average_precision for each in per_class),
        "calibration_slope": math.nan,
        "calibration_intercept": math.nan,
        "precision": _known_mean(np.nan_to_num([each.precision for each in met])),
        "recall": _known_mean(np.nan_to_num([each.recall for each in met])),
        "f1": _known_mean(each.f1 for each in met),
    }


def _known_mean(values: Iterable[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return math.fsum(known) / len(known) if known else math.nan
