"""Loops over compressed sparse rows: `starts`, `columns` and `values`, all checked beforehand.

`values` is None where every stored value is 1, as with category codes; Numba then compiles the
multiplications away. These loops are scalar on purpose: SIMD gathers are slower on short rows.
"""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.kernels.compiling import kernel, ordered_kernel
from oddsmith.kernels.lanes import LANES, add_scaled


@ordered_kernel
def _value(values: Array | None, entry: int) -> float:
    if values is None:
        return 1.0
    return float(values[entry])


@ordered_kernel
def add_scores(
    starts: Array, columns: Array, values: Array | None, coef: Array, first: int, scores: Array
) -> None:
    """scores += X[first : first + len(scores)] @ coef"""
    one, two = np.uint64(1), np.uint64(2)
    for i in range(len(scores)):
        entry, end = starts[first + i], starts[first + i + 1]
        # Two running sums halve the wait for each addition to finish.
        even = odd = 0.0
        while entry + one < end:
            even += _value(values, entry) * coef[columns[entry]]
            odd += _value(values, entry + one) * coef[columns[entry + one]]
            entry += two
        if entry < end:
            even += _value(values, entry) * coef[columns[entry]]
        scores[i] += even + odd


@ordered_kernel
def add_gradient(
    starts: Array, columns: Array, values: Array | None, residuals: Array, first: int, sums: Array
) -> None:
    """sums += residuals @ X[first : first + len(residuals)]"""
    for i in range(len(residuals)):
        residual = residuals[i]
        if residual == 0:
            continue
        for entry in range(starts[first + i], starts[first + i + 1]):
            sums[columns[entry]] += residual * _value(values, entry)


@kernel
def add_class_scores(
    starts: Array, columns: Array, values: Array | None, coef: Array, first: int, scores: Array
) -> None:
    """`add_scores` for `coef` of shape (columns, classes) and `scores` of (classes, rows).

    Here and in the gradient, each column's classes are padded to a multiple of LANES.
    """
    n_classes, count = scores.shape
    row = np.zeros(coef.shape[1])
    for i in range(count):
        for k in range(n_classes):
            row[k] = scores[k, i]
        for entry in range(starts[first + i], starts[first + i + 1]):
            line, value = np.int64(columns[entry]) * len(row), _value(values, entry)
            for k in range(0, len(row), LANES):
                add_scaled(row, k, coef, line + k, value)
        for k in range(n_classes):
            scores[k, i] = row[k]


@kernel
def add_class_gradient(
    starts: Array, columns: Array, values: Array | None, residuals: Array, first: int, sums: Array
) -> None:
    """`add_gradient` for `residuals` of shape (classes, rows) and `sums` of (columns, classes)."""
    n_classes, count = residuals.shape
    row = np.zeros(sums.shape[1])
    for i in range(count):
        for k in range(n_classes):
            row[k] = residuals[k, i]
        for entry in range(starts[first + i], starts[first + i + 1]):
            line, value = np.int64(columns[entry]) * len(row), _value(values, entry)
            for k in range(0, len(row), LANES):
                add_scaled(sums, line + k, row, k, value)


@ordered_kernel
def add_moments(
    starts: Array, columns: Array, values: Array | None, rows: Array, weights: Array, moments: Array
) -> None:
    """Add each column's weighted sums of x, |x| and x squared over `rows` to its row of `moments`.

    Without values the three are equal, and only the first is kept.
    """
    for i in range(len(rows)):
        for entry in range(starts[rows[i]], starts[rows[i] + 1]):
            column, value = columns[entry], _value(values, entry)
            weighted = weights[i] * value
            moments[column, 0] += weighted
            if values is not None:
                moments[column, 1] += abs(weighted)
                moments[column, 2] += weighted * value


@ordered_kernel
def add_squares(
    starts: Array, columns: Array, values: Array | None, factors: Array, first: int, totals: Array
) -> None:
    """totals += X[first : first + len(totals)] ** 2 @ factors"""
    for i in range(len(totals)):
        total = 0.0
        for entry in range(starts[first + i], starts[first + i + 1]):
            total += _value(values, entry) ** 2 * factors[columns[entry]]
        totals[i] += total


@kernel
def add_gram(
    starts: Array,
    columns: Array,
    values: Array | None,
    rows: Array,
    scales: Array,
    slots: Array,
    partners: Array,
    half: Array,
    cross: Array,
) -> None:
    """Add to the products, over scaled `rows`, of the columns with a slot (the others hold -1).

    `half + half.T` is their Gram matrix, and `cross` their products with the dense `partners`.
    """
    row_slots, row_values = np.empty(len(half) + 1, np.uint32), np.empty(len(half) + 1)
    for i in range(len(rows)):
        found = np.uint64(0)
        for entry in range(starts[rows[i]], starts[rows[i] + 1]):
            slot = slots[columns[entry]]
            row_slots[found], row_values[found] = slot, scales[i] * _value(values, entry)
            found += np.uint64(slot >= 0)
        for a in range(found):
            slot, value = row_slots[a], row_values[a]
            half[slot, slot] += 0.5 * value * value
            for b in range(a):
                half[slot, row_slots[b]] += value * row_values[b]
            for j in range(partners.shape[1]):
                cross[slot, j] += value * partners[i, j]


@ordered_kernel
def has_repeats(starts: Array, columns: Array, width: int, first: int, last: int) -> bool:
    """Whether any of these rows stores one column twice."""
    seen_in = np.zeros(width, np.uint32)
    repeats = 0
    for i in range(first, last):
        stamp = np.uint32(i - first + 1)
        for entry in range(starts[i], starts[i + 1]):
            repeats += seen_in[columns[entry]] == stamp
            seen_in[columns[entry]] = stamp
    return repeats > 0
