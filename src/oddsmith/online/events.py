"""Events that arrive as dicts, whose keys may come and go."""

from collections.abc import Mapping, Sequence
from datetime import date
from itertools import chain
from numbers import Number
from typing import Any

import numpy as np
from msgspec.structs import replace

from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.factors import is_missing
from oddsmith.encoding.hashed import Hashed
from oddsmith.encoding.hashed_learning import MOST_COLUMNS, crosses_of
from oddsmith.encoding.hashing import Feature
from oddsmith.encoding.reading import Kind, Reading
from oddsmith.errors import InputError, unknown_name
from oddsmith.export.one_record.hashing import RecordHasher
from oddsmith.rows.sparse import Sparse

Events = Sequence[Mapping[str, Any]]


def as_events(X: Any) -> Events | None:
    """A dict is one event, unless each of its values is a column."""
    # SciPy's dictionary of keys is a Mapping too.
    if isinstance(X, Mapping) and not hasattr(X, "shape"):
        if X and all(np.ndim(each) == 1 for each in X.values()):
            if len(set(map(len, X.values()))) > 1:
                raise InputError("The columns of X do not all have the same length.")
            return [dict(zip(X, row, strict=True)) for row in zip(*X.values(), strict=True)]
        return [X]
    if not (isinstance(X, list | tuple) and X and isinstance(X[0], Mapping)):
        return None
    for row, event in enumerate(X):
        if not isinstance(event, Mapping):
            raise InputError(f"X starts with dicts, but row {row} is a {type(event).__name__}.")
    return X


def with_keys_of(
    events: Events, encoder: Encoder, term: Hashed, categorical: Any, interactions: Any
) -> Encoder:
    """Add the keys that have a value for the first time, which settles their types.

    A missing value sets no feature, so the earlier rows would have been hashed just the same.
    """
    if term.namespaces is not None:
        return encoder
    known, firsts = set(encoder.column_names), {}
    for event in events:
        for name in () if event.keys() <= known else event:
            if name not in known and _has_value(name, event[name]):
                firsts[name] = event[name]
                known.add(name)
    if not firsts and term.optional:
        return encoder
    if len(known) > MOST_COLUMNS:
        raise InputError(f"The events have {len(known):,} keys. The limit is {MOST_COLUMNS:,}.")
    kinds: dict[str, Kind] = {
        name: "text" if name in _listed(categorical) else _kind(value)
        for name, value in firsts.items()
    }
    term = replace(
        term,
        categories=(*term.categories, *(name for name in kinds if kinds[name] == "text")),
        numbers=(*term.numbers, *(name for name in kinds if kinds[name] != "text")),
        crosses=crosses_of(interactions, sorted(known), str),
        optional=True,
    )
    readings = {name: Reading(kind) for name, kind in kinds.items() if kind in ("date", "boolean")}
    return Encoder(
        len(known), (*encoder.column_names, *firsts), (term,), encoder.readings | readings
    )


def refuse_unmet(events: Events, encoder: Encoder, term: Hashed, categorical: Any) -> None:
    """A key that the arguments name and no event has had is probably misspelt."""
    named = [*_listed(categorical), *chain(*term.crosses)] if term.namespaces is None else []
    for name in named:
        if name not in encoder.column_names and not any(name in event for event in events):
            raise unknown_name("key", name, encoder.column_names)


def hashed_events(events: Events, hasher: RecordHasher) -> Sparse:
    rows: list[list[Feature]] = []
    try:
        rows.extend(map(hasher.features, events))
    except InputError as error:
        raise InputError(f"At row {len(rows)}: {error}") from None
    return hasher.term.sparse(rows)


def _listed(categorical: Any) -> Sequence[Any]:
    return (
        () if categorical is None else [categorical] if np.ndim(categorical) == 0 else categorical
    )


def _has_value(name: Any, value: Any) -> bool:
    if not isinstance(name, str):
        raise InputError(f"An event's keys must be text, not {name!r}.")
    return hasattr(value, "__len__") or not is_missing(value)


def _kind(value: Any) -> Kind:
    if isinstance(value, bool | np.bool_):
        return "boolean"
    if isinstance(value, date | np.datetime64):
        return "date"
    return "number" if isinstance(value, Number) else "text"
