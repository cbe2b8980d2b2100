"""The labels, weights and raw records of a batch that is given in Python."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from oddsmith.arrays import Array, FloatArray, IntArray
from oddsmith.encoding.columns import Columns
from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.factors import level_text
from oddsmith.encoding.labels import check_weights, encode_labels
from oddsmith.errors import InputError, listing
from oddsmith.online.classes import two_classes
from oddsmith.online.ftrl import LARGEST_WEIGHT
from oddsmith.online.learner import Learner


def checked_labels(
    y: Any, n_rows: int, given: Any, learner: Learner | None
) -> tuple[Array, IntArray]:
    """The two classes, and each row's place among them."""
    if getattr(y, "ndim", 1) == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(DataConversionWarning(message), stacklevel=4)
    seen, codes = encode_labels(y, n_rows)
    declared = None if given is None else encode_labels(given, len(given))[0]
    if learner is None:
        known = seen if declared is None else declared
        pair = two_classes(known.tolist(), "Pass both to partial_fit, as `classes`.")
        classes = np.array(pair, object if isinstance(pair[0], str) else known.dtype)
    else:
        classes, so_far = learner.model.classes, learner.ftrl.validation
        # Rows that were all 1 left it open whether the other label is 0 or -1.
        if so_far.observed == so_far.weight and classes.tolist() == [0, 1] and -1 in seen.tolist():
            classes = np.array([-1, 1], seen.dtype)
    places = {
        key: at for at, each in enumerate(classes.tolist()) for key in (each, level_text(each))
    }
    every = [*seen.tolist(), *(() if declared is None else declared.tolist())]
    if unknown := [each for each in every if each not in places]:
        raise InputError(f"The classes are {listing(classes)}, but y holds {listing(unknown)}.")
    return classes, np.array([places[each] for each in seen.tolist()], np.int8)[codes]


def checked_weights(given: Any, n_rows: int, is_whole: bool) -> FloatArray:
    # Zero weights are skipped, and one batch of a stream may hold nothing else.
    if given is not None and not is_whole and np.array_equal(given, np.zeros(n_rows)):
        return np.zeros(n_rows)
    weights = check_weights(given, n_rows)
    if weights is None:
        return np.ones(n_rows)
    if weights.max() > LARGEST_WEIGHT:
        raise InputError(f"sample_weight is above {LARGEST_WEIGHT:g} at row {weights.argmax()}.")
    return weights


def records_at(columns: Columns, encoder: Encoder, rows: IntArray) -> list[dict[str, Any]]:
    values = {}
    for position, name in enumerate(columns.names or encoder.column_names):
        if name in encoder.known_levels:
            codes, levels = columns.factor(position)
            values[name] = [None if code < 0 else levels[code] for code in codes[rows]]
        else:
            values[name] = columns.numbers([position]).to_array()[rows, 0].tolist()
    return [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]
