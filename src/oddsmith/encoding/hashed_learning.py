"""Settle a hashed Encoder. It needs only the columns' types, never their values."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from numbers import Integral
from typing import Any

from oddsmith.encoding.columns import Columns, SparseColumns
from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.hashed import Hashed
from oddsmith.encoding.hashing import BITS, MOST_BITS, Cross
from oddsmith.encoding.kinds import readings_of
from oddsmith.encoding.learning import _positions, column_position
from oddsmith.errors import InputError

MOST_CROSSES = 10_000
MOST_COLUMNS = 100_000


def learn_hashed_encoder(
    columns: Columns, bits: int | None, *, categorical: Any = None, interactions: Any = None
) -> Encoder:
    """Text columns and those in `categorical` are categories, and the rest are numbers."""
    if isinstance(columns, SparseColumns):
        raise InputError("A sparse matrix is already features, so it is not hashed or crossed.")
    if columns.width > MOST_COLUMNS:
        raise InputError(f"X has {columns.width:,} columns. The limit to hash is {MOST_COLUMNS:,}.")
    names = [columns.name(position) for position in range(columns.width)]
    coded = {names[at] for at in (*columns.text_positions(), *_positions(categorical, columns))}

    def find(key: Any) -> str:
        return names[column_position(key, columns.names, columns.width)]

    term = Hashed(
        checked_bits(bits),
        categories=tuple(name for name in names if name in coded),
        numbers=tuple(name for name in names if name not in coded),
        crosses=crosses_of(interactions, names, find),
    )
    kinds = {name: kind for name, kind in columns.types().items() if name not in coded}
    return Encoder(columns.width, columns.names, (term,), readings_of(kinds, ()))


def checked_bits(bits: Any) -> int:
    if bits is None:
        return BITS
    if isinstance(bits, bool) or not isinstance(bits, Integral) or not 1 <= int(bits) <= MOST_BITS:
        raise InputError(f"bits must be a whole number from 1 to {MOST_BITS}, not {bits!r}.")
    return int(bits)


def crosses_of(
    interactions: Any, names: Sequence[str], find: Callable[[Any], str]
) -> tuple[Cross, ...]:
    """`interactions` is "all", or pairs, each `("a", "b")` or `"a:b"`. `find` checks a name."""
    given = [interactions] if isinstance(interactions, str) else interactions
    if given is None:
        return ()
    if not isinstance(given, Iterable):
        raise InputError(f"interactions must be a list of pairs, not {interactions!r}.")
    given = list(given)
    is_all = given == ["all"]
    count = len(names) * (len(names) - 1) // 2 if is_all else len(given)
    if count > MOST_CROSSES:
        raise InputError(f"There are {count:,} interactions. The limit is {MOST_CROSSES:,}.")
    pairs = combinations(names, 2) if is_all else (map(find, _pair(each)) for each in given)
    return tuple(sorted({(first, second) for first, second in map(sorted, pairs)}))


def _pair(given: Any) -> Sequence[Any]:
    pair = given.split(":") if isinstance(given, str) else given
    if not isinstance(pair, list | tuple) or len(pair) != 2:
        raise InputError(f"An interaction is a pair of names, such as 'site:ad', not {given!r}.")
    return pair
