"""Put every column on one scale, so that one learning rate suits them all."""

from math import sqrt

from oddsmith.errors import InputError
from oddsmith.learn.core import checks
from oddsmith.learn.core.arithmetic import Matrix, Vector, dot
from oddsmith.learn.core.checks import Numbers, Table


def mean(column: Vector) -> float:
    """m = (x[0] + x[1] + ...) / n

    Summing the distances from the first value makes the mean of a constant column exact.
    """
    total = 0.0
    for x in column:
        total += x - column[0]
    return column[0] + total / len(column)


def deviation(column: Vector) -> float:
    """s = sqrt(the mean of (x - m)^2), the population standard deviation."""
    centre = mean(column)
    distances = [x - centre for x in column]
    return sqrt(dot(distances, distances) / len(column))


def standardize(X: Table) -> tuple[Matrix, Vector, Vector]:
    """Return the rows with each column at mean 0 and deviation 1, the means and the deviations.

    Keep the last two: new rows must go through `rescale` with them, not be standardised afresh.
    """
    rows = checks.rows(X)
    columns = [list(column) for column in zip(*rows, strict=True)]
    means = [mean(column) for column in columns]
    deviations = [deviation(column) for column in columns]
    return rescale(rows, means, deviations), means, deviations


def rescale(X: Table, means: Numbers, deviations: Numbers) -> Matrix:
    """(x - m) / s, with the m and s of the training rows. A constant column is only centred."""
    means, deviations = checks.numbers(means, "means"), checks.numbers(deviations, "deviations")
    if len(means) != len(deviations):
        raise InputError(f"There are {len(means)} means, but {len(deviations)} deviations.")
    return [
        [(x - m) / (s or 1.0) for x, m, s in zip(row, means, deviations, strict=True)]
        for row in checks.rows(X, width=len(means))
    ]
