"""Coordinate descent on a quadratic with an L1 penalty and bounds."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.kernels.compiling import kernel


@kernel
def descend(
    block: Array,
    diagonal: Array,
    vectors: Array,
    signs: Array,
    terms: Array,
    x: Array,
    slopes: Array,
    loads: Array,
    sweeps: int,
    accuracy: float,
) -> bool:
    """Improve `x` in place, and say whether a sweep gained under `accuracy` of the total so far.

    The Hessian is `block` for the leading coordinates and `diagonal` for the others, plus
    `vectors @ diag(signs) @ vectors.T`. The smooth part's gradient is `slopes + vectors @ loads`,
    and both are kept up to date. The rows of `terms` are l1, l2, lower and upper.
    """
    n_head, rank = len(block), len(signs)
    l1, l2, lower, upper = terms[0], terms[1], terms[2], terms[3]
    stiffness = np.empty(len(x))
    for j in range(len(x)):
        own = block[j, j] if j < n_head else diagonal[j]
        correction = 0.0
        for r in range(rank):
            correction += signs[r] * vectors[j, r] ** 2
        stiffness[j] = max(own + correction, 1e-12 * own) + l2[j] + 1e-290
    total = 0.0
    for _ in range(sweeps):
        gained = 0.0
        for j in range(len(x)):
            slope = slopes[j] + l2[j] * x[j]
            for r in range(rank):
                slope += vectors[j, r] * loads[r]
            up, down = x[j] - (slope + l1[j]) / stiffness[j], x[j] - (slope - l1[j]) / stiffness[j]
            best = min(max(max(up, 0.0) + min(down, 0.0), lower[j]), upper[j])
            change = best - x[j]
            if change == 0:
                continue
            x[j] = best
            gained += change * change * stiffness[j]
            for r in range(rank):
                loads[r] += change * signs[r] * vectors[j, r]
            if j < n_head:
                for k in range(n_head):
                    slopes[k] += change * block[j, k]
            else:
                slopes[j] += change * diagonal[j]
        total += gained
        if gained <= accuracy * total:
            return True
    return False
