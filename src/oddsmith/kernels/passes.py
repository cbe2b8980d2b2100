"""The loss and its gradient in one read of the data.

A tile of rows is scored, turned into residuals and added to the gradient while it is still in
cache. Coefficients run dense columns, sparse columns, intercept. An empty `weights` or `offset`
means there is none, which costs a branch per tile instead of another compilation.
"""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.kernels import dense, sparse, tiles
from oddsmith.kernels.compiling import kernel
from oddsmith.kernels.elementary import exp_negative, log1p, log1p_unit


@kernel
def _binary_residuals(scores: Array, labels: Array, weights: Array, residuals: Array) -> float:
    """Fill in weight * (p - y), and return the summed loss."""
    loss = 0.0
    for i in range(len(scores)):
        sign = 1.0 - 2.0 * labels[i]
        wrong = sign * scores[i]  # The log-odds of the class that did not happen.
        smaller_odds = exp_negative(-abs(wrong))
        chance_wrong = (1.0 if wrong >= 0 else smaller_odds) / (1.0 + smaller_odds)
        residuals[i] = weights[i] * sign * chance_wrong
        loss += weights[i] * (max(wrong, 0.0) + log1p_unit(smaller_odds))
    return loss


@kernel
def _softmax_residuals(scores: Array, labels: Array, weights: Array) -> float:
    """Replace (classes, rows) of scores by weight * (p - y), and return the summed loss."""
    n_classes, count = scores.shape
    top, others = np.full(count, -np.inf), np.zeros(count)
    for k in range(n_classes):
        for i in range(count):
            top[i] = max(top[i], scores[k, i])
    loss = 0.0
    for i in range(count):
        loss += weights[i] * (top[i] - scores[labels[i], i])
    # The other classes are summed apart, because 1 - p would cancel where p is near 1.
    for k in range(n_classes):
        for i in range(count):
            scores[k, i] = exp_negative(scores[k, i] - top[i])
            others[i] += 0.0 if labels[i] == k else scores[k, i]
    share = np.empty(count)
    for i in range(count):
        own = scores[labels[i], i]
        share[i], scores[labels[i], i] = own, -others[i]
    for i in range(count):
        loss += weights[i] * log1p(others[i] if share[i] == 1.0 else others[i] + share[i] - 1.0)
        share[i] = weights[i] / (share[i] + others[i])
    for k in range(n_classes):
        for i in range(count):
            scores[k, i] *= share[i]
    return loss


@kernel
def binary_pass(
    X: Array | None,
    centre: Array,
    starts: Array | None,
    columns: Array,
    values: Array | None,
    labels: Array,
    weights: Array,
    offset: Array,
    coef: Array,
    rows: tuple[int, int, int],
    scores: Array,
    gradient: Array,
) -> float:
    """Fill `scores` and add to `gradient` for range(*rows), and return those rows' loss."""
    begin, end, tile_rows = rows
    slopes, sums = coef[0], gradient[0]
    sparse_slopes, sparse_sums = slopes[len(centre) :], sums[len(centre) :]
    ones, buffer = np.ones(tile_rows), np.empty(tile_rows)
    loss = 0.0
    for first in range(begin, end, tile_rows):
        last = min(first + tile_rows, end)
        tile_scores, residuals = scores[0, first:last], buffer[: last - first]
        for i in range(last - first):
            tile_scores[i] = slopes[-1] + (offset[0, first + i] if offset.size else 0.0)
        if X is not None:
            dense.add_scores(X, centre, slopes, first, tile_scores)
        if starts is not None:
            sparse.add_scores(starts, columns, values, sparse_slopes, first, tile_scores)

        tile_weights = weights[first:last] if weights.size else ones
        loss += _binary_residuals(tile_scores, labels[first:last], tile_weights, residuals)

        residual_sum = 0.0
        for i in range(last - first):
            residual_sum += residuals[i]
        sums[-1] += residual_sum
        if X is not None:
            dense.add_gradient(X, centre, residuals, first, sums)
        if starts is not None:
            sparse.add_gradient(starts, columns, values, residuals, first, sparse_sums)
    return loss


