"""Steps on a quadratic with an L1 penalty and bounds.

The model is (block, diagonal, vectors, signs, terms). Its Hessian is `block` for the leading
coordinates and `diagonal` for the others, plus `vectors @ diag(signs) @ vectors.T`. The rows of
`terms` are l1, l2, lower and upper. The state is (x, slopes, loads): the loss's gradient at x is
`slopes + vectors @ loads`, and every step keeps it so.
"""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.kernels.compiling import kernel

Arrays = tuple[Array, ...]


@kernel
def _slope(vectors: Array, l2: Array, x: Array, slopes: Array, loads: Array, j: int) -> float:
    slope = slopes[j] + l2[j] * x[j]
    for r in range(len(loads)):
        slope += vectors[j, r] * loads[r]
    return slope


@kernel
def descend(
    model: Arrays, state: Arrays, sweeps: int, accuracy: float, total: float
) -> tuple[bool, float]:
    """Coordinate descent. Adds its gain to `total`, and says if a sweep gained under that share."""
    block, diagonal, vectors, signs, terms = model
    x, slopes, loads = state
    l1, l2, lower, upper = terms[0], terms[1], terms[2], terms[3]
    stiffness = np.empty(len(x))
    for j in range(len(x)):
        own = block[j, j] if j < len(block) else diagonal[j]
        correction = 0.0
        for r in range(len(signs)):
            correction += signs[r] * vectors[j, r] ** 2
        stiffness[j] = max(own + correction, 1e-12 * own) + l2[j] + 1e-290
    for _ in range(sweeps):
        gained = 0.0
        for j in range(len(x)):
            slope = _slope(vectors, l2, x, slopes, loads, j)
            up, down = x[j] - (slope + l1[j]) / stiffness[j], x[j] - (slope - l1[j]) / stiffness[j]
            best = min(max(max(up, 0.0) + min(down, 0.0), lower[j]), upper[j])
            if best != x[j]:
                gained += (best - x[j]) ** 2 * stiffness[j]
                _move(block, diagonal, vectors, signs, x, slopes, loads, j, best)
        total += gained
        if gained <= accuracy * total:
            return True, total
    return False, total


@kernel
def _move(
    block: Array,
    diagonal: Array,
    vectors: Array,
    signs: Array,
    x: Array,
    slopes: Array,
    loads: Array,
    j: int,
    to: float,
) -> None:
    change, x[j] = to - x[j], to
    for r in range(len(signs)):
        loads[r] += change * signs[r] * vectors[j, r]
    if j >= len(block):
        slopes[j] += change * diagonal[j]
        return
    for k in range(len(block)):
        slopes[k] += change * block[j, k]


@kernel
def _walls(terms: Array, x: Array, j: int) -> tuple[float, float]:
    """How far x[j] can go each way before it meets a bound or the L1 penalty's corner."""
    floor = max(terms[2, j], 0.0) if terms[0, j] > 0 and x[j] >= 0 else terms[2, j]
    ceiling = min(terms[3, j], 0.0) if terms[0, j] > 0 and x[j] <= 0 else terms[3, j]
    return floor, ceiling


@kernel
def free_system(model: Arrays, state: Arrays) -> Arrays:
    """The block's coordinates that are at no wall, their Hessian's upper half, and their slopes."""
    block, _, vectors, signs, terms = model
    x, slopes, loads = state
    free, size = np.empty(len(block), np.int64), 0
    for j in range(len(block)):
        floor, ceiling = _walls(terms, x, j)
        free[size] = j
        size += floor < x[j] < ceiling
    matrix, pulls = np.zeros((size, size)), np.empty(size)
    corrections = np.empty((len(signs), size))
    for a in range(size):
        j = free[a]
        pulls[a] = _slope(vectors, terms[1], x, slopes, loads, j) + terms[0, j] * np.sign(x[j])
        for r in range(len(signs)):
            corrections[r, a] = vectors[j, r]
    for a in range(size):
        line, row, later = block[free[a]], matrix[a, a:], free[a:]
        for b in range(size - a):
            row[b] = line[np.uint64(later[b])]
        for r in range(len(signs)):
            load, others = signs[r] * corrections[r, a], corrections[r, a:]
            for b in range(size - a):
                row[b] += load * others[b]
        row[0] = abs(row[0]) + terms[1, free[a]]
    return free[:size], matrix, pulls


@kernel
def advance(model: Arrays, state: Arrays, system: Arrays, step: Array) -> bool:
    """Follow the free coordinates' Newton step, each as far as its wall. Says if none met one."""
    block, diagonal, vectors, signs, terms = model
    x, slopes, loads = state
    free, matrix, pulls = system
    walls, room, first_wall = np.empty(len(free)), np.empty(len(free)), 1.0
    for a in range(len(free)):
        floor, ceiling = _walls(terms, x, free[a])
        walls[a] = ceiling if step[a] > 0 else floor
        room[a] = (walls[a] - x[free[a]]) / step[a] if step[a] else np.inf
        first_wall = min(first_wall, room[a])
    # Stopping many at their walls at once is quicker than stopping at the first, if it is downhill.
    fraction, change = 1.0, np.empty(len(free))
    while fraction > first_wall:
        rise = 0.0
        for a in range(len(free)):
            change[a] = min(fraction, room[a]) * step[a]
        for a in range(len(free)):
            row, later, bend = matrix[a, a:], change[a:], 0.0
            for b in range(len(row)):
                bend += row[b] * later[b]
            rise += change[a] * (pulls[a] + bend - row[0] * change[a] / 2)
        if rise < 0:
            break
        fraction = max(fraction / 3, first_wall) if fraction > 0.05 else first_wall
    for a in range(len(free)):
        to = walls[a] if room[a] <= fraction else x[free[a]] + fraction * step[a]
        _move(block, diagonal, vectors, signs, x, slopes, loads, free[a], to)
    return first_wall == 1.0
