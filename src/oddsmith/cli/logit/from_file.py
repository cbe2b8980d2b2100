"""Read the columns that a formula needs from a file, and fit it."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import polars as pl

from oddsmith.encoding.factors import level_text
from oddsmith.encoding.protocol import RowError
from oddsmith.errors import CollinearityWarning, InputError, SeparationWarning
from oddsmith.inference.formula.syntax import parse, suggesting_backticks
from oddsmith.inference.logit import logit
from oddsmith.inference.per_row import PerRow
from oddsmith.inference.result import LogitResult
from oddsmith.tables.deciding import as_whole
from oddsmith.tables.names import find_column, find_columns
from oddsmith.tables.options import FileOptions
from oddsmith.tables.roles import named_class
from oddsmith.tables.table import Table, load_table


class FittedFile(NamedTuple):
    result: LogitResult
    table: Table
    notes: list[str]


def fit_file(
    data: str,
    reading: FileOptions,
    formula: str,
    per_row: PerRow,
    event: Any,
    cov: Any,
    firth: bool,
    drop: Sequence[str],
    categorical: Sequence[str],
) -> FittedFile:
    offered: list[str] = []

    def needed(columns: list[str]) -> set[str]:
        """A stray cell in another column does no harm, so only these are typed."""
        offered.extend(columns)
        reserved = [find_column(name, columns) for name in per_row.columns()]
        with suggesting_backticks(formula, columns):
            return {*reserved, *parse(formula, columns, reserved).columns(set(columns))}

    table = load_table(data, reading, drop=drop, categorical=categorical, only=needed)
    if table.matrix is not None:
        raise InputError(f"A formula needs named columns, but {table.cells.source} is LIBSVM.")
    target = parse(formula, offered).response
    factors = set(find_columns(categorical, offered)).difference(target.mentions(offered))
    frame = pl.DataFrame([_column(table, name, name in factors) for name in offered])
    named = {role: name and find_column(name, offered) for role, name in per_row._asdict().items()}
    if (
        event is not None
        and target.key in offered
        and frame[target.key].drop_nulls().n_unique() == 2
    ):
        event = named_class(event, as_whole(frame[target.key].drop_nulls()))
    try:
        # The summary says the same as these warnings.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", CollinearityWarning)
            warnings.simplefilter("ignore", SeparationWarning)
            result = logit(formula, frame, event=event, cov=cov, firth=firth, **named)
    except RowError as error:
        raise InputError(error.at(table.cells.place(error.row))) from None
    encoder = result.model_.encoder
    kept = [name for name in (*encoder.column_names, result.model_.target) if name]
    encoder = msgspec.structs.replace(encoder, readings={n: table.readings[n] for n in kept})
    result.model_ = replace(result.model_, encoder=encoder)
    return FittedFile(result, table, table.notes())


def _column(table: Table, name: str, is_factor: bool) -> pl.Series:
    if name not in table.readings:
        # It was not read, but a misspelt name may still be matched to it.
        return pl.repeat(None, table.frame.height, dtype=pl.Boolean, eager=True).alias(name)
    column = table.frame[name]
    if not (is_factor and column.dtype.is_numeric()):
        return column
    levels = {value: level_text(value) for value in column.drop_nulls().unique().sort()}
    return column.replace_strict(levels, return_dtype=pl.Enum(list(levels.values())))