@kernel
def binary_curvatures(scores: Array, curvatures: Array) -> None:
    for i in range(len(scores)):
        smaller_odds = exp_negative(-abs(scores[i]))
        curvatures[i] = smaller_odds / (1.0 + smaller_odds) ** 2 if abs(scores[i]) < 600 else 0.0


@kernel
def softmax_pass(
    X: Array | None,
    centre: Array,
    starts: Array | None,
    columns: Array,
    values: Array | None,
    labels: Array,
    weights: Array,
    offset: Array,
    coef: tuple[Array, Array, Array, bool],
    rows: tuple[int, int, int],
    scores: Array,
    gradient: tuple[Array, Array, Array],
) -> float:
    """The same for many classes, with `coef` and `gradient` in the layout that suits each part.

    Dense slopes are (classes, columns), padded to an even number of classes, in the precision that
    their products are taken in. Sparse slopes are (columns, classes). Then come the
    intercepts, and whether to transpose tiles, for which the columns are padded to fours.
    """
    begin, end, tile_rows = rows
    dense_slopes, sparse_slopes, intercepts, transposing = coef
    dense_sums, sparse_sums, intercept_sums = gradient
    n_classes, ones, precision = len(intercepts), np.ones(tile_rows), dense_slopes.dtype
    width = dense_slopes.shape[1]
    tile = np.zeros((width, tile_rows) if transposing else (tile_rows, width), precision)
    products = np.zeros((len(dense_slopes), tile_rows), precision)
    tile_sums, work = np.zeros(dense_slopes.shape, precision), np.empty((n_classes, tile_rows))
    loss = 0.0
    for first in range(begin, end, tile_rows):
        last = min(first + tile_rows, end)
        if last - first < tile_rows:
            tile, work = np.zeros(tile.shape, precision), np.empty((n_classes, last - first))
        if X is not None:
            dense.copy_centred(X, centre, first, last, tile, transposing)
            tiles.score(tile, transposing, dense_slopes, products)
        for k in range(n_classes):
            for i in range(last - first):
                shift = offset[k, np.uint64(first + i)] if offset.size else 0.0
                work[k, i] = intercepts[k] + shift + products[k, i]
        if starts is not None:
            sparse.add_class_scores(starts, columns, values, sparse_slopes, first, work)
        for k in range(n_classes):
            for i in range(last - first):
                scores[k, np.uint64(first + i)] = work[k, i]

        tile_weights = weights[first:last] if weights.size else ones
        loss += _softmax_residuals(work, labels[first:last], tile_weights)

        for k in range(n_classes):
            residual_sum = 0.0
            for i in range(last - first):
                residual_sum += work[k, i]
            intercept_sums[k] += residual_sum
        if X is not None:
            _add_dense_gradient(tile, transposing, work, products, tile_sums, dense_sums)
        if starts is not None:
            sparse.add_class_gradient(starts, columns, values, work, first, sparse_sums)
    return loss


@kernel
def _add_dense_gradient(
    tile: Array, is_transposed: bool, residuals: Array, padded: Array, tile_sums: Array, sums: Array
) -> None:
    """One tile is summed in its own precision, and tiles are summed in float64."""
    # Smaller residuals would turn subnormal in float32, which is slow.
    smallest = 1e-30 if tile.itemsize == 4 else 0.0
    for k in range(len(residuals)):
        for i in range(residuals.shape[1]):
            padded[k, i] = residuals[k, i] if abs(residuals[k, i]) >= smallest else 0.0
    tiles.differentiate(tile, is_transposed, padded, tile_sums)
    for k in range(len(residuals)):
        for j in range(sums.shape[1]):
            sums[k, j] += tile_sums[k, j]
