"""Choose a penalty, fit, and score held-out rows in a way that the choice cannot flatter.

The rows are dealt into five parts. Each part is scored by a fit to the other four, at the C that
cross-validation among those four picks. A fit that leaves out two parts serves both of them.
"""

from collections.abc import Callable
from itertools import combinations, count
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.fitting.fit import Fit, fit_model
from oddsmith.fitting.folds import refuse_rare_classes
from oddsmith.fitting.grid import search_grid
from oddsmith.fitting.holding_out import MANY_ROWS, PARTS, PartsInBlocks, PartsInMemory
from oddsmith.fitting.partitioned import PartitionedProblem
from oddsmith.fitting.problem import BaseProblem, Problem
from oddsmith.fitting.search import Search
from oddsmith.rows.block import joined
from oddsmith.rows.design import Targets
from oddsmith.solvers.driver import Settings

GRID_SIZE = 10
# Fits that only rank penalties need fewer digits.
RANKING = Settings(tol=1e-3, polish=False)


class Assessment(NamedTuple):
    fit: Fit
    """To all the rows."""
    C: float
    held_out: IntArray
    """The rows that were scored: all of them, or one part of many."""
    targets: Targets
    log_odds: FloatArray
    """Theirs, in the shape that `Model.log_odds` gives."""
    baseline: FloatArray
    """The same from the classes' shares alone."""


def assess(
    problem: Problem | PartitionedProblem,
    C: float | None = None,
    l1_ratio: float = 0.0,
    progress: Callable[[float], None] = lambda share: None,
) -> Assessment:
    """`C` is chosen if it is None. `progress` hears the share of the work that is done."""
    refuse_rare_classes(problem, 3 if C is None and len(problem.classes) == 2 else 2)
    parts: Any = PartsInMemory(problem) if isinstance(problem, Problem) else PartsInBlocks(problem)
    n_rows, scored, baselines = problem.rows.costs.n_rows, [], []
    outer = range(1 if n_rows > MANY_ROWS else min(PARTS, n_rows))
    with problem.solving():
        choices: list[tuple[float, FloatArray | None]]
        if C is None:
            choices = _choose(problem, parts, outer, l1_ratio, lambda share: progress(0.8 * share))
        else:
            choices = [(C, None)] * (len(outer) + 1)
        for part, (part_C, start) in zip(outer, choices, strict=False):
            fold = parts.fold(part)
            (fitted,) = fold.fits(problem, [part_C], l1_ratio, Settings(), start)
            scored.append(parts.scored(fold, fitted))
            shares = _shares_as_scores(parts.training_totals(fold), n_rows * (1 - 1 / PARTS))
            baselines.append(np.broadcast_to(shares, scored[-1].scores.shape))
            progress(1 - (0.2 if C is None else 1) * (len(outer) - part) / (len(outer) + 1))
    C = choices[-1][0]
    fit = fit_model(problem, C, l1_ratio, Settings(), fitted.coef if np.isfinite(C) else None)
    progress(1.0)
    rows, targets, scores = zip(*scored, strict=True)
    held_out = np.concatenate(rows)
    order = held_out.argsort()
    pick = (0 if len(scores[0]) == 1 else slice(None), order)
    log_odds, baseline = (np.hstack(each)[pick].T for each in (scores, baselines))
    return Assessment(fit, C, held_out[order], joined(targets).take(order), log_odds, baseline)


def _choose(
    problem: BaseProblem,
    parts: Any,
    outer: range,
    l1_ratio: float,
    progress: Callable[[float], None],
) -> list[tuple[float, FloatArray | None]]:
    """A C and a start for each outer part, and then for all the rows."""
    pairs = [pair for pair in combinations(range(PARTS), 2) if pair[0] in outer]
    left_out: list[tuple[int, ...]] = [*pairs, *((part,) for part in outer if len(outer) > 1)]
    folds = [parts.fold(*numbers) for numbers in left_out]
    done = count(1)

    def loss_by_part(number: int, fit: Any) -> FloatArray:
        progress(min(next(done) / (len(folds) * GRID_SIZE), 1.0))
        return parts.losses(folds[number], fit)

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
    is_level = len(outer) == 1 and not l1_ratio
    best = [_most_central(each) if is_level else int(each.argmax()) for each in curves()]
    sources = [next(i for i, pair in enumerate(pairs) if part in pair) for part in [*outer, 0]]
    return [
        (search.Cs[place], search.trials[source][0][place].coef)
        for place, source in zip(best, sources, strict=True)
    ]


def _most_central(curve: FloatArray) -> int:
    """On many rows most ridge penalties tie, and the fits' own small errors should not pick one."""
    tied = np.flatnonzero(curve >= curve.max() * (1 + 10 * RANKING.tol**2))
    return int(tied[np.abs(tied - len(curve) // 2).argmin()])


def _shares_as_scores(totals: FloatArray, n_rows: float) -> FloatArray:
    """An absent class counts as half a row."""
    logs = np.log(np.where(totals > 0, totals, totals.sum() / n_rows / 2))[:, None]
    return logs[1:] - logs[:1] if len(logs) == 2 else logs
