"""Chi-squared tests: of each term, of two nested fits, and of linear hypotheses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from oddsmith.arrays import FloatArray
from oddsmith.errors import InputError
from oddsmith.inference.equations import read_equations
from oddsmith.inference.estimates import Estimates, Table
from oddsmith.inference.fit import Fit
from oddsmith.inference.information import inverse_root
from oddsmith.inference.layout import Placed
from oddsmith.inference.profile import ratio_statistic
from oddsmith.inference.sample import Sample


class ChiSquared(NamedTuple):
    statistic: float
    df: int
    p: float

    @classmethod
    def of(cls, statistic: float, df: int) -> ChiSquared:
        return cls(float(statistic), int(df), float(chdtrc(df, statistic)) if df else np.nan)


def wald(estimates: Estimates, lines: FloatArray, values: Any = 0.0) -> ChiSquared:
    """Of `lines @ coef == values`. NaN if separation, or too few clusters, leave it undefined."""
    covariance = estimates.covariance_of(lines)
    errors = np.sqrt(covariance.diagonal().clip(0))
    if not len(lines) or not (errors > 0).all():
        return ChiSquared.of(np.nan, len(lines))
    sizes, axes = np.linalg.eigh(covariance / errors / errors[:, None])
    if sizes[0] < 1e-13 * sizes[-1]:
        return ChiSquared.of(np.nan, len(lines))
    gaps = (lines @ estimates.coef - values) / errors @ axes
    return ChiSquared.of(gaps @ (gaps / sizes), len(lines))


def wald_zero(estimates: Estimates, zeroed: Sequence[int]) -> ChiSquared:
    return wald(estimates, np.eye(len(estimates.coef))[list(zeroed)])


def ratio_p_values(fit: Fit) -> list[float]:
    """Of each coefficient alone, by likelihood ratio."""
    places = range(fit.likelihood.size)
    return [ChiSquared.of(ratio_statistic(fit, [place]), 1).p for place in places]


def wald_hypothesis(estimates: Estimates, hypothesis: Any, values: Any) -> ChiSquared:
    size = len(estimates.coef)
    if isinstance(hypothesis, list | tuple) and all(isinstance(each, str) for each in hypothesis):
        hypothesis = ", ".join(hypothesis)
    if isinstance(hypothesis, str):
        if values is not None:
            raise InputError('A hypothesis in words holds its own values, as in "age = 0.5".')
        equations = read_equations(hypothesis, estimates.labels)
        hypothesis, values = equations[:, :-1], -equations[:, -1]
    try:
        lines = np.array(hypothesis, np.float64, ndmin=2)
        values = np.broadcast_to(np.array(0 if values is None else values, float), len(lines))
    except TypeError, ValueError:
        raise InputError("A hypothesis is text, or a matrix with one value for each row.") from None
    if lines.shape[1:] != (size,) or not np.isfinite(lines.sum() + values.sum()):
        raise InputError(f"Each row of the hypothesis needs {size} finite numbers, one per term.")
    if np.linalg.matrix_rank(lines / np.abs(lines).max(axis=0).clip(1e-300)) < len(lines):
        raise InputError("One of the equations is empty, or follows from the others.")
    if np.isnan((test := wald(estimates, lines, values)).statistic):
        cause = "separation" if estimates.undetermined.any() else "too few clusters or rows"
        raise InputError(f"This hypothesis has no Wald test, because of {cause}.")
    return test


def drop_each(fit: Fit, estimates: Estimates, by_wald: bool) -> Table:
    """R's `drop1`: a term that an interaction contains is not tested."""
    terms = fit.sample.layout.terms
    parts = [{(part.label, part.of) for part in term.product.parts} for term in terms]
    tested = [t for t, own in zip(terms, parts, strict=True) if not any(own < p for p in parts)]
    tests = [
        wald_zero(estimates, fit.coefficients_of(term.features)) if by_wald else _drop(fit, term)
        for term in tested
    ]
    return {
        "term": [term.product.label for term in tested],
        "df": np.array([test.df for test in tests], int),
        "statistic": np.array([test.statistic for test in tests]),
        "p": np.array([test.p for test in tests]),
    }


def _drop(fit: Fit, term: Placed) -> ChiSquared:
    layout, likelihood = fit.sample.layout, fit.likelihood
    everything = layout.places(layout.terms)
    if fit.is_firth or len(everything) == len(likelihood.places):
        zeroed = fit.coefficients_of(term.features)
        return ChiSquared.of(ratio_statistic(fit, zeroed) if zeroed else 0.0, len(zeroed))
    # Without this term, a column that was dropped as collinear may come back.
    smaller = likelihood.with_only(everything[~np.isin(everything, term.features)])
    rise = 2 * max(smaller.minimise().loss - fit.optimum.loss, 0.0)
    return ChiSquared.of(rise, likelihood.size - smaller.size)


def nested_test(one: Fit, other: Fit) -> ChiSquared:
    _refuse_other_rows(one.sample, other.sample)
    small, large = sorted([one, other], key=lambda fit: fit.likelihood.size)
    df = large.likelihood.size - small.likelihood.size
    if not df or not _is_nested(small, large):
        raise InputError(
            "The fits are not nested: neither is the other with some coefficients removed. "
            "Compare their AIC or BIC instead."
        )
    return ChiSquared.of(2 * max(small.optimum.loss - large.optimum.loss, 0.0), df)


def _refuse_other_rows(one: Sample, other: Sample) -> None:
    if not np.array_equal(one.used, other.used):
        raise InputError(
            f"The fits used different rows ({one.matrix.n_rows:,} and {other.matrix.n_rows:,}), so "
            "their likelihoods cannot be compared. Drop the rows with missing values in either "
            "formula's columns, and fit both again."
        )
    first, second = one.response, other.response
    if not np.array_equal(first.weigh(first.shares()), second.weigh(second.shares())):
        raise InputError("The fits have different rows, targets, events or weights.")


def _is_nested(small: Fit, large: Fit) -> bool:
    """Whether the larger design can make a random one of the smaller model's predictions."""
    inner, outer = small.likelihood, large.likelihood
    spreads = np.sqrt(inner.rows.moments.squared / inner.rows.moments.squared[-1])[inner.columns]
    mix = np.random.default_rng(0).uniform(1, 2, len(spreads)) / spreads
    wanted = np.concatenate([mix @ block for _, block in inner.blocks(inner.design)])
    for sign, offset in (1, small.sample.offset()), (-1, large.sample.offset()):
        wanted += 0 if offset is None else sign * offset[0]
    gram = outer.design.gram(np.ones(len(wanted)))[np.ix_(outer.columns, outer.columns)]
    root, left = inverse_root(gram), wanted
    for _ in range(2):  # The second round removes what rounding left of the first.
        weights = root @ (outer.design.moments(left).plain[outer.columns] @ root)
        left = left - np.concatenate([weights @ block for _, block in outer.blocks(outer.design)])
    return bool(np.abs(left).max() <= 1e-6 * np.abs(wanted).max())
