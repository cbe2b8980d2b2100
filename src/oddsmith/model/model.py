"""A fitted model: an Encoder and its coefficients."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from oddsmith.arrays import Array, FloatArray, IntArray
from oddsmith.encoding.encoder import Encoded, Encoder
from oddsmith.encoding.labels import check_offset
from oddsmith.errors import InputError
from oddsmith.rows import likelihood
from oddsmith.rows.matrix import Matrix
from oddsmith.rows.threads import chunks, over_ranges


@dataclass(frozen=True, eq=False)
class Model:
    """With two classes, `coef` has one row and gives the log-odds of the second, the event.

    With more it has a row per class. Results have one row per row of data. Methods that take `X`
    also take what `encoder.encode(X)` returned, so that data is encoded once.
    """

    encoder: Encoder
    classes: Array
    coef: FloatArray
    intercept: FloatArray
    threshold: float = 0.5
    """The event is predicted where its probability is above this."""
    target: str | None = None
    """The name of the column that the labels came from."""
    means: FloatArray | None = None
    """The number features' training means, where the fit worked them out."""
    spreads: FloatArray | None = None
    """Their standard deviations, likewise."""

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    def log_odds(self, X: Any, offset: Any = None) -> FloatArray:
        """Return (rows,) for two classes, and (rows, classes) of softmax scores for more."""
        scores = self._from_scores(X, offset, len(self.coef), lambda scores: scores)
        return scores[0] if self.is_binary else scores.T

    def probabilities(self, X: Any, offset: Any = None) -> FloatArray:
        """Return (rows, classes), from one pass over X."""
        return self._from_scores(X, offset, len(self.classes), likelihood.probabilities).T

    def _from_scores(
        self, X: Any, offset: Any, height: int, convert: Callable[[FloatArray], FloatArray]
    ) -> FloatArray:
        matrix = self._encoded(X).matrix
        shift = check_offset(offset, matrix.n_rows, len(self.classes))
        result, totals = np.empty((height, matrix.n_rows)), []

        def finish(rows: slice, scores: FloatArray) -> None:
            scores += self.intercept[:, None]
            if shift is not None:
                scores += shift[:, rows]
            totals.append(scores.sum())
            result[:, rows] = convert(scores)

        with np.errstate(invalid="ignore", over="ignore"):
            matrix.over_products(self.coef, finish)
            if not np.isfinite(totals).all():
                self.refuse_overflow(matrix)
        return result

    def refuse_overflow(self, matrix: Matrix) -> NoReturn:
        self.encoder.refuse_bad_values(matrix)
        raise InputError("The log-odds overflow: the data is far outside the model's range.")

    def choose(self, log_odds: FloatArray) -> IntArray:
        """Each row's predicted class, as a place in `classes`."""
        if not self.is_binary:
            return log_odds.argmax(axis=1)
        if self.threshold == 0.5:  # Small positive log-odds round to a probability of exactly 0.5.
            return (log_odds > 0).astype(np.intp)
        return (probabilities(log_odds)[:, 1] > self.threshold).astype(np.intp)

    def contributions(self, X: Any) -> tuple[FloatArray, dict[str, FloatArray]]:
        """Split the scores into a baseline (classes,) and one (rows, classes) part per raw column.

        A number's part is measured from its training mean where that is known, and else from 0.
        """
        matrix, encoder = self._encoded(X).matrix, self.encoder
        means = np.zeros(encoder.n_features)
        if self.means is not None:
            means[: len(self.means)] = self.means
        parts: dict[str, FloatArray] = {}
        for term, span in encoder.spans():
            features = matrix.take_columns(np.arange(span.start, span.stop))
            part = features.product(self.coef[:, span]).T - self.coef[:, span] @ means[span]
            parts[term.subject] = parts.get(term.subject, 0.0) + part
        return self.intercept + self.coef @ means, parts

    def _encoded(self, X: Any) -> Encoded:
        return X if isinstance(X, Encoded) else self.encoder.encode(X)


def probabilities(log_odds: FloatArray) -> FloatArray:
    """Turn `Model.log_odds` into (rows, classes)."""
    scores = np.atleast_2d(log_odds.T)
    result = np.empty((max(len(scores), 2), len(log_odds)))

    def fill(begin: int, end: int) -> None:
        for rows in chunks(begin, end, 2**15 // len(scores) + 1):
            result[:, rows] = likelihood.probabilities(scores[:, rows])

    over_ranges(fill, len(log_odds), 10 * scores.size)
    return result.T


def log_probabilities(log_odds: FloatArray) -> FloatArray:
    return likelihood.log_probabilities(np.atleast_2d(log_odds.T)).T
