"""One encoded block of partitioned rows, and how small pieces of several are put together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.rows.design import Design, Targets
from oddsmith.rows.matrix import Matrix
from oddsmith.rows.rows import Rows, design_for
from oddsmith.rows.sparse import Sparse


@dataclass(frozen=True, eq=False)
class RowBlock:
    matrix: Matrix
    centre: FloatArray
    """The same in every block, so that their sums can be added."""
    targets: Targets
    cells: IntArray
    """Each row's flat place in a table of (parts of a cross-validation, classes)."""
    first_row: int

    @cached_property
    def design(self) -> Design:
        return design_for(self.matrix, self.centre)

    def rows(self, factors: FloatArray | None) -> Rows:
        """With each row's weight multiplied by its cell's factor."""
        if factors is None:
            return Rows(self.design, self.targets)
        weights = self.targets.weigh(factors.take(self.cells))
        return Rows(self.design, self.targets._replace(weights=weights))

    @cached_property
    def parts(self) -> IntArray:
        return self.cells // self.targets.n_classes

    def scores(self, coefs: Sequence[FloatArray], rows: IntArray) -> Iterator[FloatArray]:
        """Of some rows, under each of several models in the user's units."""
        matrix, offset = self.matrix.take_rows(rows), self.targets.take(rows).offset
        for coef in coefs:
            scores = matrix.product(coef[:, :-1]) + coef[:, -1:]
            yield scores if offset is None else scores + offset

    def narrowed(self, features: IntArray) -> "RowBlock":
        matrix = self.matrix.take_columns(features)
        return replace(self, matrix=matrix, centre=self.centre[features])

    def __getstate__(self) -> dict[str, Any]:
        """The design holds views of the matrix, which a pickle would copy."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __sizeof__(self) -> int:
        """Dask asks, to know that work should move to the block and not the reverse."""
        arrays = (self.matrix.numbers, self.cells, *self.targets, *(self.matrix.sparse or ()))
        return sum(getattr(array, "nbytes", 0) for array in arrays)


def stacked(matrices: Sequence[Matrix]) -> Matrix:
    numbers = np.concatenate([matrix.numbers for matrix in matrices])
    parts = [matrix.sparse for matrix in matrices if matrix.sparse]
    if not parts:
        return Matrix(numbers)
    from scipy.sparse import vstack

    return Matrix(numbers, Sparse.from_scipy(vstack([part.to_scipy() for part in parts])))


def joined(parts: Sequence[Targets]) -> Targets:
    labels, counts, weights, offsets = zip(*parts, strict=True)
    return Targets(
        np.concatenate(labels),
        counts[0],
        None if weights[0] is None else np.concatenate(weights),
        None if offsets[0] is None else np.concatenate(offsets, axis=1),
    )
