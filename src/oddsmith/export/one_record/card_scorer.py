"""One applicant's points and reasons, on the request path."""

from typing import Any

from oddsmith.encoding.bins import USUAL_REASONS, card_terms, reason_columns
from oddsmith.errors import InputError
from oddsmith.export.describing import describe_points
from oddsmith.export.one_record.evaluating import evaluator
from oddsmith.export.one_record.scorer import Scorer
from oddsmith.model.model import Model


class CardScorer(Scorer):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        terms = card_terms(model.encoder.terms)
        self._card_model = model
        self._points = [evaluator(part.node, 0) for part in describe_points(model)]
        self._best = [max(term.points) for term in terms]
        self._reasons = reason_columns(terms)

    def points(self, record: Any) -> int:
        return sum(self._points_by_column(record))

    def reasons(self, record: Any, top: int = USUAL_REASONS) -> list[str]:
        """Where the applicant lost most points against the best bins, worst first."""
        if top < 1:
            raise InputError(f"top must be 1 or more, not {top!r}.")
        points = self._points_by_column(record)
        lost = {
            text: sum(self._best[place] - points[place] for place in places)
            for text, places in self._reasons.items()
        }
        return sorted(filter(lost.get, lost), key=lambda text: -lost[text])[:top]

    def _points_by_column(self, record: Any) -> list[int]:
        try:
            return [int(points(record)) for points in self._points]
        except LookupError, TypeError, ValueError, OverflowError:
            self(record)  # It names the fault.
            raise

    def __reduce__(self) -> tuple[Any, ...]:
        return CardScorer, (self._card_model,)
