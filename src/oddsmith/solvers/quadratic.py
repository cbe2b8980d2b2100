"""Minimise a quadratic model with an L1 penalty and bounds.

Coordinate descent finds which coefficients are free, and a Cholesky step then puts them in place,
which descent alone does slowly among correlated columns.
"""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.kernels.coordinates import Arrays, advance, descend, fill_system, find_free
from oddsmith.rows.costs import factorising
from oddsmith.solvers.levelling import Leveller
from oddsmith.solvers.walls import step_within

ROUNDS, SWEEPS, ACCURACY = 8, 12, 1e-4


class Minimum(NamedTuple):
    x: FloatArray
    bend: float
    """step' H step, for the step to it."""
    cost: float
    """Of the factorisations that it took."""


def minimise_quadratic(
    model: Arrays, start: FloatArray, gradient: FloatArray, leveller: Leveller | None
) -> Minimum:
    """`gradient` is the loss's. `kernels.coordinates` describes the model."""
    block, _, vectors, signs, terms = model
    state = x, slopes, loads = start.copy(), gradient.copy(), np.zeros(len(signs))
    # With only some coordinates in the block, the model is too rough to be worth solving exactly.
    is_rough, cost = len(x) > len(block), 0.0
    is_done, gained = descend(model, state, SWEEPS if is_rough else 3, ACCURACY, 0.0)
    for _ in range(ROUNDS if not is_rough else 0 if is_done else 2):
        has_settled, spent = _settle(model, state, leveller)
        is_done, gained = descend(model, state, SWEEPS if is_rough else 2, ACCURACY, gained)
        cost += spent
        if is_done and (has_settled or is_rough):
            break
    if leveller:
        leveller.level(x)
    step = x - start
    return Minimum(x, float(step.dot(slopes - gradient + vectors @ loads + terms[1] * step)), cost)


def _settle(model: Arrays, state: Arrays, leveller: Leveller | None) -> tuple[bool, float]:
    """Move the block's free coefficients to their joint best. Did they get there, at what cost?"""
    cost, room = 0.0, len(model[0])
    places, (low, high) = np.empty(room, np.int64), np.empty((2, room))
    for _ in range(4):
        if leveller:
            leveller.level(state[0])
        if not (size := find_free(model[-1], state[0], places, low, high)):
            return True, cost
        free, matrix, pulls = places[:size], np.zeros((size, size)), np.empty(size)
        fill_system(model, state, free, matrix, pulls)
        step, is_best = step_within(matrix, pulls, low[:size], high[:size])
        advance(model, state, free, step)
        cost += factorising(len(free))
        if is_best:
            return True, cost
    return False, cost
