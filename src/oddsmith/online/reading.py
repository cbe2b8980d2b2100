"""Turn a file's rows into a Batch: from their bytes if they are regular, and else from Cells."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from zlib import crc32

import numpy as np
import polars as pl

from oddsmith.arrays import IntArray
from oddsmith.encoding.factors import level_text
from oddsmith.encoding.hashed import Hashed
from oddsmith.encoding.hashing import MOST_FEATURES_IN_ROW, text_key
from oddsmith.encoding.reading import Reading
from oddsmith.encoding.rereading import missing_numbers
from oddsmith.encoding.spellings import FALSE_WORDS, MISSING_TEXT, TRUE_WORDS
from oddsmith.kernels import scanning
from oddsmith.kernels.scanning import Fields, Scan
from oddsmith.kernels.slots import add_crosses, count_crosses, keys_to_slots
from oddsmith.model.model import Model
from oddsmith.online.faults import Faults, without_faults
from oddsmith.online.ftrl import LARGEST_WEIGHT, Batch
from oddsmith.rows.sparse import Sparse
from oddsmith.tables.cells import BadCells, Cells
from oddsmith.tables.deciding import ColumnReader
from oddsmith.tables.names import near_matches
from oddsmith.tables.options import FileOptions
from oddsmith.tables.roles import class_places, row_weights, target_reader
from oddsmith.tables.scoring import scoring_typist
from oddsmith.tables.table import Typist


class RowReader:
    def __init__(
        self,
        model: Model,
        term: Hashed,
        head: Cells,
        options: FileOptions,
        target: str,
        weight: str | None,
    ) -> None:
        self.term, self._encoder, self._options = term, model.encoder, options
        self._classes, self._target, self._weight = model.classes.tolist(), target, weight
        self._columns = head.frame.columns
        self._features = scoring_typist(model.encoder, head, options, [target, weight or ""])
        known = model.encoder.readings.get(model.target or "")
        self._labels = Typist({target: target_reader(self._classes, known, options)})
        self._weights = Typist({weight: ColumnReader(options, numeric=True)} if weight else {})
        self._features.type(replace(head, frame=head.frame[:0], lines=head.lines[:0]))
        self.fields = self._fields(head)
        self._crosses = np.array([[*map(text_key, pair)] for pair in term.crosses], np.uint32)
        self.late_columns: set[str] = set()

    def from_cells(self, cells: Cells, faults: Faults) -> tuple[Batch, Cells, int]:
        """The good rows, their cells, and the number that had no label."""
        cells, before = self._with_every_column(cells), len(faults)
        batch, kept = without_faults(
            self._read, without_faults(self._labelled, cells, faults), faults
        )
        return batch, kept, len(cells.lines) - len(kept.lines) - (len(faults) - before)

    def records(self, cells: Cells) -> list[dict[str, object]]:
        frame = self._features.type(self._with_every_column(cells)).frame
        return [dict(zip(self._encoder.column_names, row, strict=True)) for row in frame.rows()]

    def from_scan(self, scan: Scan) -> Batch:
        """Every row of the scan. Those that were not regular keep their label of -1."""
        starts, keys, values = scan.starts, scan.keys, scan.values
        lengths = np.diff(starts)
        if len(self._crosses):
            count_crosses(starts, scan.groups, self._crosses, lengths)
        scan.labels[lengths > MOST_FEATURES_IN_ROW] = -1
        if len(self._crosses):
            starts = np.append(0, (lengths * (scan.labels >= 0)).cumsum())
            keys, values = np.empty(starts[-1], np.uint32), np.empty(starts[-1])
            add_crosses(scan, self._crosses, keys, values)
        keys_to_slots(keys, self.term.bits)
        features = Sparse(starts, keys.view(np.int32), values, self.term.n_features)
        return Batch(features, scan.labels, scan.weights)

    def _with_every_column(self, cells: Cells) -> Cells:
        """The keys of JSON objects come and go."""
        self.late_columns.update(set(cells.frame.columns).difference(self._columns))
        blank = pl.Series([None] * len(cells.lines), dtype=pl.String)
        found = cells.frame.to_dict()
        return replace(cells, frame=pl.DataFrame({n: found.get(n, blank) for n in self._columns}))

    def _read(self, cells: Cells) -> tuple[Batch, Cells]:
        features = self._encoder.encode(self._features.type(cells).frame).matrix.sparse
        assert features
        return Batch(features, self._places(cells), self._row_weights(cells)), cells

    def _labelled(self, cells: Cells) -> Cells:
        return cells.keeping(pl.Series(self._places(cells) >= 0))

    def _places(self, cells: Cells) -> IntArray:
        return class_places(self._labels.type(cells), self._target, self._classes)

    def _row_weights(self, cells: Cells) -> np.ndarray:
        if self._weight is None or cells.lines.is_empty():
            return np.ones(len(cells.lines))
        weights = row_weights(self._weights.type(cells), self._weight)
        if (huge := weights > LARGEST_WEIGHT).any():
            message = f"{cells.place(int(huge.argmax()))}: the weight is above {LARGEST_WEIGHT:g}."
            raise BadCells(message, pl.Series(huge))
        return weights

    def _fields(self, head: Cells) -> Fields:
        hashed = [] if head.is_vw else list(self.term.columns)
        names = [*hashed, self._target, *filter(None, [self._weight])]
        sources = near_matches(names, self._columns)
        places = {column: place for place, column in enumerate(self._columns)}
        kinds = [*(self._kind(name, head.separator) for name in hashed), scanning.WORD]
        kinds += [self._number_kind(Reading("number"), head.separator)] * bool(self._weight)
        words = {
            crc32(cell, text_key(f"{name}=")): meaning
            for name, kind in zip(hashed, kinds, strict=False)
            for cell, meaning in self._words(name, kind)
        } | {text_key(f"{self._target}={cell}"): place for cell, place in self._label_words(head)}
        markers = missing_numbers(Reading("number", (*self._options.missing, *self.term.missing)))
        return Fields(
            np.array([places[sources[name]] for name in names], np.int64),
            np.array(kinds, np.int64),
            np.array(list(map(text_key, names)), np.int64),
            np.array(sorted(words), np.int64),
            np.array([words[key] for key in sorted(words)], np.float64),
            np.array(markers, np.float64),
            len(places),
            len(hashed),
            self.term.keep_case,
            len(self.term.blanks) > 1,
            LARGEST_WEIGHT,
        )

    def _kind(self, name: str, separator: str | None) -> int:
        if name in self._encoder.known_levels:
            return scanning.CATEGORY
        reading = self._encoder.readings.get(name, Reading("number"))
        return self._number_kind(reading, separator) if reading.kind == "number" else scanning.WORD

    def _number_kind(self, reading: Reading, separator: str | None) -> int:
        mark = self._options.decimal or reading.decimal or ("," if separator == ";" else ".")
        return scanning.NUMBER if mark == "." else scanning.WHOLE_NUMBER

    def _words(self, name: str, kind: int) -> Iterator[tuple[bytes, float]]:
        if kind == scanning.CATEGORY:
            yield from ((blank, np.nan) for blank in self.term.blanks)
            return
        reading = self._encoder.readings.get(name, Reading("number"))
        truths: Sequence[Sequence[str]] = (FALSE_WORDS, TRUE_WORDS) * (reading.kind == "boolean")
        for truth, words in enumerate(truths):
            for word in words:
                yield from ((each.encode(), truth) for each in (word, word.title(), word.upper()))
        yield from ((word.encode(), np.nan) for word in (*MISSING_TEXT, *reading.missing))

    def _label_words(self, head: Cells) -> Iterator[tuple[str, int]]:
        """The spellings in the first rows, and the usual ones in case a class is not among them."""
        yield from ((level_text(each), place) for place, each in enumerate(self._classes))
        if head.frame[self._target].dtype != pl.String:
            return
        firsts = head.keeping(head.frame[self._target].is_first_distinct())
        cells, places = without_faults(lambda each: (each, self._places(each)), firsts, {})
        spelt = zip(cells.frame[self._target], places.tolist(), strict=True)
        yield from ((cell.strip(" \t\r"), place) for cell, place in spelt if place >= 0)
