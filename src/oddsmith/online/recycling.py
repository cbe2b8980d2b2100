"""Memory that is used again and again. The system would clear fresh pages for every block."""

import weakref
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate

import numpy as np

from oddsmith.arrays import Array

_CACHE_LINE = 64


class Recycler:
    """Lends arrays to any thread, and takes their memory back once no view of them is left."""

    def __init__(self) -> None:
        self._idle: deque[Array] = deque()

    def empty(self, lengths: Sequence[int], kinds: Sequence[str]) -> list[Array]:
        sizes = (n * np.dtype(kind).itemsize for n, kind in zip(lengths, kinds, strict=True))
        *offsets, total = accumulate((size + -size % _CACHE_LINE for size in sizes), initial=0)
        store = self._store(total)
        # Each array keeps `loan` alive, which a view of `store` itself would not.
        loan = np.frombuffer(store.data, np.uint8)
        weakref.finalize(loan, self._idle.append, store)
        return [np.frombuffer(loan, *each) for each in zip(kinds, lengths, offsets, strict=True)]

    def release(self) -> None:
        self._idle.clear()

    def _store(self, size: int) -> Array:
        with suppress(IndexError):
            if len(store := self._idle.pop()) >= size:
                return store
        # With some to spare, since the next block may have a few more rows.
        return np.empty(size + size // 8, np.uint8)
