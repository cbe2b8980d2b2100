"""The softmax pass in Triton, as two products on the tensor cores.

Those round their inputs to 11 bits, so "tf32x3" splits each number in two and multiplies three
times. That is about as accurate as float32.
"""

import triton
import triton.language as tl

from oddsmith.kernels.gpu_binary import log1p


@triton.jit(do_not_specialize=["n_rows"])
def softmax_residuals(
    numbers: tl.tensor,
    row_step: tl.tensor,
    column_step: tl.tensor,
    n_rows: tl.tensor,
    centre: tl.tensor,
    labels: tl.tensor,
    weights: tl.tensor,
    offset: tl.tensor,
    slopes: tl.tensor,
    intercepts: tl.tensor,
    scores: tl.tensor,
    residuals: tl.tensor,
    class_step: tl.tensor,
    sums: tl.tensor,
    n_classes: tl.tensor,
    WIDTH: tl.constexpr,
    CLASSES: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """A program scores a tile of rows. Its line of `sums` is each class's residual, then the loss.

    `scores` and `residuals` are (classes, rows), padded to whole tiles. `offset` is by row.
    """
    program, classes = tl.program_id(0).to(tl.int64), tl.arange(0, CLASSES).to(tl.int64)
    rows = program * ROWS + tl.arange(0, ROWS)
    is_row, is_class = rows < n_rows, classes < n_classes
    score = tl.zeros((ROWS, CLASSES), tl.float32)
    for first in range(0, WIDTH, COLUMNS):
        columns = first + tl.arange(0, COLUMNS).to(tl.int64)
        is_column = columns < WIDTH
        places = rows[:, None] * row_step + columns[None, :] * column_step
        tile = tl.load(numbers + places, is_row[:, None] & is_column[None, :], 0.0).to(tl.float32)
        if centre is not None:
            tile -= tl.load(centre + columns, is_column, 0.0)[None, :]
        places = classes[None, :] * WIDTH + columns[:, None]
        block = tl.load(slopes + places, is_column[:, None] & is_class[None, :], 0.0)
        score = tl.dot(tile, block, score, input_precision="tf32x3")
    score += tl.load(intercepts + classes, is_class, -float("inf"))[None, :]
    if offset is not None:
        places = rows[:, None] * n_classes + classes[None, :]
        score += tl.load(offset + places, is_row[:, None] & is_class[None, :], 0.0).to(tl.float32)
    results = classes[None, :] * class_step + rows[:, None]
    tl.store(scores + results, score, is_class[None, :])

    is_own = classes[None, :] == tl.load(labels + rows, is_row, 0)[:, None]
    weight = is_row.to(tl.float32) if weights is None else tl.load(weights + rows, is_row, 0.0)
    shifted = score - tl.max(score, axis=1)[:, None]
    odds, lag = tl.exp(shifted), -tl.sum(tl.where(is_own, shifted, 0.0), axis=1)
    # The other classes are summed apart, because 1 - p would cancel where p is near 1.
    own, others = tl.exp(-lag), tl.sum(tl.where(is_own, 0.0, odds), axis=1)
    share = weight.to(tl.float32) / (own + others)
    residual = tl.where(is_own, -others[:, None], odds) * share[:, None]
    tl.store(residuals + results, residual, is_class[None, :])
    line, losses = sums + program * (n_classes + 1), log1p(others + (own - 1)) + lag
    tl.store(line + classes, tl.sum(residual, axis=0), is_class)
    tl.store(line + n_classes, tl.sum(weight * losses.to(tl.float64)))


@triton.jit(do_not_specialize=["n_rows"])
def softmax_pulls(
    numbers: tl.tensor,
    row_step: tl.tensor,
    column_step: tl.tensor,
    n_rows: tl.tensor,
    centre: tl.tensor,
    residuals: tl.tensor,
    class_step: tl.tensor,
    sums: tl.tensor,
    n_classes: tl.tensor,
    WIDTH: tl.constexpr,
    CLASSES: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """residuals @ X, into `sums` of (parts, classes, width). A program has a band of one part."""
    columns = tl.program_id(0).to(tl.int64) * COLUMNS + tl.arange(0, COLUMNS)
    part, classes = tl.program_id(1).to(tl.int64), tl.arange(0, CLASSES).to(tl.int64)
    is_column, is_class = columns < WIDTH, classes < n_classes
    if centre is not None:
        middles = tl.load(centre + columns, is_column, 0.0)
    pulls = tl.zeros((COLUMNS, CLASSES), tl.float32)
    for number in range(part, tl.cdiv(n_rows, ROWS), tl.num_programs(1)):
        rows = number * ROWS + tl.arange(0, ROWS).to(tl.int64)
        places = rows[None, :] * row_step + columns[:, None] * column_step
        is_cell = (rows < n_rows)[None, :] & is_column[:, None]
        tile = tl.load(numbers + places, is_cell, 0.0).to(tl.float32)
        if centre is not None:
            tile -= middles[:, None]
        places = classes[None, :] * class_step + rows[:, None]
        block = tl.load(residuals + places, is_class[None, :], 0.0)
        pulls = tl.dot(tile, block, pulls, input_precision="tf32x3")
    places = (part * n_classes + classes[None, :]) * WIDTH + columns[:, None]
    tl.store(sums + places, pulls, is_column[:, None] & is_class[None, :])
