"""Solve under a run of penalties. A single fit is a path of length one."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from oddsmith.arrays import Array, FloatArray, IntArray
from oddsmith.fitting import row_space
from oddsmith.fitting.separation import Separation
from oddsmith.fitting.solver import Solution, Solver
from oddsmith.objective.objective import Objective
from oddsmith.objective.penalty import Penalty
from oddsmith.rows.rows import Rows
from oddsmith.solvers.driver import Settings, Verdict

FEWEST_TO_SCREEN = 400
LONGEST_BATCH = 12


def solve_path(
    rows: Rows,
    penalty_at: Callable[[float], Penalty],
    Cs: Sequence[float],
    settings: Settings,
    start: FloatArray | None = None,
) -> Iterator[Solution]:
    """Yield a solution for each C. Rising Cs are quickest. Run it inside `solving()`."""
    first, done = penalty_at(Cs[0]), 0
    shortcut: Iterable[Solution] = ()
    if _is_wide(rows) and first.l1.any():
        shortcut = _WorkingSets(rows, penalty_at, settings, start).solve(Cs)
    elif row_space.suits(rows, first):
        shortcut = row_space.solve_in_row_space(rows, penalty_at, Cs, settings)
    for solution in shortcut:
        done, start = done + 1, solution.coef
        yield solution
    solver = Solver(rows, settings)
    for C in Cs[done:]:
        yield solver.solve(first if Cs[0] == C else penalty_at(C), start)
        start = None


def _is_wide(rows: Rows) -> bool:
    """Whether a few columns are much cheaper to work on. Frequent sparse ones hold most entries."""
    costs = rows.costs
    n_entries = costs.entries_per_row * costs.n_rows
    is_light = costs.n_dense * costs.n_rows > n_entries or 20 * costs.width > n_entries
    return costs.width >= FEWEST_TO_SCREEN and is_light


class _WorkingSets:
    """Solves on a copy of the columns that matter, then tests the answer on all of them.

    Several penalties share a working set, and one read of the matrix tests them together.
    """

    def __init__(
        self,
        rows: Rows,
        penalty_at: Callable[[float], Penalty],
        settings: Settings,
        start: FloatArray | None,
    ) -> None:
        self._rows, self._penalty_at, self._settings = rows, penalty_at, settings
        self._start = start

    def solve(self, Cs: Sequence[float]) -> Iterator[Solution]:
        """Stops early once the working set is too large a share of the columns to be of help."""
        rows, penalty = self._rows, self._penalty_at(Cs[0])
        objective = Objective(rows, penalty)
        coef = objective.null_coef() if self._start is None else penalty.feasible(self._start)
        gradient = objective.at(coef).checked().evaluation.gradient
        columns, batch_size, misses, wasted = np.empty(0, np.intp), 4, 0, 0
        while len(Cs):
            penalties = [self._penalty_at(C) for C in Cs[:batch_size]]
            pull = penalties[-1].pull(coef, gradient).max(axis=0)
            # Only a set that grows is sure to end up with every column that it needs.
            pull[columns if misses > 4 else []] = np.inf
            columns = _most_pulled(pull)
            if 3 * len(columns) > len(pull) or not penalties[-1].l1.any():
                return
            # While many columns are still knocking, a rough answer is enough to rank the rest.
            is_rough = (
                len(penalties) == 1 and misses <= 4 and np.count_nonzero(pull > 1) > len(columns)
            )
            solutions = self._solve_on(columns, penalties, coef, is_rough)
            gradients = rows.gradients([solution.evaluation for solution in solutions])
            for penalty, solution, gradient in zip(penalties, solutions, gradients, strict=True):
                coef = solution.coef
                if is_rough or self._misses_columns(penalty, solution, gradient, columns):
                    batch_size, misses = max(batch_size // 2, 1), misses + 1
                    wasted += solution.iterations
                    break
                yield solution._replace(iterations=solution.iterations + wasted)
                Cs, misses, wasted = Cs[1:], 0, 0
            else:
                batch_size = min(batch_size + 2, LONGEST_BATCH)

    def _solve_on(
        self, columns: IntArray, penalties: list[Penalty], start: FloatArray, is_rough: bool
    ) -> list[Solution]:
        settings = self._settings._replace(
            polish=False, tol=0.05 if is_rough else self._settings.tol
        )
        solver = Solver(self._rows.take_columns(columns[:-1]), settings)
        starts = [start.take(columns, axis=1), *[None] * (len(penalties) - 1)]
        return [
            _widened(solver.solve(penalty.take(columns), first), columns, start.shape[1])
            for penalty, first in zip(penalties, starts, strict=True)
        ]

    def _misses_columns(
        self, penalty: Penalty, solution: Solution, gradient: FloatArray, columns: IntArray
    ) -> bool:
        if solution.verdict is not Verdict.CONVERGED:
            return False
        # What a column could gain is second order in its excess, so this stays within tol squared.
        suspects = np.abs(gradient).max(axis=0) > penalty.l1 * (1 + self._settings.tol / 10)
        if penalty.bounds is not None:
            suspects &= penalty.pull(solution.coef, gradient).max(axis=0) > 1
        suspects[columns] = False
        return bool(suspects.any())


def _most_pulled(pull: FloatArray) -> IntArray:
    """The columns in use and the intercept, and those next in line, in rising order."""
    pull[-1] = np.inf
    n_used = np.count_nonzero(pull == np.inf)
    count = min(n_used + max(100, n_used), len(pull) - 1)
    return np.sort(np.argpartition(-pull, count)[:count])


def _widened(solution: Solution, columns: IntArray, width: int) -> Solution:
    def widen(values: Array) -> Array:
        whole = np.zeros((*values.shape[:-1], width), values.dtype)
        whole[..., columns] = values
        return whole

    redundant, separation = solution.redundant, solution.separation
    return solution._replace(
        coef=widen(solution.coef),
        redundant=None if redundant is None else widen(redundant),
        separation=separation and Separation(*map(widen, separation[:3]), separation.n_rows),
    )
