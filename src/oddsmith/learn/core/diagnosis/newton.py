"""A second opinion: how low the loss can go, by Newton's method."""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from oddsmith.learn.core.arithmetic import Matrix, Vector, dot
from oddsmith.learn.core.diagnosis.matrices import moved, solve, times
from oddsmith.learn.core.model import cross_entropy, sigmoid
from oddsmith.learn.core.scaling import mean, rescale


class Optimum(NamedTuple):
    point: Vector
    #: No penalty, and the loss falls for ever along some line. `point` is far out along it.
    separable: bool = False
    #: If only some rows can be separated, the columns whose weights grow along that line.
    growing: Sequence[int] = ()


def minimise(
    rows: Matrix, labels: list[int], l2: float, means: Vector, deviations: Vector
) -> Optimum:
    """Minimise the penalised cross-entropy, in units where no column's curvature passes 1."""
    scales = [sqrt(s * s + l2) or 1.0 for s in deviations]
    # Negating the rows labelled 0 turns log-odds into margins: above 0 is right, for any row.
    signed = [
        [x if label else -x for x in (*row, 1.0)]
        for row, label in zip(rescale(rows, means, scales), labels, strict=True)
    ]
    found = _Newton(signed, [l2 / s / s for s in scales] + [0.0]).run()
    *scaled, bias = found.point
    weights = [weight / scale for weight, scale in zip(scaled, scales, strict=True)]
    return found._replace(point=[*weights, bias - dot(weights, means)])


class _Newton:
    def __init__(self, rows: Matrix, penalties: Vector) -> None:
        self.rows, self.penalties = rows, penalties
        self.columns = [list(column) for column in zip(*rows, strict=True)]

    def run(self) -> Optimum:
        point, endless, all_right = [0.0] * len(self.columns), None, False
        loss = self.loss(point)
        for _ in range(60):
            step = self.step(point)
            if not any(self.penalties):
                endless = step if self.harms_no_row(step) else endless
                all_right = all_right or min(times(self.rows, point)) > 0
            for size in (0.5**halvings for halvings in range(30)):
                ahead = moved(point, size, step)
                if (fall := loss - self.loss(ahead)) > 0:
                    point, loss = ahead, loss - fall
                    break
            if fall < (1e-6 if endless or all_right else 1e-13):
                break
        if all_right or not endless:
            return Optimum(point, all_right)
        sizes = [abs(change) for change in endless[:-1]]
        return Optimum(point, True, [j for j, size in enumerate(sizes) if size > max(sizes) / 100])

    def loss(self, point: Vector) -> float:
        fit = mean([cross_entropy(margin, 1) for margin in times(self.rows, point)])
        return fit + dot(self.penalties, [value * value for value in point]) / 2

    def step(self, point: Vector) -> Vector:
        """Solve Hessian * step = -gradient."""
        wrong = [sigmoid(-margin) for margin in times(self.rows, point)]

        def gather(per_row: Vector, penalised: Vector) -> Vector:
            sums = zip(times(self.columns, per_row), self.penalties, penalised, strict=True)
            return [total / len(per_row) + penalty * value for total, penalty, value in sums]

        def hessian_times(vector: Vector) -> Vector:
            changes = zip(wrong, times(self.rows, vector), strict=True)
            return gather([q * (1 - q) * change for q, change in changes], vector)

        return solve(hessian_times, gather(wrong, [-value for value in point]), precision=1e-4)

    def harms_no_row(self, step: Vector) -> bool:
        """Whether the step raises some margins and lowers none, so that it can repeat for ever."""
        changes = times(self.rows, step)
        return max(changes) > 0.5 and min(changes) > -1e-6
