"""The options that give a value for each row: weights, an offset, trials and clusters."""

from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.encoding.factors import Factor, factorize
from oddsmith.encoding.protocol import RowError, Source
from oddsmith.errors import InputError, unknown_name
from oddsmith.inference.formula.variables import Reader


class PerRow(NamedTuple):
    """Each is a column's name or an array."""

    weights: Any = None
    offset: Any = None
    trials: Any = None
    cluster: Any = None

    def columns(self) -> list[str]:
        return [option for option in self if isinstance(option, str)]


def refuse_reordered(options: PerRow, frame: nw.DataFrame[Any]) -> None:
    """Arrays go by position, which is not what a pandas Series in another order would mean."""
    if (index := nw.maybe_get_index(frame)) is None:
        return
    for name, option in options._asdict().items():
        own = option.index if nw.dependencies.is_pandas_series(option) else index
        if not own.equals(index) and len(own) == len(index) and own.isin(index).all():
            raise InputError(
                f"`{name}` has the data's index in another order. Put it in a column of the data, "
                "or pass its .to_numpy() to match rows by position."
            )


def per_row_numbers(option: Any, name: str, reader: Reader) -> FloatArray:
    """The column that an option names, or its array. NaN is missing."""
    source = reader.source
    if isinstance(option, str):
        if option not in source.places:
            raise unknown_name("column", option, source.places)
        if option in reader.text_columns:
            raise InputError(f"`{name}` needs numbers, but column {option!r} holds text.")
        return source.numbers(option)
    try:
        if isinstance(option, np.ma.MaskedArray):
            option = np.ma.filled(option.astype(np.float64), np.nan)
        return _one_per_row(np.asarray(option).astype(np.float64), name, source.n_rows)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` must be a column's name or numbers: {error}.") from None


def _one_per_row(values: Any, name: str, n_rows: int) -> Any:
    if values.shape != (n_rows,):
        raise InputError(f"`{name}` has shape {values.shape}, but the data has {n_rows:,} rows.")
    return values


def per_row_amounts(name: str, options: PerRow, reader: Reader) -> FloatArray | None:
    if (option := getattr(options, name)) is None:
        return None
    amounts = per_row_numbers(option, name, reader)
    for row in np.flatnonzero((amounts < 0) | np.isinf(amounts))[:1]:
        rule = ". It cannot be negative or infinite."
        raise RowError(f"`{name}` is {amounts[row]:g}", int(row), rule)
    return amounts


def per_row_clusters(option: Any, source: Source) -> Factor | None:
    if option is None:
        return None
    if not isinstance(option, str):
        return factorize(_one_per_row(np.asarray(option), "cluster", source.n_rows))
    if option not in source.places:
        raise unknown_name("column", option, source.places)
    return source.factor(option)
