"""Score applicants with a card's bare Model: each one's bins, points and reasons."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.credit.parallel import in_parallel
from oddsmith.encoding.bins import Bins, card_terms, reason_columns
from oddsmith.encoding.encoder import Encoded, Encoder
from oddsmith.errors import InputError
from oddsmith.model.blockwise import over_blocks
from oddsmith.model.model import Model


class Placed(NamedTuple):
    """For each term, each row's bin or -1."""

    terms: list[Bins]
    places: list[IntArray]
    n_rows: int

    @classmethod
    def of(cls, encoder: Encoder, X: Any) -> Self:
        terms, source = card_terms(encoder.terms), encoder.source(X)
        places = in_parallel(lambda term: term.places_in(source), terms, source.n_rows)
        return cls(terms, places, source.n_rows)

    @classmethod
    def of_features(cls, terms: list[Bins], encoded: Encoded) -> Self:
        """Find each bin by its weight of evidence. Bins that share one have the same points."""
        places: list[IntArray] = []
        for term, woe in zip(terms, encoded.matrix.numbers.T, strict=True):
            places.append(np.zeros(len(woe), np.int8))
            for place, value in enumerate(term.woe):
                np.putmask(places[-1], woe == value, place)
        return cls(terms, places, encoded.matrix.n_rows)

    def unseen(self) -> dict[str, BoolArray]:
        pairs = zip(self.terms, self.places, strict=True)
        return {term.column: each < 0 for term, each in pairs if each.min(initial=0) < 0}

    def points(self) -> IntArray:
        return self._total([term.by_bin(term.points) for term in self.terms], 0)

    def log_odds(self, model: Model) -> FloatArray:
        pairs = zip(self.terms, model.coef[0], strict=True)
        return self._total(
            [term.by_bin(term.woe) * coef for term, coef in pairs], model.intercept[0]
        )

    def _total(self, tables: Sequence[Any], start: float) -> Any:
        total = np.full(self.n_rows, start)

        def add(block: slice) -> None:
            for table, places in zip(tables, self.places, strict=True):
                total[block] += table.take(places[block])

        over_blocks(add, self.n_rows, 1)
        return total

    def reasons(self, top: int) -> tuple[list[str], IntArray]:
        """The card's reasons, and (top, rows) of places among them, with -1 once a row has none."""
        if not isinstance(top, Integral) or top < 1:
            raise InputError(f"top must be a whole number, 1 or more, not {top!r}.")
        reasons = reason_columns(self.terms)
        count = len(reasons)
        losses = [count * (max(each.points) - each.by_bin(each.points)) for each in self.terms]
        found = np.full((min(top, 1000), self.n_rows), -1)

        def rank(block: slice) -> None:
            # A key sorts by the points lost and then by column order, and names its reason too.
            keys = np.column_stack(
                [
                    sum(losses[term].take(self.places[term][block]) for term in terms) - place
                    for place, terms in enumerate(reasons.values())
                ]
            )
            keys.sort()
            largest = keys[:, ::-1][:, :top].T
            found[: len(largest), block] = np.where(largest > 0, -largest % count, -1)

        over_blocks(rank, self.n_rows, 4)
        return list(reasons), found
