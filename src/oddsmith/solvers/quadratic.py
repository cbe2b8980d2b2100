"""Minimise a quadratic model with an L1 penalty and bounds.

Coordinate descent finds which coefficients are free, and a Cholesky step then puts them in place,
which descent alone does slowly among correlated columns.
"""

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.kernels.coordinates import Arrays, advance, descend, free_system
from oddsmith.objective.cholesky import Cholesky

ROUNDS, SWEEPS, ACCURACY = 8, 12, 1e-4


def minimise_quadratic(
    model: Arrays, start: FloatArray, gradient: FloatArray
) -> tuple[FloatArray, float]:
    """Return the best point, and step' H step for the step to it. `gradient` is the loss's.

    `kernels.coordinates` describes the model.
    """
    block, _, vectors, signs, terms = model
    state = x, slopes, loads = start.copy(), gradient.copy(), np.zeros(len(signs))
    # With only some coordinates in the block, the model is too rough to be worth solving exactly.
    is_rough = len(x) > len(block)
    is_done, gained = descend(model, state, SWEEPS if is_rough else 3, ACCURACY, 0.0)
    for _ in range(ROUNDS if not is_rough else 0 if is_done else 2):
        has_settled = _settle(model, state)
        is_done, gained = descend(model, state, SWEEPS if is_rough else 2, ACCURACY, gained)
        if is_done and (has_settled or is_rough):
            break
    step = x - start
    return x, float(step.dot(slopes - gradient + vectors @ loads + terms[1] * step))


def _settle(model: Arrays, state: Arrays) -> bool:
    """Move the block's free coefficients to their joint best, and say if they got there."""
    for _ in range(4):
        system = free, matrix, pulls = free_system(model, state)
        if not len(free) or advance(model, state, system, -Cholesky(matrix, 0.0).solve(pulls)):
            return True
    return False
