"""What a formula term multiplies: a value, a family of curves, or the levels of a factor."""

from itertools import pairwise

import msgspec
import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.encoding.expressions import Column, Expression, columns_in, evaluate
from oddsmith.encoding.factors import Factor, factorize
from oddsmith.encoding.levels import level_places, not_a_level, number_levels
from oddsmith.encoding.protocol import RowError, Source
from oddsmith.rows.sparse import Codes


class _Part(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="type"):
    """`label` is the formula's text. It is only ever shown."""

    label: str
    of: Expression

    def values(self, source: Source) -> FloatArray:
        values = evaluate(self.of, source)
        if not (finite := np.isfinite(values)).all():
            row = int(finite.argmin())
            raise not_finite(self.label, self.of, source, row)
        return values


class Value(_Part, tag="value", frozen=True):
    """One feature: the expression's value."""

    def suffixes(self) -> list[str]:
        return [""]

    def encode(self, source: Source) -> FloatArray:
        return self.values(source)[:, None]


class Curves(_Part, tag="curves", frozen=True):
    """Splines or polynomials of the expression's value x, as polynomial pieces.

    Piece i begins at `starts[i]`, and the first also covers everything below. Within it, feature j
    is the sum over k of `coefficients[i][j][k] * (x - starts[i]) ** k`.
    """

    starts: tuple[float, ...]
    coefficients: tuple[tuple[tuple[float, ...], ...], ...]

    def __post_init__(self) -> None:
        table = np.array(self.coefficients)
        if table.ndim != 3 or not table.size or len(table) != len(self.starts):
            raise ValueError(f"{self.label!r} needs one table of coefficients per piece")
        if any(start > following for start, following in pairwise(self.starts)):
            raise ValueError(f"the pieces of {self.label!r} must be in rising order")

    def suffixes(self) -> list[str]:
        return [f"[{curve + 1}]" for curve in range(len(self.coefficients[0]))]

    def encode(self, source: Source) -> FloatArray:
        return piecewise(np.array(self.starts), np.array(self.coefficients), self.values(source))


def piecewise(starts: FloatArray, table: FloatArray, x: FloatArray) -> FloatArray:
    """Return (rows, curves) for a `table` of (pieces, curves, powers), by Horner's rule."""
    pieces = np.searchsorted(starts[1:], x, side="right")
    distance, curves = x - starts[pieces], np.zeros((table.shape[1], len(x)))
    with np.errstate(over="ignore", invalid="ignore"):
        for of_power in table.T[::-1]:
            curves *= distance
            curves += of_power.take(pieces, axis=1)
    return curves.T


class Levels(_Part, tag="levels", frozen=True):
    """One feature per level of a column or an expression. Any other value is an error.

    With `baseline`, the first level has none. `contrasts`, if given, instead lists each feature's
    name with its value at every level.
    """

    levels: tuple[str, ...]
    baseline: bool = False
    contrasts: tuple[tuple[str, tuple[float, ...]], ...] = ()

    def __post_init__(self) -> None:
        number_levels(self.levels, self.label)
        if any(len(values) != len(self.levels) for _, values in self.contrasts):
            raise ValueError(f"each contrast of {self.label!r} needs one value per level")

    def suffixes(self) -> list[str]:
        if self.contrasts:
            return [f"[{name}]" for name, _ in self.contrasts]
        return [f"[{'T.' * self.baseline}{level}]" for level in self.levels[self.baseline :]]

    def encode(self, source: Source) -> FloatArray | Codes:
        factor = factor_of(self.of, source)
        places = level_places(factor, number_levels(self.levels, self.label))
        if (unknown := places < 0).any():
            name = self.of.column if isinstance(self.of, Column) else self.label
            raise not_a_level(name, factor, int(unknown.argmax()), self.levels)
        if self.contrasts:
            return np.array([values for _, values in self.contrasts]).take(places, axis=1).T
        return Codes(places - int(self.baseline), len(self.levels) - self.baseline)


Part = Value | Curves | Levels


def factor_of(expression: Expression, source: Source) -> Factor:
    if isinstance(expression, Column):
        return source.factor(expression.column)
    return factorize(evaluate(expression, source))


def not_finite(label: str, expression: Expression, source: Source, row: int) -> RowError:
    cells = []
    for name in columns_in(expression):
        codes, values = source.factor(name)
        cells.append(f"{name!r} is {'missing' if codes[row] < 0 else repr(values[codes[row]])}")
    where = f", where {' and '.join(cells)}" if cells else ""
    return RowError(f"{label} has no finite value", row, f"{where}.")
