"""A problem's rows dealt into five parts, so that fits can leave some out and be scored on them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.fitting.dealing import InTurn, dealt
from oddsmith.fitting.folds import Fold, FoldFit
from oddsmith.fitting.part_folds import PartFit, PartFold
from oddsmith.fitting.partitioned import PartitionedProblem
from oddsmith.fitting.problem import Problem
from oddsmith.rows.block import RowBlock, joined
from oddsmith.rows.design import Targets

PARTS = 5
DEALING = InTurn(PARTS)
# Above this, one part is enough to hold out.
MANY_ROWS = 50_000


class Scored(NamedTuple):
    rows: IntArray
    targets: Targets
    scores: FloatArray


class PartsInMemory:
    def __init__(self, problem: Problem) -> None:
        self._targets = targets = problem.targets
        is_many = len(targets.labels) > MANY_ROWS
        # Many rows are dealt as they would be on disk, so that a budget does not change the parts.
        self._parts = (dealt(targets, DEALING.parts) if is_many else _shuffled(targets)).astype(
            "i1"
        )

    def fold(self, *numbers: int) -> Fold:
        is_out = _chosen(numbers)[self._parts]
        return Fold(np.flatnonzero(~is_out), np.flatnonzero(is_out))

    def losses(self, fold: Fold, fit: FoldFit) -> FloatArray:
        losses = self._targets.take(fold.test).losses(fit.scores)
        return np.bincount(self._parts[fold.test], losses, PARTS).astype(float)

    def scored(self, fold: Fold, fit: FoldFit) -> Scored:
        return Scored(fold.test, self._targets.take(fold.test), fit.scores)

    def training_totals(self, fold: Fold) -> FloatArray:
        return self._targets.take(fold.train).class_totals()


class PartsInBlocks:
    def __init__(self, problem: PartitionedProblem) -> None:
        self._rows = problem.rows

    def fold(self, *numbers: int) -> PartFold:
        return PartFold(_chosen(numbers))

    def losses(self, fold: PartFold, fit: PartFit) -> FloatArray:
        return fit.losses

    def scored(self, fold: PartFold, fit: PartFit) -> Scored:
        """A random share of the part, if the scores of it all would not fit in memory."""
        rows = self._rows
        most = max(rows.blocks.room // (24 * rows.coef_shape[0]), MANY_ROWS // PARTS + PARTS)
        work = partial(_scored, fit.coef, fold.left_out, most * PARTS / rows.costs.n_rows)
        places, targets, scores = zip(*rows.blocks.each(work), strict=True)
        return Scored(np.concatenate(places), joined(targets), np.hstack(scores))

    def training_totals(self, fold: PartFold) -> FloatArray:
        return self._rows.cell_totals[~fold.left_out].sum(axis=0)


def _chosen(numbers: tuple[int, ...]) -> BoolArray:
    return np.isin(np.arange(PARTS), numbers)


def _shuffled(targets: Targets) -> IntArray:
    """Shuffle, the same way in every run, and deal each class's rows round the parts in turn."""
    order = np.random.default_rng(0).permutation(len(targets.labels))
    piles = targets.labels.astype(np.uint16)
    if targets.weights is not None:
        piles[targets.weights == 0] = targets.n_classes
    order = order[np.argsort(piles[order], kind="stable")]
    parts = np.empty(len(order), np.int8)
    parts[order] = np.arange(len(order)) % PARTS
    return parts


def _scored(coef: FloatArray, left_out: BoolArray, share: float, block: RowBlock) -> Scored:
    draws = np.random.default_rng(block.first_row).random(len(block.cells))
    rows = np.flatnonzero(left_out[block.parts] & (draws < share))
    (scores,) = block.scores([coef], rows)
    return Scored(block.first_row + rows, block.targets.take(rows), scores)
