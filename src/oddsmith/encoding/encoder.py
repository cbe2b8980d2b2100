"""The Encoder: how raw columns become features. It is frozen at fit time and saved as data."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from oddsmith.arrays import BoolArray
from oddsmith.encoding.columns import MOST_COLUMNS, Columns, columns_of
from oddsmith.encoding.gaps import Gaps
from oddsmith.encoding.reading import Reading
from oddsmith.encoding.terms import Category, MissingFlag, Number, Term
from oddsmith.errors import InputError, listing
from oddsmith.rows.matrix import Matrix
from oddsmith.rows.sparse import Codes, Sparse

# The squares of larger values overflow once they are summed.
LARGEST_VALUE = 1e140
ALLOW_MISSING = 'Fill it in, or fit with missing="indicator".'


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

    Features follow the order of `terms`, in which numbers come first. With no `terms`, each raw
    column is one feature as it stands. `readings` says how to read each column from a file.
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
        if self.width > len(self.terms) and self.names is None:
            raise ValueError("every unnamed column needs a term")
        if unknown := {term.column for term in self.terms} - set(self.column_names):
            raise ValueError(f"a term reads {listing(sorted(unknown))}, which is not a column")
        if any(isinstance(term, Number) for term in self.terms[self.n_numbers :]):
            raise ValueError("number terms must come first")
        numbers = {term.column for term in self.terms[: self.n_numbers]}
        for term in self.terms:
            if isinstance(term, MissingFlag) and term.column not in numbers:
                raise ValueError(f"{term.column!r} has a missing flag but is not a number")
            if isinstance(term, Category) and not 0 < len(set(term.levels)) == len(term.levels):
                raise ValueError(f"{term.column!r} needs levels, each listed once")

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

    @property
    def n_features(self) -> int:
        return self.width if self.terms is None else len(self.feature_names)

    def feature_name(self, feature: int) -> str:
        plain = self.terms is None and self.names is None
        return f"x{feature}" if plain else self.feature_names[feature]

    def spans(self) -> Iterator[tuple[Term, slice]]:
        """Each term, with the features that it makes."""
        first = 0
        for term in self.all_terms:
            last = first + len(term.feature_names())
            yield term, slice(first, last)
            first = last

    def encode(self, X: Any, gaps: Gaps | None = None) -> Encoded:
        """Non-finite numbers pass through: see `refuse_bad_values`. `gaps` saves finding them."""
        columns = columns_of(X)
        places = self._places_in(columns)
        if self.terms is None:
            return Encoded(columns.numbers(places), {}, {})
        where = dict(zip(self.column_names, places or range(self.width), strict=True))
        numbers, missing = self._numbers(columns, where, gaps)
        encoded, fields = Encoded(numbers, {}, dict(missing)), []
        for term in self.terms[self.n_numbers :]:
            if isinstance(term, Category):
                fields.append(_category(term, columns, where[term.column], encoded))
            else:
                flag = encoded.blank.pop(term.column, np.zeros(columns.n_rows, bool))
                fields.append(Codes(flag.view(np.int8) - 1, 1))
        return encoded._replace(matrix=_beside(numbers, fields))

    def _numbers(
        self, columns: Columns, where: dict[str, int], gaps: Gaps | None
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
        if self.names and columns.names and self.names != columns.names:
            places = {name: place for place, name in enumerate(columns.names)}
            if absent := [name for name in self.names if name not in places]:
                raise InputError(f"The data lacks {listing(absent)}, which the model needs.")
            return [places[name] for name in self.names]
        if columns.width != self.width:
            raise InputError(
                f"X has {columns.width} features, but LogisticRegression is expecting "
                f"{self.width} features as input."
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


def _category(term: Category, columns: Columns, position: int, counts: Encoded) -> Codes:
    factor = columns.factor(position)
    codes, unknown = term.encode(factor)
    if unknown.any():
        blank = unknown & (factor.codes < 0)
        if blank.any() and not term.blank_allowed:
            place = f"row {blank.argmax()}, column {term.column!r}"
            raise InputError(f"X holds a missing value (NaN) at {place}. {ALLOW_MISSING}")
        for found, rows in (counts.blank, blank), (counts.unseen, unknown & ~blank):
            if rows.any():
                found[term.column] = rows
    return codes


def _beside(numbers: Matrix, fields: list[Codes]) -> Matrix:
    if not fields:
        return numbers
    coded = Sparse.from_codes(fields)
    if numbers.sparse is None:
        return Matrix(numbers.numbers, coded)
    from scipy.sparse import hstack

    return Matrix.from_sparse(
        Sparse.from_scipy(hstack([numbers.sparse.to_scipy(), coded.to_scipy()]))
    )
