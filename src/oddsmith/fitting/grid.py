"""Default values of C, in the data's own units."""

from dataclasses import replace

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.errors import InputError
from oddsmith.fitting.problem import BaseProblem
from oddsmith.fitting.solver import Solver
from oddsmith.objective.objective import Objective
from oddsmith.solvers.driver import Settings

# No ridge penalty makes a coefficient zero, so its path starts as if l1_ratio were this.
LEAST_L1_RATIO = 1e-3


def path_grid(problem: BaseProblem, l1_ratio: float, count: int) -> FloatArray:
    """Rising from the largest C at which every penalised coefficient is zero, as glmnet's does."""
    first = 1 / _entry_points(problem).max() * max(l1_ratio, LEAST_L1_RATIO)
    return np.geomspace(first, first * _span(problem), count)


def search_grid(problem: BaseProblem, l1_ratios: list[float], count: int) -> FloatArray:
    """A range that holds the best C on most data, whichever of these ratios is used."""
    unit, reach = problem.penalty(1.0, 0.5), problem.rows.moments.reach()
    counted = (unit.l1 > 0) & (reach > 0)
    if not counted.any():
        return np.geomspace(1e-3, 10.0, count)
    ends = []
    if min(l1_ratios) < LEAST_L1_RATIO:
        # C is a prior variance. At these, a typical entry moves the log-odds by 0.03 and by 3.
        sizes = reach[counted] ** 2 / (2 * unit.l2[counted])
        small, large = np.log10(np.quantile(sizes, [0.1, 0.75], method="nearest")).round()
        # Whole powers of ten keep the grid from following the details of any one row.
        weight = np.trunc(np.log10(problem.rows.class_totals.sum() / problem.rows.costs.n_rows))
        ends += [10 ** (-3 - large - weight), 10 ** (1 - small - weight)]
    if lasso_ratios := [ratio for ratio in l1_ratios if ratio >= LEAST_L1_RATIO]:
        entries, sizes = _entry_points(problem), reach[counted] / (2 * unit.l1[counted])
        # Columns in small units enter late, however much they matter.
        last = (entries[counted] / sizes).max() * np.quantile(sizes, 0.1, method="nearest")
        late = min(last, entries.max()) or entries.max()
        ends += [min(lasso_ratios) / entries.max(), max(lasso_ratios) / late * _span(problem)]
    return (
        np.geomspace(min(ends), max(ends), count) if count > 1 else np.sqrt([min(ends) * max(ends)])
    )


def _span(problem: BaseProblem) -> float:
    return 1e4 if problem.rows.costs.n_rows > problem.rows.costs.width else 1e2


def _entry_points(problem: BaseProblem) -> FloatArray:
    """For each column, the L1 strength below which it would leave zero if no other had."""
    unit, rows = problem.penalty(1.0, 1.0), problem.rows
    if not unit.l1.any():
        raise InputError("Every penalty_factor is 0, so there is no penalty to vary.")
    penalty = unit.holding(np.broadcast_to(unit.l1 > 0, rows.coef_shape))
    coef = Objective(rows, penalty).null_coef()
    if rows.targets.offset is not None or unit.unpenalised[:-1].any() or coef[:, :-1].any():
        coef = Solver(rows, Settings(tol=1e-7)).solve(replace(penalty, l1=0 * unit.l1), coef).coef
    point = Objective(rows, unit).at(coef).checked()
    pull = np.where(unit.l1 > 0, unit.pull(0 * coef, point.gradient), 0.0).max(axis=0)
    # The margin keeps rounding from letting the first column in. With no pull, any C will do.
    return pull * (1 + 1e-9) if pull.any() else (unit.l1 > 0) * 1.0
