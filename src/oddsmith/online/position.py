"""Know a file again, so that resuming neither repeats a row nor misses one."""

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Self
from zlib import crc32

import msgspec
import numpy as np

from oddsmith.errors import InputError
from oddsmith.online.ftrl import Batch

if TYPE_CHECKING:
    from oddsmith.online.stream import Piece

_OPENING_ROWS = 1_000


class Position(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """The rows of the last file that were learned. No field depends on how they were cut."""

    rows: int = 0
    opening: tuple[int, int, int] = (0, 0, 0)
    """The CRCs of the first rows' labels, slots and values."""
    checksum: int = 0
    """The sum of all those, which is far quicker."""

    def after(self, batch: Batch) -> Self:
        first = _arrays(batch.take(slice(max(_OPENING_ROWS - self.rows, 0))))
        labels, slots, values = map(
            crc32, (each.data for each in first), self.opening, strict=False
        )
        # Sums that wrap around in their own type need no conversion.
        total = np.count_nonzero(batch.labels) + sum(
            int(each.view(np.uint32).sum(dtype=np.uint32)) for each in _arrays(batch)[1:]
        )
        rows = self.rows + len(batch.labels)
        return type(self)(rows, (labels, slots, values), (self.checksum + int(total)) % 2**32)


def _arrays(batch: Batch) -> list[np.ndarray]:
    assert batch.features.values is not None
    labels, slots = batch.labels.astype(np.int8, copy=False), batch.features.columns
    return [labels, slots, batch.features.values]


def remaining(
    pieces: Iterator[Piece], learned: Position, source: str
) -> tuple[Position, Iterator[Piece]]:
    """If the rows start as the last file did, pass over those that were learned."""
    seen: list[Piece] = []
    position, rest = _advance(Position(), pieces, min(learned.rows, _OPENING_ROWS), seen)
    if position.opening != learned.opening:
        return Position(), chain(seen, pieces)
    position, rest = _advance(position, rest, learned.rows, None)
    if position != learned:
        raise InputError(
            f"{source} starts like the data that the model last learned from, but its first "
            f"{learned.rows:,} rows are not those. Give that data again, or only the new rows."
        )
    return position, rest


def _advance(
    position: Position, pieces: Iterator[Piece], goal: int, seen: list[Piece] | None
) -> tuple[Position, Iterator[Piece]]:
    while (lacking := goal - position.rows) > 0 and (piece := next(pieces, None)):
        if seen is not None:
            seen.append(piece)
        position = position.after(piece.batch.take(slice(lacking)))
        if lacking < len(piece.lines):
            return position, chain([piece.take(slice(lacking, None))], pieces)
    return position, pieces
