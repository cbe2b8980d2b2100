"""The loss, its gradient and the diagnosis's questions, answered on arrays."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.fitting.solver import solve
from oddsmith.learn.core import checks
from oddsmith.learn.core.arithmetic import LN2, Vector
from oddsmith.learn.core.diagnosis.newton import Optimum
from oddsmith.learn.core.diagnosis.survey import Moments, Survey
from oddsmith.objective.penalty import Penalty
from oddsmith.rows import likelihood
from oddsmith.rows.matrix import Matrix
from oddsmith.rows.rows import Rows
from oddsmith.rows.threads import single_threaded_blas
from oddsmith.solvers.driver import Settings, Verdict

MOST_STEPS = 200


def log_odds(matrix: Matrix, point: Vector) -> FloatArray:
    with np.errstate(invalid="ignore", over="ignore"):
        return matrix.product(np.array([point[:-1]]))[0] + point[-1]


def _refuse_bad_cell(matrix: Matrix) -> None:
    if cell := matrix.first_cell_beyond(checks.LARGEST):
        checks.number(cell.value, f"X at row {cell.row}, column {cell.column}")


class ArraySurvey(Survey):
    widest = 512

    def __init__(self, rows: Rows, l2: float, kind: str, names: Sequence[str] | None) -> None:
        """`rows` must not be centred, because that would change the path of the descent."""
        self.rows, self.matrix = rows, rows.design.matrix
        super().__init__(self.matrix.width, l2, kind, names)

    def loss_and_gradient(self, point: Vector) -> tuple[float, Vector]:
        coef = np.array([point])
        weights = coef[0, :-1]
        with np.errstate(invalid="ignore", over="ignore"):
            if self.kind == "cross_entropy":
                total, sums, _ = self.rows.evaluate(coef)
            else:
                total, sums = self._squared_error(point)
        slopes = sums[0] / self.matrix.n_rows
        # A bad cell spoils the gradient, so good data is spared a pass to look for one.
        if not np.abs(slopes).max() < checks.LARGEST**0.5:
            _refuse_bad_cell(self.matrix)
        slopes[:-1] += self.l2 * weights
        penalty = self.l2 / 2 * float(weights @ weights)
        return total / self.matrix.n_rows + penalty, slopes.tolist()

    def _squared_error(self, point: Vector) -> tuple[float, FloatArray]:
        """The engine fuses only cross-entropy, so this reads the rows twice."""
        q, p = likelihood.probabilities(log_odds(self.matrix, point)[None])
        errors = np.where(self.rows.targets.labels, -q, p)
        slopes = 2 * errors * p * q
        sums = np.append(self.matrix.transposed_product(slopes[None]), slopes.sum())
        return float(errors @ errors), sums[None]

    def loss(self, point: Vector) -> float:
        return self.loss_and_gradient(point)[0]

    def share_of_ones(self, point: Vector) -> float:
        return float(np.mean(log_odds(self.matrix, point) >= 0))

    @cached_property
    def _centred(self) -> Rows:
        """Roughly centred, so that the spread of a column such as a timestamp does not cancel."""
        return Rows.of(self.matrix, self.rows.targets)

    def minimise(self, l2: float) -> Optimum:
        rows, n_rows = self._centred, self.matrix.n_rows
        # The engine sums the rows' losses, where the descent takes their mean.
        ridge = np.append(np.full(self.matrix.width, l2 * n_rows), 0.0)
        # A wrong row costs ln 2 or more, so a sum below that proves that every row is right.
        all_right = 0.0 if l2 else min(LN2, 2e-4 * n_rows)
        settings = Settings(max_iter=MOST_STEPS, watch=lambda _, at: at.value < all_right)
        solution = solve(rows, Penalty(np.zeros_like(ridge), ridge), settings)
        point, separation = rows.uncentred(solution.coef)[0].tolist(), solution.separation
        if separation and separation.n_rows < n_rows:
            return Optimum(point, True, np.flatnonzero(separation.culprits[0, :-1]).tolist())
        return Optimum(point, solution.verdict in (Verdict.RECEDING, Verdict.STOPPED))

    def measure_columns(self) -> Moments:
        design = self._centred.design
        sums = design.moments(np.ones(design.n_rows))
        shifts, squares = sums.plain[:-1] / design.n_rows, sums.squared[:-1] / design.n_rows
        deviations = np.sqrt(np.maximum(squares - shifts**2, 0))
        return Moments((design.centre + shifts).tolist(), deviations.tolist())

    def correlations(self, columns: list[int]) -> list[Vector]:
        rising, places = np.unique(columns, return_inverse=True)
        gram = self._centred.design.gram(np.ones(self.matrix.n_rows), rising) / self.matrix.n_rows
        shifts = gram[-1, places]
        covariances = gram[np.ix_(places, places)] - np.outer(shifts, shifts)
        deviations = np.array(self.moments.deviations)[columns]
        deviations[deviations == 0] = np.inf
        return (covariances / deviations / deviations[:, None]).tolist()

    def eigenvalues(self, matrix: list[Vector]) -> Vector:
        with single_threaded_blas():  # Threads only slow a matrix this small.
            return np.linalg.eigvalsh(matrix).tolist()
