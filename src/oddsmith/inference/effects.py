"""Average marginal effects and adjusted risks, for the columns of the data."""

import math
from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from oddsmith.arrays import FloatArray
from oddsmith.encoding.expressions import Column
from oddsmith.encoding.factors import level_text
from oddsmith.encoding.parts import Levels
from oddsmith.errors import InputError, unknown_name
from oddsmith.inference.estimates import Estimates, Table, normal_quantile, wald_columns
from oddsmith.inference.fit import Fit
from oddsmith.inference.scenarios import Average, Scenarios
from oddsmith.inference.slopes import is_smooth_in


class _Row(NamedTuple):
    variable: str
    label: str
    average: Average


def variables_of(fit: Fit) -> list[str]:
    terms = fit.sample.layout.terms
    return list(dict.fromkeys(name for term in terms for name in term.product.columns))


def levels_of(fit: Fit, name: str) -> list[Any] | None:
    """A factor's or a 0/1 column's values, the baseline first. Other numbers give None."""
    if name not in variables_of(fit):
        raise unknown_name("variable", name, variables_of(fit))
    held = fit.sample.held
    if name not in held.factors:
        column = held.column(name)
        return [0, 1] if ((column == 0) | (column == 1) | np.isnan(column)).all() else None
    values = {level_text(value): value for value in held.factors[name].present()[0]}
    for term in fit.sample.layout.terms:
        for part in term.product.parts:
            if isinstance(part, Levels) and part.of == Column(name):
                return [values[level] for level in part.levels]
    return list(values.values())


def marginal_effects(fit: Fit, estimates: Estimates, names: Any, level: float) -> Table:
    names = variables_of(fit) if names is None else [names] if isinstance(names, str) else names
    rows = [row for name in names for row in _effects(fit, name)]
    labels, effects, errors = _gather(rows, "contrast", fit, estimates)
    return {**labels, "effect": effects, **wald_columns(effects, errors, level)}


def _effects(fit: Fit, name: str) -> Iterator[_Row]:
    scenarios = Scenarios(fit, name)
    if levels := levels_of(fit, name):
        yield from _against_first(name, levels, list(map(scenarios.risk_at, levels)))
    elif all(is_smooth_in(term.product, name) for term in scenarios.terms):
        yield _Row(name, "slope", scenarios.slope())
    else:
        # A step's slope is 0 almost everywhere, which would hide it.
        column = fit.sample.held.column(name)
        raised = scenarios.risk_at(np.minimum(column + 1, np.nanmax(column)))
        yield _Row(name, "+1", raised.minus(scenarios.risk_at(column)))


def _against_first(name: str, values: Sequence[Any], averages: list[Average]) -> list[_Row]:
    return [
        _Row(name, f"{level_text(value)} vs {level_text(values[0])}", average.minus(averages[0]))
        for value, average in zip(values[1:], averages[1:], strict=True)
    ]


def adjusted_risks(fit: Fit, estimates: Estimates, name: str, at: Any, level: float) -> Table:
    """Intervals are taken on the log-odds scale, so that they stay between 0 and 1."""
    pairs = zip(*_risks(fit, name, at), strict=True)
    rows = [_Row(name, level_text(value), risk) for value, risk in pairs]
    labels, risks, errors = _gather(rows, "level", fit, estimates)
    margin = normal_quantile(level) * errors / (risks * (1 - risks))
    low, high = expit(logit(risks) - margin), expit(logit(risks) + margin)
    return {**labels, "risk": risks, "se": errors, "ci_low": low, "ci_high": high}


def risk_differences(fit: Fit, estimates: Estimates, name: str, at: Any, level: float) -> Table:
    rows = _against_first(name, *_risks(fit, name, at, least=2))
    labels, differences, errors = _gather(rows, "contrast", fit, estimates)
    return {**labels, "risk_difference": differences, **wald_columns(differences, errors, level)}


def risk_ratios(fit: Fit, estimates: Estimates, name: str, at: Any, level: float) -> Table:
    """Intervals and tests are taken on the log scale."""
    values, risks = _risks(fit, name, at, least=2)
    logs = [Average(np.log(risk), gradients / risk[:, None]) for risk, gradients in risks]
    labels, log_ratios, errors = _gather(
        _against_first(name, values, logs), "contrast", fit, estimates
    )
    ratios, table = np.exp(log_ratios), wald_columns(log_ratios, errors, level)
    table |= {limit: np.exp(table[limit]) for limit in ("ci_low", "ci_high")}
    return {**labels, "risk_ratio": ratios, **table, "se": ratios * errors}


def _risks(fit: Fit, name: str, at: Any, least: int = 1) -> tuple[list[Any], list[Average]]:
    levels = levels_of(fit, name)
    if at is None and levels is None:
        raise InputError(f"{name!r} is a number. Say which of its values to use, as at=[20, 40].")
    values = np.atleast_1d(np.array(levels if at is None else at, object)).tolist()
    if len(values) < least:
        raise InputError(f"This needs at least {least} values of {name!r}.")
    if levels and name in fit.sample.held.factors:
        known = {level_text(value): value for value in levels}
        for text in set(map(level_text, values)).difference(known):
            raise unknown_name(f"{name!r} level", text, known)
        values = [known[level_text(value)] for value in values]
    elif not all(isinstance(value, Real | np.bool_) and math.isfinite(value) for value in values):
        raise InputError(f"{name!r} is a number, so `at` must hold finite numbers.")
    return values, list(map(Scenarios(fit, name).risk_at, values))


def _gather(
    rows: list[_Row], heading: str, fit: Fit, estimates: Estimates
) -> tuple[Table, FloatArray, FloatArray]:
    """The label columns, values and standard errors, with a line for each class if several."""
    if not rows:
        raise InputError("The formula has no variables.")
    response = fit.sample.response
    classes = [] if response.is_binary else list(map(level_text, response.classes))
    lines = [row for row in rows for _ in row.average.values]
    labels = {"variable": [row.variable for row in lines], heading: [row.label for row in lines]}
    values = np.concatenate([row.average.values for row in rows])
    errors = estimates.errors_of(np.concatenate([row.average.gradients for row in rows]))
    return labels | ({"class": classes * len(rows)} if classes else {}), values, errors
