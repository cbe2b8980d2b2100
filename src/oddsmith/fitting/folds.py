"""Fit on some of a Problem's rows. The others get a weight of zero, so nothing is copied."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.encoding.labels import renumber
from oddsmith.errors import InputError, listing
from oddsmith.fitting.fit import warnings_about
from oddsmith.fitting.partitioned import PartitionedProblem
from oddsmith.fitting.problem import Problem, weigh_classes
from oddsmith.objective.penalty import Penalty
from oddsmith.rows.design import Targets
from oddsmith.rows.devices import taken, to_host
from oddsmith.rows.rows import Rows, design_for
from oddsmith.solvers.driver import Settings


class FoldFit(NamedTuple):
    coef: FloatArray
    """In the user's units, with the intercept last."""
    scores: FloatArray
    """Of the test rows: (1, rows) or (classes, rows)."""
    iterations: int
    warnings: list[UserWarning]


class Fold(NamedTuple):
    train: IntArray
    test: IntArray

    def fits(
        self,
        problem: Problem,
        Cs: Sequence[float],
        l1_ratio: float,
        settings: Settings,
        start: FloatArray | None = None,
    ) -> Iterator[FoldFit]:
        """Run it to its end inside `solving()`, and one at a time: gaps are refilled in place."""
        with _training_on(problem, self.train) as (part, present):
            for solution in part.path(Cs, l1_ratio, settings, start if present.all() else None):
                coef = part.plain(solution.coef)
                scores = to_host(taken(solution.evaluation.scores, self.test)).astype(float)
                if not present.all():
                    # An absent class is given less chance than half a row would have earned it.
                    rare = -np.log(2 * len(self.train))
                    coef = _with_absent(coef, present, 0.0)
                    scores = _with_absent(scores, present, rare)
                    coef[~present, -1] = rare
                yield FoldFit(coef, scores, solution.iterations, warnings_about(solution, part))


@contextmanager
def _training_on(problem: Problem, train: IntArray) -> Iterator[tuple[Problem, BoolArray]]:
    """Scales, fills and balanced class weights are all learned again, from these rows alone."""
    whole, gaps, design = problem.targets, problem.gaps, problem.rows.design
    weights = whole.weigh(np.bincount(train, minlength=design.n_rows).astype(np.float64))
    present = whole._replace(weights=weights).class_totals() > 0
    classes = problem.classes[present]
    if len(classes) < 2:
        raise InputError(
            f"A fold has no rows of class {listing(problem.classes[~present])} to train on, which "
            "leaves it one class. Use fewer folds, or stratified ones."
        )
    offset = whole.offset
    if offset is not None and not present.all():
        offset = offset[present] if len(classes) > 2 else np.diff(offset[present], axis=0)
    targets = Targets(renumber(whole.labels, present), len(classes), weights, offset)
    weighted = weigh_classes(targets, classes, problem.options.class_weight)
    kind = _TwoOfMany if len(classes) == 2 < len(present) else Problem
    try:
        if gaps and gaps.rows:
            gaps.fill_with_means(weights)
            design = design_for(problem.matrix, design.centre)
        rows = Rows(design, weighted)
        changes: dict[str, Any] = {"classes": classes, "given": targets, "rows": rows}
        yield kind(**{f.name: getattr(problem, f.name) for f in fields(problem)} | changes), present
    finally:
        if gaps and gaps.rows:
            gaps.fill_with_means(whole.weights)


class _TwoOfMany(Problem):
    """Softmax over two classes: each takes half of the log-odds, which halves the ridge penalty."""

    def penalty(self, C: float, l1_ratio: float) -> Penalty:
        penalty = super().penalty(C, l1_ratio)
        return replace(penalty, l2=penalty.l2 / 2)


def _with_absent(values: FloatArray, present: BoolArray, filler: float) -> FloatArray:
    whole = np.full((len(present), values.shape[1]), filler)
    whole[present] = values if len(values) > 1 else np.vstack([-values, values]) / 2
    return whole


def refuse_rare_classes(problem: Problem | PartitionedProblem, fewest: int) -> None:
    if (rare := problem.class_counts < fewest).any():
        raise InputError(
            f"Too rare to split for cross-validation: class {listing(problem.classes[rare])}, with "
            f"fewer than {fewest} rows. Merge such a class with another, or leave it out."
        )
