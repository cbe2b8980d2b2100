"""What many dense columns have in common, found by regressing them all on a few.

It is a Cholesky factorisation of the Hessian that stops early, and takes out the large eigenvalues
that correlated columns share at a fraction of the cost of the whole.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpstrf

from oddsmith.arrays import FloatArray
from oddsmith.objective.cholesky import Cholesky
from oddsmith.rows.curvature import Curvature
from oddsmith.rows.design import spread_rows


class Factors(NamedTuple):
    """The leading columns' Hessian is about `loadings.T @ loadings + diag(rest)`."""

    loadings: FloatArray
    rest: FloatArray


class FactorInverse:
    """Of `scale` times that Hessian, plus a ridge, by Woodbury's identity."""

    def __init__(self, factors: Factors, scale: float, ridge: FloatArray) -> None:
        own = scale * factors.rest + ridge
        self._roots = np.where(own > 0, own, np.inf)[:, None] ** -0.5
        self._loadings = factors.loadings * (self._roots.T * np.sqrt(scale))
        self._inner = Cholesky(self._loadings @ self._loadings.T, 1.0)

    def solve(self, right: FloatArray) -> FloatArray:
        scaled = self._roots * right
        return self._roots * (
            scaled - self._loadings.T @ self._inner.solve(self._loadings @ scaled)
        )


def find_factors(
    sample: Curvature, diagonal: FloatArray, count: int, *, centred: bool
) -> Factors | None:
    """`diagonal` is the dense columns', from all the rows. The sample gives their correlations."""
    width = len(diagonal)
    free = np.flatnonzero((diagonal > 0) & (diagonal < np.inf))
    chosen = np.unique(free[spread_rows(len(free), count)])
    products, own = sample.cross(chosen), sample.moments().squared[0, :width]
    ones, products = products[-1], products[:-1, :-1]
    least = 1e-9 * own + 1e-290
    if centred:
        means = ones[:-1] / max(ones[-1], 1e-290)
        products, own = products - np.outer(ones[chosen], means), own - ones[:-1] * means
    scales = np.zeros(width)
    scales[free] = np.where(own > least, np.maximum(own, least) ** -0.5, 0.0)[free]
    correlations = products * scales * scales[chosen, None]
    triangle, pivots, rank, _ = dpstrf(correlations[:, chosen], tol=1e-6, lower=True)
    if not rank:
        return None
    leading = correlations[pivots[:rank] - 1].T
    loadings = dtrsm(1.0, triangle[:rank, :rank], leading, side=1, lower=True, trans_a=True).T
    unexplained = 1 - np.square(loadings).sum(axis=0)
    # The chosen columns explain themselves, which would leave nothing to divide by.
    unexplained = unexplained.clip(max(np.median(unexplained) / 4, 1e-6))
    loadings *= np.sqrt(np.where(scales > 0, diagonal, 0.0))
    return Factors(loadings, unexplained * diagonal)
