"""Folds of partitioned rows. Each is a choice of parts, and only sums judge a fit to it."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray
from oddsmith.fitting.fit import warnings_about
from oddsmith.fitting.partitioned import PartitionedProblem
from oddsmith.rows.block import RowBlock
from oddsmith.solvers.driver import Settings


class PartFit(NamedTuple):
    coef: FloatArray
    """In the user's units, with the intercept last."""
    losses: FloatArray
    """Summed over each part that was left out, with the user's weights, and 0 for the others."""
    hits: FloatArray
    """Likewise, the weight of the rows whose likeliest class is their own."""
    iterations: int
    warnings: list[UserWarning]


class PartFold(NamedTuple):
    left_out: BoolArray

    def fits(
        self,
        problem: PartitionedProblem,
        Cs: Sequence[float],
        l1_ratio: float,
        settings: Settings,
        start: FloatArray | None = None,
    ) -> list[PartFit]:
        """One more pass marks the whole path."""
        training = problem.on_parts(~self.left_out)
        found: list[Any] = [
            (training.plain(each.coef), each.iterations, warnings_about(each, training))
            for each in training.path(Cs, l1_ratio, settings, start)
        ]
        coefs = [coef for coef, *_ in found]
        marks = problem.rows.blocks.total(partial(_marks, coefs, self.left_out))
        return [
            PartFit(coef, losses, hits, *rest)
            for (coef, *rest), (losses, hits) in zip(found, marks, strict=True)
        ]


def _marks(coefs: list[FloatArray], left_out: BoolArray, block: RowBlock) -> FloatArray:
    rows = np.flatnonzero(left_out[block.parts])
    targets, parts = block.targets.take(rows), block.parts[rows]
    marks = np.empty((len(coefs), 2, len(left_out)))
    for mark, scores in zip(marks, block.scores(coefs, rows), strict=True):
        choices = scores[0] > 0 if len(scores) == 1 else scores.argmax(axis=0)
        each = targets.losses(scores), targets.weigh(1.0 * (choices == targets.labels))
        mark[:] = [np.bincount(parts, values, len(left_out)) for values in each]
    return marks
