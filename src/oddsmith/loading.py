"""`oddsmith.load`: a model file back into the class that saved it."""

from importlib import import_module
from typing import Any

from oddsmith.errors import InputError
from oddsmith.files import FilePath
from oddsmith.model.file import damaged, read_model

# A file names its kind, never a module, so it cannot choose what is imported.
_HOMES = {
    "LogisticRegression": "oddsmith.estimators.logistic",
    "LogisticRegressionCV": "oddsmith.estimators.cross_validated",
    "LogitResult": "oddsmith.inference.result",
    "GradientDescent": "oddsmith.learn.fast.estimator",
    "OnlineLogisticRegression": "oddsmith.online.estimator",
    "Scorecard": "oddsmith.credit.scorecard",
}


def load(path: FilePath) -> Any:
    """Read any model that `save` or a command wrote. No code in the file is ever run."""
    saved = read_model(path)
    if saved.kind not in _HOMES:
        raise InputError(
            f"{path} holds a {saved.kind!r}, which this oddsmith does not know. "
            "It may come from a newer release: upgrade oddsmith."
        )
    kind = getattr(import_module(_HOMES[saved.kind]), saved.kind)
    try:
        return kind._from_saved(saved)
    except ValueError as error:
        raise damaged(path, error) from None
