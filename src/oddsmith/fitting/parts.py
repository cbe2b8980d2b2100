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
from oddsmith.encoding.labels import check_offset, check_weights, encode_labels
from oddsmith.encoding.learning import Survey, survey_columns
from oddsmith.errors import InputError
from oddsmith.fitting.options import Options, hashed_encoder
from oddsmith.rows.block import RowBlock
from oddsmith.rows.design import Targets, middle, spread_rows


class Report(NamedTuple):
    n_rows: int
    classes: Array
    counts: IntArray
    """Each class's rows that have a weight above zero."""
    survey: Survey | Encoder
    """Hashing needs no survey, so a part can settle that Encoder alone."""


class Layout(NamedTuple):
    """What was settled for all the parts."""

    encoder: Encoder
    classes: Array
    centre: FloatArray
    n_folds: int


@dataclass(frozen=True)
class Part:
    """Some rows of each of the arguments of `fit`."""

    X: Any
    y: Any
    sample_weight: Any = None
    offset: Any = None

    def report(self, options: Options) -> Report | InputError | None:
        """None if it is empty. An error is returned, as only the caller can number its row."""
        try:
            columns = columns_of(self.X)
            if not columns.n_rows and not len(self.y):
                return None
            classes, labels, weights = self._labelled(columns)
            counts = np.bincount(
                labels if weights is None else labels[weights > 0], None, len(classes)
            )
            if options.is_hashed:
                return Report(columns.n_rows, classes, counts, hashed_encoder(columns, options))
            survey, _ = survey_columns(columns, weights, options.categorical, options.missing)
        except InputError as error:
            return error
        return Report(columns.n_rows, classes, counts, survey)

    def centre(self, encoder: Encoder, first_row: int) -> FloatArray:
        """Sparse columns stay at 0, since another part may lack entries that this one has."""
        with counting_from(first_row):
            matrix = encoder.encode(self.X).matrix
        pilot = matrix.take_rows(spread_rows(matrix.n_rows, 15)).numbers
        return np.append(middle(pilot), np.zeros(matrix.width - matrix.n_dense))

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
        cells = labels if layout.n_folds == 1 else _dealt(targets, earlier, layout.n_folds)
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


def _dealt(targets: Targets, earlier: IntArray, n_folds: int) -> IntArray:
    """Deal each class's rows round the folds in turn, and return each row's cell."""
    labels, n_classes, weights, _ = targets
    piles = labels.astype(np.uint16)
    if weights is not None:
        piles[weights == 0] = n_classes
    sizes = np.bincount(piles, minlength=n_classes + 1)
    shifts = np.append(earlier, 0) - (sizes.cumsum() - sizes)
    folds = np.empty(len(labels), np.int32)
    folds[np.argsort(piles, kind="stable")] = (
        np.arange(len(piles)) + shifts.repeat(sizes)
    ) % n_folds
    return folds * n_classes + labels


@contextmanager
def counting_from(first_row: int) -> Iterator[None]:
    """Renumber the row that an error names, from a part's own count to that of all the rows."""
    try:
        yield
    except InputError as error:
        message = re.sub(r"(?<=at row )\d+", lambda row: str(first_row + int(row[0])), str(error))
        raise InputError(message) from None
