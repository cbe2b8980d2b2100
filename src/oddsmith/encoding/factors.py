"""A column as integer codes into its distinct values, found by its own library's hash table."""

import sys
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Array, IntArray


class Factor(NamedTuple):
    """`values[codes[i]]` is row i, and -1 is missing. Values are sorted, or in declared order."""

    codes: IntArray
    values: list[Any]

    def present(self, counted: Array | None = None) -> tuple[list[Any], bool]:
        """The values in the `counted` rows, and whether any of those rows is missing."""
        codes = self.codes if counted is None else self.codes[counted]
        seen = np.zeros(len(self.values) + 1, bool)
        seen[codes] = True
        return [self.values[code] for code in np.flatnonzero(seen[:-1])], bool(seen[-1])


def level_text(value: Any) -> str:
    """Levels are compared as text, so that 3, 3.0 and "3" are one level."""
    if isinstance(value, float | np.floating) and value.is_integer():
        value = int(value)
    return str(value)


def factorize(column: Any) -> Factor:
    """Take a NumPy array, or a pandas, Polars or Arrow column."""
    if isinstance(column, np.ndarray):
        return _from_numpy(column)
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(column, pandas.Series):
        return _from_pandas(column, pandas)
    if polars and isinstance(column, polars.Series):
        return _from_polars(column, polars)
    return _from_arrow(column)


def _from_numpy(column: Array) -> Factor:
    if column.dtype.kind in "biuf" and len(column):
        # Most labels have two values, which a comparison finds far faster than a sort.
        low, high = column.min(), column.max()
        is_high = column == high
        if np.count_nonzero(is_high) + np.count_nonzero(column == low) == len(column):
            return Factor(is_high.view(np.int8), [low.item(), high.item()])
    if column.dtype.kind in "OT":
        places: dict[Any, int] = {}
        codes = [places.setdefault(value, len(places)) for value in column.tolist()]
        return _sorted(np.array(codes, np.intp), list(places))
    values = np.unique(column)
    return _sorted(np.searchsorted(values, column), values.tolist())


def _from_pandas(column: Any, pandas: Any) -> Factor:
    if isinstance(column.dtype, pandas.CategoricalDtype):
        return Factor(column.cat.codes.to_numpy(), column.cat.categories.tolist())
    codes, values = pandas.factorize(column)
    return _sorted(codes, values.tolist())


def _from_polars(column: Any, polars: Any) -> Factor:
    if column.dtype == polars.Object:
        return _from_numpy(column.to_numpy())
    if column.dtype not in (polars.String, polars.Categorical, polars.Enum):
        values = column.unique().drop_nulls()
        codes = column.replace_strict(values, np.arange(len(values)), default=-1)
        return _sorted(codes.to_numpy(), values.to_list())
    if column.dtype == polars.Enum:
        codes = column.to_physical().cast(polars.Int32).fill_null(-1)
        return Factor(codes.to_numpy(), column.dtype.categories.to_list())
    if column.dtype == polars.String:
        # Categories of its own keep the codes small, and are freed with the column.
        column = column.cast(polars.Categorical(polars.Categories.random()))
    values = column.unique().drop_nulls()
    physical = values.to_physical().to_numpy()
    places = np.full(int(physical.max(initial=0)) + 2, -1, np.int32)
    places[physical] = np.arange(len(values))
    codes = column.to_physical().cast(polars.Int64).fill_null(-1).to_numpy()
    ordered = _sorted(places, values.to_list())
    return Factor(ordered.codes[codes], ordered.values)


def _from_arrow(column: Any) -> Factor:
    encoded = column.dictionary_encode()
    if hasattr(encoded, "combine_chunks"):
        encoded = encoded.combine_chunks()
    codes = encoded.indices.cast("int32").fill_null(-1).to_numpy()
    values = encoded.dictionary.to_pylist()
    return Factor(codes, values) if encoded.type.ordered else _sorted(codes, values)


def is_missing(value: Any) -> bool:
    # pandas' NA refuses to be compared, so it is known by its name.
    return value is None or type(value).__name__ == "NAType" or value != value


def _sorted(codes: IntArray, values: list[Any]) -> Factor:
    known = [place for place, value in enumerate(values) if not is_missing(value)]
    try:
        known.sort(key=values.__getitem__)
    except TypeError:  # Text and numbers in one column.
        known.sort(key=lambda place: level_text(values[place]))
    ranks = np.full(len(values) + 1, -1, np.int32)
    ranks[known] = np.arange(len(known))
    return Factor(ranks[codes], [values[place] for place in known])
