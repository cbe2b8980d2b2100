"""The model, how wrong it is, and which way to move it.

x  a row of X      w  weights      z = w . x + b    its log-odds
y  its label       b  bias         p = sigmoid(z)   the probability that y is 1
"""

from math import isfinite

from oddsmith.errors import InputError
from oddsmith.learn.core import checks
from oddsmith.learn.core.arithmetic import Vector, dot, exp, log1p
from oddsmith.learn.core.checks import Numbers, Table


def log_odds(X: Table, weights: Numbers, bias: float) -> Vector:
    """z = w . x + b, for each row."""
    weights, bias = checks.numbers(weights, "weights"), checks.number(bias, "bias")
    return [dot(weights, row) + bias for row in checks.rows(X, width=len(weights))]


def sigmoid(z: float) -> float:
    """p = 1 / (1 + e^-z) = e^z / (1 + e^z)

    Each form is used on the side where its exponent is not positive, so neither overflows.
    """
    if not isfinite(z):
        raise InputError(f"sigmoid needs a finite number, not {z}.")
    if z >= 0:
        return 1 / (1 + exp(-z))
    odds = exp(z)
    return odds / (1 + odds)


def predict_proba(X: Table, weights: Numbers, bias: float) -> Vector:
    """p = sigmoid(w . x + b), for each row."""
    return [sigmoid(z) for z in log_odds(X, weights, bias)]


def predict(X: Table, weights: Numbers, bias: float, threshold: float = 0.5) -> list[int]:
    """1 for each row whose p reaches the threshold, and 0 for the others."""
    threshold = checks.number(threshold, "threshold", least=0, most=1)
    return [int(p >= threshold) for p in predict_proba(X, weights, bias)]


def cross_entropy(z: float, label: float) -> float:
    """-y ln p - (1 - y) ln(1 - p) = max(z, 0) - y z + ln(1 + e^-|z|)

    The second form never makes p, so it cannot take the log of a p that has rounded to 0 or 1.
    """
    return max(z, 0.0) - label * z + log1p(exp(-abs(z)))


def cross_entropy_slope(z: float, label: float) -> float:
    """d cross_entropy / dz = p - y"""
    return sigmoid(z) - label


def squared_error(z: float, label: float) -> float:
    """(p - y)^2, here for comparison."""
    return (sigmoid(z) - label) ** 2


def squared_error_slope(z: float, label: float) -> float:
    """d squared_error / dz = 2 (p - y) p (1 - p)"""
    p = sigmoid(z)
    return 2 * (p - label) * p * (1 - p)


LOSSES = {
    "cross_entropy": (cross_entropy, cross_entropy_slope),
    "squared_error": (squared_error, squared_error_slope),
}


def loss(
    X: Table,
    y: Numbers,
    weights: Vector,
    bias: float,
    l2: float = 0.0,
    kind: str = "cross_entropy",
) -> float:
    """J = the mean of the rows' losses + (l2 / 2) w . w"""
    rows, labels = checks.examples(X, y)
    row_loss, _ = LOSSES[checks.choice(kind, "loss", LOSSES)]
    total = 0.0
    for z, label in zip(log_odds(rows, weights, bias), labels, strict=True):
        total += row_loss(z, label)
    return total / len(rows) + checks.number(l2, "l2", least=0) / 2 * dot(weights, weights)


def gradient(
    X: Table,
    y: Numbers,
    weights: Vector,
    bias: float,
    l2: float = 0.0,
    kind: str = "cross_entropy",
) -> tuple[Vector, float]:
    """dJ/dw = the mean of (p - y) x, plus l2 w
    dJ/db = the mean of (p - y). The bias is never penalised.
    """
    rows, labels = checks.examples(X, y)
    _, row_slope = LOSSES[checks.choice(kind, "loss", LOSSES)]
    weight_slopes = [checks.number(l2, "l2", least=0) * weight for weight in weights]
    bias_slope = 0.0
    for row, z, label in zip(rows, log_odds(rows, weights, bias), labels, strict=True):
        error = row_slope(z, label) / len(rows)  # This row's share of the mean of p - y.
        for j in range(len(row)):
            weight_slopes[j] += error * row[j]
        bias_slope += error
    return weight_slopes, bias_slope
