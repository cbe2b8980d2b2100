"""From a file to what `fit` learns from: features, labels and weights, with every choice noted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddsmith.arrays import FloatArray
from oddsmith.cli.terminal import counted
from oddsmith.encoding.factors import factorize
from oddsmith.encoding.reading import Reading
from oddsmith.errors import InputError, listing
from oddsmith.tables.cells import Cells
from oddsmith.tables.names import find_column, find_columns
from oddsmith.tables.options import FileOptions
from oddsmith.tables.roles import (
    class_labels,
    default_event,
    named_class,
    row_weights,
    target_column,
)
from oddsmith.tables.screening import is_constant, is_identifier, leaking_columns
from oddsmith.tables.table import Table, Typist, fresh_readers, sentences, whole_cells

_MANY_LEVELS = 100


class Roles(NamedTuple):
    """What the user said about the columns."""

    target: str | None
    event: str | None
    weight: str | None
    drop: Sequence[str]
    keep: Sequence[str]
    categorical: Sequence[str]


@dataclass(frozen=True)
class Training:
    cells: Cells
    features: Any
    """A Polars frame, or a sparse matrix from LIBSVM."""
    labels: pl.Series
    event: Any
    """One of two labels, or None if there are more."""
    weights: FloatArray | None
    categorical: list[str]
    readings: dict[str, Reading]
    left_out: dict[str, str]
    """Each column that was left out unasked, and why."""
    leaks: list[str]
    notes: list[str]

    @property
    def is_table(self) -> bool:
        return isinstance(self.features, pl.DataFrame)

    def options(self) -> dict[str, Any]:
        """LIBSVM has no gaps and comes scaled. Standardising would inflate its rare features."""
        if not self.is_table:
            return {}
        return {
            "standardize": True,
            "missing": "indicator",
            "categorical": self.categorical or None,
        }


def read_training(
    data: str, options: FileOptions, roles: Roles, *, is_binned: bool = False
) -> Training:
    """Columns that will be binned need no notes on their gaps and levels: the bins show them."""
    table, target, roles = _read(data, options, roles)
    table, unlabelled = _labelled_rows(table, target)
    labels = class_labels(table, target, declared=target in roles.categorical)
    weights = None if roles.weight is None else row_weights(table, roles.weight)
    if weights is not None and not weights.any():
        raise InputError(f"Every weight in {roles.weight!r} is zero.")
    frame = table.frame.drop(target, *filter(None, [roles.weight]))
    left_out = {} if table.cells.sparse else _useless_columns(frame, roles)
    frame = frame.drop(list(left_out))
    used = [name for name in table.readings if name not in left_out and name != roles.weight]
    leaks = leaking_columns(frame, factorize(labels).codes.astype(np.intp)) if frame.width else []
    return Training(
        cells=table.cells,
        features=frame if table.matrix is None else table.matrix,
        labels=labels,
        event=default_event(labels) if roles.event is None else named_class(roles.event, labels),
        weights=weights,
        categorical=[name for name in roles.categorical if name in frame],
        readings={name: table.readings[name] for name in used},
        left_out=left_out,
        leaks=leaks,
        notes=[
            *table.notes(used),
            *unlabelled,
            *_left_out_notes(left_out),
            *([] if is_binned else _column_notes(frame, roles.categorical)),
            *_leak_notes(leaks, target),
        ],
    )


def _read(data: str, options: FileOptions, roles: Roles) -> tuple[Table, str, Roles]:
    """Also returns the target and the roles, with each name as the file spells it."""
    cells = whole_cells(data, options)
    if cells.sparse and (roles.weight or roles.keep):
        raise InputError("--weight and --keep need named columns, which LIBSVM lacks.")
    columns = cells.frame.columns
    readers = fresh_readers(cells, options, roles.drop, roles.categorical)
    target = target_column(roles.target, cells)
    roles = roles._replace(
        target=target,
        weight=None if roles.weight is None else find_column(roles.weight, columns),
        keep=find_columns(roles.keep, columns),
        categorical=find_columns(roles.categorical, columns),
    )
    if roles.weight == roles.target:
        raise InputError(f"{roles.target!r} cannot be both the target and the weight.")
    needed = filter(None, [roles.target, roles.weight, *roles.keep])
    if dropped := [name for name in needed if name not in readers]:
        raise InputError(f"--drop names {listing(dropped)}, which another option needs.")
    table = Typist(readers, Reading("sparse")).type(cells)
    # The text of the cells is the largest thing in memory, and only their lines are still needed.
    return replace(table, cells=replace(cells, frame=table.frame)), target, roles


def _labelled_rows(table: Table, target: str) -> tuple[Table, list[str]]:
    labels = table.frame[target]
    if not labels.count():
        raise InputError(f"{table.cells.source} has no rows with a value in {target!r}.")
    if not labels.has_nulls():
        return table, []
    note = f"Left out {counted(labels.null_count(), 'row')} with no value in {target!r}."
    return table.keeping(labels.is_not_null()), [note]


def _useless_columns(frame: pl.DataFrame, roles: Roles) -> dict[str, str]:
    candidates = [each for each in frame if each.name not in {*roles.keep, *roles.categorical}]
    reasons = {each.name: "constant" for each in candidates if is_constant(each)}
    identifiers = [each for each in candidates if is_identifier(each)]
    # With nothing else to learn from, 1, 2, 3, ... is a dose or an age, and not a row number.
    if len(reasons) + len(identifiers) == frame.width:
        identifiers = [each for each in identifiers if not each.dtype.is_integer()]
    reasons |= {each.name: "identifier" for each in identifiers}
    if len(reasons) == frame.width:
        causes = " ".join(_left_out_notes(reasons))
        raise InputError(f"No column is left to predict {roles.target!r} from. {causes}".strip())
    return reasons


def _left_out_notes(left_out: dict[str, str]) -> list[str]:
    wordings = {
        "identifier": "Left out as identifiers: {}. --keep keeps a column.",
        "constant": "Left out as the same in every row: {}.",
    }
    return [
        wording.format(listing(names))
        for reason, wording in wordings.items()
        if (names := [name for name, each in left_out.items() if each == reason])
    ]


def _column_notes(frame: pl.DataFrame, categorical: Sequence[str]) -> list[str]:
    texts = [each for each in frame if each.dtype in (pl.Enum, pl.String)]
    coded = {*categorical, *(each.name for each in texts)}
    gappy = [each.name for each in frame if each.has_nulls()]
    # Many levels can mean quantities that were not understood, such as `12 kg`.
    many = [each.name for each in texts if each.n_unique() > _MANY_LEVELS]
    remarks = {
        f"Made categories of over {_MANY_LEVELS} different values in": many,
        "Filled missing numbers with the mean, and flagged them, in": [
            name for name in gappy if name not in coded
        ],
        "Made missing values a category of their own in": [name for name in gappy if name in coded],
    }
    return sentences(remarks)


def _leak_notes(leaks: list[str], target: str) -> list[str]:
    warning = (
        f"Warning: {listing(leaks)} alone can predict {target!r} almost perfectly. That usually "
        "means a leak: a column that is filled in once the outcome is known. If so, leave it out "
        "with --drop."
    )
    return [warning] if leaks else []
