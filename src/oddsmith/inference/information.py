"""Invert the information matrix, and measure each row against it.

The inverse is kept as a root R, with inverse = R @ R.T, so that variances are sums of squares.
"""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import solve_triangular

from oddsmith.arrays import FloatArray
from oddsmith.inference.likelihood import Likelihood
from oddsmith.rows.curvature import Curvature

# Past this variance inflation, squaring the columns has cost the errors their tenth digit.
INFLATION_TO_REFINE = 1e5


def inverse_root(information: FloatArray) -> FloatArray:
    """Raises LinAlgError if the matrix is singular to rounding."""
    lower = np.linalg.cholesky(information)
    return solve_triangular(lower, np.eye(len(lower)), lower=True, check_finite=False).T


def model_root(likelihood: Likelihood, curvature: Curvature) -> FloatArray:
    information = likelihood.among_free(curvature.hessian())
    root = inverse_root(information)
    inflation = np.square(root).sum(axis=1) * information.diagonal()
    if inflation.max() < INFLATION_TO_REFINE or curvature.shared is not None:
        return root
    # Columns such as year, year^2 and year^3 become nearly orthogonal under this first root,
    # and summing their products afresh is then as accurate as R's QR.
    again = np.zeros(information.shape)
    for rows, block in likelihood.blocks(curvature.design):
        whitened = root.T @ block * np.sqrt(curvature.own[0, rows])
        again += whitened @ whitened.T
    return root @ inverse_root(again)


def limit_root(likelihood: Likelihood, curvature: Curvature, lost: FloatArray) -> FloatArray:
    """Under separation, the information vanishes along the `lost` directions, given as columns.

    This inverts it across them, which is right for whatever does not move along them.
    """
    sizes = np.sqrt(likelihood.rows.moments.squared[likelihood.slots[1]])[:, None]
    across = np.linalg.qr(lost * sizes, mode="complete").Q[:, lost.shape[1] :] / sizes
    information = across.T @ likelihood.among_free(curvature.hessian()) @ across
    return across @ inverse_root(information) if across.size else across


def score_variances(blocks: Iterable[tuple[slice, FloatArray]], root: FloatArray) -> FloatArray:
    """x' inverse x for each row. Times the row's curvature, this is its leverage."""
    whitened = (root.T @ block for _, block in blocks)
    return np.concatenate([np.einsum("ij,ij->j", each, each) for each in whitened])
