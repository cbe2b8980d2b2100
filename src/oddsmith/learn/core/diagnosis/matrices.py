"""The little linear algebra that the diagnosis needs."""

from collections.abc import Callable
from itertools import combinations
from math import atan2, cos, sin, sqrt
from operator import mul

from oddsmith.learn.core.arithmetic import Matrix, Vector, dot


def times(matrix: Matrix, vector: Vector) -> Vector:
    # Three times as quick as `dot`, and nearly all of the diagnosis's time is spent here.
    return [sum(map(mul, row, vector, strict=False)) for row in matrix]


def moved(point: Vector, size: float, direction: Vector) -> Vector:
    """point + size * direction"""
    return [p + size * d for p, d in zip(point, direction, strict=True)]


def solve(apply: Callable[[Vector], Vector], target: Vector, precision: float) -> Vector:
    """The x with A x = target, by conjugate gradients, where `apply` multiplies by A.

    A is symmetric with no negative eigenvalue. It may be singular.
    """
    x, residual, direction = [0.0] * len(target), target, target
    error = first_error = dot(target, target)
    for _ in range(min(4 * len(target), 200)):
        image = apply(direction)
        curvature = dot(direction, image)
        if curvature <= 1e-30 * dot(direction, direction):
            break
        x = moved(x, error / curvature, direction)
        residual = moved(residual, -error / curvature, image)
        last_error, error = error, dot(residual, residual)
        if error <= precision**2 * first_error:
            break
        direction = moved(residual, error / last_error, direction)
    return x


def eigenvalues(matrix: Matrix) -> Vector:
    """Of a symmetric matrix, smallest first, by Jacobi's method: rotate until it is diagonal."""
    a = [row[:] for row in matrix]
    for _ in range(30):
        turned = False
        for i, j in combinations(range(len(a)), 2):
            if abs(a[i][j]) > 1e-12 * sqrt(abs(a[i][i])) * sqrt(abs(a[j][j])):
                _rotate(a, i, j)
                turned = True
        if not turned:
            break
    return sorted(a[i][i] for i in range(len(a)))


def _rotate(a: Matrix, i: int, j: int) -> None:
    """Turn axes i and j by the smallest angle that makes a[i][j] zero."""
    if a[i][i] < a[j][j]:
        i, j = j, i
    angle = atan2(2 * a[i][j], a[i][i] - a[j][j]) / 2
    c, s = cos(angle), sin(angle)
    for row in a:
        row[i], row[j] = c * row[i] + s * row[j], c * row[j] - s * row[i]
    pairs = list(zip(a[i], a[j], strict=True))
    a[i], a[j] = [c * u + s * v for u, v in pairs], [c * v - s * u for u, v in pairs]
    a[i][j] = a[j][i] = 0.0
