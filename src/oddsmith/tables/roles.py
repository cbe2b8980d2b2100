"""The columns that are not features: the target and the weight."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.encoding.factors import factorize, level_text
from oddsmith.encoding.reading import Reading
from oddsmith.errors import InputError, listing
from oddsmith.tables.deciding import ColumnReader
from oddsmith.tables.options import FileOptions
from oddsmith.tables.table import Table


def target_reader(
    classes: Sequence[Any], known: Reading | None, options: FileOptions
) -> ColumnReader:
    """Reads a new file's target in the way that gave a model its classes."""
    kind = {str: "text", bool: "boolean"}.get(type(classes[0]), "number")
    if known is None or known.kind != kind:
        known = Reading(kind, keep_case=options.keep_case)  # type: ignore[arg-type]
    return ColumnReader(options, known.knowing(classes) if kind == "text" else known)


def class_places(table: Table, target: str, classes: Sequence[Any]) -> IntArray:
    """Each row's place among `classes`, or -1 where the target is blank."""
    codes, values = factorize(table.frame[target])
    known = {level_text(value): place for place, value in enumerate(classes)}
    places = np.array([*(known.get(level_text(value), -2) for value in values), -1])[codes]
    if (places == -2).any():
        row = int(places.argmin())
        raise InputError(
            f"{table.cells.place(row)}, column {target!r}: {level_text(values[codes[row]])!r} is "
            f"not one of the model's classes, {listing(classes)}."
        )
    return places


def row_weights(table: Table, column: str) -> FloatArray:
    weights = table.frame[column]
    if not weights.dtype.is_numeric() or table.readings[column].kind != "number":
        raise InputError(f"--weight needs a column of numbers, which {column!r} is not.")
    for faulty, fault in (weights.is_null(), "is missing"), (weights < 0, "is negative"):
        if faulty.any():
            place = table.cells.place(faulty.arg_true()[0])
            raise InputError(f"{place}, column {column!r}: the weight {fault}.")
    return weights.cast(pl.Float64).to_numpy()
