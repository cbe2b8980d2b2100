"""`oddsmith.LogisticRegression`."""

from typing import Any, Self

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.errors import InputError
from oddsmith.estimators.arguments import check_arguments, inverse
from oddsmith.estimators.base import BaseLogistic
from oddsmith.estimators.classifier import issue
from oddsmith.fitting.fit import fit_model
from oddsmith.fitting.problem import BaseProblem
from oddsmith.rows.threads import thread_limit


class LogisticRegression(BaseLogistic):
    """Binary or multinomial logistic regression, solved to the optimum on raw data.

    It minimises scikit-learn's objective, in which the intercept is never penalised:

        C * sum(weight * loss) + l1_ratio * |coef| + (1 - l1_ratio) / 2 * coef**2

    Args:
        penalty: "l2", "l1", "elasticnet" or None. Prefer `l1_ratio` and `C`, which say the same.
        C: The inverse of the penalty's strength. `numpy.inf` fits with none.
        alpha: The strength itself, 1 / C, to give in its place.
        l1_ratio: 0 is ridge, 1 is the lasso, and between them lies the elastic net.
        tol: The fit ends within `tol` squared, relative, of the optimal objective.
        fit_intercept: Whether to fit an intercept.
        class_weight: A mapping from class to weight, or "balanced".
        max_iter: A limit on iterations. By default, as many as it takes.
        verbose: Print the objective at each iteration, to standard error.
        warm_start: Start from the last fit's coefficients.
        n_jobs: The most threads to use. By default, one for each core.
        standardize: Penalise number columns as if each had a standard deviation of 1.
            Coefficients keep the original units.
        categorical: Number columns to treat as categories, by name, position or mask. A frame's
            text and category columns always are.
        missing: "error", or "indicator" to fill in the mean and add a flag.
        penalty_factor: Multiplies each column's penalty: a sequence, or a mapping by name.
        bounds: (lower, upper), each a number, a sequence or a mapping by name.
        bits: Hash the columns into 2**bits features, as `OnlineLogisticRegression` does.
        interactions: Pairs of columns to cross, or "all". It implies hashing, with 22 bits.
        solver: No effect. The method is chosen to suit the data.
        dual: No effect.
        intercept_scaling: No effect.
        random_state: No effect. A rerun gives the same bits.

    Attributes:
        coef_: (1, features) for two classes, and (classes, features) for more.
        coef_names_: The name of each of its columns.
        intercept_: One for each of its rows.
        classes_: The labels, sorted. With two, the second is the event.
        binding_bounds_: The coefficients that ended on a bound.
        n_iter_: The iterations used.
    """

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        alpha: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "auto",
        max_iter: int | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        standardize: bool = False,
        categorical: Any = None,
        missing: str = "error",
        penalty_factor: Any = None,
        bounds: Any = None,
        bits: int | None = None,
        interactions: Any = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.standardize = standardize
        self.categorical = categorical
        self.missing = missing
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.bits = bits
        self.interactions = interactions

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit to an array, a SciPy sparse matrix, or a pandas, Polars or Arrow frame.

        X may also be a Dask collection, a Polars LazyFrame, or a PyTorch or CuPy array.
        `offset` is added to the scores: one per row, or (rows, classes) with more than two.
        """
        check_arguments(type(self).__name__, vars(self))
        C, l1_ratio = self._strength()
        with thread_limit(self.n_jobs):
            problem = self._problem(X, y, sample_weight, offset, is_penalised=np.isfinite(C))
            fit = fit_model(problem, C, l1_ratio, self._settings(), self._warm_start(problem))
        self.model_ = fit.model
        self.n_iter_ = np.array([fit.iterations], np.int32)
        self._is_sparse = False
        issue(fit.warnings)
        return self

    def _strength(self) -> tuple[float, float]:
        """C and l1_ratio. As in scikit-learn, a `penalty` that is given has the last word."""
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise InputError("l1_ratio must be specified when penalty is elasticnet.")
        if self.C != 1 and self.alpha != 1:
            raise InputError("Set either alpha or C, which is 1 / alpha, but not both.")
        C = float(self.C) if self.alpha == 1 else inverse(self.alpha)
        l1_ratio = float(self.l1_ratio or 0.0)
        if self.penalty is None:
            is_overruled, C = C not in (1, np.inf) or l1_ratio > 0, np.inf
        elif self.penalty in ("l1", "l2"):
            implied = float(self.penalty == "l1")
            is_overruled, l1_ratio = l1_ratio not in (0, implied), implied
        else:
            is_overruled = False
        if is_overruled:
            overruled = "C and l1_ratio" if self.penalty is None else f"l1_ratio={self.l1_ratio}"
            issue([UserWarning(f"Setting penalty={self.penalty!r} will ignore {overruled}.")])
        return C, l1_ratio

    def _warm_start(self, problem: BaseProblem) -> FloatArray | None:
        """A start that no longer suits the data is dropped: the answer does not depend on it."""
        if not (self.warm_start and hasattr(self, "model_")):
            return None
        start = np.column_stack([self.model_.coef, self.model_.intercept * self.fit_intercept])
        suits = start.shape == (problem.rows.coef_shape[0], problem.encoder.n_features + 1)
        return problem.narrowed(start) if suits else None

    def _kind_and_details(self) -> tuple[str, dict[str, Any]]:
        return "LogisticRegression", {"arguments": self._saved_arguments()}
