"""From a file to what `fit` learns from: features, labels and weights, with every choice noted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from oddsmith.arrays import FloatArray
from oddsmith.cli.terminal import counted
from oddsmith.encoding.factors import factorize
from oddsmith.encoding.reading import Reading
from oddsmith.errors import InputError, listing
from oddsmith.fitting.options import Options
from oddsmith.fitting.partitioned import PartitionedProblem
from oddsmith.fitting.problem import Problem
from oddsmith.tables.cells import Cells
from oddsmith.tables.deciding import ColumnReader
from oddsmith.tables.digest import Digest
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

    def problem(self, options: Options, is_penalised: bool) -> Problem | PartitionedProblem:
        return Problem.of(
            self.features,
            self.labels,
            options,
            sample_weight=self.weights,
            event=self.event,
            is_penalised=is_penalised,
        )

    def changed(self, change: Callable[[Any], Any]) -> Self:
        """With a row-by-row change to the features."""
        return replace(self, features=change(self.features))


def read_training(
    data: str, options: FileOptions, roles: Roles, *, is_binned: bool = False
) -> Training:
    return training_from(whole_cells(data, options), options, roles, is_binned=is_binned)


def training_from(
    cells: Cells, options: FileOptions, roles: Roles, *, is_binned: bool = False
) -> Training:
    readers, target, roles = named_roles(cells, options, roles)
    table = Typist(readers, Reading("sparse")).type(cells)
    # The text of the cells is the largest thing in memory, and only their lines are still needed.
    cells = replace(cells, frame=table.frame)
    table, given = replace(table, cells=cells), table.frame[target]
    if given.has_nulls():
        table = table.keeping(given.is_not_null())
    weights = None if roles.weight is None else row_weights(table, roles.weight)
    frame = table.frame.drop(target, *filter(None, [roles.weight]))

    def leaks(names: list[str]) -> list[str]:
        return leaking_columns(frame[names], factorize(table.frame[target]).codes.astype(np.intp))

    found = screened(
        table,
        roles,
        frame.get_columns(),
        leaks,
        n_unlabelled=given.null_count(),
        has_weight=weights is None or bool(weights.any()),
        is_binned=is_binned,
    )
    features = frame.drop(list(found["left_out"])) if table.matrix is None else table.matrix
    return Training(cells=table.cells, features=features, weights=weights, **found)


def screened(
    table: Table,
    roles: Roles,
    columns: Sequence[pl.Series | Digest],
    find_leaks: Callable[[list[str]], list[str]],
    *,
    n_unlabelled: int,
    has_weight: bool,
    identifiers: Sequence[str] = (),
    is_binned: bool = False,
) -> dict[str, Any]:
    """The fields of a Training that do not hold rows. Of `table`'s columns it needs the target.

    Columns that will be binned need no notes on their gaps and levels: the bins show them.
    """
    target = str(roles.target)
    if table.frame.is_empty():
        raise InputError(f"{table.cells.source} has no rows with a value in {target!r}.")
    labels = class_labels(table, target, declared=target in roles.categorical)
    if not has_weight:
        raise InputError(f"Every weight in {roles.weight!r} is zero.")
    left_out = {} if table.cells.sparse else _useless_columns(columns, roles, identifiers)
    columns = [each for each in columns if each.name not in left_out]
    names = [each.name for each in columns]
    used = [name for name in table.readings if name not in left_out and name != roles.weight]
    leaks = find_leaks(names) if names else []
    unlabelled = f"Left out {counted(n_unlabelled, 'row')} with no value in {target!r}."
    return {
        "labels": labels,
        "event": default_event(labels) if roles.event is None else named_class(roles.event, labels),
        "categorical": [name for name in roles.categorical if name in names],
        "readings": {name: table.readings[name] for name in used},
        "left_out": left_out,
        "leaks": leaks,
        "notes": [
            *table.notes(used),
            *([unlabelled] if n_unlabelled else []),
            *_left_out_notes(left_out),
            *([] if is_binned else _column_notes(columns, roles.categorical)),
            *_leak_notes(leaks, target),
        ],
    }


def named_roles(
    cells: Cells, options: FileOptions, roles: Roles
) -> tuple[dict[str, ColumnReader], str, Roles]:
    """The columns' readers, the target and the roles, with each name as the file spells it."""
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
    return readers, target, roles


def _useless_columns(
    columns: Sequence[pl.Series | Digest], roles: Roles, given_up: Sequence[str]
) -> dict[str, str]:
    candidates = [each for each in columns if each.name not in {*roles.keep, *roles.categorical}]
    reasons = {each.name: "constant" for each in candidates if is_constant(each)}
    identifiers = [each for each in candidates if is_identifier(each)]
    # With nothing else to learn from, 1, 2, 3, ... is a dose or an age, and not a row number.
    if len(reasons) + len(identifiers) == len(columns):
        identifiers = [each for each in identifiers if not each.dtype.is_integer()]
    reasons |= {each.name: "identifier" for each in identifiers}
    reasons |= dict.fromkeys(given_up, "identifier")
    if len(reasons) == len(columns) + len(given_up):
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


def _column_notes(columns: Sequence[pl.Series | Digest], categorical: Sequence[str]) -> list[str]:
    texts = [each for each in columns if each.dtype in (pl.Enum, pl.String)]
    coded = {*categorical, *(each.name for each in texts)}
    gappy = [each.name for each in columns if each.has_nulls()]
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
