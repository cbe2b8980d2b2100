"""`oddsmith.logit`: an unpenalised fit from a formula, as R's `glm` gives it."""

import warnings
from typing import Any, get_args

from oddsmith.errors import InputError, unknown_name
from oddsmith.fitting.solver import solving
from oddsmith.inference.fit import Fit
from oddsmith.inference.per_row import PerRow
from oddsmith.inference.record import record_of
from oddsmith.inference.result import LogitResult
from oddsmith.inference.sample import draw_sample
from oddsmith.inference.sandwich import Errors
from oddsmith.inference.summary import warnings_about


def logit(
    formula: str,
    data: Any,
    *,
    event: Any = None,
    weights: Any = None,
    offset: Any = None,
    trials: Any = None,
    cov: Errors = "model",
    cluster: Any = None,
    firth: bool = False,
) -> LogitResult:
    """Fit a logistic regression to explain it: with standard errors, intervals and tests.

    Rows with a missing value are dropped and counted. A target with three or more values gives a
    multinomial fit against its first. `weights`, `offset`, `trials` and `cluster` each take a
    column's name, or an array with one value per row.

    Args:
        formula: Such as "low ~ age + C(race) * smoke + ns(weight, df=3)".
        data: A pandas, Polars or Arrow frame.
        event: The target's value whose odds are modelled. By default, the second of its two.
        weights: R's prior weights: a weight of 2 counts a row twice.
        offset: Added to the log-odds, with a coefficient of 1.
        trials: Makes the target a count of successes out of this many.
        cov: The standard errors: "model", or the robust "HC0", "HC1" or "HC3".
        cluster: Gives errors that allow for dependence among rows with the same value.
        firth: Use Firth's penalty, which reduces bias and is finite under separation.

    Warns:
        CollinearityWarning: Columns that repeat earlier ones were dropped.
        SeparationWarning: Some coefficients have no finite estimate.
    """
    errors = _errors(cov, cluster is not None, firth)
    with solving():
        sample = draw_sample(formula, data, PerRow(weights, offset, trials, cluster), event)
        if not sample.response.is_binary and (firth or errors == "HC3"):
            option = "Firth's fit" if firth else "HC3"
            raise InputError(f"{option} needs a target with two classes, and this one has more.")
        fit = Fit.of(sample, sample.layout.places(sample.layout.terms), bool(firth))
        record = record_of(fit, formula, errors)
    for category, message in warnings_about(record).items():
        warnings.warn(message, category, stacklevel=2)
    return LogitResult(fit.model(), record, fit)


def _errors(cov: Errors, is_clustered: bool, firth: bool) -> Errors:
    if not isinstance(cov, str) or cov not in get_args(Errors):
        raise unknown_name("`cov` option", cov, get_args(Errors))
    if firth not in (True, False):
        raise InputError(f"`firth` must be True or False, not {firth!r}.")
    if firth and (is_clustered or cov != "model"):
        raise InputError("Firth's fit has its own errors: it does not go with `cov` or `cluster`.")
    if is_clustered and cov not in ("model", "HC1"):
        raise InputError(f"Clustered errors are of the kind HC1: `cluster` does not go with {cov}.")
    return "HC1" if is_clustered else cov
