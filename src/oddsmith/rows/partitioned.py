"""Rows in blocks that lie elsewhere. Each sum is that of the in-memory `Rows`, block by block.

Blocks keep no scores. They work them out again from the coefficients, so a task changes nothing
and can be run twice, as it is when a worker dies. Work that is sent to them must not mention
`self`, which would travel with it.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.rows.block import RowBlock, joined, stacked
from oddsmith.rows.blocks import Blocks
from oddsmith.rows.costs import Costs
from oddsmith.rows.curvature import Curvature
from oddsmith.rows.design import Evaluation, Moments, Targets, spread_rows
from oddsmith.rows.likelihood import losses
from oddsmith.rows.matrix import Matrix
from oddsmith.rows.rows import Rows, design_for
from oddsmith.rows.sampling import ROWS_PER_COLUMN, Sample, class_rates, guard_factors

PILOT_ROWS = 256
# A sketch gains little from more, next to the passes that they would cost.
ROWS_PER_COEFFICIENT = 40


@dataclass(frozen=True)
class PartitionedRows(Rows):
    """`design` and `targets` hold only a pilot: a few rows from every block."""

    blocks: Blocks[RowBlock]
    cell_totals: FloatArray
    """The weight in each part and class, before `factors`."""
    summed_costs: Costs
    worst_rounding: float
    factors: FloatArray | None = None
    """Multiplies the weights in each part and class. It makes folds, and class weights."""
    _drawn: dict[bool, Rows] = field(default_factory=dict, init=False)
    """The latest plain sample, and the latest guarded one."""

    @classmethod
    def over(cls, blocks: Blocks[RowBlock], n_rows: int, n_parts: int, centre: FloatArray) -> Self:
        summaries = blocks.each(partial(_summary, share=PILOT_ROWS / n_rows, n_parts=n_parts))
        matrices, targets, totals, prices, roundings = zip(*summaries, strict=True)
        costs = prices[0]._replace(
            n_rows=n_rows,
            entries_per_row=sum(each.entries_per_row * each.n_rows for each in prices) / n_rows,
            one_pass=sum(each.one_pass + blocks.overhead for each in prices),
        )
        pilot = design_for(stacked(matrices), centre)
        return cls(pilot, joined(targets), blocks, np.sum(totals, axis=0), costs, max(roundings))

    def weighted(self, factors: FloatArray) -> Self:
        return replace(self, factors=None if (factors == 1).all() else factors)

    def total[Result](self, work: Callable[[Rows], Result]) -> Result:
        return self.blocks.total(partial(_on_rows, work, self.factors))

    def each[Result](self, work: Callable[[Rows], Result]) -> Iterable[Result]:
        return self.blocks.each(partial(_on_rows, work, self.factors))

    @cached_property
    def costs(self) -> Costs:
        if self.summed_costs.n_rows <= self.room:
            return self.summed_costs
        costs = _DistantCosts(*self.summed_costs)
        costs.largest_block = self.blocks.largest_block
        return costs

    @cached_property
    def rounding(self) -> float:
        return self.worst_rounding

    @cached_property
    def class_totals(self) -> FloatArray:
        return (self.cell_totals * (1.0 if self.factors is None else self.factors)).sum(axis=0)

    @cached_property
    def moments(self) -> Moments:
        return Moments(*self.total(lambda rows: rows.moments))

    def evaluate(self, coef: FloatArray) -> Evaluation:
        """In place of scores, the result holds the coefficients that give them."""
        loss, gradient = self.total(lambda rows: rows.evaluate(coef)[:2])
        return Evaluation(loss, gradient, coef.copy())

    def class_sums(self, at: Evaluation, count: int) -> FloatArray:
        if count <= self.room:
            return self.curvature(at, count).sums()
        return self.total(lambda rows: rows.class_sums(rows.evaluate(at.scores), count))

    def curvature(self, at: Evaluation, count: int | None = None, *, guarded: bool = False) -> Any:
        if count is None or count >= self.costs.n_rows:
            return PartitionedCurvature(self, _Recipe(at.scores))
        if local := self._curvature_of_drawn(at.scores, count, guarded):
            return local
        return PartitionedCurvature(self, _Recipe(at.scores, count / self.costs.n_rows, guarded))

    def _curvature_of_drawn(self, coef: FloatArray, count: int, guarded: bool) -> Curvature | None:
        """One sample is drawn and kept. It saves passes whenever its curvature is spread widely."""
        enough = min(count, ROWS_PER_COEFFICIENT * coef.size)
        if enough + guarded * ROWS_PER_COLUMN * coef.shape[1] > self.room:
            return None
        if guarded not in self._drawn or self._drawn[guarded].design.n_rows < enough / 2:
            self._draw(4 * count, guarded)
        sample = self._drawn[guarded]
        curvature = sample.curvature(sample.evaluate(coef), count, guarded=guarded)
        if curvature.effective_rows() <= enough / 4:
            return None
        if curvature.rows is None:
            return curvature._replace(rows=np.arange(sample.design.n_rows))
        return curvature

    def lifted(self, curvature: Any, share: float) -> Any:
        floor = share * curvature.total(Curvature.masses) / self.class_totals.sum()
        return curvature._replace(recipe=curvature.recipe._replace(floor=floor))

    def gram(self, columns: IntArray, count: int | None = None) -> FloatArray:
        share = None if count is None else count / self.costs.n_rows
        return self.total(lambda rows: rows.gram(columns, _count_in(rows, share)))

    @property
    def room(self) -> int:
        """How many rows a sample may hold."""
        costs = self.summed_costs
        dense, entries = costs.n_dense + self.coef_shape[0], costs.entries_per_row
        return int(self.blocks.room // (8 * dense + 12 * entries + 32))

    def sample(self, count: int) -> Rows:
        return self._draw(count, guarded=False)

    def _draw(self, count: int, guarded: bool) -> Rows:
        """At rates that all the blocks share, so that rows sorted by label do no harm."""
        guard = guard_factors(self.moments) if guarded else None
        room = self.room - guarded * ROWS_PER_COLUMN * self.coef_shape[1]
        rates = class_rates(self.class_totals, min(count, room))
        self._drawn[guarded] = self._gathered(
            lambda rows: rows.sampler.at_rates(rows.targets.by_class(rates), guard)
        )
        return self._drawn[guarded]

    def at_hand(self, at: Evaluation) -> Rows:
        """Favours the rows that could disprove separation: badly fitted, or of rare columns."""
        if self.costs.n_rows <= self.room:
            return self._gathered(
                lambda rows: Sample(np.arange(rows.design.n_rows), rows.targets.row_weights())
            )
        coef, guard = at.scores, guard_factors(self.moments)
        even, steep = self.room / 2 / self.class_totals.sum(), self.room / 2 / (at.loss + 1e-290)

        def draw(rows: Rows) -> Sample:
            each = losses(rows.evaluate(coef).scores, rows.targets.labels)
            return rows.sampler.at_rates(even + steep * each, guard)

        return self._gathered(draw)

    def _gathered(self, draw: Callable[[Rows], Sample]) -> Rows:
        matrices, targets = zip(*self.each(partial(_taken, draw)), strict=True)
        return Rows(design_for(stacked(matrices), self.design.centre), joined(targets))


class _DistantCosts(Costs):
    largest_block: float

    def hessian(self, n_rows: int, size: int, *others: Any, **options: Any) -> float:
        """Of every row, it takes a pass for the moments and another for itself."""
        if size > self.largest_block:
            return 1e30
        passes = 2 * self.one_pass * (n_rows >= self.n_rows)
        return passes + super().hessian(n_rows, size, *others, **options)


class _Recipe(NamedTuple):
    """How a block finds its own part of a curvature."""

    coef: FloatArray
    share: float | None = None
    guarded: bool = False
    is_pooled: bool = False
    floor: FloatArray | None = None

    def apply[Result](self, work: Callable[[Curvature], Result], rows: Rows) -> Result:
        count = _count_in(rows, self.share)
        curvature = rows.curvature(rows.evaluate(self.coef), count, guarded=self.guarded)
        if self.is_pooled:
            curvature = curvature.pooled()
        if self.floor is not None:
            curvature = curvature._replace(own=curvature.own + rows.targets.weigh(self.floor))
        return work(curvature)


class PartitionedCurvature(NamedTuple):
    """The sums of `Curvature`. Each costs a pass."""

    source: PartitionedRows
    recipe: _Recipe

    @property
    def rows(self) -> float | None:
        """None if it is of all the rows."""
        return self.recipe.share

    def total[Result](self, work: Callable[[Curvature], Result]) -> Result:
        return self.source.total(partial(self.recipe.apply, work))

    def pooled(self) -> "PartitionedCurvature":
        return self._replace(recipe=self.recipe._replace(is_pooled=True))

    def between_classes(self) -> FloatArray:
        return self.total(Curvature.between_classes)

    def sums(self) -> FloatArray:
        return self.total(Curvature.sums)

    def moments(self) -> Moments:
        return Moments(*self.total(Curvature.moments))

    def cross(self, columns: IntArray) -> FloatArray:
        return self.total(lambda curvature: curvature.cross(columns))

    def hessian(self, chosen: BoolArray | None = None, *, thinly: bool = False) -> FloatArray:
        return self.total(lambda curvature: curvature.hessian(chosen, thinly=thinly))


def _on_rows[Result](
    work: Callable[[Rows], Result], factors: FloatArray | None, block: RowBlock
) -> Result:
    return work(block.rows(factors))


def _count_in(rows: Rows, share: float | None) -> int | None:
    return None if share is None else math.ceil(share * rows.design.n_rows) + 16


def _summary(
    block: RowBlock, share: float, n_parts: int
) -> tuple[Matrix, Targets, FloatArray, Costs, float]:
    rows, (_, n_classes, weights, _) = block.rows(None), block.targets
    pilot = spread_rows(block.matrix.n_rows, math.ceil(share * block.matrix.n_rows))
    totals = np.bincount(block.cells, weights, n_parts * n_classes).reshape(n_parts, -1) * 1.0
    return (
        block.matrix.take_rows(pilot),
        block.targets.take(pilot),
        totals,
        rows.costs,
        rows.rounding,
    )


def _taken(draw: Callable[[Rows], Sample], rows: Rows) -> tuple[Matrix, Targets]:
    sample = draw(rows)
    targets = rows.targets.take(sample.rows)._replace(weights=sample.weights)
    return rows.design.matrix.take_rows(sample.rows), targets
