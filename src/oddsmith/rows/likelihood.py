"""The per-row maths, on arrays. Scores are (1, rows) log-odds or (classes, rows) for softmax.

Probabilities and curvatures also take a device's arrays.
"""

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.rows.devices import namespace


def probabilities(scores: FloatArray) -> FloatArray:
    """Return (classes, rows), each accurate in its own tail."""
    xp = namespace(scores)
    if scores.shape[0] == 1:
        with np.errstate(over="ignore", divide="ignore"):
            odds = xp.exp(scores)
            both = xp.concat([odds, 1.0 / odds])
        both += 1.0
        both **= -1
        return both
    odds = xp.exp(scores - xp.max(scores, axis=0))
    odds /= xp.sum(odds, axis=0)
    return odds


def log_probabilities(scores: FloatArray) -> FloatArray:
    """Return (classes, rows), taken from the scores because probabilities round to 0."""
    xp = namespace(scores)
    if scores.shape[0] == 1:
        both = xp.concat([-scores, scores])
        return xp.where(both < 0, both, 0.0) - xp.log1p(xp.exp(-xp.abs(scores)))
    shifted = scores - xp.max(scores, axis=0)
    # The likeliest class's 1 is kept out of the sum, where it would swallow tiny odds.
    is_top = xp.astype(shifted == 0, scores.dtype)
    rivals = xp.sum(xp.exp(shifted) - is_top, axis=0) + (xp.sum(is_top, axis=0) - 1)
    return shifted - xp.log1p(rivals)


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
    smaller_odds = namespace(log_odds).exp(-abs(log_odds))
    return smaller_odds / (1.0 + smaller_odds) ** 2
