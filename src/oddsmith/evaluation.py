"""`oddsmith.evaluate`, `compare` and `set_threshold`: how well a fitted model does on rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.encoding.bins import UNSEEN_RULE, card_terms
from oddsmith.encoding.labels import check_weights, class_place, encode_labels
from oddsmith.errors import InputError, listing
from oddsmith.files import FilePath
from oddsmith.fitted import Fitted
from oddsmith.model.comparison import Paired, auc_tests, with_classes
from oddsmith.model.metrics import Metrics, measure
from oddsmith.model.model import Model
from oddsmith.model.ranking import AucTest
from oddsmith.model.thresholds import Rule, choose_threshold, require_two_classes, with_threshold
from oddsmith.report.comparison import comparison_parts
from oddsmith.report.grid import Grid
from oddsmith.report.measures import metrics_parts
from oddsmith.report.shown import Shown
from oddsmith.report.wording import subject_name


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Shown, Metrics):
    """A model's `Metrics` on some rows. `notes` count the rows that held something new to it."""

    model: Model
    notes: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        model: Model,
        log_odds: FloatArray,
        labels: IntArray,
        weights: FloatArray | None,
        notes: Sequence[str] = (),
    ) -> "Evaluation":
        return cls(**vars(measure(model, log_odds, labels, weights)), model=model, notes=notes)

    def best_threshold(
        self,
        *,
        recall: float | None = None,
        precision: float | None = None,
        costs: tuple[float, float] | None = None,
    ) -> float:
        """The threshold with the best F1 on these rows, or the best by one of the arguments.

        Args:
            recall: Take the best precision that has at least this recall.
            precision: Take the best recall that has at least this precision.
            costs: Take the lowest total, given the costs of (a false positive, a false negative).
        """
        require_two_classes(self.model)
        return choose_threshold(self.per_class[0].ranking, Rule(recall, precision, costs))

    def report(self, path: FilePath, facts: Mapping[str, object] | None = None) -> None:
        """Write one self-contained HTML page. `facts` are listed on it, such as the data's name."""
        from oddsmith.report.page import write_model_report

        write_model_report(path, self.model, self, facts=facts, notes=self.notes)

    def _parts(self) -> list[str | Grid]:
        title = f"Predicting {subject_name(self.model)}, on {self.n_rows:,} rows"
        return [title, *metrics_parts(self), *self.notes]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Shown, Paired):
    """Two evaluations on the same rows, with DeLong's tests of the first AUC less the second."""

    first: Evaluation
    second: Evaluation
    names: tuple[str, str] = ("the first model", "the second model")

    @property
    def difference(self) -> float:
        """The first AUC less the second."""
        return self._test.difference

    @property
    def ci(self) -> tuple[float, float]:
        """The difference's 95% interval."""
        return self._test.ci

    @property
    def z(self) -> float:
        return self._test.z

    @property
    def p_value(self) -> float:
        """Two-sided, for no difference."""
        return self._test.p_value

    @property
    def _test(self) -> AucTest:
        if not self.first.is_binary:
            raise AttributeError("With more than two classes, `tests` has one test for each.")
        return self.tests[0]

    def report(self, path: FilePath, facts: Mapping[str, object] | None = None) -> None:
        """Write the first model's report, with a section that compares the two."""
        from oddsmith.report.page import write_model_report
        from oddsmith.report.performance import comparison_section

        first, more = self.first, [comparison_section(self, self.names)]
        write_model_report(path, first.model, first, facts=facts, notes=first.notes, more=more)

    def _parts(self) -> list[str | Grid]:
        title = f"Two models of {subject_name(self.first.model)}, on {self.first.n_rows:,} rows"
        notes = dict.fromkeys([*self.first.notes, *self.second.notes])
        return [title, *comparison_parts(self, self.names), *notes]


def evaluate(
    model: Fitted | Model,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    offset: Any = None,
    threshold: float | None = None,
) -> Evaluation:
    """Measure a fitted model on labelled rows, which it should not have been fitted on.

    Args:
        model: Any fitted oddsmith model. It is not changed.
        X: The rows, in any form that the model can predict from.
        y: Each row's class.
        sample_weight: How many rows each row counts as.
        offset: Added to each row's log-odds.
        threshold: Count mistakes at this threshold, in place of the model's own.
    """
    bare = with_threshold(_model_of(model), threshold)
    log_odds, notes = _score(bare, X, offset)
    return Evaluation.of(bare, log_odds, *_outcomes(bare, y, sample_weight, len(log_odds)), notes)


def compare(
    first: Fitted | Model,
    second: Fitted | Model,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    offset: Any = None,
) -> Comparison:
    """Evaluate two models on the same rows, and test whether their AUCs differ.

    From a data frame each takes the columns that it needs. The event is the first model's.
    """
    ours = _model_of(first)
    theirs = with_classes(_model_of(second), ours.classes)
    log_odds, notes = _score(ours, X, offset)
    rival_odds, rival_notes = _score(theirs, X, offset)
    outcomes = _outcomes(ours, y, sample_weight, len(log_odds))
    return Comparison(
        Evaluation.of(ours, log_odds, *outcomes, notes),
        Evaluation.of(theirs, rival_odds, *outcomes, rival_notes),
        auc_tests(log_odds, rival_odds, *outcomes),
    )


def set_threshold(model: Fitted, threshold: float) -> None:
    """Make `model` predict the event where its probability is above `threshold`.

    `save` keeps the threshold. Fitting again resets it.
    """
    if isinstance(model, Model):
        raise InputError("A bare Model cannot be changed. Pass the estimator that holds it.")
    model.model_ = with_threshold(_model_of(model), threshold)


def _model_of(model: Fitted | Model) -> Model:
    if not isinstance(model, Fitted | Model):
        raise InputError(
            f"A fitted oddsmith model is needed, not a {type(model).__name__}. "
            "`oddsmith.load` reads one from a file."
        )
    return model if isinstance(model, Model) else model._fitted_model()


def _score(model: Model, X: Any, offset: Any) -> tuple[FloatArray, list[str]]:
    encoded = model.encoder.encode(X)
    if not encoded.matrix.n_rows:
        raise InputError("X has no rows.")
    unseen = "a category that the model never saw, which adds 0 to the log-odds"
    if card_terms(model.encoder.terms):
        unseen = f"a value that the card never saw, which scores {UNSEEN_RULE}"
    surprises = {unseen: encoded.unseen, "a missing value, which training never had": encoded.blank}
    notes = [
        f"In {rows.sum():,} of the rows, {column!r} holds {surprise}."
        for surprise, columns in surprises.items()
        for column, rows in columns.items()
    ]
    return model.log_odds(encoded, offset), notes


def _outcomes(
    model: Model, y: Any, weights: Any, n_rows: int
) -> tuple[IntArray, FloatArray | None]:
    """Each row's place among the model's classes, and its weight."""
    found, codes = encode_labels(y, n_rows)
    places = np.empty(len(found), np.int32)
    for code, label in enumerate(found.tolist()):
        try:
            places[code] = class_place(label, model.classes)
        except InputError:
            raise InputError(
                f"y holds {label!r} at row {(codes == code).argmax()}, which is not one of the "
                f"model's classes, {listing(model.classes)}."
            ) from None
    return places[codes], check_weights(weights, n_rows)
