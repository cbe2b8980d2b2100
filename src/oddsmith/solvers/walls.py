"""A Newton step among walls: the bounds, and the corner of the L1 penalty at zero."""

import numpy as np
from scipy.linalg.blas import dsymv

from oddsmith.arrays import FloatArray
from oddsmith.kernels.sliding import slide
from oddsmith.objective.cholesky import Cholesky

# This many stops cost about as much as factorising again.
FEW_STOPS = 24


def step_within(
    matrix: FloatArray, slopes: FloatArray, low: FloatArray, high: FloatArray
) -> tuple[FloatArray, bool]:
    """Lower a quadratic, given its Hessian's upper half, with a step between `low` and `high`.

    Also says whether the coordinates that stopped at no wall are at their joint best.
    """

    def rise(step: FloatArray) -> float:
        return float(step.dot(slopes + dsymv(0.5, matrix.T, step, lower=True)))

    inverse = Cholesky(matrix, 0.0)
    newton = -inverse.solve(slopes)
    clipped = newton.clip(low, high)
    n_stops = np.count_nonzero(clipped != newton)
    if not n_stops:
        return newton, True
    # Stopping many at once is quicker than one at a time, if it keeps a fair share of the gain.
    if n_stops > FEW_STOPS and rise(clipped) < 0.1 * newton.dot(slopes) / 2:
        return clipped, False
    route = np.empty((min(max(4 * FEW_STOPS, len(low) // 3), len(low) + 1), len(low)))
    n_corners, is_best = slide(inverse.upper, newton, low, high, route)
    route = route[:n_corners]
    # A nearly singular matrix can leave too few digits for the later turns.
    while (half := len(route) // 2) and rise(route[-1]) > rise(route[half - 1]):
        route, is_best = route[:half], False
    return route[-1], is_best
