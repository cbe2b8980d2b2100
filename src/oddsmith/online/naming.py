"""Names for the largest weights. A hash cannot be undone, so they are noted on the way."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import IntArray
from oddsmith.export.one_record.hashing import RecordHasher
from oddsmith.online.ftrl import Ftrl
from oddsmith.rows.sparse import Sparse

# Far more than are listed, because some of them will shrink and others take their place.
_MOST_KEPT = 1_000

Records = Callable[[IntArray], Sequence[Any]]
"""Gives the raw records of some rows of a batch."""


class Weight(NamedTuple):
    feature: str
    weight: float
    slot: int


def updated_names(
    names: dict[int, str], ftrl: Ftrl, features: Sparse, records: Records, hasher: RecordHasher
) -> dict[int, str]:
    """Call it after each batch. A weight moves only in a row that holds it, and can name it."""
    known = np.array(list(names), np.int32)
    floor = np.abs(ftrl.weights(known)).min() if len(known) == _MOST_KEPT else 0.0
    entries = np.flatnonzero(np.abs(ftrl.weights(features.columns)) > floor)
    slots, firsts = np.unique(np.append(known, features.columns[entries]), return_index=True)
    largest = np.argsort(-np.abs(ftrl.weights(slots)), kind="stable")[:_MOST_KEPT]
    new = firsts[largest] - len(known)
    entries = entries[new[new >= 0]]
    rows, places = np.unique(features.row_of(entries), return_inverse=True)
    by_row = list(map(hasher.names, records(rows))) if len(rows) else []
    found = {
        int(features.columns[entry]): by_row[place][entry - features.starts[rows[place]]]
        for entry, place in zip(entries.tolist(), places.tolist(), strict=True)
    }
    found |= names
    return {slot: found[slot] for slot in slots[largest].tolist()}
