"""A private copy of the columns that a model reads, for the rows that it uses."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import narwhals as nw
import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.encoding.columns import Columns, FrameColumns
from oddsmith.encoding.encoder import LARGEST_VALUE
from oddsmith.encoding.expressions import Column, Expression, OneOf, nodes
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
    numbers, factors = {}, {}
    for expression, is_factor in uses:
        for node in nodes(expression):
            if isinstance(node, OneOf):
                factors[node.column] = True
            elif isinstance(node, Column):
                (factors if is_factor and node is expression else numbers)[node.column] = True
    return list(numbers), list(factors)


class Held(Columns):
    """Numbers lie in one block, which the design then shares. A column can be a factor as well."""

    def __init__(self, block: FloatArray, slots: Sequence[str], factors: Mapping[str, Factor]):
        self.block, self.slots, self.factors = block, list(slots), dict(factors)
        names = list(dict.fromkeys([*slots, *factors]))
        super().__init__((len(block), len(names)), names)

    @classmethod
    def of(
        cls,
        source: Source,
        numbers: Sequence[str],
        factors: Sequence[str],
        given: Mapping[str, FloatArray],
    ) -> Self:
        """`given` are number columns that came apart from the data."""
        block = np.empty((source.n_rows, len(numbers)), order="F")
        for slot, name in enumerate(numbers):
            block[:, slot] = given[name] if name in given else source.numbers(name)
        copies = {name: _narrowed(source.factor(name)) for name in factors}
        return cls(block, numbers, copies)

    def missing(self) -> BoolArray:
        """The rows that lack a value. Refuses an infinite one."""
        missing = np.zeros(self.n_rows, bool)
        for name, column in zip(self.slots, self.block.T, strict=True):
            if not max(column.max(initial=0), -column.min(initial=0)) <= LARGEST_VALUE:
                missing |= np.isnan(column)
                for row in np.flatnonzero(np.abs(column) > LARGEST_VALUE)[:1]:
                    limit = f". The limit is ±{LARGEST_VALUE:g}."
                    raise RowError(f"{name!r} holds {column[row]:g}", int(row), limit)
        for factor in self.factors.values():
            missing |= factor.codes < 0
        return missing

    def take(self, rows: IntArray) -> "Held":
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


def _narrowed(factor: Factor) -> Factor:
    return factor._replace(codes=factor.codes.astype(np.min_scalar_type(-1 - len(factor.values))))
