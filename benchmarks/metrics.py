"""Metrics on ten million rows, against scikit-learn's: `python -m benchmarks.metrics [CASE...]`.

scikit-learn is handed its probabilities and predictions, while oddsmith starts from log-odds.
Where oddsmith works out more than the peer can, such as AUC's variance, that is timed too.
"""

import sys

import numpy as np
from scipy.special import expit, softmax
from sklearn import metrics as peer

from benchmarks.timing import best_time, duration, print_table
from oddsmith.encoding.encoder import Encoder
from oddsmith.model.confusion import Confusion
from oddsmith.model.metrics import log_loss_and_brier, measure
from oddsmith.model.model import Model
from oddsmith.model.ranking import Ranking

ROWS = 10_000_000


def two_classes(*, weighted=False, decimals=None):
    random = np.random.default_rng(0)
    log_odds = random.normal(-1.5, 1.5, ROWS)
    log_odds = log_odds if decimals is None else log_odds.round(decimals)
    y = (random.random(ROWS) < expit(0.8 * log_odds + 0.1)).astype(np.int32)
    weights = random.exponential(size=ROWS) if weighted else None
    chances, predicted = expit(log_odds), (log_odds > 0).astype(np.int32)
    model, given = blank_model(2), {"sample_weight": weights}
    yield (
        "Log loss and Brier",
        lambda: log_loss_and_brier(log_odds, y, weights),
        lambda: (peer.log_loss(y, chances, **given), peer.brier_score_loss(y, chances, **given)),
    )
    yield (
        "AUC",
        lambda: Ranking.of(log_odds, y == 1, weights).auc().value,
        lambda: peer.roc_auc_score(y, chances, **given),
    )
    yield (
        "Average precision",
        lambda: Ranking.of(log_odds, y == 1, weights).average_precision(),
        lambda: peer.average_precision_score(y, chances, **given),
    )
    yield (
        "Confusion matrix",
        lambda: Confusion.of(y, model.choose(log_odds), 2, weights).counts,
        lambda: peer.confusion_matrix(y, predicted, **given),
    )
    yield "All, with calibration", lambda: measure(model, log_odds, y, weights), None


def three_classes():
    random = np.random.default_rng(0)
    scores = random.normal(size=(3, ROWS)).T
    y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    chances, model = softmax(scores, axis=1), blank_model(3)

    def ours():
        found = measure(model, scores, y)
        return found.log_loss, found.brier, found.auc, found.average_precision

    yield (
        "All, with calibration",
        ours,
        lambda: (
            peer.log_loss(y, chances),
            peer.brier_score_loss(y, chances),
            peer.roc_auc_score(y, chances, multi_class="ovr"),
            peer.average_precision_score(y, chances),
        ),
    )


def blank_model(n_classes):
    n_scores = 1 if n_classes == 2 else n_classes
    return Model(Encoder(0), np.arange(n_classes), np.zeros((n_scores, 0)), np.zeros(n_scores))


CASES = {
    "plain": two_classes,
    "weighted": lambda: two_classes(weighted=True),
    "tied": lambda: two_classes(decimals=2),
    "multiclass": three_classes,
}


def rows(case):
    """A row with no peer of its own is set against the peer's total for the rows above it."""
    total = 0.0
    for name, ours, theirs in CASES[case]():
        seconds, found = best_time(ours, budget=2.0)
        peer_seconds = total
        if theirs:
            peer_seconds, expected = best_time(theirs, budget=2.0)
            np.testing.assert_allclose(found, expected, rtol=1e-9)
            total += peer_seconds
        yield (
            case,
            name,
            duration(seconds),
            duration(peer_seconds),
            f"{peer_seconds / seconds:.1f}x",
        )


if __name__ == "__main__":
    print_table(
        ["Rows", "Metric", "oddsmith", "scikit-learn", "Faster by"],
        (row for case in sys.argv[1:] or CASES for row in rows(case)),
    )
