"""Logistic regression: the exact answer on raw data, with no tuning, fast."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Public names load on first use, so that `import oddsmith` pays for no library.
_HOMES = {
    "InputError": "oddsmith.errors",
    "CollinearityWarning": "oddsmith.errors",
    "SeparationWarning": "oddsmith.errors",
    "UnseenCategoryWarning": "oddsmith.errors",
    "LogisticRegression": "oddsmith.estimators.logistic",
    "LogisticRegressionCV": "oddsmith.estimators.cross_validated",
    "path": "oddsmith.estimators.paths",
    "logit": "oddsmith.inference.logit",
    "Scorecard": "oddsmith.credit.scorecard",
    "OnlineLogisticRegression": "oddsmith.online.estimator",
    "evaluate": "oddsmith.evaluation",
    "compare": "oddsmith.evaluation",
    "set_threshold": "oddsmith.evaluation",
    "load": "oddsmith.loading",
    "load_scorer": "oddsmith.export.one_record.choosing",
    "learn": "oddsmith.learn",
    "read_table": "oddsmith.tables.reader",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'oddsmith' has no attribute {name!r}")
    home = import_module(_HOMES[name])
    return home if home.__name__ == f"oddsmith.{name}" else getattr(home, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
