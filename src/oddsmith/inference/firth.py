"""Firth's fit: the loss less half the log-determinant of the information.

The penalty's exact Hessian costs rows x columns**3, so BFGS learns it instead, from a start that
has the larger part of it. That also converges where plain scoring crawls, on small separated data.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.inference.descent import Point, descend
from oddsmith.inference.information import model_root, score_variances
from oddsmith.inference.likelihood import Likelihood, Optimum
from oddsmith.rows.likelihood import curvatures
from oddsmith.rows.threads import over_ranges


def minimise_firth(likelihood: Likelihood, start: FloatArray, fixed: Sequence[int] = ()) -> Optimum:
    """The penalty always covers all of the likelihood's columns, fixed or not, as in logistf."""
    return descend(likelihood, partial(firth_point, likelihood), start, fixed)


def firth_point(likelihood: Likelihood, coef: FloatArray) -> Point:
    """Its root is that of logistf's covariance, the inverse of X' W (1 + h) X."""
    rows = likelihood.rows
    evaluation = rows.evaluate(likelihood.spread(coef))
    curvature, log_odds = rows.curvature(evaluation), evaluation.scores[0]
    root = model_root(likelihood, curvature)
    leverages = curvature.own[0] * _variances(likelihood, root)
    pull = rows.design.moments(leverages * np.tanh(log_odds / 2) / 2).plain
    augmented = curvature._replace(own=curvature.own + leverages * curvatures(log_odds))
    return Point(
        coef,
        evaluation.loss + float(np.log(root.diagonal()).sum()),
        (evaluation.gradient[0] + pull)[likelihood.columns],
        partial(model_root, likelihood, augmented),
    )


def _variances(likelihood: Likelihood, root: FloatArray) -> FloatArray:
    design, kept = likelihood.rows.design, likelihood.kept_blocks
    if kept is None:
        return score_variances(likelihood.blocks(design), root)
    size = design.n_rows * likelihood.size
    parts = over_ranges(lambda begin, end: score_variances(kept[begin:end], root), len(kept), size)
    return np.concatenate(parts)
