"""Blocks in a temporary file. It has no name, so the system frees it however the process ends."""

import copy
import mmap
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import IO, Any, NamedTuple

from oddsmith.rows.blocks import Blocks, Tally, added

ALIGNMENT = 64


def block_size(budget: int) -> int:
    """The bytes in a block. Encoding one holds several copies of it for a moment."""
    return min(budget // 12, 2**26)


class _Entry(NamedTuple):
    start: int
    spans: list[slice]
    """The pickle, and then each of its arrays, counting from `start`."""


class DiskBlocks[Block](Blocks[Block]):
    overhead = 5e5

    def __init__(self, blocks: Iterable[Block], budget: int, tally: Tally | None = None) -> None:
        """`budget` is the bytes of memory that the whole fit may use."""
        self._budget, self.room, self.tally = budget, block_size(budget), tally or Tally()
        # Summing and factorising a block holds about ten copies of it.
        self.largest_block = max(budget / 100, 10_000) ** 0.5
        self._view: Callable[[Any], Block] | None = None
        self._file = tempfile.TemporaryFile(prefix="oddsmith-")  # noqa: SIM115
        self.close = weakref.finalize(self, _discard, self._file)
        try:
            self._entries = list(map(self._write, blocks))
        except BaseException:
            self.close()
            raise

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Block]:
        self.tally.passes += 1
        return map(self._read, self._entries)

    def each[Result](self, work: Callable[[Block], Result]) -> Iterator[Result]:
        return map(work, self)

    def total[Result](self, work: Callable[[Block], Result]) -> Result:
        return reduce(added, map(work, self))

    def some[Result](self, works: Mapping[int, Callable[[Block], Result]]) -> list[Result]:
        return [work(self._read(self._entries[number])) for number, work in works.items()]

    def converted[Result](
        self, works: Sequence[Callable[[Block], Result] | None]
    ) -> Blocks[Result]:
        try:
            made = (work(block) for work, block in zip(works, self, strict=True) if work)
            return DiskBlocks(made, self._budget, self.tally)
        finally:
            if self._view is None:
                self.close()

    def viewed[Result](self, view: Callable[[Block], Result]) -> "DiskBlocks[Result]":
        """The same file, with `view` applied to each block as it is read."""
        other: Any = copy.copy(self)
        inner = self._view or (lambda block: block)
        other._view, other._owner = lambda block: view(inner(block)), self
        return other

    def _write(self, block: Block) -> _Entry:
        arrays: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(block, 5, buffer_callback=arrays.append)
        try:
            start, spans = self._pad(mmap.ALLOCATIONGRANULARITY), []
            for piece in [memoryview(pickled), *(array.raw() for array in arrays)]:
                begin = self._pad(ALIGNMENT) - start
                spans.append(slice(begin, begin + self._file.write(piece)))
            self._file.flush()
        except OSError as error:
            raise OSError(
                error.errno,
                f"Cannot keep the rows in {tempfile.gettempdir()}: {error.strerror}. "
                "Free some space, or set TMPDIR to a folder on a larger disk.",
            ) from None
        return _Entry(start, spans)

    def _pad(self, step: int) -> int:
        self._file.write(bytes(-self._file.tell() % step))
        return self._file.tell()

    def _read(self, entry: _Entry) -> Block:
        """Its arrays are views of the file, which leave memory when the last of them is dropped."""
        size, number = entry.spans[-1].stop, self._file.fileno()
        view = memoryview(mmap.mmap(number, size, access=mmap.ACCESS_COPY, offset=entry.start))
        pickled, *arrays = (view[span] for span in entry.spans)
        block = pickle.loads(pickled, buffers=arrays)
        return self._view(block) if self._view else block


def _discard(file: IO[bytes]) -> None:
    # On a full disk, closing fails again to write what is no longer wanted.
    with suppress(OSError):
        file.close()
