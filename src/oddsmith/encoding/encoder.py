"""The Encoder: how raw columns become features. It is frozen at fit time and saved as data."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, groupby
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from oddsmith.arrays import BoolArray
from oddsmith.encoding.columns import MOST_COLUMNS, Columns, columns_of
from oddsmith.encoding.gaps import Gaps
from oddsmith.encoding.hashed import Hashed
from oddsmith.encoding.protocol import Block, Source
from oddsmith.encoding.reading import Reading
from oddsmith.encoding.rereading import Reread
from oddsmith.encoding.terms import ALLOW_MISSING, MissingFlag, Number, Term
from oddsmith.errors import InputError, listing
from oddsmith.rows.matrix import Matrix
from oddsmith.rows.sparse import Codes, Sparse

# The squares of larger values overflow once they are summed.
LARGEST_VALUE = 1e140


class Encoded(NamedTuple):
    """Features, with the rows in each column that held what training never saw.

    `unseen` are new categories, which add 0 to the log-odds. `blank` are missing values in a column
    that had none: a number takes the training mean, and a category adds 0.
    """

    matrix: Matrix
    unseen: dict[str, BoolArray]
    blank: dict[str, BoolArray]


class Encoder(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """Raw columns are matched by `names` if both sides have them, and by position otherwise.

    Features follow the order of `terms`: numbers, then other dense terms, then the rest. With no
    `terms`, each raw column is one feature as it stands. `readings` says how to read each column
    from a file.
    """

    width: Annotated[int, msgspec.Meta(ge=0, le=MOST_COLUMNS)]
    names: tuple[str, ...] | None = None
    terms: tuple[Term, ...] | None = None
    readings: dict[str, Reading] = {}

    def __post_init__(self) -> None:
        if self.names is not None and not len(set(self.names)) == len(self.names) == self.width:
            raise ValueError(f"`names` must hold {self.width} different names")
        if self.terms is None:
            return
        read = {column for term in self.terms for column in term.columns}
        if self.width > len(read) and self.names is None:
            raise ValueError("every unnamed column needs a term")
        if unknown := read - set(self.column_names):
            raise ValueError(f"a term reads {listing(sorted(unknown))}, which is not a column")
        if (ranks := list(map(term_rank, self.terms))) != sorted(ranks):
            raise ValueError("number terms must come first, and other dense terms next")
        numbers = {term.column for term in self.terms if isinstance(term, Number)}
        for term in self.terms:
            if isinstance(term, MissingFlag) and term.column not in numbers:
                raise ValueError(f"{term.column!r} has a missing flag but is not a number")

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        return self.names or tuple(f"x{position}" for position in range(self.width))

    @cached_property
    def all_terms(self) -> tuple[Term, ...]:
        return tuple(map(Number, self.column_names)) if self.terms is None else self.terms

    @cached_property
    def n_numbers(self) -> int:
        """How many features, from the first, are number columns."""
        if self.terms is None:
            return self.width
        return sum(isinstance(term, Number) for term in self.terms)

    @cached_property
    def feature_names(self) -> list[str]:
        return [name for term in self.all_terms for name in term.feature_names()]

    @cached_property
    def known_levels(self) -> dict[str, list[str]]:
        """The raw columns that are read as text, each with the levels that the terms know."""
        known: dict[str, list[str]] = {}
        for term in self.terms or ():
            for column, levels in term.known_levels().items():
                known[column] = list(dict.fromkeys([*known.get(column, ()), *levels]))
        return known

    @cached_property
    def _firsts(self) -> list[int]:
        """Each term's first feature, and then the number of features."""
        return [0, *accumulate(term.n_features for term in self.all_terms)]

    @property
    def n_features(self) -> int:
        return self.width if self.terms is None else self._firsts[-1]

    @property
    def hashed(self) -> Hashed | None:
        """The only term, if that is a hashed one."""
        match self.terms:
            case (Hashed() as term,):
                return term
        return None

    def feature_name(self, feature: int) -> str:
        if self.terms is None and self.names is None:
            bases = [each.base or 0 for each in self.readings.values() if each.kind == "sparse"]
            return f"feature {feature + bases[0]}" if bases else f"x{feature}"
        if self.terms is None:
            return self.column_names[feature]
        place = bisect_right(self._firsts, feature) - 1
        return self.terms[place].feature_name(feature - self._firsts[place])

    def spans(self) -> Iterator[tuple[Term, slice]]:
        """Each term, with the features that it makes."""
        return zip(self.all_terms, map(slice, self._firsts, self._firsts[1:]), strict=True)

    def encode(self, X: Any, gaps: Gaps | None = None) -> Encoded:
        """Non-finite numbers pass through: see `refuse_bad_values`. `gaps` saves finding them."""
        if self.terms is None:
            columns = columns_of(X)
            return Encoded(columns.numbers(self._places_in(columns)), {}, {})
        source = self.source(X)
        numbers, source.blank = self._numbers(source.columns, source.places, gaps)
        blocks = [term.encode(source) for term in self.terms[self.n_numbers :]]
        return Encoded(beside(numbers, blocks), source.unseen, source.blank)

    def source(self, X: Any) -> Source:
        """Our raw columns in X, by name, as the terms read them."""
        columns = columns_of(X)
        places = self._places_in(columns) or range(self.width)
        where = dict(zip(self.column_names, places, strict=True))
        return Source(self.reread(columns, where), where)

    def reread(self, columns: Columns, where: Mapping[str, int]) -> Columns:
        """Apply what was decided about the training file's cells. `where` places our columns."""
        readings = {
            where[name]: reading.knowing(self.known_levels.get(name, ()))
            for name, reading in self.readings.items()
            if name in where and (reading.kind == "text" or reading.missing)
        }
        return Reread(columns, readings) if readings else columns

    def _numbers(
        self, columns: Columns, where: Mapping[str, int], gaps: Gaps | None
    ) -> tuple[Matrix, dict[str, BoolArray]]:
        """The number features, filled in, and the rows that were missing in each column."""
        terms = [term for term in self.all_terms if isinstance(term, Number)]
        if gaps is None:
            positions = [where[term.column] for term in terms]
            numbers = columns.numbers(
                None if positions == list(range(columns.width)) else positions
            )
            if all(term.fill is None for term in terms):
                return numbers, {}
            gaps = Gaps(numbers)
            gaps.fill(np.array([term.fill for term in terms], np.float64))
        missing = {terms[feature].column: np.zeros(columns.n_rows, bool) for feature in gaps.rows}
        for feature, rows in gaps.rows.items():
            missing[terms[feature].column][rows] = True
        return gaps.matrix, missing

    def _places_in(self, columns: Columns) -> list[int] | None:
        """Where each of our columns is in the new data, or None if they are in the same places."""
        if self.names is not None and columns.names and self.names != columns.names:
            places = {name: place for place, name in enumerate(columns.names)}
            if absent := [name for name in self.names if name not in places]:
                raise InputError(f"The data lacks {listing(absent)}, which the model needs.")
            return [places[name] for name in self.names]
        if columns.width != self.width:
            raise InputError(
                f"X has {columns.width} features, but oddsmith is expecting "
                f"{self.width} features as input, as in training."
            )
        return None

    def refuse_bad_values(self, matrix: Matrix) -> None:
        """Name the cell behind a result that was not finite. Fits find out on their first pass."""
        cell = matrix.first_cell_beyond(LARGEST_VALUE)
        if cell is None:
            return
        place = f"row {cell.row}, column {self.feature_name(cell.column)!r}"
        if np.isnan(cell.value):
            raise InputError(f"X holds NaN at {place}. {ALLOW_MISSING}")
        raise InputError(f"X holds {cell.value:g} at {place}. The limit is ±{LARGEST_VALUE:g}.")


def term_rank(term: Term) -> int:
    """Sorting by this puts terms in an order that an Encoder accepts."""
    return 0 if isinstance(term, Number) else 1 if term.is_dense else 2


def beside(numbers: Matrix, blocks: Sequence[Block]) -> Matrix:
    """Add the blocks' features after the numbers. Dense blocks must come first."""
    dense = [block for block in blocks if isinstance(block, np.ndarray)]
    if dense:
        # Joined as rows of the transpose, each feature is one contiguous copy.
        numbers = Matrix(np.concatenate([each.T for each in (numbers.to_array(), *dense)]).T)
    parts = [] if numbers.sparse is None else [numbers.sparse]
    for kind, run in groupby(blocks[len(dense) :], type):
        alike: list[Any] = list(run)
        parts += [Sparse.from_codes(alike)] if kind is Codes else alike
    if len(parts) > 1:
        from scipy.sparse import hstack

        parts = [Sparse.from_scipy(hstack([part.to_scipy() for part in parts]))]
    return Matrix(numbers.numbers, *parts)
