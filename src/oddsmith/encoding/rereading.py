"""Read a frame's values as the training file's were read, so that both score alike."""

from collections.abc import Mapping
from contextlib import suppress
from math import isfinite

import numpy as np

from oddsmith.encoding.columns import Columns
from oddsmith.encoding.factors import Factor
from oddsmith.encoding.reading import Reading
from oddsmith.encoding.spellings import Spellings
from oddsmith.rows.matrix import Matrix


class Reread(Columns):
    """`yes ` becomes the level `Yes`, and a `-999` that meant "no value" becomes missing."""

    def __init__(self, columns: Columns, readings: Mapping[int, Reading]) -> None:
        """`readings` go by position, and those of text columns already know their levels."""
        super().__init__((columns.n_rows, columns.width), columns.names)
        self._columns, self._readings = columns, readings

    def numbers(self, positions: list[int] | None = None) -> Matrix:
        matrix = self._columns.numbers(positions)
        numbers = matrix.numbers
        for place, position in enumerate(positions or range(matrix.n_dense)):
            markers = self._markers(position) if place < matrix.n_dense else ()
            if markers and (marked := np.isin(numbers[:, place], markers)).any():
                numbers = numbers.astype(np.float64, copy=numbers is matrix.numbers)
                numbers[marked, place] = np.nan
        return Matrix(numbers, matrix.sparse)

    def factor(self, position: int) -> Factor:
        factor, reading = self._columns.factor(position), self._readings.get(position)
        if reading is None:
            return factor
        if reading.kind == "text":
            level = Spellings(reading).level
            values = [level(each) if isinstance(each, str) else each for each in factor.values]
        else:
            markers = self._markers(position)
            values = [None if each in markers else each for each in factor.values]
        if None not in values:
            return Factor(factor.codes, values)
        places = np.array([*(-1 if each is None else i for i, each in enumerate(values)), -1])
        return Factor(places[factor.codes], values)

    def _column(self, position: int) -> None:
        raise NotImplementedError

    def _markers(self, position: int) -> tuple[float, ...]:
        return missing_numbers(self._readings.get(position))


def missing_numbers(reading: Reading | None) -> tuple[float, ...]:
    """The numbers, such as -999, that meant "no value" in a number column."""
    numbers = set()
    for word in reading.missing if reading and reading.kind == "number" else ():
        with suppress(ValueError):
            numbers.add(float(word))
    return tuple(sorted(filter(isfinite, numbers)))
