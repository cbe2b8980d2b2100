"""Gradient descent as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, column_or_1d

from oddsmith.encoding.columns import columns_of
from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.labels import encode_targets
from oddsmith.errors import InputError, listing
from oddsmith.estimators.arguments import from_json, to_json
from oddsmith.estimators.classifier import LinearClassifier
from oddsmith.learn.core import checks
from oddsmith.learn.core.descent import Settings, Start
from oddsmith.learn.core.diagnosis.findings import Finding
from oddsmith.learn.core.training import Run
from oddsmith.learn.fast.survey import log_odds
from oddsmith.learn.fast.training import train_on_rows
from oddsmith.model.file import Saved
from oddsmith.model.model import Model
from oddsmith.rows.matrix import Matrix
from oddsmith.rows.rows import Rows


class GradientDescent(LinearClassifier):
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
        matrix, names = _numbers(X)
        if getattr(y, "ndim", 1) == 2:
            y = column_or_1d(y, warn=True)
        classes, targets = encode_targets(y, matrix.n_rows)
        if len(classes) > 2:
            raise InputError(
                f"Only binary classification is supported, but y holds {listing(classes)}. "
                "oddsmith.LogisticRegression fits any number of classes."
            )
        rows = Rows.of(matrix, targets, centred=False)
        run = train_on_rows(rows, settings, self.l2, self.init, self.loss, self.seed, names)
        encoder = Encoder(matrix.width, names)
        self.model_ = Model(encoder, classes, np.array([run.weights]), np.array([run.bias]))
        self.loss_history_, self.n_iter_ = run.losses, len(run.losses)
        self._diagnosis = _LateDiagnosis(run, matrix)
        return self

    @property
    def diagnosis_(self) -> list[Finding]:
        self._fitted_model()
        if not hasattr(self, "_diagnosis"):
            raise AttributeError("A model file does not keep the diagnosis.")
        if (findings := self._diagnosis.findings()) is None:
            raise InputError("X was changed after fit, so the run cannot be diagnosed. Fit again.")
        return findings

    def __dir__(self) -> list[str]:
        """The base class tries each fitted attribute, which would run the diagnosis."""
        return BaseEstimator.__dir__(self)

    def _kind_and_details(self) -> tuple[str, dict[str, Any]]:
        arguments = {name: to_json(value) for name, value in self.get_params().items()}
        return "GradientDescent", {"arguments": arguments}

    @classmethod
    def _from_saved(cls, saved: Saved) -> Self:
        try:
            given = saved.details["arguments"]
            estimator = cls(**{name: from_json(value) for name, value in given.items()})
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"its arguments are not valid: {error}") from None
        estimator.model_ = saved.model
        return estimator

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags


def _numbers(X: Any) -> tuple[Matrix, tuple[str, ...] | None]:
    """X, and its columns' names. The first pass will find any value that is not finite."""
    try:
        floats = (np.float64, np.float32)
        array = check_array(X, accept_sparse="csr", dtype=floats, ensure_all_finite=False)
    except ValueError as error:
        if isinstance(X, list) or hasattr(X, "columns"):
            checks.rows(np.asarray(X, object))  # If a cell is at fault, this names it.
        raise InputError(str(error)) from None
    return columns_of(array).numbers(), columns_of(X).names if hasattr(X, "columns") else None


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
