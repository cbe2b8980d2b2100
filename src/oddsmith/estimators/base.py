"""What `LogisticRegression` and `LogisticRegressionCV` do alike."""

import sys
import warnings
from contextlib import suppress
from typing import Any, Self

import numpy as np
from sklearn.exceptions import DataConversionWarning

from oddsmith.estimators.arguments import check_arguments, from_json, to_json
from oddsmith.estimators.classifier import LinearClassifier
from oddsmith.estimators.placement import is_partitioned, problem_in_blocks, problem_in_memory
from oddsmith.fitting.options import Options, feature_bounds
from oddsmith.fitting.partitioned import PartitionedProblem
from oddsmith.fitting.problem import Problem
from oddsmith.model.file import Saved
from oddsmith.objective.objective import Point
from oddsmith.solvers.driver import Settings


class BaseLogistic(LinearClassifier):
    def _problem(
        self, X: Any, y: Any, sample_weight: Any, offset: Any, *, is_penalised: bool
    ) -> Problem | PartitionedProblem:
        """Rows in blocks are dealt into folds as they are encoded."""
        if getattr(y, "ndim", 1) == 2 and y.shape[1] == 1:
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(DataConversionWarning(message), stacklevel=3)
        options = self._options()
        given = X, y, sample_weight, offset, options
        if is_partitioned(X, options):
            return problem_in_blocks(*given, is_penalised=is_penalised, n_folds=self._n_folds())
        return problem_in_memory(*given, is_penalised=is_penalised)

    def _options(self) -> Options:
        return Options(*(getattr(self, name) for name in Options._fields))

    def _n_folds(self) -> int:
        return 1

    def _settings(self) -> Settings:
        return Settings(self.tol, self.max_iter, watch=_print_progress if self.verbose else None)

    @property
    def binding_bounds_(self) -> dict[str, str]:
        """Each coefficient that ended on one of its `bounds`, with "lower" or "upper"."""
        model = self._fitted_model()
        bounds = feature_bounds(self.bounds, model.encoder)
        return {
            model.encoder.feature_name(int(feature)): side
            for side, limits in zip(
                ("lower", "upper"), () if bounds is None else bounds, strict=False
            )
            for feature in np.flatnonzero((model.coef == limits[:-1]).any(axis=0))
        }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing == "indicator"
        return tags

    def _repr_html_inner(self) -> str:
        if not hasattr(self, "model_"):
            return super()._repr_html_inner()
        from oddsmith.report.notebook import model_html

        return model_html(self.model_, title=type(self).__name__)

    def _saved_arguments(self) -> dict[str, Any]:
        """Code, such as a splitter or a scoring function, is not saved."""
        arguments = {}
        for name, value in self.get_params(deep=False).items():
            # A list of folds would tell the training rows apart.
            if name != "cv" or isinstance(value, int):
                with suppress(TypeError):
                    arguments[name] = to_json(value)
        return arguments

    @classmethod
    def _from_saved(cls, saved: Saved) -> Self:
        try:
            given = saved.details.get("arguments", {})
            arguments = {name: from_json(value) for name, value in given.items()}
            check_arguments(cls.__name__, arguments)
            estimator = cls(**arguments)
        except (TypeError, AttributeError) as error:
            raise ValueError(f"its arguments are not valid: {error}") from None
        estimator.model_ = saved.model
        return estimator


def _print_progress(iteration: int, point: Point) -> None:
    print(f"Iteration {iteration}: objective {point.value:.12g}", file=sys.stderr)
