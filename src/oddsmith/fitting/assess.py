"""Choose a penalty, fit, and score held-out rows in a way that the choice cannot flatter.

The rows are dealt into five parts. Each part is scored by a fit to the other four, at the C that
cross-validation among those four picks. A fit that leaves out two parts serves both of them.
"""

from collections.abc import Callable
from itertools import combinations, count
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.fitting.fit import Fit, fit_model
from oddsmith.fitting.folds import Fold, FoldFit, fit_fold, refuse_rare_classes
from oddsmith.fitting.grid import search_grid
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.search import Search
from oddsmith.rows.design import Targets
from oddsmith.solvers.driver import Settings

PARTS, GRID_SIZE = 5, 10
# Above this, one part is enough to hold out.
MANY_ROWS = 50_000
# Fits that only rank penalties need fewer digits.
RANKING = Settings(tol=1e-3, polish=False)


class Assessment(NamedTuple):
    fit: Fit
    """To all the rows."""
    C: float
    held_out: IntArray
    """The rows that were scored: all of them, or one part of many."""
    log_odds: FloatArray
    """Theirs, in the shape that `Model.log_odds` gives."""
    baseline: FloatArray
    """The same from the classes' shares alone."""


def assess(
    problem: Problem,
    C: float | None = None,
    l1_ratio: float = 0.0,
    progress: Callable[[float], None] = lambda share: None,
) -> Assessment:
    """`C` is chosen if it is None. `progress` hears the share of the work that is done."""
    refuse_rare_classes(problem, 3 if C is None and len(problem.classes) == 2 else 2)
    parts = _deal(problem.targets)
    outer = range(1 if len(parts) > MANY_ROWS else min(PARTS, len(parts)))
    held_out = np.flatnonzero(parts < len(outer))
    scores, baseline = np.empty((2, problem.rows.coef_shape[0], len(parts)))
    with problem.solving():
        choices: list[tuple[float, FloatArray | None]]
        if C is None:
            choices = _choose(problem, parts, outer, l1_ratio, lambda share: progress(0.8 * share))
        else:
            choices = [(C, None)] * (len(outer) + 1)
        for part, (part_C, start) in zip(outer, choices, strict=False):
            fold = _leaving_out(parts, part)
            (fitted,) = fit_fold(problem, fold, [part_C], l1_ratio, Settings(), start)
            scores[:, fold.test] = fitted.scores
            baseline[:, fold.test] = _shares_as_scores(problem.targets.take(fold.train))
            progress(1 - (0.2 if C is None else 1) * (len(outer) - part) / (len(outer) + 1))
    C = choices[-1][0]
    fit = fit_model(problem, C, l1_ratio, Settings(), fitted.coef if np.isfinite(C) else None)
    progress(1.0)
    pick = (0, held_out) if len(scores) == 1 else (slice(None), held_out)
    return Assessment(fit, C, held_out, scores[pick].T, baseline[pick].T)


def _choose(
    problem: Problem,
    parts: IntArray,
    outer: range,
    l1_ratio: float,
    progress: Callable[[float], None],
) -> list[tuple[float, FloatArray | None]]:
    """A C and a start for each outer part, and then for all the rows."""
    pairs = [pair for pair in combinations(range(PARTS), 2) if pair[0] in outer]
    left_out: list[tuple[int, ...]] = [*pairs, *((part,) for part in outer if len(outer) > 1)]
    folds = [_leaving_out(parts, *numbers) for numbers in left_out]
    tested = [(problem.targets.take(fold.test), parts[fold.test]) for fold in folds]
    done = count(1)

    def loss_by_part(number: int, fit: FoldFit) -> FloatArray:
        progress(min(next(done) / (len(folds) * GRID_SIZE), 1.0))
        targets, tested_parts = tested[number]
        return np.bincount(tested_parts, targets.losses(fit.scores), PARTS).astype(float)

    def curves() -> list[FloatArray]:
        losses = np.array(search.marks())[:, 0]
        nested = [
            -np.sum(
                [losses[i, :, sum(pair) - part] for i, pair in enumerate(pairs) if part in pair],
                axis=0,
            )
            for part in outer
        ]
        return [*nested, -losses[len(pairs) :].sum(axis=(0, 2)) if len(outer) > 1 else nested[0]]

    search = Search(problem, folds, [l1_ratio], RANKING, loss_by_part)
    search.add(search_grid(problem, [l1_ratio], GRID_SIZE).tolist())
    search.grow(curves)
    best = [int(np.argmax(curve)) for curve in curves()]
    sources = [next(i for i, pair in enumerate(pairs) if part in pair) for part in [*outer, 0]]
    return [
        (search.Cs[place], search.trials[source][0][place].coef)
        for place, source in zip(best, sources, strict=True)
    ]


def _deal(targets: Targets) -> IntArray:
    """Shuffle, the same way in every run, and deal each class's rows round the parts in turn."""
    order = np.random.default_rng(0).permutation(len(targets.labels))
    piles = targets.labels.astype(np.uint16)
    if targets.weights is not None:
        piles[targets.weights == 0] = targets.n_classes
    order = order[np.argsort(piles[order], kind="stable")]
    parts = np.empty(len(order), np.int8)
    parts[order] = np.arange(len(order)) % PARTS
    return parts


def _leaving_out(parts: IntArray, *numbers: int) -> Fold:
    is_out = np.isin(np.arange(PARTS), numbers)[parts]
    return Fold(np.flatnonzero(~is_out), np.flatnonzero(is_out))


def _shares_as_scores(targets: Targets) -> FloatArray:
    totals = targets.class_totals()
    logs = np.log(np.where(totals > 0, totals, totals.sum() / len(targets.labels) / 2))[:, None]
    return logs[1:] - logs[:1] if len(logs) == 2 else logs
