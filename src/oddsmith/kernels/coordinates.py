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
def find_free(terms: Array, x: Array, free: Array, low: Array, high: Array) -> int:
    """List the first `len(free)` coordinates that are at no wall, and their steps to each."""
    size = 0
    for j in range(len(free)):
        floor, ceiling = _walls(terms, x, j)
        free[size], low[size], high[size] = j, floor - x[j], ceiling - x[j]
        size += floor < x[j] < ceiling
    return size


@kernel
def fill_system(model: Arrays, state: Arrays, free: Array, matrix: Array, pulls: Array) -> None:
    """The upper half of the free coordinates' Hessian, and their slopes."""
    block, _, vectors, signs, terms = model
    x, slopes, loads = state
    size = len(free)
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


@kernel
def advance(model: Arrays, state: Arrays, free: Array, step: Array) -> None:
    """Move the free coordinates. One that reaches a wall lands on it exactly."""
    block, diagonal, vectors, signs, terms = model
    x, slopes, loads = state
    for a in range(len(free)):
        j = free[a]
        floor, ceiling = _walls(terms, x, j)
        to = floor if step[a] <= floor - x[j] else x[j] + step[a]
        to = ceiling if step[a] >= ceiling - x[j] else to
        _move(block, diagonal, vectors, signs, x, slopes, loads, j, to)
