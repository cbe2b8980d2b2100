"""How sharply the loss bends, which sets the safe rate and the time that descent takes.

With a 1 added to each row for the bias, the Hessian of the cross-entropy is the mean of
p (1 - p) x x'. That is at most a quarter of G, the mean of x x', and equal to it at zero weights.
"""

from math import hypot
from typing import NamedTuple

from oddsmith.learn.core.arithmetic import Matrix, Vector
from oddsmith.learn.core.diagnosis.survey import Survey

# The largest second derivative in z: of p (1 - p), and of 2 p^2 (1 - p) (2 - 3 p) rounded up.
SHARPEST = {"cross_entropy": 0.25, "squared_error": 0.1541}
# Past this ratio the smaller eigenvalue is lost in rounding.
WORST_CONDITION = 1e15


class Conditioning(NamedTuple):
    """G's largest eigenvalue over its smallest, before and after standardising."""

    before: float
    after: float
    #: How many columns they cover: the worst scaled, if the table is too wide to take them all.
    width: int


def safe_rate(survey: Survey) -> float:
    """2/L, where L bounds the curvature. Below it, no step can raise the loss."""
    means, deviations = survey.moments
    sizes = [hypot(m, s) ** 2 for m, s in zip(means, deviations, strict=True)]
    by_size = sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True)
    kept, rest = by_size[: survey.widest], by_size[survey.widest :]
    gram = _gram(survey.correlations(kept), [means[j] for j in kept], [deviations[j] for j in kept])
    # Columns left out can add no more than their mean squares to the largest eigenvalue.
    largest = survey.eigenvalues(gram)[-1] + sum(sizes[j] for j in rest)
    return 2 / (SHARPEST[survey.kind] * largest + survey.l2)


def badly_scaled(survey: Survey) -> list[int]:
    """The columns that would give a condition number of about 100 or more alone, worst first."""
    trouble = _trouble(survey)
    return [j for j in _worst_first(trouble) if trouble[j] > 10]


def conditioning(survey: Survey) -> Conditioning:
    means, deviations = survey.moments
    kept = _worst_first(_trouble(survey))[: survey.widest]
    correlations = survey.correlations(kept)
    raw = _gram(correlations, [means[j] for j in kept], [deviations[j] for j in kept])
    before = survey.eigenvalues(raw)
    after = survey.eigenvalues(_gram(correlations, [0.0] * len(kept), [1.0] * len(kept)))
    # A redundant column adds a direction that changes no prediction, so it slows nothing.
    flat = sum(value < 1e-10 * after[-1] for value in after)
    resolved = before[flat] > before[-1] / WORST_CONDITION
    ratio = before[-1] / before[flat] if resolved else WORST_CONDITION
    return Conditioning(ratio, after[-1] / after[flat], len(kept))


def _trouble(survey: Survey) -> Vector:
    """For G of one column and the bias, trace / sqrt(determinant): 2 if it is standardised."""
    return [(1 + m * m + s * s) / s if s else abs(m) for m, s in zip(*survey.moments, strict=True)]


def _worst_first(trouble: Vector) -> list[int]:
    return sorted(range(len(trouble)), key=trouble.__getitem__, reverse=True)


def _gram(correlations: Matrix, means: Vector, deviations: Vector) -> Matrix:
    """G, from mean(a b) = correlation * deviation(a) * deviation(b) + mean(a) * mean(b)."""
    columns = range(len(means))
    return [
        [correlations[i][j] * deviations[i] * deviations[j] + means[i] * means[j] for j in columns]
        + [means[i]]
        for i in columns
    ] + [[*means, 1.0]]
