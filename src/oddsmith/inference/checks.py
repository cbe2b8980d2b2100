"""Checks on a fit: residuals, influence and variance inflation."""

import numpy as np
from scipy.special import xlogy

from oddsmith.arrays import FloatArray
from oddsmith.errors import InputError, unknown_name
from oddsmith.inference.estimates import Table
from oddsmith.inference.fit import Fit
from oddsmith.rows.likelihood import log_probabilities, probabilities

RESIDUALS = ("deviance", "pearson", "response")


def residuals(fit: Fit, kind: str) -> FloatArray:
    """As R's. With three or more classes, deviance residuals have no sign, and the others have a
    column per class."""
    if kind not in RESIDUALS:
        raise unknown_name("kind of residual", kind, RESIDUALS)
    response, errors = fit.sample.response, fit.errors()
    if kind == "deviance":
        shares = response.shares()
        each = (xlogy(shares, shares) - shares * log_probabilities(fit.scores)).sum(axis=0)
        sizes = np.sqrt(2 * response.weigh(each.clip(0)))
        return np.copysign(sizes, errors[1]) if response.is_binary else sizes
    if kind == "pearson":
        chances = probabilities(fit.scores)
        variances = chances.prod(axis=0) if response.is_binary else chances
        errors *= np.sqrt(response.weigh(np.ones(errors.shape[1]))) / np.sqrt(
            variances.clip(1e-300)
        )
    return errors[1] if response.is_binary else errors.T


def cooks_distances(fit: Fit) -> FloatArray:
    """NaN for a row that alone decides a coefficient, as in R."""
    leverages = np.where(fit.leverages < 1 - 1e-9, fit.leverages, np.nan)
    return np.square(residuals(fit, "pearson") / (1 - leverages)) * leverages / fit.likelihood.size


def variance_inflation(fit: Fit) -> Table:
    """Fox and Monette's generalised VIF, from the model-based correlations of the slopes."""
    if fit.separated:
        raise InputError("Under separation the variances are infinite. Fit with firth=True.")
    terms = [term for term in fit.sample.layout.terms if fit.coefficients_of(term.features)]
    groups = [fit.coefficients_of(term.features) for term in terms]
    slopes = np.array(sorted(place for group in groups for place in group), int)
    root = fit.root[slopes] / np.linalg.norm(fit.root[slopes], axis=1, keepdims=True)
    correlations = root @ root.T
    inverse, logs = np.linalg.inv(correlations), []
    for group in groups:
        own = np.ix_(*[np.searchsorted(slopes, group)] * 2)
        logs.append(np.linalg.slogdet(correlations[own])[1] + np.linalg.slogdet(inverse[own])[1])
    df = np.array(list(map(len, groups)), int)
    return {
        "term": [term.product.label for term in terms],
        "df": df,
        "vif": np.exp(logs),
        "se_inflation": np.exp(np.array(logs) / (2 * df)),
    }
