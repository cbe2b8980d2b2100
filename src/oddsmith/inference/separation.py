"""What a proof of separation means for each coefficient in a table."""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray
from oddsmith.inference.likelihood import Likelihood, Optimum

MOST_REFITS = 12


class Separated(NamedTuple):
    """Masks are over the flat coefficients, in the user's units."""

    infinite: BoolArray
    """Those that carry the separation."""
    undetermined: BoolArray
    """All that have no finite estimate."""
    directions: FloatArray
    """Columns that span the centred moves which leave the overlapping rows alone."""
    n_rows: int


def separation_of(likelihood: Likelihood, optimum: Optimum) -> Separated | None:
    solution, rows = optimum.solution, likelihood.rows
    if solution is None or solution.separation is None:
        return None
    reach = rows.moments.reach()[likelihood.slots[1]]
    directions = solution.separation.directions[:, *likelihood.slots].T
    # An intercept can be finite although the one at the centre is not, and the reverse.
    undetermined = np.abs(likelihood.uncentred(directions.T) * reach).max(axis=0) > 1e-6
    infinite = undetermined
    if directions.shape[1] > 1:
        is_slope = likelihood.slots[1] < len(likelihood.features)
        culprits = solution.separation.culprits[likelihood.slots]
        infinite = _needed(likelihood, undetermined & is_slope, culprits, abs(optimum.coef) * reach)
    return Separated(infinite, undetermined, directions, solution.separation.n_rows)


def _needed(
    likelihood: Likelihood, loose: BoolArray, culprits: BoolArray, sizes: FloatArray
) -> BoolArray:
    """Acquit each culprit that only widened the gap: the loss falls as far without it."""
    needed, start = loose & culprits, np.zeros(likelihood.size)
    if not 1 < needed.sum() <= MOST_REFITS:
        return needed

    def loss() -> float:
        return likelihood.minimise(start, np.flatnonzero(loose & ~needed).tolist()).loss

    weights = likelihood.sample.response.weights
    # A row that is no longer separated costs about its weight.
    limit = loss() + 0.01 * (1.0 if weights is None else weights.min())
    for place in sorted(np.flatnonzero(needed), key=sizes.__getitem__)[:-1]:
        needed[place] = False
        needed[place] = loss() > limit
    return needed
