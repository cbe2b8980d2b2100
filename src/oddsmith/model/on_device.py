"""A Model's predictions for a PyTorch or CuPy array, made and left on its device."""

import math
from typing import Any

import numpy as np

from oddsmith.encoding.device_columns import DeviceColumns
from oddsmith.encoding.labels import check_offset
from oddsmith.model.model import Model
from oddsmith.rows.device_matrix import DeviceMatrix
from oddsmith.rows.devices import to_host
from oddsmith.rows.likelihood import log_probabilities


class DevicePredictions:
    """Its methods are the estimators'. Results are float32 unless X is float64."""

    def __init__(self, model: Model, X: Any, offset: Any) -> None:
        matrix = model.encoder.encode(DeviceColumns(X)).matrix
        assert isinstance(matrix, DeviceMatrix)
        shift = check_offset(to_host(offset), matrix.n_rows, len(model.classes))
        shift = model.intercept[:, None] + (0.0 if shift is None else shift)
        self._scores = matrix.device_product(model.coef) + matrix.send(shift)
        self._model, self._matrix = model, matrix
        if not math.isfinite(float(matrix.xp.sum(self._scores))):
            model.refuse_overflow(matrix)

    def decision_function(self) -> Any:
        return self._typed(self._scores[0, :] if self._model.is_binary else self._scores.T)

    def predict_log_proba(self) -> Any:
        return self._typed(log_probabilities(self._scores).T)

    def predict_proba(self) -> Any:
        return self._typed(self._matrix.xp.exp(log_probabilities(self._scores)).T)

    def predict(self) -> Any:
        """A device holds no text, so such labels come back in NumPy."""
        xp, classes = self._matrix.xp, self._model.classes
        if self._model.is_binary:
            with np.errstate(divide="ignore"):
                cut = float(np.log(self._model.threshold) - np.log(1 - self._model.threshold))
            places = xp.astype(self._scores[0, :] > cut, xp.int64)
        else:
            places = xp.argmax(self._scores, axis=0)
        if classes.dtype.kind not in "biuf":
            return classes.take(to_host(places))
        return xp.take(self._matrix.send(classes), places)

    def _typed(self, values: Any) -> Any:
        return self._matrix.cast(values, self._matrix.dtype)
