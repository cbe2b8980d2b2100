"""The columns that `predict` adds to a table."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import polars as pl

from oddsmith.arrays import FloatArray
from oddsmith.cli.file_scorer import FileScorer
from oddsmith.cli.predict.contributions import explanation
from oddsmith.credit.points import Placed
from oddsmith.encoding.bins import USUAL_REASONS, card_terms
from oddsmith.encoding.encoder import Encoded
from oddsmith.encoding.factors import level_text
from oddsmith.errors import listing
from oddsmith.model.model import Model, probabilities
from oddsmith.report.wording import probability_meaning
from oddsmith.tables.options import FileOptions
from oddsmith.tables.table import read_cells
from oddsmith.tables.writing import Block

_PREFIX = "new_"


class Predictions:
    """`n_rows` and `notes` are complete once the blocks have been used up."""

    def __init__(self, model: Model, explain: int | None) -> None:
        self._model, self._explain = model, explain
        self.n_rows = 0
        self.notes: list[str] = []

    def blocks(self, data: str, options: FileOptions) -> Iterator[Block]:
        blocks = read_cells(data, options)
        first = next(blocks)
        scorer = FileScorer(self._model, first, options, besides=[self._model.target or ""])
        prefix = None
        for cells in chain([first], blocks):
            added = self._columns(*scorer.score(cells))
            if prefix is None:
                prefix = self._free_prefix(list(added), cells.frame.columns)
            self.n_rows += cells.frame.height
            yield cells, pl.DataFrame({prefix + name: values for name, values in added.items()})
        self.notes = [*scorer.notes(), *self.notes]
        if self._model.is_binary:
            self.notes.append(f"{probability_meaning(self._model)}.")

    def _columns(self, encoded: Encoded, log_odds: FloatArray) -> dict[str, Any]:
        model, classes = self._model, self._model.classes.tolist()
        chances = probabilities(log_odds).T
        if model.is_binary:
            columns = {"probability": chances[1]}
        else:
            names = [f"probability_{level_text(each)}" for each in classes]
            columns = dict(zip(names, chances, strict=True))
        columns["prediction"] = pl.Series(classes).gather(model.choose(log_odds))
        if terms := card_terms(model.encoder.terms):
            columns |= _points_and_reasons(Placed.of_features(terms, encoded), self._explain)
        elif self._explain:
            columns |= explanation(model, encoded, log_odds, self._explain)
        return columns

    def _free_prefix(self, names: list[str], present: list[str]) -> str:
        """A file that was scored before keeps its old columns."""
        prefix = ""
        while any(prefix + name in present for name in names):
            prefix += _PREFIX
        if prefix:
            taken = listing(name for name in names if name in present)
            self.notes.append(f"The table has {taken} already: added names start with {prefix!r}.")
        return prefix


def _points_and_reasons(placed: Placed, count: int | None) -> dict[str, Any]:
    texts, found = placed.reasons(count or USUAL_REASONS)
    reasons = pl.Series([*texts, None])
    ranked = {f"reason_{rank}": reasons.gather(each) for rank, each in enumerate(found, 1)}
    return {"points": placed.points(), **ranked}
