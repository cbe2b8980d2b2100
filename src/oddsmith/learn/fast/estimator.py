"""Gradient descent as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from oddsmith.arrays import Array, FloatArray
from oddsmith.encoding.columns import columns_of
from oddsmith.encoding.labels import encode_targets
from oddsmith.errors import InputError, listing
from oddsmith.learn.core import checks
from oddsmith.learn.core.descent import Settings, Start
from oddsmith.learn.core.diagnosis.findings import Finding
from oddsmith.learn.core.training import Run
from oddsmith.learn.fast.survey import log_odds, refuse_bad_cell
from oddsmith.learn.fast.training import train_on_rows
from oddsmith.model.model import log_probabilities, probabilities
from oddsmith.rows.matrix import Matrix
from oddsmith.rows.rows import Rows


class GradientDescent(ClassifierMixin, BaseEstimator):
    """`learn.train` at full speed, for two classes. That function describes the parameters.

    X is an array, a sparse matrix or a data frame of numbers.

    Attributes:
        classes_: The two labels, sorted. The second is the 1 of the formulas.
        coef_: The weights, of shape (1, columns).
        intercept_: The bias, of shape (1,).
        loss_history_: The loss before each step, penalty included.
        n_iter_: The number of epochs that ran.
        diagnosis_: What went wrong and what to change. Empty for a healthy run.
    """

    def __init__(
        self,
        learning_rate: float = 0.1,
        epochs: int = 1000,
        l2: float = 0.0,
        schedule: str = "linear",
        clip_norm: float | None = 1.0,
        tol: float = 1e-5,
        init: Start = "zeros",
        loss: str = "cross_entropy",
        seed: int = 0,
        verbose: bool = False,
    ) -> None:
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.l2 = l2
        self.schedule = schedule
        self.clip_norm = clip_norm
        self.tol = tol
        self.init = init
        self.loss = loss
        self.seed = seed
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        settings = Settings(
            self.learning_rate, self.epochs, self.schedule, self.clip_norm, self.tol, self.verbose
        )
        matrix = self._matrix(X, reset=True)
        if getattr(y, "ndim", 1) == 2:
            y = column_or_1d(y, warn=True)
        classes, targets = encode_targets(y, matrix.n_rows)
        if len(classes) > 2:
            raise InputError(
                f"Only binary classification is supported, but y holds {listing(classes)}. "
                "oddsmith.LogisticRegression fits any number of classes."
            )
        rows = Rows.of(matrix, targets, centred=False)
        names = getattr(self, "feature_names_in_", None)
        run = train_on_rows(rows, settings, self.l2, self.init, self.loss, self.seed, names)
        self.classes_, self.loss_history_, self.n_iter_ = classes, run.losses, len(run.losses)
        self.coef_, self.intercept_ = np.array([run.weights]), np.array([run.bias])
        self._diagnosis = _LateDiagnosis(run, matrix)
        return self

    @property
    def diagnosis_(self) -> list[Finding]:
        check_is_fitted(self)
        if (findings := self._diagnosis.findings()) is None:
            raise InputError("X was changed after fit, so the run cannot be diagnosed. Fit again.")
        return findings

    def decision_function(self, X: Any) -> FloatArray:
        """The log-odds of the second class."""
        check_is_fitted(self)
        matrix = self._matrix(X, reset=False)
        scores = log_odds(matrix, [*self.coef_[0], *self.intercept_])
        if not np.isfinite(scores).all():
            refuse_bad_cell(matrix)
        return scores

    def predict_proba(self, X: Any) -> FloatArray:
        return probabilities(self.decision_function(X))

    def predict_log_proba(self, X: Any) -> FloatArray:
        return log_probabilities(self.decision_function(X))

    def predict(self, X: Any) -> Array:
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(np.intp)]

    def _matrix(self, X: Any, reset: bool) -> Matrix:
        try:
            X = validate_data(
                self,
                X,
                reset=reset,
                accept_sparse="csr",
                dtype=(np.float64, np.float32),
                ensure_all_finite=False,
            )
        except ValueError as error:
            if isinstance(X, list) or hasattr(X, "columns"):
                checks.rows(np.asarray(X, object))  # If a cell is at fault, this names it.
            raise InputError(str(error)) from None
        return columns_of(X).numbers()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags


class _LateDiagnosis:
    """A diagnosis costs a second fit, so it waits to be asked for, and keeps X only until then."""

    def __init__(self, run: Run, matrix: Matrix) -> None:
        # X is not copied. Its log-odds show whether the caller has since written into it.
        self._waiting: Any = run, matrix, log_odds(matrix, run.trail.point)
        self._findings: list[Finding] | None = None

    def findings(self) -> list[Finding] | None:
        if self._waiting:
            run, matrix, scores = self._waiting
            if np.allclose(log_odds(matrix, run.trail.point), scores):
                self._findings = run.diagnosis
            self._waiting = None
        return self._findings

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no training rows."""
        return {"_findings": self.findings(), "_waiting": None}
