"""Raw rows in parts: what each part reports about itself, and how it is then encoded."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Array, FloatArray, IntArray
from oddsmith.encoding.columns import Columns, columns_of
from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.labels import check_offset, check_weights, encode_labels, label_name
from oddsmith.encoding.learning import Survey, survey_columns
from oddsmith.errors import InputError, unknown_name
from oddsmith.fitting.dealing import Rule, dealt
from oddsmith.fitting.options import Options, hashed_encoder
from oddsmith.rows.block import RowBlock
from oddsmith.rows.design import Targets

ROLES = ("y", "sample_weight", "offset")


class Report(NamedTuple):
    n_rows: int
    target: str | None
    classes: Array
    counts: IntArray
    """Each class's rows that have a weight above zero."""
    first_rows: IntArray
    """Where each class first appears."""


class Layout(NamedTuple):
    """What was settled for all the parts."""

    encoder: Encoder
    classes: Array
    centre: FloatArray
    dealing: Rule | None


@dataclass(frozen=True)
class Part:
    """Some rows of each of the arguments of `fit`."""

    X: Any
    y: Any
    sample_weight: Any = None
    offset: Any = None

    @classmethod
    def of(cls, X: Any, *others: Any) -> "Part":
        """Any of the others may be the name of one of X's columns, which is then no feature."""
        if not (names := [each for each in others if isinstance(each, str)]):
            return cls(X, *others)
        columns = list(getattr(X, "columns", ()))
        for name in set(names).difference(columns):
            raise unknown_name("column", name, columns)
        features = X[[column for column in columns if column not in names]]
        return cls(features, *(X[each] if isinstance(each, str) else each for each in others))

    def report(self, options: Options) -> tuple[Report, Survey | Encoder] | InputError | None:
        """None if it is empty. An error is returned, as only the caller can number its row.

        Hashing needs no survey, so a part can settle that Encoder alone.
        """
        try:
            columns = columns_of(self.X)
            if not columns.n_rows and not len(self.y):
                return None
            classes, labels, weights = self._labelled(columns)
            survey = (
                hashed_encoder(columns, options)
                if options.is_hashed
                else survey_columns(columns, weights, options.categorical, options.missing)[0]
            )
        except InputError as error:
            return error
        counts = np.bincount(labels if weights is None else labels[weights > 0], None, len(classes))
        first_rows = np.array([(labels == place).argmax() for place in range(len(classes))])
        return Report(columns.n_rows, label_name(self.y), classes, counts, first_rows), survey

    def dense_rows(self, encoder: Encoder, first_row: int, rows: IntArray) -> Array:
        """The dense features of some of its rows, which are numbered among all."""
        with counting_from(first_row):
            return encoder.encode(self.X).matrix.take_rows(rows - first_row).numbers

    def encoded(self, layout: Layout, first_row: int, earlier: IntArray) -> RowBlock:
        """`earlier` counts each class's rows in the parts before, where dealing left off."""
        columns, n_classes = columns_of(self.X), len(layout.classes)
        classes, labels, weights = self._labelled(columns)
        # A class that is not among them has no weight, so its rows may join any.
        labels = np.maximum(class_places(classes, layout.classes), 0)[labels]
        with counting_from(first_row):
            offset = check_offset(self.offset, columns.n_rows, n_classes)
            matrix = layout.encoder.encode(columns).matrix
        targets = Targets(labels, n_classes, weights, offset)
        cells = labels
        if layout.dealing:
            cells = (dealt(targets, layout.dealing, earlier) * n_classes + labels).astype(np.int32)
        return RowBlock(matrix, layout.centre, targets, cells, first_row)

    def _labelled(self, columns: Columns) -> tuple[Array, IntArray, FloatArray | None]:
        weights = check_weights(self.sample_weight, columns.n_rows, may_be_zero=True)
        return *encode_labels(self.y, columns.n_rows), weights

    def __sizeof__(self) -> int:
        """Dask asks, to know that work should move to the part and not the reverse."""
        return getattr(self.X, "nbytes", None) or 8 * self.X.shape[0] * min(self.X.shape[1], 1000)


def class_places(classes: Array, among: Array) -> IntArray:
    places = {value: place for place, value in enumerate(among.tolist())}
    return np.array([places.get(value, -1) for value in classes.tolist()], np.int32)


@contextmanager
def counting_from(first_row: int) -> Iterator[None]:
    """Renumber the row that an error names, from a part's own count to that of all the rows."""
    try:
        yield
    except InputError as error:
        message = re.sub(r"(?<=at row )\d+", lambda row: str(first_row + int(row[0])), str(error))
        raise InputError(message) from None
