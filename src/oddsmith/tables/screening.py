"""Find the columns that a fit is better without: identifiers, constants and leaks."""

import re

import numpy as np
import polars as pl

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.tables.digest import Digest
from oddsmith.tables.text import is_nearly_unique

_FEWEST_ROWS = 10
_FEWEST_IDS = 20
_NAMED_ID = re.compile(r"(^|[\W_])(?i:id)$|[a-z](Id|ID)$")
_GLANCE_ROWS = 2_000
LEAK_ROWS_PER_CLASS = 3_000
# A copy of a balanced target stays under this with 2.5% of its values wrong.
_LEAK_SHARE_OF_CHANCE = 0.1


def is_constant(column: pl.Series | Digest) -> bool:
    return column.head(_GLANCE_ROWS).n_unique() == 1 and column.n_unique() == 1


def is_identifier(column: pl.Series | Digest) -> bool:
    """Nearly unique text, or whole numbers that count the rows or are many and called `id`."""
    filled = column.count()
    if filled < _FEWEST_ROWS:
        return False
    if column.dtype in (pl.Enum, pl.String):
        return is_nearly_unique(column.n_unique() - column.has_nulls(), filled)
    if not column.dtype.is_integer():
        return False
    if _NAMED_ID.search(column.name):
        return column.n_unique() >= min(_FEWEST_IDS, len(column))
    span = int(column.max()) - int(column.min()) + 1  # type: ignore[arg-type]
    return len(column) <= span <= 1.2 * len(column) and column.n_unique() == len(column)


def leaking_columns(frame: pl.DataFrame, labels: IntArray) -> list[str]:
    """The columns that alone predict the labels almost perfectly.

    Sorted by such a column, a row nearly always has its neighbour's label. Counting the changes
    (the runs test) serves numbers, categories, missing values and any number of classes alike.
    """
    rng = np.random.default_rng(0)
    groups = [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels))]
    samples = [rng.choice(rows, min(len(rows), LEAK_ROWS_PER_CLASS), False) for rows in groups]
    # Shuffled, or a file that is sorted by label would make ties look informative.
    rows = rng.permutation(np.concatenate(samples))
    values = frame[rows].select(pl.all().to_physical().cast(pl.Float64, strict=False))
    columns = np.nan_to_num(values.to_numpy().T, nan=np.inf)
    return [
        name
        for name, dtype, column in zip(frame.columns, frame.dtypes, columns, strict=True)
        if _predicts(column, labels[rows], ordered=dtype != pl.Enum)
    ]


def _predicts(values: FloatArray, labels: IntArray, ordered: bool) -> bool:
    order = values.argsort(kind="stable")
    values, changes = values[order], np.diff(labels[order]) != 0
    shares = np.bincount(labels) / len(labels)
    if not ordered:
        changes = changes[values[1:] == values[:-1]]
    by_chance = len(changes) * (1 - shares @ shares)
    if by_chance < _FEWEST_ROWS or 2 * len(changes) < len(labels):
        return False
    unavoidable = len(shares) - 1 if ordered else 0
    return changes.sum() - unavoidable <= _LEAK_SHARE_OF_CHANCE * (by_chance - unavoidable)
