"""The glass box: logistic regression from scratch, with a trainer that explains its failures.

Only `GradientDescent` and some lessons need more than the standard library. To read the code,
start at core/__init__.py.
"""

from importlib import import_module
from typing import Any

from oddsmith.learn.core.arithmetic import dot, exp, log
from oddsmith.learn.core.diagnosis.findings import Finding
from oddsmith.learn.core.metrics import accuracy, confusion_matrix, f1
from oddsmith.learn.core.model import (
    cross_entropy,
    gradient,
    log_odds,
    loss,
    predict,
    predict_proba,
    sigmoid,
    squared_error,
)
from oddsmith.learn.core.scaling import rescale, standardize
from oddsmith.learn.core.training import Run, train

__all__ = [
    "Finding",
    "GradientDescent",
    "Run",
    "accuracy",
    "confusion_matrix",
    "cross_entropy",
    "dot",
    "exp",
    "f1",
    "gradient",
    "lesson",
    "log",
    "log_odds",
    "loss",
    "predict",
    "predict_proba",
    "rescale",
    "sigmoid",
    "squared_error",
    "standardize",
    "train",
]

_LOADED_ON_USE = {"GradientDescent": "fast.estimator", "lesson": "lessons.catalogue"}


def __getattr__(name: str) -> Any:
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LOADED_ON_USE[name]}"), name)
