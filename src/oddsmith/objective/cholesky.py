"""Solve with a curvature matrix that rounding or collinear columns may have left singular."""

import math

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrf, dpotrs

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.objective.objective import NotFiniteError

# Curvature below this share of a column's own is lost in rounding.
RESOLUTION = 1e-13


class Cholesky:
    """Factorises `matrix + diag(ridge)` from its upper half. Columns' scales do not matter."""

    def __init__(self, matrix: FloatArray, ridge: FloatArray | float) -> None:
        own = matrix.diagonal()
        # A column with no curvature has no gradient either, so any positive value serves.
        diagonal = own + ridge + 1e-290
        if not math.isfinite(diagonal.sum()):
            raise NotFiniteError
        for damping in RESOLUTION, 1e-10, 1e-7, 1e-3, float(len(own)):
            damped = matrix.copy()
            damped.flat[:: len(own) + 1] = diagonal + damping * own
            self._factor, failed = dpotrf(damped.T, lower=True, clean=False, overwrite_a=True)
            if not failed:
                return
        raise NotFiniteError

    @property
    def upper(self) -> FloatArray:
        """Its upper triangle is the U of U'U."""
        return self._factor.T

    def solve(self, right: FloatArray) -> FloatArray:
        if right.size > len(right):
            return dpotrs(self._factor, right, lower=True)[0]
        # For one vector, LAPACK's routine is several times slower than these two.
        halfway = dtrsv(self._factor, right.ravel(), lower=True)
        return dtrsv(self._factor, halfway, lower=True, trans=True).reshape(right.shape)


def pin_class_sums(
    matrix: FloatArray, columns: IntArray, floating: BoolArray, n_classes: int
) -> None:
    """Adding one number to a column in every class changes no probability: give that curvature.

    `columns` holds the column of each of the matrix's coefficients, class by class.
    """
    complete = floating & (np.bincount(columns, minlength=len(floating)) == n_classes)
    order = np.argsort(columns, kind="stable")
    places = order[complete[columns[order]]].reshape(-1, n_classes)
    stiffness = matrix.diagonal()[places].min(axis=1) / n_classes
    matrix[places[:, :, None], places[:, None, :]] += stiffness[:, None, None]
