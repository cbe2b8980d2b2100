"""The per-row maths, on arrays. Scores are (1, rows) log-odds or (classes, rows) for softmax."""

import numpy as np

from oddsmith.arrays import FloatArray, IntArray


def probabilities(scores: FloatArray) -> FloatArray:
    """Return (classes, rows), each accurate in its own tail."""
    if len(scores) == 1:
        with np.errstate(over="ignore", divide="ignore"):
            odds = np.exp(scores)
            return 1.0 / (1.0 + np.concatenate([odds, 1.0 / odds]))
    odds = np.exp(scores - scores.max(axis=0))
    odds /= odds.sum(axis=0)
    return odds


def log_probabilities(scores: FloatArray) -> FloatArray:
    """Return (classes, rows), taken from the scores because probabilities round to 0."""
    if len(scores) == 1:
        both = np.concatenate([-scores, scores])
        return np.minimum(both, 0.0) - np.log1p(np.exp(-np.abs(scores)))
    shifted = scores - scores.max(axis=0)
    return shifted - np.log(np.exp(shifted).sum(axis=0))


def losses(scores: FloatArray, labels: IntArray) -> FloatArray:
    if len(scores) == 1:
        return _softplus((1.0 - 2.0 * labels) * scores[0])
    return losses_and_residuals(scores, labels)[0]


def _softplus(x: FloatArray) -> FloatArray:
    return np.maximum(x, 0.0) + np.log1p(np.exp(-np.abs(x)))


def losses_and_residuals(scores: FloatArray, labels: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return each row's cross-entropy, and its derivative p - y in the scores' shape."""
    if len(scores) == 1:
        sign = 1.0 - 2.0 * labels
        wrong = sign * scores[0]  # The log-odds of the class that did not happen.
        each = _softplus(wrong)
        return each, (sign * np.exp(wrong - each))[None]
    own_places = labels * np.intp(len(labels)) + np.arange(len(labels))
    shifted = np.subtract(scores, scores.max(axis=0), dtype=np.float64, order="C")
    odds = np.exp(shifted)
    own = odds.take(own_places)
    # The other classes are summed apart, because 1 - p would cancel where p is near 1.
    odds.put(own_places, 0.0)
    others = odds.sum(axis=0)
    odds.put(own_places, -others)
    odds /= own + others
    return np.log1p(others + (own - 1.0)) - shifted.take(own_places), odds


def curvatures(log_odds: FloatArray) -> FloatArray:
    """Return p (1 - p), the second derivative of each row's loss in its log-odds."""
    # Past log-odds of about 37, p rounds to 1. The odds of the less likely class do not.
    smaller_odds = np.exp(-np.abs(log_odds))
    return smaller_odds / (1.0 + smaller_odds) ** 2
