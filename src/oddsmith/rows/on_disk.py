"""Blocks in a temporary file. It has no name, so the system frees it however the process ends."""

import mmap
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from typing import IO, NamedTuple

from oddsmith.rows.blocks import Block, Blocks, Result, Tally, added

ALIGNMENT = 64


class _Entry(NamedTuple):
    start: int
    spans: list[slice]
    """The pickle, and then each of its arrays, counting from `start`."""


class DiskBlocks(Blocks[Block]):
    overhead = 2e6

    def __init__(self, blocks: Iterable[Block], budget: int, tally: Tally | None = None) -> None:
        """`budget` is the bytes of memory that the whole fit may use."""
        self._budget, self.room, self.tally = budget, budget // 16, tally or Tally()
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

    def each(self, work: Callable[[Block], Result]) -> list[Result]:
        return list(map(work, self))

    def total(self, work: Callable[[Block], Result]) -> Result:
        return reduce(added, map(work, self))

    def one(self, number: int, work: Callable[[Block], Result]) -> Result:
        return work(self._read(self._entries[number]))

    def converted(self, works: Sequence[Callable[[Block], Result] | None]) -> Blocks[Result]:
        try:
            made = (work(block) for work, block in zip(works, self, strict=True) if work)
            return DiskBlocks(made, self._budget, self.tally)
        finally:
            self.close()

    def _write(self, block: Block) -> _Entry:
        arrays: list[pickle.PickleBuffer] = []
        pieces = [pickle.dumps(block, 5, buffer_callback=arrays.append)]
        try:
            start, spans = self._pad(mmap.ALLOCATIONGRANULARITY), []
            for piece in *pieces, *(array.raw() for array in arrays):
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
        return pickle.loads(pickled, buffers=arrays)


def _discard(file: IO[bytes]) -> None:
    # On a full disk, closing fails again to write what is no longer wanted.
    with suppress(OSError):
        file.close()
