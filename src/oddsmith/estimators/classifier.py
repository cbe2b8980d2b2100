"""What a fitted linear classifier offers: scikit-learn's attributes and methods, from a Model."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from oddsmith.arrays import Array, FloatArray
from oddsmith.encoding.columns import columns_of
from oddsmith.encoding.encoder import Encoded, Encoder
from oddsmith.errors import UnfinishedWarning, UnseenCategoryWarning, listing
from oddsmith.estimators.elsewhere import (
    accuracy_in_blocks,
    is_lazy_frame,
    is_on_dask,
    predicted_elsewhere,
)
from oddsmith.fitted import Fitted
from oddsmith.model.model import Model, log_probabilities
from oddsmith.rows.devices import is_on_device, to_host


class Classifier(ClassifierMixin, Fitted, BaseEstimator):
    """`model_` holds the fit. The other fitted attributes are views of it."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _fitted_model(self) -> Model:
        if not hasattr(self, "model_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call `fit` first.")
        return self.model_

    @property
    def n_features_in_(self) -> int:
        return self._fitted_model().encoder.width

    @property
    def feature_names_in_(self) -> Array:
        if (names := self._fitted_model().encoder.names) is None:
            raise AttributeError("There are no feature_names_in_, because X had no column names.")
        return np.array(names, object)

    @property
    def classes_(self) -> Array:
        return self._fitted_model().classes

    def __dir__(self) -> list[str]:
        """Leave out the fitted attributes that do not exist yet, as tools expect."""
        return [name for name in super().__dir__() if not name.endswith("_") or hasattr(self, name)]

    def _log_odds(self, X: Any, offset: Any = None) -> FloatArray:
        return self._fitted_model().log_odds(self._encoded(X), offset)

    def _probabilities(self, X: Any, offset: Any = None) -> FloatArray:
        return self._fitted_model().probabilities(self._encoded(X), offset)

    def _encoded(self, X: Any) -> Encoded:
        encoded = self._fitted_model().encoder.encode(columns_of(X))
        self._report_unseen(encoded)
        return encoded

    def _report_unseen(self, encoded: Encoded) -> None:
        if encoded.unseen:
            count = np.count_nonzero(np.logical_or.reduce(list(encoded.unseen.values())))
            message = (
                f"{count:,} of the rows hold a category that training did not, in "
                f"{listing(encoded.unseen)}. {self._UNSEEN_RULE}"
            )
            warnings.warn(UnseenCategoryWarning(message), stacklevel=5)

    _UNSEEN_RULE = "Such a category adds 0 to the log-odds."

    def decision_function(self, X: Any, offset: Any = None) -> FloatArray:
        """The log-odds of `classes_[1]`, or with more classes each one's softmax score."""
        if self._lies_elsewhere(X):
            return predicted_elsewhere(self, "decision_function", X, offset)
        return self._log_odds(X, offset)

    def predict_proba(self, X: Any, offset: Any = None) -> FloatArray:
        """Each row's probabilities, in the order of `classes_`."""
        if self._lies_elsewhere(X):
            return predicted_elsewhere(self, "predict_proba", X, offset)
        return self._probabilities(X, offset)

    def predict_log_proba(self, X: Any, offset: Any = None) -> FloatArray:
        """Their logarithms, which stay finite where a probability rounds to 0."""
        if self._lies_elsewhere(X):
            return predicted_elsewhere(self, "predict_log_proba", X, offset)
        return log_probabilities(self._log_odds(X, offset))

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The likeliest class, or for two classes the one that the model's threshold picks."""
        if self._lies_elsewhere(X):
            return predicted_elsewhere(self, "predict", X, offset)
        log_odds = self._log_odds(X, offset)
        return self.model_.classes.take(self.model_.choose(log_odds))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows, or of their weight, whose class is predicted rightly."""
        if is_on_dask(X) or is_lazy_frame(X):
            return accuracy_in_blocks(self, X, y, sample_weight)
        from sklearn.metrics import accuracy_score

        predicted, y, sample_weight = map(to_host, (self.predict(X), y, sample_weight))
        return accuracy_score(y, predicted, sample_weight=sample_weight)

    def _lies_elsewhere(self, X: Any) -> bool:
        if isinstance(X, np.ndarray):
            return False
        if is_on_device(X):
            return self._fitted_model().encoder.terms is None
        return is_on_dask(X) or is_lazy_frame(X)


class LinearClassifier(Classifier):
    """One whose coefficients users may read, and set as in scikit-learn."""

    _is_sparse = False

    @property
    def coef_(self) -> Any:
        from scipy.sparse import csr_array

        coef = self._fitted_model().coef
        return csr_array(coef) if self._is_sparse else coef

    @coef_.setter
    def coef_(self, coef: Any) -> None:
        self._is_sparse = hasattr(coef, "toarray")
        self._set(coef=np.array(coef.toarray() if self._is_sparse else coef, float, ndmin=2))

    @property
    def intercept_(self) -> FloatArray:
        return self._fitted_model().intercept

    @intercept_.setter
    def intercept_(self, intercept: Any) -> None:
        self._set(intercept=np.array(intercept, float, ndmin=1))

    @property
    def classes_(self) -> Array:
        return self._fitted_model().classes

    @classes_.setter
    def classes_(self, classes: Any) -> None:
        self._set(classes=np.asarray(classes))

    def _set(self, **parts: Any) -> None:
        """Change a fitted model, or assemble one from coefficients that were found elsewhere."""
        if hasattr(self, "model_"):
            self.model_ = replace(self.model_, **parts)
            return
        self._parts = getattr(self, "_parts", {}) | parts
        if len(self._parts) == 3:
            self.model_ = Model(Encoder(self._parts["coef"].shape[1]), **self._parts)

    @property
    def coef_names_(self) -> Array:
        """The name of each column of `coef_`, such as "age" or "job=clerk"."""
        return np.array(self._fitted_model().encoder.feature_names, object)

    def sparsify(self) -> Self:
        """Make `coef_` a sparse array."""
        self._fitted_model()
        self._is_sparse = True
        return self

    def densify(self) -> Self:
        self._fitted_model()
        self._is_sparse = False
        return self


def issue(found: list[UserWarning]) -> None:
    """Warn the caller of `fit`."""
    for warning in found:
        is_unfinished = isinstance(warning, UnfinishedWarning)
        warnings.warn(ConvergenceWarning(*warning.args) if is_unfinished else warning, stacklevel=3)
