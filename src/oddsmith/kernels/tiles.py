"""Products of a tile of rows with a few classes' coefficients, two or three times faster than BLAS.

Blocks of four rows by two classes stay in registers, so the tile's height must be a multiple of
four and the number of classes even. On a transposed tile the two loops swap roles, and run along
the rows: that suits data stored by column, and rows too short to fill SIMD lanes.
"""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.kernels.compiling import kernel

# From this many classes, BLAS is the faster.
MANY_CLASSES = 16


@kernel
def score(tile: Array, is_transposed: bool, coef: Array, scores: Array) -> None:
    if is_transposed:
        scores.fill(0.0)
        add_lines(tile, 0, coef, scores)
    elif len(coef) >= MANY_CLASSES:
        np.dot(coef, tile.T, scores)
    else:
        dot_lines(tile, coef, scores)


@kernel
def differentiate(tile: Array, is_transposed: bool, residuals: Array, sums: Array) -> None:
    if is_transposed:
        dot_lines(tile, residuals, sums)
    elif len(sums) >= MANY_CLASSES:
        np.dot(residuals, tile, sums)
    else:
        sums.fill(0.0)
        add_lines(tile, 0, residuals, sums)


@kernel
def dot_lines(tile: Array, coef: Array, scores: Array) -> None:
    """scores = coef @ tile.T"""
    zero = tile.dtype.type(0)
    for i in range(0, len(tile), 4):
        for k in range(0, len(coef), 2):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = zero
            for j in range(tile.shape[1]):
                a, b = coef[k, j], coef[k + 1, j]
                x0, x1, x2, x3 = tile[i, j], tile[i + 1, j], tile[i + 2, j], tile[i + 3, j]
                a0, a1, a2, a3 = a0 + a * x0, a1 + a * x1, a2 + a * x2, a3 + a * x3
                b0, b1, b2, b3 = b0 + b * x0, b1 + b * x1, b2 + b * x2, b3 + b * x3
            first, second = scores[k], scores[k + 1]
            first[i], first[i + 1], first[i + 2], first[i + 3] = a0, a1, a2, a3
            second[i], second[i + 1], second[i + 2], second[i + 3] = b0, b1, b2, b3


@kernel
def add_lines(tile: Array, start: int, residuals: Array, sums: Array) -> None:
    """sums += residuals @ tile[:, start : start + sums.shape[1]]"""
    for i in range(0, len(tile), 4):
        for k in range(0, len(sums), 2):
            first, second = residuals[k], residuals[k + 1]
            a0, a1, a2, a3 = first[i], first[i + 1], first[i + 2], first[i + 3]
            b0, b1, b2, b3 = second[i], second[i + 1], second[i + 2], second[i + 3]
            for j in range(sums.shape[1]):
                at = np.uint64(start + j)
                x0, x1, x2, x3 = tile[i, at], tile[i + 1, at], tile[i + 2, at], tile[i + 3, at]
                sums[k, j] += a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3
                sums[k + 1, j] += b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3
