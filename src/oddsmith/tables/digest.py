"""What screening asks of a column, gathered block by block."""

from typing import Any, Self

import polars as pl

# Screening only needs to know whether a column has more different values than this.
_ENOUGH_VALUES = 1000


class Digest:
    """Answers as the whole Polars column would, except as `n_unique` says."""

    def __init__(self, empty: pl.Series) -> None:
        self.name, self.dtype = empty.name, empty.dtype
        self.seen = self._ends = empty
        self._length = self._filled = 0
        self._never_repeats = self.dtype.is_integer()

    def add(self, values: pl.Series) -> None:
        self._length, self._filled = self._length + len(values), self._filled + values.count()
        is_text = self.dtype in (pl.Enum, pl.String)
        if is_text or len(self.seen) <= _ENOUGH_VALUES:
            self.seen = pl.concat([self.seen, values.unique()]).unique()
        if self.dtype.is_integer():
            ends = pl.Series(self.name, [values.min(), values.max()], self.dtype)
            self._ends = pl.concat([self._ends, ends])
            self._never_repeats = self._never_repeats and values.n_unique() == len(values)

    def n_unique(self) -> int:
        """Many numbers are undercounted, or taken to all differ if no block repeats one."""
        is_many = len(self.seen) > _ENOUGH_VALUES
        return self._length if is_many and self._never_repeats else len(self.seen)

    def __len__(self) -> int:
        return self._length

    def count(self) -> int:
        return self._filled

    def has_nulls(self) -> bool:
        return self._filled < self._length

    def min(self) -> Any:
        return self._ends.min()

    def max(self) -> Any:
        return self._ends.max()

    def head(self, count: int) -> Self:
        """A glance costs as much as the whole."""
        return self
