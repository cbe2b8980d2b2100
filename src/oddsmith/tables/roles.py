"""The columns that are not features: the target and the weight."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.encoding.factors import factorize, level_text
from oddsmith.encoding.reading import Reading
from oddsmith.encoding.spellings import FALSE_WORDS, TRUE_WORDS, spelling_key
from oddsmith.errors import InputError, listing
from oddsmith.tables.cells import BadCells, Cells
from oddsmith.tables.deciding import ColumnReader, as_whole
from oddsmith.tables.libsvm import LABEL
from oddsmith.tables.names import find_column
from oddsmith.tables.options import FileOptions
from oddsmith.tables.table import Table

# A column of more different numbers than this is a quantity, unless the user says otherwise.
_MOST_NUMBERED_CLASSES = 20


def target_column(name: str | None, cells: Cells) -> str:
    if cells.sparse or cells.is_vw:
        return find_column(name or LABEL, [LABEL])
    if name is None:
        raise InputError(
            f"Name the column to predict with --target. {cells.source} has "
            f"{listing(cells.frame.columns, 30)}."
        )
    return find_column(name, cells.frame.columns)


def class_labels(table: Table, target: str, declared: bool) -> pl.Series:
    """The target, checked to hold classes. `declared` is the user's word that it does."""
    labels, kind = as_whole(table.frame[target]), table.readings[target].kind
    count = labels.n_unique()
    if count == 1:
        raise InputError(f"{target!r} is {str(labels[0])!r} in every row. A fit needs two classes.")
    many = kind == "number" and count > _MOST_NUMBERED_CLASSES and not table.cells.sparse
    if kind == "date" or labels.dtype.is_float() or (many and not declared):
        raise InputError(
            f"The target must hold classes, such as yes and no, but {target!r} holds {count:,} "
            f"different {kind}s. If each is a class, pass --categorical {target!r}."
        )
    return labels


def default_event(labels: pl.Series) -> Any:
    """The last of two classes in sorted order, in which `Yes` comes after `no`. Of more, None."""
    classes = labels.unique().to_list()
    if len(classes) != 2:
        return None
    return max(classes, key=lambda each: (each.casefold(), each) if type(each) is str else each)


def named_class(name: str, labels: pl.Series) -> Any:
    """The class that a user typed: `yes` finds `Yes`, `+1` finds 1, and `1` finds true."""
    classes, key = labels.unique().sort().to_list(), spelling_key(name, keep_case=False)
    if len(classes) > 2:
        raise InputError(f"--event needs two classes, but {labels.name!r} has {listing(classes)}.")
    if name in classes:
        return name
    if labels.dtype == pl.Boolean and key in (*TRUE_WORDS, *FALSE_WORDS):
        return key in TRUE_WORDS
    if labels.dtype.is_integer():
        key = key.removeprefix("+").removesuffix(".0")
    for each in classes:
        if spelling_key(str(each), keep_case=False) == key:
            return each
    raise InputError(f"--event is {name!r}, but {labels.name!r} holds {listing(classes)}.")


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
        raise BadCells(
            f"{table.cells.place(row)}, column {target!r}: {level_text(values[codes[row]])!r} is "
            f"not one of the model's classes, {listing(classes)}.",
            pl.Series(places == -2),
        )
    return places


def row_weights(table: Table, column: str) -> FloatArray:
    weights = table.frame[column]
    if not weights.dtype.is_numeric() or table.readings[column].kind != "number":
        raise InputError(f"--weight needs a column of numbers, which {column!r} is not.")
    for faulty, fault in (weights.is_null(), "is missing"), (weights < 0, "is negative"):
        if faulty.any():
            place = table.cells.place(faulty.arg_true()[0])
            message = f"{place}, column {column!r}: the weight {fault}."
            raise BadCells(message, faulty.fill_null(False))
    return weights.cast(pl.Float64).to_numpy()
