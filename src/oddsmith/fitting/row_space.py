"""Ridge with far more columns than rows. The answer is a mix of the rows, so fit the mixture."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from oddsmith.fitting.solver import POLISHED_TOL, Solution, Solver
from oddsmith.objective.objective import Objective
from oddsmith.objective.penalty import Penalty
from oddsmith.rows.matrix import Matrix
from oddsmith.rows.rows import Rows
from oddsmith.solvers.driver import Settings, Verdict

MOST_ROWS = 2000


def suits(rows: Rows, penalty: Penalty) -> bool:
    n_rows, n_dense = rows.costs.n_rows, rows.costs.n_dense
    return 2 * n_rows < n_dense and n_rows <= MOST_ROWS and _is_plain_ridge(penalty)


def _is_plain_ridge(penalty: Penalty) -> bool:
    return penalty.is_smooth and bool(penalty.l2[:-1].all())


def solve_in_row_space(
    rows: Rows, penalty_at: Callable[[float], Penalty], Cs: Sequence[float], settings: Settings
) -> Iterator[Solution]:
    """Stops at the first answer that fails a check on the real columns, as extreme scales can."""
    first = penalty_at(Cs[0])
    variances = 1 / first.l2[:-1]
    kernel = rows.design.row_products(variances)
    if not np.isfinite(kernel).all():
        return
    # The kernel is Z Z', and Z's few columns give the same scores for the same penalty.
    factor, pivots, rank, _ = dpstrf(kernel, lower=True)
    factor, pivots = np.tril(factor[:, :rank]), pivots - 1
    few = np.append(np.arange(rank), -1)
    solver = Solver(
        Rows.of(Matrix(factor[np.argsort(pivots)]), rows.targets, centred=False),
        settings._replace(tol=min(settings.tol, POLISHED_TOL)),
    )
    for C in Cs:
        if not (rank and _is_plain_ridge(penalty := penalty_at(C))):
            return
        ridge = np.append(np.full(rank, Cs[0] / C), 0.0)
        solution = solver.solve(Penalty(0 * ridge, ridge, None, penalty.take(few).held))
        mixture = np.zeros((len(solution.coef), len(kernel)))
        mixture[:, pivots[:rank]] = solve_triangular(factor[:rank].T, solution.coef[:, :-1].T).T
        coef = rows.design.sums(mixture) * np.append(variances, 0.0)
        coef[:, -1] = solution.coef[:, -1]
        point = Objective(rows, penalty).at(coef)
        gap = np.square(point.gradient[:, :-1]).sum(axis=0) @ (0.5 / penalty.l2[:-1])
        is_there = gap <= max(settings.tol, POLISHED_TOL) ** 2 * point.value
        if solution.verdict is Verdict.CONVERGED and not is_there:
            return
        yield solution._replace(coef=coef, evaluation=point.evaluation)
