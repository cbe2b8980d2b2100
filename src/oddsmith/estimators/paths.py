"""`oddsmith.path`: the fits along a whole range of penalties."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Array, FloatArray, IntArray
from oddsmith.errors import InputError
from oddsmith.estimators.arguments import check_arguments, explicit_Cs
from oddsmith.estimators.classifier import issue
from oddsmith.estimators.logistic import LogisticRegression
from oddsmith.fitting.fit import warnings_about
from oddsmith.fitting.grid import path_grid
from oddsmith.fitting.solver import null_loss
from oddsmith.rows.threads import thread_limit


@dataclass(frozen=True, repr=False)
class Path:
    """Each array has one entry for each of `Cs`."""

    Cs: FloatArray
    intercepts: FloatArray
    """(Cs, 1) for two classes, and (Cs, classes) for more."""
    n_nonzero: IntArray
    """How many features have a coefficient other than 0, in any class."""
    deviance_explained: FloatArray
    """The share of the deviance of a fit with no features that is gone."""
    _features: list[IntArray]
    _values: list[FloatArray]
    _last: LogisticRegression

    @cached_property
    def coefs(self) -> FloatArray:
        """Each fit's `coef_`: (Cs, 1, features) for two classes, or (Cs, classes, features)."""
        return np.array([self._coef(point) for point in range(len(self))])

    @property
    def coef_names(self) -> Array:
        return self._last.coef_names_

    @property
    def classes(self) -> Array:
        return self._last.classes_

    def __len__(self) -> int:
        return len(self.Cs)

    def model(self, point: int) -> LogisticRegression:
        """The fitted estimator at `Cs[point]`."""
        estimator = LogisticRegression(**self._last.get_params() | {"C": float(self.Cs[point])})
        estimator.model_ = self._last.model_
        estimator.coef_, estimator.intercept_ = self._coef(point), self.intercepts[point]
        return estimator

    def _coef(self, point: int) -> FloatArray:
        coef = np.zeros(self._last.coef_.shape)
        coef[:, self._features[point]] = self._values[point]
        return coef

    def plot(self, ax: Any = None) -> Any:
        """Draw the coefficients against C, and return Matplotlib's axes."""
        from oddsmith.report.penalty_plots import plot_path

        used = np.unique(np.concatenate(self._features))
        curves = np.zeros((len(self), self.intercepts.shape[1], len(used)))
        for curve, features, values in zip(curves, self._features, self._values, strict=True):
            curve[:, np.searchsorted(used, features)] = values
        return plot_path(self.Cs, curves, used, self._last.model_, ax)

    def __repr__(self) -> str:
        return (
            f"Path({len(self)} values of C from {self.Cs[0]:.3g} to {self.Cs[-1]:.3g}, "
            f"{self.n_nonzero[0]} to {self.n_nonzero[-1]} features in use)"
        )


def path(
    X: Any,
    y: Any,
    l1_ratio: float = 1.0,
    Cs: Any = 100,
    *,
    sample_weight: Any = None,
    offset: Any = None,
    **options: Any,
) -> Path:
    """Fit at each of many penalties, much faster than one at a time.

    Args:
        l1_ratio: 1 is the lasso, 0 is ridge, and between them lies the elastic net.
        Cs: The values of C, or how many. A count starts where every penalised coefficient is zero,
            and rises 10,000-fold, or 100-fold if there are as many features as rows.
        options: Any other argument of `LogisticRegression`, such as `standardize` or `bounds`.
    """
    for name in {"C", "alpha", "penalty", "warm_start"} & set(options):
        raise InputError(f"A path takes no {name!r}: `Cs` and `l1_ratio` set its penalties.")
    estimator = LogisticRegression(l1_ratio=l1_ratio, **options)
    check_arguments("path", vars(estimator))
    given, l1_ratio = explicit_Cs(Cs), l1_ratio or 0.0
    with thread_limit(estimator.n_jobs):
        problem = estimator._problem(X, y, sample_weight, offset, is_penalised=True)
        with problem.solving():
            grid = path_grid(problem, l1_ratio, Cs) if given is None else np.array(given)
            order = np.argsort(grid, kind="stable")
            points = {}
            found: dict[type, UserWarning] = {}
            solutions = problem.path(grid[order].tolist(), l1_ratio, estimator._settings())
            for point, solution in zip(order, solutions, strict=True):
                coef = problem.plain(solution.coef)
                used = np.flatnonzero(coef[:, :-1].any(axis=0))
                features = used if problem.features is None else problem.features[used]
                points[point] = features, coef[:, used], coef[:, -1].copy(), solution.loss
                found |= {type(each): each for each in warnings_about(solution, problem)}
            estimator.model_ = problem.model(coef)
            null = null_loss(problem.rows, problem.options.fit_intercept)
    issue(list(found.values()))
    in_use, values, intercepts, losses = zip(*map(points.get, range(len(grid))), strict=True)
    counts, explained = np.array(list(map(len, in_use))), 1 - np.array(losses) / null
    return Path(grid, np.array(intercepts), counts, explained, [*in_use], [*values], estimator)
