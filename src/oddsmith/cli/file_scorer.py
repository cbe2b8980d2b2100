"""Score a file with a saved model, block by block, keeping count of what deserves a note."""

from collections import Counter, defaultdict
from collections.abc import Collection

from oddsmith.arrays import FloatArray
from oddsmith.cli.terminal import counted
from oddsmith.encoding.bins import UNSEEN_RULE, card_terms
from oddsmith.encoding.encoder import Encoded
from oddsmith.model.model import Model
from oddsmith.tables.cells import Cells
from oddsmith.tables.options import FileOptions
from oddsmith.tables.scoring import scoring_typist
from oddsmith.tables.table import Table, sentences


class FileScorer:
    """Scores the blocks of one file for one model."""

    def __init__(
        self, model: Model, first: Cells, options: FileOptions, besides: Collection[str] = ()
    ) -> None:
        """`besides` are the file's columns that are known not to be features."""
        self._model, self._encoder = model, model.encoder
        self._typist = scoring_typist(model.encoder, first, options, besides)
        self._notes: list[str] = []
        self._remarks: dict[str, dict[str, None]] = defaultdict(dict)
        self._unseen: Counter[str] = Counter()
        self._blank: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._ignored = 0

    def score(self, cells: Cells) -> tuple[Encoded, FloatArray]:
        """A block's features and their log-odds."""
        table = self._typist.type(cells)
        with cells.naming_lines():
            encoded = self._encoder.encode(table.features())
            log_odds = self._model.log_odds(encoded)
        self._tally(table, encoded)
        return encoded, log_odds

    def _tally(self, table: Table, encoded: Encoded) -> None:
        self._notes += table.cells.notes
        self._ignored += table.ignored_values
        for remark, names in table.remarks.items():
            self._remarks[remark] |= dict.fromkeys(names)
        for name, rows in encoded.unseen.items():
            self._unseen[name] += int(rows.sum())
            self._examples.setdefault(name, self._example(table, name, int(rows.argmax())))
        self._blank.update({name: int(rows.sum()) for name, rows in encoded.blank.items()})

    def _example(self, table: Table, name: str, row: int) -> str:
        value = table.frame[row, self._encoder.column_names.index(name)]
        return "" if value is None else str(value)[:40]

    def notes(self) -> list[str]:
        notes = [*self._notes, *sentences(self._remarks, self._ignored)]
        if self._unseen:
            notes.append(
                f"Values that the card never saw score {UNSEEN_RULE}:"
                if card_terms(self._encoder.terms)
                else "Categories that the model never saw add 0 to the log-odds:"
            )
            notes += [
                f"  {name!r}: {counted(count, 'row')}, such as {self._examples[name]!r}"
                for name, count in self._unseen.items()
            ]
        if self._blank:
            notes.append(
                "Blanks in columns that had none count as the training mean of a number, "
                "and add 0 for a category:"
            )
            notes += [f"  {name!r}: {counted(count, 'row')}" for name, count in self._blank.items()]
        return notes
