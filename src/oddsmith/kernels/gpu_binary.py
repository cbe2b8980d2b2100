"""The binary pass in Triton. A tile of rows stays in registers from its scores to its gradient.

Whole numbers are annotated as tensors: with `int`, Triton would not notice a step of 1.
"""

import triton
import triton.language as tl


@triton.jit
def log1p(x: tl.tensor) -> tl.tensor:
    """The second term restores what rounding took from 1 + x."""
    rounded = 1 + x
    return tl.log(rounded) + (x - (rounded - 1)) / rounded


@triton.jit(do_not_specialize=["n_rows"])
def binary_pass(
    numbers: tl.tensor,
    row_step: tl.tensor,
    column_step: tl.tensor,
    n_rows: tl.tensor,
    centre: tl.tensor,
    labels: tl.tensor,
    weights: tl.tensor,
    offset: tl.tensor,
    coef: tl.tensor,
    scores: tl.tensor,
    sums: tl.tensor,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Programs take turns at the tiles. Each has a line of `sums`: its gradient, then its loss.

    `centre`, `weights` and `offset` may be None. Arithmetic is in the type of `scores`.
    """
    real = scores.dtype.element_ty
    program, columns = tl.program_id(0).to(tl.int64), tl.arange(0, COLUMNS).to(tl.int64)
    is_column = columns < WIDTH
    slopes, intercept = tl.load(coef + columns, is_column, 0.0), tl.load(coef + WIDTH)
    if centre is not None:
        middles = tl.load(centre + columns, is_column, 0.0)
    pulls = tl.zeros((ROWS, COLUMNS), real)
    residual_sums, losses = tl.zeros((ROWS,), tl.float64), tl.zeros((ROWS,), tl.float64)
    for first in range(program * ROWS, n_rows, tl.num_programs(0) * ROWS):
        rows = first + tl.arange(0, ROWS).to(tl.int64)
        is_row = rows < n_rows
        places = rows[:, None] * row_step + columns[None, :] * column_step
        tile = tl.load(numbers + places, is_row[:, None] & is_column[None, :], 0.0).to(real)
        sign = 1 - 2 * tl.load(labels + rows, is_row, 0).to(real)
        weight = is_row.to(real) if weights is None else tl.load(weights + rows, is_row, 0.0)
        if centre is not None:
            tile -= middles[None, :]
        score = tl.sum(tile * slopes[None, :], axis=1) + intercept
        if offset is not None:
            score += tl.load(offset + rows, is_row, 0.0).to(real)
        tl.store(scores + rows, score, is_row)

        wrong = sign * score  # The log-odds of the class that did not happen.
        odds = tl.exp(-tl.abs(wrong))
        residual = weight.to(real) * sign * tl.where(wrong > 0, 1.0, odds) / (1 + odds)
        losses += (weight * (tl.maximum(wrong, 0.0) + log1p(odds))).to(tl.float64)
        residual_sums += residual.to(tl.float64)
        pulls += tile * residual[:, None]
    line = sums + program * (WIDTH + 2)
    tl.store(line + columns, tl.sum(pulls, axis=0), is_column)
    tl.store(line + WIDTH, tl.sum(residual_sums))
    tl.store(line + WIDTH + 1, tl.sum(losses))
