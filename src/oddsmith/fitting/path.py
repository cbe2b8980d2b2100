"""Solve under a run of penalties. A single fit is a path of length one."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.fitting import row_space, working_sets
from oddsmith.fitting.solver import Solution, Solver
from oddsmith.objective.penalty import Penalty
from oddsmith.rows.rows import Rows
from oddsmith.solvers.driver import Settings

PenaltyAt = Callable[[float], Penalty]


def solve_path(
    rows: Rows,
    penalty_at: PenaltyAt,
    Cs: Sequence[float],
    settings: Settings,
    start: FloatArray | None = None,
) -> Iterator[Solution]:
    """Yield a solution for each C. Rising Cs are quickest. Run it inside `solving()`."""
    columns = _able_to_enter(rows, penalty_at, Cs)
    if columns is None:
        return _solve_each(rows, penalty_at, Cs, settings, start)
    solutions = _solve_each(
        rows.take_columns(columns[:-1]),
        lambda C: penalty_at(C).take(columns),
        Cs,
        settings,
        None if start is None else start.take(columns, axis=1),
    )
    return (solution.widened(columns, rows.coef_shape[1]) for solution in solutions)


def _able_to_enter(rows: Rows, penalty_at: PenaltyAt, Cs: Sequence[float]) -> IntArray | None:
    """No residual exceeds 1, so a rare sparse column may be unable ever to outpull its penalty."""
    if len(Cs) == 1 or rows.costs.width - rows.costs.n_dense < 1000:
        return None
    weakest = penalty_at(max(Cs))
    if not weakest.l1.any():
        return None
    hopeless = (rows.moments.absolute < weakest.l1) & weakest.unbounded
    hopeless[0] = False
    return np.flatnonzero(~hopeless) if 2 * hopeless.sum() > len(hopeless) else None


def _solve_each(
    rows: Rows,
    penalty_at: PenaltyAt,
    Cs: Sequence[float],
    settings: Settings,
    start: FloatArray | None,
) -> Iterator[Solution]:
    first, done = penalty_at(Cs[0]), 0
    shortcut: Iterable[Solution] = ()
    if working_sets.suits(rows, first):
        shortcut = working_sets.solve_on_working_sets(rows, penalty_at, Cs, settings, start)
    elif row_space.suits(rows, first):
        shortcut = row_space.solve_in_row_space(rows, penalty_at, Cs, settings)
    for solution in shortcut:
        done, start = done + 1, solution.coef
        yield solution
    solver = Solver(rows, settings)
    for C in Cs[done:]:
        yield solver.solve(first if Cs[0] == C else penalty_at(C), start)
        start = None
