"""Settle a file's column types, classes and crosses from its first rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.hashed import Hashed
from oddsmith.encoding.hashed_learning import checked_bits, crosses_of
from oddsmith.encoding.reading import Reading
from oddsmith.errors import InputError, listing, unknown_name
from oddsmith.online.classes import two_classes
from oddsmith.online.faults import Faults, without_faults
from oddsmith.tables.cells import Cells
from oddsmith.tables.deciding import ColumnReader, KindReader, as_whole
from oddsmith.tables.libsvm import FEATURES
from oddsmith.tables.names import find_column, find_columns
from oddsmith.tables.options import FileOptions
from oddsmith.tables.roles import default_event, named_class
from oddsmith.tables.screening import is_identifier
from oddsmith.tables.table import Table, Typist, fresh_readers

# Above this share, labels besides the commonest two are classes and not slips.
_MOST_STRAY_LABELS = 0.05
_NAMESPACE = r"\|[^ \t\r|:]*"


class Roles(NamedTuple):
    """What the user said about the columns."""

    target: str
    event: str | None
    weight: str | None
    drop: Sequence[str]
    keep: Sequence[str]
    categorical: Sequence[str]
    interactions: Sequence[str]


class Schema(NamedTuple):
    encoder: Encoder
    classes: list[Any]
    notes: list[str]


def settle(
    head: Cells, options: FileOptions, roles: Roles, bits: int | None, faults: Faults
) -> Schema:
    classes, label_reading = _classes(head, options, roles, faults)
    term, readings, notes = (_namespaces if head.is_vw else _columns)(head, options, roles, faults)
    hashed = Hashed(checked_bits(bits), **term)
    readings[roles.target] = label_reading
    return Schema(Encoder(len(hashed.columns), hashed.columns, (hashed,), readings), classes, notes)


def crosses_in(head: Cells, roles: Roles, names: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """`names` are the model's columns. Namespaces are found in the rows."""
    given = [pair for each in roles.interactions for pair in each.split(",")]
    if not (head.is_vw and given):
        return crosses_of(given, names, lambda name: find_column(name, names))
    found = head.frame[FEATURES].str.extract_all(_NAMESPACE).explode().drop_nulls().unique()
    spaces = sorted(found.str.slice(1))

    def find(name: str) -> str:
        if name not in spaces:
            raise unknown_name("namespace", name, spaces)
        return name

    return crosses_of(given, spaces, find)


_Settled = tuple[dict[str, Any], dict[str, Reading], list[str]]
"""The hashed term's fields, the readings of its columns, and notes."""


def _namespaces(head: Cells, options: FileOptions, roles: Roles, faults: Faults) -> _Settled:
    return {"namespaces": FEATURES, "crosses": crosses_in(head, roles, ())}, {}, []


def _columns(head: Cells, options: FileOptions, roles: Roles, faults: Faults) -> _Settled:
    present = list(fresh_readers(head, options, roles.drop, ()))
    named, kept = (
        find_columns(each, head.frame.columns) for each in (roles.categorical, roles.keep)
    )
    needed = [roles.target, *filter(None, [roles.weight]), *named, *kept]
    if dropped := [name for name in needed if name not in present]:
        raise InputError(f"--drop names {listing(dropped)}, which another option needs.")
    names = [name for name in present if name not in (roles.target, roles.weight)]
    readers: dict[str, ColumnReader] = {n: KindReader(options) for n in names if n not in named}
    table = without_faults(Typist(readers).type, head, faults)

    # Hashing as a category loses nothing, whatever a column that is blank so far turns out to be.
    numbers = [each for each in table.frame if each.dtype != pl.String and each.count()]
    identifiers = [each for each in numbers if each.name not in kept and is_identifier(each)]
    counters = [each.name for each in identifiers if (each.diff() > 0).all()]
    codes = [each.name for each in identifiers if each.name not in counters]
    names = [name for name in names if name not in counters]
    quantities = [each.name for each in numbers if each.name not in {*counters, *codes}]
    if not names:
        raise InputError(f"No column is left to predict {roles.target!r} from.")
    term = {
        "categories": tuple(name for name in names if name not in quantities),
        "numbers": tuple(quantities),
        "crosses": crosses_in(head, roles, names),
        "keep_case": options.keep_case,
        "missing": tuple(options.missing),
    }
    notes = {
        "Left out as row numbers: {}. --keep keeps a column.": counters,
        "Took identifiers as categories in {}. --keep keeps them numbers.": codes,
        "Took numbers as quantities in {}. If any are codes, pass --categorical.": [
            name for name in quantities if table.frame[name].dtype.is_integer()
        ],
    }
    said = [wording.format(listing(columns, 4)) for wording, columns in notes.items() if columns]
    return term, {name: table.readings[name] for name in quantities}, [*table.notes(names), *said]


def _classes(
    head: Cells, options: FileOptions, roles: Roles, faults: Faults
) -> tuple[list[Any], Reading]:
    """The event comes second."""

    def read(cells: Cells) -> tuple[Table, pl.Series]:
        table = without_faults(Typist({roles.target: ColumnReader(options)}).type, cells, faults)
        labels = as_whole(table.frame[roles.target])
        return table, labels.cast(pl.String) if labels.dtype == pl.Enum else labels

    table, labels = read(head)
    if labels.drop_nulls().n_unique() > 2:
        # Without the slips, which are refused in their turn, 0 and 1 are numbers again.
        table, labels = read(table.cells.keeping(labels.is_in(_commonest_two(labels))))
    if not labels.count():
        first_fault = [faults[min(faults)]] if faults else []
        lack = f"{head.source} has no rows with a value in {roles.target!r}."
        raise InputError(" ".join([lack, *first_fault]))
    if labels.dtype.is_float():
        raise InputError(f"{roles.target!r} must hold two classes, such as 0 and 1, not fractions.")
    seen = labels.drop_nulls().unique().sort().to_list()
    if len(seen) == 1 and isinstance(seen[0], str) and roles.event not in (None, seen[0]):
        seen.append(roles.event)
    if head.is_vw and seen == [1]:
        seen = [-1, 1]
    pair = pl.Series(roles.target, two_classes(seen, "If it is not the event, pass --event."))
    event = default_event(pair) if roles.event is None else named_class(roles.event, pair)
    return sorted(pair, key=lambda each: each == event), table.readings[roles.target]


def _commonest_two(labels: pl.Series) -> list[Any]:
    counts = labels.drop_nulls().rename("label").value_counts()
    ranked, rows = counts.sort("count", "label", descending=True).iter_columns()
    if sum(rows[2:]) > max(1, _MOST_STRAY_LABELS * len(labels)):
        raise InputError(
            f"The target must hold two classes, but {labels.name!r} holds {listing(ranked)}."
        )
    # Clicks can be rarer than slips.
    usual = ranked[0] in (0, -1) and 1 in ranked.to_list()
    return [ranked[0], 1] if usual else ranked[:2].to_list()
