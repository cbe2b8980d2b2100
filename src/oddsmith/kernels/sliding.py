"""Follow a Newton step to the first wall, pin that coordinate, turn, and go on.

Each pin takes a rank of one from the inverse Hessian, so one factorisation serves them all.
"""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.kernels.compiling import kernel


@kernel
def _inverse_column(upper: Array, j: int, column: Array) -> None:
    """Solve U'U column = the j-th unit vector."""
    for i in range(len(column)):
        column[i] = i == j
    for i in range(j, len(column)):
        column[i] /= upper[i, i]
        value, line, later = column[i], upper[i, i + 1 :], column[i + 1 :]
        for k in range(len(later)):
            later[k] -= value * line[k]
    for i in range(len(column) - 1, -1, -1):
        value, line, later = column[i], upper[i, i + 1 :], column[i + 1 :]
        for k in range(len(later)):
            value -= line[k] * later[k]
        column[i] = value / upper[i, i]


@kernel
def slide(upper: Array, ahead: Array, low: Array, high: Array, route: Array) -> tuple[int, bool]:
    """Fill `route` with corners. Say how many, and whether that is its end. `ahead` is used up."""
    size, pins = len(ahead), np.empty(route.shape)
    place, is_free = np.zeros(size), np.ones(size)
    for count in range(len(route)):
        first, fraction = -1, 1.0
        for i in range(size):
            room = ((high[i] if ahead[i] > 0 else low[i]) - place[i]) / ahead[i]
            if ahead[i] and room < fraction:
                first, fraction = i, max(room, 0.0)
        for i in range(size):
            wall = high[i] if ahead[i] > 0 else low[i]
            route[count, i] = place[i] = wall if i == first else place[i] + fraction * ahead[i]
        if first < 0:
            return count + 1, True
        pin = pins[count]
        _inverse_column(upper, first, pin)
        for earlier in range(count):
            load = pins[earlier, first]
            for i in range(size):
                pin[i] -= load * pins[earlier, i]
        if not pin[first] > 0:
            return count + 1, False
        turn, scale, is_free[first] = ahead[first] / pin[first], pin[first] ** -0.5, 0.0
        for i in range(size):
            ahead[i] = (1 - fraction) * (ahead[i] - turn * pin[i]) * is_free[i]
            pin[i] *= scale
    return len(route), False
