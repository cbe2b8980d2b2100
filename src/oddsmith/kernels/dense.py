"""Loops over a dense matrix, which subtract each column's centre as they read it.

Each comes in two orders, so that the inner loop runs along memory in both C and Fortran layouts.
Unsigned indices spare Numba its test for negative ones, which would stop vectorisation.
"""

from typing import Any

import numpy as np
from numba.extending import overload

from oddsmith.arrays import Array
from oddsmith.kernels.compiling import kernel


def read_only(array: Array) -> Array:
    """Numba compiles writable and read-only arrays apart, so kernels only ever see one kind."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


def is_by_column(X: Array) -> bool:
    return X.flags.f_contiguous and not X.flags.c_contiguous


@overload(is_by_column, inline="always")
def _is_by_column_at_compile_time(X: Any) -> Any:
    answer = X.layout == "F"

    def constant(X: Any) -> Any:
        return answer

    return constant


@kernel
def add_scores(X: Array, centre: Array, coef: Array, first: int, scores: Array) -> None:
    """scores += (X[first : first + len(scores)] - centre) @ coef"""
    count, width = len(scores), X.shape[1]
    if is_by_column(X):
        # Four columns at a time share the load and store of each score.
        for j in range(0, width - 3, 4):
            m0, m1, m2, m3 = centre[j], centre[j + 1], centre[j + 2], centre[j + 3]
            s0, s1, s2, s3 = coef[j], coef[j + 1], coef[j + 2], coef[j + 3]
            for i in range(count):
                at = np.uint64(first + i)
                scores[i] += (
                    (X[at, j] - m0) * s0
                    + (X[at, j + 1] - m1) * s1
                    + (X[at, j + 2] - m2) * s2
                    + (X[at, j + 3] - m3) * s3
                )
        for j in range(width - width % 4, width):
            middle, slope = centre[j], coef[j]
            for i in range(count):
                scores[i] += (X[np.uint64(first + i), j] - middle) * slope
        return
    # Four rows at a time share the loads of centre and coef. They are a quarter of the tile
    # apart, so that the processor sees four steady streams and fetches ahead of each.
    gap = count // 4
    for i in range(gap):
        row = first + i
        sum0 = sum1 = sum2 = sum3 = 0.0
        for j in range(width):
            middle, slope = centre[j], coef[j]
            sum0 += (X[row, j] - middle) * slope
            sum1 += (X[row + gap, j] - middle) * slope
            sum2 += (X[row + 2 * gap, j] - middle) * slope
            sum3 += (X[row + 3 * gap, j] - middle) * slope
        scores[i] += sum0
        scores[i + gap] += sum1
        scores[i + 2 * gap] += sum2
        scores[i + 3 * gap] += sum3
    for i in range(count - count % 4, count):
        for j in range(width):
            scores[i] += (X[first + i, j] - centre[j]) * coef[j]


@kernel
def add_gradient(X: Array, centre: Array, residuals: Array, first: int, gradient: Array) -> None:
    """gradient += residuals @ (X[first : first + len(residuals)] - centre)"""
    count, width = len(residuals), X.shape[1]
    if is_by_column(X):
        for j in range(width):
            middle, total = centre[j], 0.0
            for i in range(count):
                total += (X[np.uint64(first + i), j] - middle) * residuals[i]
            gradient[j] += total
        return
    for i in range(0, count - 3, 4):
        row = first + i
        r0, r1, r2, r3 = residuals[i], residuals[i + 1], residuals[i + 2], residuals[i + 3]
        for j in range(width):
            middle = centre[j]
            gradient[j] += (
                r0 * (X[row, j] - middle)
                + r1 * (X[row + 1, j] - middle)
                + r2 * (X[row + 2, j] - middle)
                + r3 * (X[row + 3, j] - middle)
            )
    for i in range(count - count % 4, count):
        for j in range(width):
            gradient[j] += residuals[i] * (X[first + i, j] - centre[j])


@kernel
def copy_centred(
    X: Array, centre: Array, first: int, last: int, tile: Array, transposing: bool
) -> None:
    """Put X[first:last] - centre, or its transpose, in the tile's top left corner."""
    count, width = last - first, X.shape[1]
    if transposing:
        for j in range(width):
            middle = centre[j]
            for i in range(count):
                tile[j, i] = X[np.uint64(first + i), j] - middle
    elif is_by_column(X):
        for j in range(width):
            for i in range(count):
                tile[i, j] = X[np.uint64(first + i), j] - centre[j]
    else:
        for i in range(count):
            for j in range(width):
                tile[i, j] = X[first + i, j] - centre[j]


@kernel
def gather_scaled(
    X: Array, centre: Array, rows: Array, columns: Array, scales: Array, tile: Array
) -> None:
    """tile = scales[:, None] * [(X - centre)[rows][:, columns], 1]"""
    count, width = len(rows), len(columns)
    for i in range(count):
        tile[i, width] = scales[i]
    if is_by_column(X):
        for first in range(0, count, 256):
            for j in range(width):
                column, middle = np.uint64(columns[j]), centre[columns[j]]
                for i in range(first, min(first + 256, count)):
                    tile[i, j] = scales[i] * (X[np.uint64(rows[i]), column] - middle)
        return
    for i in range(count):
        row, scale = rows[i], scales[i]
        if width == X.shape[1]:
            for j in range(width):
                tile[i, j] = scale * (X[row, j] - centre[j])
        else:
            for j in range(width):
                tile[i, j] = scale * (X[row, columns[j]] - centre[columns[j]])


@kernel
def add_moments(X: Array, centre: Array, weights: Array, first: int, moments: Array) -> None:
    """Add each column's weighted sums of x, |x| and x squared to the three rows of `moments`."""
    count, width = len(weights), X.shape[1]
    plain, absolute, squared = moments[0], moments[1], moments[2]
    if is_by_column(X):
        for j in range(width):
            middle, plain_sum, absolute_sum, squared_sum = centre[j], 0.0, 0.0, 0.0
            for i in range(count):
                x = X[np.uint64(first + i), j] - middle
                plain_sum += weights[i] * x
                absolute_sum += abs(weights[i] * x)
                squared_sum += weights[i] * x * x
            plain[j] += plain_sum
            absolute[j] += absolute_sum
            squared[j] += squared_sum
        return
    for i in range(count):
        weight = weights[i]
        for j in range(width):
            x = X[first + i, j] - centre[j]
            plain[j] += weight * x
            absolute[j] += abs(weight * x)
            squared[j] += weight * x * x


@kernel
def add_squares(X: Array, centre: Array, factors: Array, first: int, totals: Array) -> None:
    """totals += (X[first : first + len(totals)] - centre) ** 2 @ factors"""
    count, width = len(totals), X.shape[1]
    if is_by_column(X):
        for j in range(width):
            middle, factor = centre[j], factors[j]
            for i in range(count):
                totals[i] += (X[np.uint64(first + i), j] - middle) ** 2 * factor
        return
    for i in range(count):
        total = 0.0
        for j in range(width):
            total += (X[first + i, j] - centre[j]) ** 2 * factors[j]
        totals[i] += total
