"""One view of the user's data, whether it is an array, a sparse matrix or a data frame."""

import datetime
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.encoding.factors import Factor, factorize
from oddsmith.errors import InputError, listing
from oddsmith.rows.matrix import Matrix
from oddsmith.rows.sparse import Sparse

MICROSECONDS_PER_DAY = 86_400e6
MOST_COLUMNS = 2**31 - 2


class _NotNumbersError(InputError, TypeError):
    pass


class Columns(ABC):
    """`names` is None where columns are known by position. They are then called x0, x1, ..."""

    def __init__(self, shape: tuple[int, int], names: Sequence[Any] | None = None) -> None:
        self.n_rows, self.width = shape
        if self.width > MOST_COLUMNS:
            raise InputError(f"X has {self.width:,} columns. The limit is {MOST_COLUMNS:,}.")
        self.names: tuple[str, ...] | None = None
        if names is not None and any(isinstance(name, str) for name in names):
            self.names = tuple(map(str, names))
            _refuse_repeats(self.names)
        self._factors: dict[int, Factor] = {}

    def name(self, position: int) -> str:
        return self.names[position] if self.names else f"x{position}"

    def text_positions(self) -> list[int]:
        return []

    def types(self) -> dict[str, Any]:
        """Each column's narwhals type, where a frame declares more than "all are numbers"."""
        return {}

    @abstractmethod
    def numbers(self, positions: list[int] | None = None) -> Matrix:
        """These columns, or all, with NaN for what is missing. It may share the user's memory."""

    @abstractmethod
    def _column(self, position: int) -> Any: ...

    def factor(self, position: int) -> Factor:
        if position not in self._factors:
            self._factors[position] = factorize(self._column(position))
        return self._factors[position]

    def _as_floats(self, column: Array, position: int) -> Array:
        """Convert objects or text that should be numbers."""
        if column.dtype.kind == "c":
            raise InputError(f"Complex data not supported: column {self.name(position)!r}.")
        try:
            if column.dtype.kind in "mM":
                span = column - np.datetime64(0, "D") if column.dtype.kind == "M" else column
                return span / np.timedelta64(1, "D")
            return column.astype(np.float64)
        except (ValueError, TypeError) as error:
            # scikit-learn expects a TypeError for an object such as a dict.
            raise (_NotNumbersError if isinstance(error, TypeError) else InputError)(
                f"Column {self.name(position)!r} should hold numbers, but {error}. "
                "To fit it as a category, name it in `categorical`."
            ) from None


class ArrayColumns(Columns):
    def __init__(self, array: Array, names: Sequence[Any] | None = None) -> None:
        if array.ndim != 2:
            raise InputError(
                f"X must have rows and columns, but its shape is {array.shape}. Reshape your data "
                "with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
            )
        super().__init__(array.shape, names)
        self._array = array

    def numbers(self, positions: list[int] | None = None) -> Matrix:
        array = self._array if positions is None else self._array[:, positions]
        if array.dtype.char in "?bBhHiIlLqQfd" and array.dtype.isnative:
            return Matrix(array)
        if array.dtype.kind in "iuf":
            return Matrix(array.astype(np.float32 if array.dtype == np.float16 else np.float64))
        converted = np.empty(array.shape, order="F")
        for place, position in enumerate(range(self.width) if positions is None else positions):
            converted[:, place] = self._as_floats(array[:, place], position)
        return Matrix(converted)

    def _column(self, position: int) -> Array:
        return self._array[:, position]


class _NumberFrameColumns(ArrayColumns):
    """A pandas frame of plain numbers is one array, often with no copy."""

    def __init__(self, frame: Any, common_type: np.dtype) -> None:
        super().__init__(frame.to_numpy(common_type), frame.columns.tolist())
        self._frame = frame

    def types(self) -> dict[str, Any]:
        import narwhals as nw

        kinds = enumerate(self._frame.dtypes)
        return {
            self.name(at): nw.Boolean() if kind.kind == "b" else nw.Float64() for at, kind in kinds
        }

    def _column(self, position: int) -> Array:
        # In the common type True would be spelt 1, and long codes would lose digits.
        return self._frame.iloc[:, position].to_numpy()


class SparseColumns(Columns):
    def __init__(self, matrix: Any, names: Sequence[Any] | None = None) -> None:
        if matrix.ndim != 2:
            raise InputError(f"A sparse X must have rows and columns, not shape {matrix.shape}.")
        if matrix.dtype.kind == "c":
            raise InputError("Complex data not supported.")
        super().__init__(matrix.shape, names)
        self._sparse = Sparse.from_scipy(matrix)

    def numbers(self, positions: list[int] | None = None) -> Matrix:
        if positions is None:
            return Matrix.from_sparse(self._sparse)
        return Matrix.from_sparse(self._sparse.take_columns(np.array(positions, np.intp)))

    def _column(self, position: int) -> Array:
        return self.numbers([position]).to_array()[:, 0]


