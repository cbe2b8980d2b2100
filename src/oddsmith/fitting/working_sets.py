"""The lasso on wide data: solve on a copy of the columns that matter, then test on all of them.

Several penalties share a working set, and one read of the matrix tests them together.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.fitting.solver import Solution, Solver
from oddsmith.objective.objective import Objective
from oddsmith.objective.penalty import Penalty
from oddsmith.rows.rows import Rows
from oddsmith.solvers.driver import Settings, Verdict

FEWEST_COLUMNS = 400
LONGEST_BATCH = 14
# Each round drops the columns that did not get in. After this many, the set only grows.
FREE_ROUNDS = 8
ROUGH_TOL, ROUGH_STEPS = 0.05, 2
# Beside the columns in use, a set has room for this many more, or this share of them.
ROOM, SHARE = 120, 0.6


def suits(rows: Rows, penalty: Penalty) -> bool:
    """Whether a few columns are much cheaper to work on. Frequent sparse ones hold most entries."""
    costs = rows.costs
    n_entries = costs.entries_per_row * costs.n_rows
    is_light = costs.n_dense * costs.n_rows > n_entries or 20 * costs.width > n_entries
    return costs.width >= FEWEST_COLUMNS and is_light and bool(penalty.l1.any())


def solve_on_working_sets(
    rows: Rows,
    penalty_at: Callable[[float], Penalty],
    Cs: Sequence[float],
    settings: Settings,
    start: FloatArray | None,
) -> Iterator[Solution]:
    """Stops early once the working set is too large a share of the columns to be of help."""
    objective = Objective(rows, penalty_at(Cs[0]))
    coef = objective.null_coef() if start is None else objective.penalty.feasible(start)
    gradient = objective.at(coef).checked().evaluation.gradient
    columns: IntArray = np.empty(0, np.intp)
    batch_size, misses, wasted = 6, 0, 0
    while len(Cs):
        penalties = [penalty_at(C) for C in Cs[:batch_size]]
        pull = penalties[-1].pull(coef, gradient).max(axis=0)
        if misses > FREE_ROUNDS:
            pull[columns] = np.inf
        columns = _most_pulled(pull)
        if 3 * len(columns) > len(pull) or not penalties[-1].l1.any():
            return
        # While more columns knock than there is room for, a rough answer is enough to rank them.
        is_crowded = (pull > 1).sum() > len(columns)
        is_rough = is_crowded and len(penalties) == 1 and misses <= FREE_ROUNDS
        accuracy = (_roughly(settings) if is_rough else settings)._replace(polish=False)
        solutions = _solve_on(rows, columns, penalties, accuracy, coef)
        gradients = rows.gradients([solution.evaluation for solution in solutions])
        for penalty, solution, gradient in zip(penalties, solutions, gradients, strict=True):
            coef = solution.coef
            if is_rough or _lacks_columns(columns, penalty, solution, gradient, settings.tol):
                batch_size, misses = max(batch_size * 2 // 3, 1), misses + 1
                wasted += solution.iterations
                break
            yield solution._replace(iterations=solution.iterations + wasted)
            Cs, misses, wasted = Cs[1:], 0, 0
        else:
            batch_size = min(batch_size + 2, LONGEST_BATCH)


def _roughly(settings: Settings) -> Settings:
    steps = ROUGH_STEPS if settings.max_iter is None else min(settings.max_iter, ROUGH_STEPS)
    return settings._replace(tol=ROUGH_TOL, max_iter=steps)


def _most_pulled(pull: FloatArray) -> IntArray:
    """The columns in use and the intercept, and those next in line, in rising order."""
    pull[-1] = np.inf
    n_used = int((pull == np.inf).sum())
    count = min(n_used + max(ROOM, int(SHARE * n_used)), len(pull) - 1)
    return np.sort(np.argpartition(-pull, count)[:count])


def _solve_on(
    rows: Rows, columns: IntArray, penalties: list[Penalty], settings: Settings, start: FloatArray
) -> list[Solution]:
    solver = Solver(rows.take_columns(columns[:-1]), settings)
    starts = [start.take(columns, axis=1), *[None] * (len(penalties) - 1)]
    return [
        solver.solve(penalty.take(columns), first).widened(columns, start.shape[1])
        for penalty, first in zip(penalties, starts, strict=True)
    ]


def _lacks_columns(
    columns: IntArray, penalty: Penalty, solution: Solution, gradient: FloatArray, tol: float
) -> bool:
    if solution.verdict not in (Verdict.CONVERGED, Verdict.RECEDING):
        return False
    # What a column could gain is second order in its excess, so this stays within tol squared.
    suspects = np.abs(gradient).max(axis=0) > penalty.l1 * (1 + tol / 10)
    if penalty.bounds is not None:
        suspects &= penalty.pull(solution.coef, gradient).max(axis=0) > 1
    suspects[columns] = False
    return bool(suspects.any())
