"""Crude odds ratios beside the adjusted ones."""

import numpy as np

from oddsmith.errors import InputError
from oddsmith.inference.estimates import Table
from oddsmith.inference.fit import Fit
from oddsmith.inference.hypotheses import ratio_p_values
from oddsmith.inference.profile import profile_limits
from oddsmith.inference.record import estimates_of
from oddsmith.inference.sandwich import Errors

_SHOWN = ("odds_ratio", "odds_ratio_low", "odds_ratio_high", "p")


def crude_and_adjusted(fit: Fit, adjusted: Table, errors: Errors, ci: str, level: float) -> Table:
    """A term's crude fit has the same rows, and only the terms made of its own columns.

    So `age` keeps `I(age^2)`, and an interaction keeps its main effects.
    """
    layout = fit.sample.layout
    if not layout.has_intercept or not layout.terms:
        raise InputError("Crude odds ratios need a formula with an intercept and a term.")
    crude = {name: np.full(fit.likelihood.size, np.nan) for name in _SHOWN}
    for columns in dict.fromkeys(frozenset(term.product.columns) for term in layout.terms):
        within = [term for term in layout.terms if columns.issuperset(term.product.columns)]
        own = [term.features for term in within if columns == set(term.product.columns)]
        alone = Fit.of(fit.sample, layout.places(within), fit.is_firth)
        shared = np.intersect1d(np.concatenate(own), fit.likelihood.places)
        limits = profile_limits(alone, level) if ci == "profile" else None
        p = ratio_p_values(alone) if fit.is_firth else None
        table = estimates_of(alone, errors).table(level, limits, p)
        for name, values in crude.items():
            values[fit.coefficients_of(shared)] = table[name][alone.coefficients_of(shared)]
    slopes = fit.coefficients_of(fit.likelihood.features)
    labels = {n: [adjusted[n][i] for i in slopes] for n in ("class", "term") if n in adjusted}
    sides = {"crude": crude, "adjusted": adjusted}
    return labels | {
        f"{side}_{n}": table[n][slopes] for side, table in sides.items() for n in _SHOWN
    }
