"""Cut a Polars LazyFrame or a memory-mapped array into Parts, one in memory at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from oddsmith.errors import InputError
from oddsmith.fitting.parts import ROLES, Part
from oddsmith.rows.threads import chunks

_EXTRA = "\0"


def streamed_parts(X: Any, *others: Any, block_bytes: int) -> Iterator[Part]:
    """`others` are y, the weights and the offset."""
    given = dict(zip(ROLES, others, strict=True))
    batches: Iterator[tuple[Any, dict[str, Any]]]
    if isinstance(X, np.ndarray):
        step = block_bytes // (8 * X.shape[1] + 32)
        batches = ((np.asarray(X[rows]), {}) for rows in chunks(0, len(X), step))
    else:
        batches = _batches(X, given, block_bytes)
    held = {role: np.asarray(each) for role, each in given.items() if _is_in_memory(each)}
    done = 0
    for batch, streamed in batches:
        rows = slice(done, done := done + len(batch))
        # A short one is reported below, once the rows have been counted.
        if all(len(each) >= done for each in held.values()):
            cut = {role: each[rows] for role, each in held.items()}
            yield Part.of(batch, *(given | cut | streamed).values())
    for role, each in held.items():
        if len(each) != done:
            raise InputError(f"{role} has {len(each):,} rows, but X has {done:,}.")


def _is_in_memory(values: Any) -> bool:
    return hasattr(values, "__len__") and not (np.isscalar(values) or hasattr(values, "collect"))


def _batches(X: Any, given: dict[str, Any], size: int) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Lazy arguments and expressions join the frame's own query, which then runs once."""
    import polars as pl

    own, names = X.collect_schema().names(), {}
    for role, values in given.items():
        if isinstance(values, pl.Expr):
            X, names[role] = X.with_columns(values.alias(_EXTRA + role)), [_EXTRA + role]
            # As a feature, the one column that y is made from would give the answer away.
            if role == "y" and len(sources := set(values.meta.root_names())) == 1:
                own = [name for name in own if name not in sources]
        elif isinstance(values, pl.LazyFrame):
            values = values.select(pl.all().name.prefix(_EXTRA + role))
            names[role] = values.collect_schema().names()
            X = pl.concat([X, values], how="horizontal")
    for batch in X.collect_batches(chunk_size=size // (8 * len(own) + 32) + 1):
        extras = {role: batch[each[0] if len(each) == 1 else each] for role, each in names.items()}
        yield batch[own], extras
