"""The likelihood of some of a formula's features, and its maximum."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.errors import InputError
from oddsmith.fitting.collinearity import redundant_columns
from oddsmith.fitting.solver import Solution, solve
from oddsmith.inference.sample import Sample
from oddsmith.objective.penalty import Penalty
from oddsmith.rows.design import Design, Targets
from oddsmith.rows.matrix import CHUNK_SIZE, Matrix
from oddsmith.rows.rows import Rows, design_for
from oddsmith.rows.threads import chunks
from oddsmith.solvers.driver import Settings, Verdict

MOST_KEPT = 2**24


class Optimum(NamedTuple):
    """`coef` is flat: class by class, in the order of a table, and about the design's centre."""

    coef: FloatArray
    loss: float
    """What was minimised, which for Firth's fit includes the penalty."""
    solution: Solution | None = None


@dataclass(frozen=True)
class Likelihood:
    """`places` are the Encoder's features that have a coefficient, in the order of a table.

    The design holds `features`, which may be more: the others stay at zero, as does the baseline
    class. A grouped row is one row of `design` but two of `rows`, its failures and its successes.
    """

    sample: Sample
    places: IntArray
    features: IntArray
    design: Design
    rows: Rows

    @classmethod
    def of(cls, sample: Sample, places: IntArray) -> Self:
        features = np.sort(places[places < sample.matrix.width])
        matrix = sample.matrix.take_columns(features)
        centred = sample.layout.has_intercept
        design = design_for(matrix, None if centred else np.zeros(matrix.width))
        return cls(sample, places, features, design, _rows(sample, matrix, design))

    def with_only(self, places: IntArray) -> Self:
        """The same design, less any column that repeats earlier ones."""
        chosen = replace(self, places=places)
        order = chosen.columns[chosen.columns < len(self.features)]
        redundant = redundant_columns(self.rows, chosen.free[-1], order)
        return replace(self, places=places[~redundant[chosen.columns]])

    @cached_property
    def columns(self) -> IntArray:
        """Each place's column in the design."""
        return np.searchsorted(self.features, self.places)

    @cached_property
    def slots(self) -> tuple[IntArray, IntArray]:
        """Where each coefficient lies in the solver's array."""
        n_scores = self.rows.coef_shape[0]
        scores = np.arange(n_scores > 1, n_scores)
        return scores.repeat(len(self.places)), np.tile(self.columns, len(scores))

    @cached_property
    def free(self) -> BoolArray:
        return self.spread(np.ones(self.size)) > 0

    @property
    def size(self) -> int:
        return len(self.slots[0])

    @property
    def centre(self) -> FloatArray:
        return np.append(self.design.centre, 0.0)[self.columns]

    def spread(self, coef: FloatArray) -> FloatArray:
        """Flat coefficients in the solver's shape."""
        full = np.zeros(self.rows.coef_shape)
        full[self.slots] = coef
        return full

    def uncentred(self, coef: FloatArray) -> FloatArray:
        """Along the last axis."""
        each = coef.reshape(-1, len(self.places)).copy()
        each[:, 0] -= each @ self.centre
        return each.reshape(coef.shape)

    def among_free(self, matrix: FloatArray) -> FloatArray:
        """Our coefficients' part of a matrix over all of the solver's."""
        flat = np.ravel_multi_index(self.slots, self.rows.coef_shape)
        return matrix[np.ix_(flat, flat)]

    def blocks(self, design: Design) -> Iterator[tuple[slice, FloatArray]]:
        """The centred features, a few rows at a time, as (places, rows)."""
        for rows in chunks(0, design.n_rows, max(CHUNK_SIZE // self.size, 256)):
            yield rows, design.block(rows)[self.columns]

    @cached_property
    def kept_blocks(self) -> list[tuple[slice, FloatArray]] | None:
        """Those of `rows`, for work that reads them hundreds of times, if they are small enough."""
        design = self.rows.design
        return list(self.blocks(design)) if design.n_rows * self.size <= MOST_KEPT else None

    def minimise(self, start: FloatArray | None = None, fixed: Sequence[int] = ()) -> Optimum:
        """The `fixed` coefficients keep the value, about the centre, that `start` gives them."""
        held = ~self.free
        held[tuple(axis[list(fixed)] for axis in self.slots)] = True
        penalty = Penalty.none(self.design.n_columns, held if held.any() else None)
        first = None if start is None else self.spread(start)
        solution = solve(self.rows, penalty, Settings(polish=True), first)
        if solution.verdict is not Verdict.CONVERGED and not solution.separation:
            raise unsettled()
        return Optimum(solution.coef[self.slots], solution.loss, solution)


def unsettled() -> InputError:
    return InputError(
        "The fit did not converge, so it has no valid standard errors. The usual causes are "
        "extreme values, and columns that nearly repeat each other: try scale() or poly()."
    )


def _rows(sample: Sample, matrix: Matrix, design: Design) -> Rows:
    response, n_rows = sample.response, matrix.n_rows
    targets = Targets(response.observed, len(response.classes), response.weights, sample.offset())
    if response.trials is None:
        return Rows(design, targets)
    twice = np.tile(np.arange(n_rows), 2)
    labels = np.arange(2, dtype=np.int32).repeat(n_rows)
    weights = response.weigh(response.shares()).ravel()
    targets = targets.take(twice)._replace(labels=labels, weights=weights)
    return Rows(design_for(matrix.take_rows(twice), design.centre), targets)
