"""The columns that a model reads, for the rows that it uses, safe from later changes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import narwhals as nw
import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.encoding.columns import Columns, FrameColumns
from oddsmith.encoding.encoder import LARGEST_VALUE
from oddsmith.encoding.expressions import (
    Call,
    Column,
    Expression,
    OneOf,
    columns_in,
    evaluate,
    nodes,
)
from oddsmith.encoding.factors import Factor
from oddsmith.encoding.protocol import RowError, Source
from oddsmith.errors import InputError
from oddsmith.rows.matrix import Matrix


def frame_of(data: Any) -> nw.DataFrame[Any]:
    try:
        frame = nw.from_native(data, pass_through=True)
    except nw.exceptions.DuplicateError:
        raise InputError("The data has more than one column with the same name.") from None
    if isinstance(frame, nw.LazyFrame):
        raise InputError("The data is a lazy frame. Collect it first.")
    if not isinstance(frame, nw.DataFrame):
        kind = type(data).__name__
        raise InputError(f"The data must be a pandas, Polars or Arrow frame, not {kind}.")
    return frame


def source_of(columns: Columns) -> Source:
    return Source(columns, {columns.name(place): place for place in range(columns.width)})


def frame_source(frame: nw.DataFrame[Any]) -> Source:
    return source_of(FrameColumns(frame))


def roles(uses: Iterable[tuple[Expression, bool]]) -> tuple[list[str], list[str]]:
    """The columns needed as numbers and as factors, given expressions and which are factors."""
    numbers: dict[str, bool] = {}
    factors: dict[str, bool] = {}
    for expression, is_factor in uses:
        for node in nodes(expression):
            if isinstance(node, OneOf):
                factors[node.column] = True
            elif isinstance(node, Column):
                (factors if is_factor and node is expression else numbers)[node.column] = True
    return list(numbers), list(factors)


class Held(Columns):
    """Numbers lie in one block, which the design then shares. A column can be a factor as well."""

    def __init__(
        self,
        block: FloatArray,
        slots: Sequence[str],
        factors: Mapping[str, Factor],
        lender: Any = None,
    ) -> None:
        """`lender` is a frame that must stay alive for as long as the block views its memory."""
        self.block, self.slots, self.factors = block, list(slots), dict(factors)
        self._lender = lender
        names = list(dict.fromkeys([*slots, *factors]))
        super().__init__((len(block), len(names)), names)

    @classmethod
    def of(
        cls,
        source: Source,
        numbers: Sequence[str],
        factors: Sequence[str],
        given: Mapping[str, FloatArray],
        frame: nw.DataFrame[Any] | None = None,
    ) -> Self:
        """`given` are number columns that came apart from the data. `frame` may save a copy."""
        copies = {name: _narrowed(source.factor(name)) for name in factors}
        if frame is not None and not given and _can_lend(frame, numbers):
            lender = frame.to_native()[list(numbers)]
            return cls(lender.to_numpy(), numbers, copies, lender)
        block = np.empty((source.n_rows, len(numbers)), order="F")
        for slot, name in enumerate(numbers):
            block[:, slot] = given[name] if name in given else source.numbers(name)
        return cls(block, numbers, copies)

    def missing(self, expressions: Iterable[Expression]) -> BoolArray:
        """The rows where one lacks a value. As in R, a gap in a branch not taken does not count."""
        missing, gaps = np.zeros(self.n_rows, bool), self.gaps()
        for expression in expressions:
            if found := [gaps[name] for name in columns_in(expression) if name in gaps]:
                rows = np.logical_or.reduce(found)
                if isinstance(expression, Call):
                    rows &= np.isnan(evaluate(expression, source_of(self)))
                missing |= rows
        return missing

    def gaps(self) -> dict[str, BoolArray]:
        """For each column that has some. Refuses an infinite value."""
        gaps = {name: codes < 0 for name, (codes, _) in self.factors.items() if (codes < 0).any()}
        for name, column in zip(self.slots, self.block.T, strict=True):
            if not max(column.max(initial=0), -column.min(initial=0)) <= LARGEST_VALUE:
                gaps[name] = np.isnan(column)
                for row in np.flatnonzero(np.abs(column) > LARGEST_VALUE)[:1]:
                    raise too_large(repr(name), column[row], int(row))
        return gaps

    def take(self, rows: IntArray) -> Held:
        factors = {
            name: Factor(codes[rows], values) for name, (codes, values) in self.factors.items()
        }
        return Held(self.block.T.take(rows, axis=1).T, self.slots, factors)

    def column(self, name: str) -> FloatArray:
        return self.block[:, self.slots.index(name)]

    def numbers(self, positions: list[int] | None = None) -> Matrix:
        positions = list(range(self.width)) if positions is None else positions
        if positions and positions == list(range(positions[0], positions[-1] + 1)):
            return Matrix(self.block[:, positions[0] : positions[-1] + 1])
        return Matrix(self.block.T.take(np.array(positions, np.intp), axis=0).T)

    def factor(self, position: int) -> Factor:
        name = self.name(position)
        return self.factors[name] if name in self.factors else super().factor(position)

    def _column(self, position: int) -> FloatArray:
        return self.block[:, position]


def too_large(name: str, value: float, row: int) -> RowError:
    return RowError(f"{name} is {value:g}", row, f". The limit is ±{LARGEST_VALUE:g}.")


def _can_lend(frame: nw.DataFrame[Any], names: Sequence[str]) -> bool:
    """From version 3, pandas copies a column before changing it if another frame shares it."""
    if not frame.implementation.is_pandas() or not names:
        return False
    types = dict(frame.to_native().dtypes.items())
    is_recent = int(nw.get_native_namespace(frame).__version__.partition(".")[0]) >= 3
    return is_recent and all(str(types.get(name)) == "float64" for name in names)


def _narrowed(factor: Factor) -> Factor:
    return factor._replace(codes=factor.codes.astype(np.min_scalar_type(-1 - len(factor.values))))