class FrameColumns(Columns):
    """Dates count days since 1970-01-01, and durations count days."""

    def __init__(self, frame: Any) -> None:
        super().__init__(frame.shape, frame.columns)
        self._frame, self._keys, self._types = frame, frame.columns, frame.schema.dtypes()

    def _type(self, position: int) -> Any:
        """narwhals has no type for pandas' periods and Python objects, nor for date64."""
        import narwhals as nw

        if (kind := self._types[position]) not in (nw.Object, nw.Unknown):
            return kind
        values = self.factor(position).values
        period = getattr(sys.modules.get("pandas"), "Period", datetime.date)
        for python_type, found in (datetime.date | period, nw.Date()), (bool, nw.Boolean()):
            if values and all(isinstance(value, python_type) for value in values):
                return found
        return kind

    def text_positions(self) -> list[int]:
        return [position for position in range(self.width) if self._is_text(position)]

    def types(self) -> dict[str, Any]:
        return {self.name(position): self._type(position) for position in range(self.width)}

    def _is_text(self, position: int) -> bool:
        import narwhals as nw

        if self._types[position] == nw.Object:
            return any(isinstance(value, str) for value in self.factor(position).values)
        return self._types[position] in (nw.String, nw.Categorical, nw.Enum)

    def numbers(self, positions: list[int] | None = None) -> Matrix:
        import narwhals as nw

        positions = list(range(self.width)) if positions is None else positions
        single = all(self._types[position] == nw.Float32 for position in positions)
        array = np.empty((self.n_rows, len(positions)), "f4" if single else "f8", order="F")
        for place, position in enumerate(positions):
            array[:, place] = self._number_column(position)
        return Matrix(array)

    def _number_column(self, position: int) -> Array:
        import narwhals as nw

        series, kind = self._frame.get_column(self._keys[position]), self._types[position]
        if kind in (nw.Date, nw.Datetime):
            return series.dt.timestamp("us").to_numpy() / MICROSECONDS_PER_DAY
        if kind == nw.Duration:
            return series.to_numpy() / np.timedelta64(1, "D")
        if kind.is_numeric() or kind == nw.Boolean:
            # Arrow refuses to cast a whole number that a float would round, but NumPy takes it.
            is_cast = kind in (nw.Int128, nw.UInt128) or (
                series.null_count() and not kind.is_integer()
            )
            return (series.cast(nw.Float64) if is_cast else series).to_numpy()
        if kind.is_nested() or kind in (nw.Time, nw.Binary):
            raise InputError(f"Column {self.name(position)!r} holds {kind}, not numbers or text.")
        codes, values = self.factor(position)
        if self._type(position) == nw.Date:
            values = list(map(_days_since_1970, values))
        return self._as_floats(np.array([*values, np.nan], object), position)[codes]

    def _column(self, position: int) -> Any:
        return self._frame.get_column(self._keys[position]).to_native()


def _days_since_1970(when: Any) -> float:
    """A period counts from its start, as `2024-03` does in a file."""
    when = getattr(when, "start_time", when)
    if not isinstance(when, datetime.datetime):
        when = datetime.datetime.combine(when, datetime.time())
    return when.replace(tzinfo=when.tzinfo or datetime.UTC).timestamp() / 86_400


def columns_of(X: Any) -> Columns:
    """Only a library that is already imported can have made X, so none is imported to ask."""
    if isinstance(X, Columns):
        return X
    if isinstance(X, np.ma.MaskedArray):
        return ArrayColumns(np.ma.filled(X.astype(np.float64), np.nan))
    if isinstance(X, np.ndarray):
        return ArrayColumns(np.asarray(X))
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(X):
        return SparseColumns(X)
    if (pandas := sys.modules.get("pandas")) and isinstance(X, pandas.DataFrame):
        _refuse_repeats(X.columns.tolist())
        types = set(X.dtypes)
        if types and all(isinstance(kind, np.dtype) and kind.kind in "biufc" for kind in types):
            return _NumberFrameColumns(X, np.result_type(*types))
        if types and all(getattr(kind, "fill_value", None) == 0 for kind in types):
            return SparseColumns(X.sparse.to_coo(), X.columns.tolist())
    if hasattr(X, "columns"):
        import narwhals as nw

        frame = nw.from_native(X, pass_through=True)
        if isinstance(frame, nw.LazyFrame):
            raise InputError("X is a lazy frame. Collect it first.")
        if isinstance(frame, nw.DataFrame):
            return FrameColumns(frame)
    try:
        array = np.asarray(X)
    except ValueError:
        raise InputError("The rows of X do not all have the same length.") from None
    return ArrayColumns(array)


def _refuse_repeats(names: Sequence[Any]) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"X has more than one column called {listing(repeated)}.")
