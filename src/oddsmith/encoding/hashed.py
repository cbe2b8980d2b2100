"""The hashed term: any number of columns, categories and crosses in a fixed number of slots."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, product
from typing import Annotated, Any
from zlib import crc32

import msgspec
import numpy as np

from oddsmith.arrays import Array, FloatArray
from oddsmith.encoding.factors import Factor
from oddsmith.encoding.hashing import (
    MOST_BITS,
    SMALL,
    Cross,
    Feature,
    joined,
    slot,
    text_key,
    token,
)
from oddsmith.encoding.namespaces import written_features
from oddsmith.encoding.protocol import BaseTerm, RowError, Source
from oddsmith.errors import InputError, listing
from oddsmith.rows.sparse import Sparse
from oddsmith.rows.threads import chunks

_Features = tuple[Array, FloatArray]
"""One key and one value for each row. A value of 0 is no feature."""

_CHUNK_ROWS = 2**13


class Hashed(BaseTerm, tag="hashed", frozen=True, dict=True):
    """2**bits features, set by the rules in `hashing.py`. A missing value sets none.

    It reads `categories` and `numbers`, or else one column of `namespaces` in Vowpal Wabbit's
    notation. `crosses` are pairs of columns, or of namespaces. `missing` are more categories
    that mean no value. With `optional`, a record need not have every column.
    """

    bits: Annotated[int, msgspec.Meta(ge=1, le=MOST_BITS)]
    categories: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    namespaces: str | None = None
    crosses: tuple[Cross, ...] = ()
    keep_case: bool = True
    missing: tuple[str, ...] = ()
    optional: bool = False

    def __post_init__(self) -> None:
        named = [*self.categories, *self.numbers]
        if len(set(named)) < len(named) or (named and self.namespaces is not None):
            raise ValueError("a hashed term reads each column once, or else only namespaces")
        unknown = set(chain(*self.crosses)).difference(named)
        if unknown and self.namespaces is None and not self.optional:
            raise ValueError(f"a cross needs {listing(sorted(unknown))}, which is not hashed")

    @property
    def columns(self) -> tuple[str, ...]:
        """Sorted, so that a row's sum does not depend on the order in which they arrived."""
        if self.namespaces is not None:
            return (self.namespaces,)
        return tuple(sorted([*self.categories, *self.numbers]))

    @property
    def n_features(self) -> int:
        return 1 << self.bits

    @property
    def subject(self) -> str:
        return f"hashed({', '.join([*self.columns[:3], *['...'] * (len(self.columns) > 3)])})"

    def known_levels(self) -> dict[str, list[str]]:
        return {name: [] for name in (self.categories if self.namespaces is None else self.columns)}

    def feature_name(self, feature: int) -> str:
        return f"slot {feature}"

    @cached_property
    def blanks(self) -> frozenset[bytes]:
        """The tokens that set no feature."""
        return frozenset(token(word, self.keep_case) for word in ("", *self.missing))

    def encode(self, source: Source) -> Sparse:
        if self.namespaces is not None:
            return self.sparse(self._written(source.factor(self.namespaces)))
        groups = {name: [self._category(name, source.factor(name))] for name in self.categories}
        groups |= {name: _number(name, source.numbers(name)) for name in self.numbers}
        features = [each for name in self.columns for each in groups[name]]
        features += [
            (joined(first[0], second[0]), first[1] * second[1])
            for pair in self.crosses
            for first, second in product(*(groups.get(name, ()) for name in pair))
        ]
        return self._by_row(features, source.n_rows)

    def sparse(self, rows: Sequence[Sequence[Feature]]) -> Sparse:
        """Rows that were hashed one at a time."""
        starts = np.cumsum([0, *map(len, rows)])
        pairs = np.fromiter(chain.from_iterable(rows), "u4, f8", starts[-1])
        slots = slot(pairs["f0"], self.bits).view(np.int32)
        return Sparse(starts, slots, pairs["f1"].copy(), self.n_features)

    def _category(self, name: str, factor: Factor) -> _Features:
        seed, blanks = text_key(f"{name}="), self.blanks
        tokens = [b"" if each is None else token(each, self.keep_case) for each in factor.values]
        keys = np.array([*(crc32(each, seed) for each in tokens), 0], np.uint32)
        present: Any = np.array([*(each not in blanks for each in tokens), False])
        return keys[factor.codes], present[factor.codes]

    def _written(self, factor: Factor) -> list[list[Feature]]:
        rows: list[list[Feature]] = []
        try:
            for code in factor.codes.tolist():
                text = "" if code < 0 else str(factor.values[code])
                rows.append(written_features(text, self.crosses))
        except InputError as error:
            raise RowError(str(error), len(rows)) from None
        return rows

    def _by_row(self, features: list[_Features], n_rows: int) -> Sparse:
        starts = np.zeros(n_rows + 1, np.int64)
        for _, each in features:
            starts[1:] += each != 0
        np.cumsum(starts, out=starts)
        slots, values = np.empty(starts[-1], np.int32), np.empty(starts[-1])
        # In chunks, because a transpose is quick only while it fits in the cache.
        for rows in chunks(0, n_rows if features else 0, _CHUNK_ROWS):
            entries = slice(starts[rows.start], starts[rows.stop])
            keys, sizes = (np.array([each[at][rows] for each in features]).T for at in (0, 1))
            present = sizes != 0
            slots[entries], values[entries] = slot(keys[present], self.bits), sizes[present]
        return Sparse(starts, slots, values, self.n_features)


def _number(name: str, numbers: FloatArray) -> list[_Features]:
    """`hashing.number_features` for a column. A float's bits are already a straightened log2."""
    sizes = np.abs(numbers)
    if (infinite := np.isinf(sizes)).any():
        raise RowError(f"{name!r} is infinite", int(infinite.argmax()))
    keys = np.full(len(numbers), text_key(name), np.uint32)
    logs = ((1 + sizes).view(np.int64) - (1023 << 52)) * 2.0**-52
    slopes = np.where(sizes > 1, np.copysign(logs, numbers), np.where(sizes > 0, numbers, 0.0))
    octaves = ((numbers + 0.0).view(np.uint64) >> 52).astype(np.uint32)
    return [(keys, slopes), (joined(keys, octaves), (sizes > 1) | (sizes < SMALL))]
