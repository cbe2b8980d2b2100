"""FTRL-Proximal (McMahan and others, 2013, Algorithm 1), with rates that allow for a value's size.

A coordinate's inverse rate is the paper's (beta + sqrt(n)) / alpha while its values stay within
±1. Once they reach a size s, it is s * (s * beta + sqrt(n)) / alpha: the paper's, for x / s.

With `shares_step`, the k features of a row share one step: n grows by about k times the squared
gradient. Their first steps all go the same way, so sqrt(n) also starts in proportion to k.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.kernels.compiling import ordered_kernel

# A coordinate's state is four neighbouring numbers, so that it costs one cache miss.
# SCALE is 0 until it is touched. PENDING sums its entries in one row, and is 0 between rows.
Z, ROOT_N, SCALE, PENDING = range(4)
STATE_SIZE = 4
ROWS, WEIGHT, LOSS, PREDICTED, OBSERVED = range(5)

Rates = tuple[float, float, float, float]
"""1 / alpha, beta, l1 and l2."""

# With fewer, short rows would learn faster, but their weights would go on jittering by a tenth.
_LEAST_CROWD = 12.0
_CROWD_DAMPING = 1 / 6
_LOOK_AHEAD = 48


@intrinsic
def _prefetch(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(prefetch, [builder.inttoptr(arguments[0], pointer), flag(1), flag(3), flag(1)])

    return types.void(types.uint64), generate


@ordered_kernel
def _weight(z: float, root_n: float, scale: float, rates: Rates) -> float:
    per_alpha, beta, l1, l2 = rates
    scale = max(scale, 1.0)
    return (min(max(z, -l1), l1) - z) / (scale * (scale * beta + root_n) * per_alpha + l2)


@ordered_kernel
def _stepped(
    z: float, root_n: float, pull: float, gradient: float, crowd: float
) -> tuple[float, float]:
    """`pull` is the weight, times the rise of the inverse rate per unit of sqrt(n)."""
    least = max(root_n, (crowd - 1.0) * _CROWD_DAMPING)
    grown = math.sqrt(least * least + crowd * gradient * gradient)
    return z + gradient - (grown - root_n) * pull, grown


@ordered_kernel
def _chance(log_odds: float) -> float:
    return 1.0 / (1.0 + math.exp(-log_odds))


@ordered_kernel
def learn(
    state: FloatArray,
    starts: IntArray,
    columns: IntArray,
    values: FloatArray,
    labels: IntArray,
    weights: FloatArray,
    rates: Rates,
    shares_step: bool,
    negative_rate: float,
    totals: FloatArray,
) -> None:
    """Score each row into `totals`, then learn from it. The last coordinate is the intercept."""
    per_alpha, unpenalised = rates[0], (rates[0], rates[1], 0.0, 0.0)
    intercept, shift = len(state) - 1, math.log(negative_rate)
    current = np.empty(np.diff(starts).max())
    address, last = np.uint64(state.ctypes.data), np.uint64(starts[-1] - 1)
    for row in range(len(labels)):
        if not weights[row]:
            continue
        # Unsigned indices spare the test for counting from the end.
        begin, end = np.uint64(starts[row]), np.uint64(starts[row + 1])
        bias = _weight(state[intercept, Z], state[intercept, ROOT_N], 1.0, unpenalised)
        score, is_outgrown = bias, False
        for entry in range(begin, end):
            ahead = columns[min(entry + np.uint64(_LOOK_AHEAD), last)]
            _prefetch(address + np.uint64(ahead) * np.uint64(8 * STATE_SIZE))
            own = np.uint32(columns[entry])
            weight = current[entry - begin] = _weight(
                state[own, Z], state[own, ROOT_N], state[own, SCALE], rates
            )
            score += weight * values[entry]
            state[own, PENDING] += values[entry]
            is_outgrown |= abs(state[own, PENDING]) > max(state[own, SCALE], 1.0)

        counted = weights[row] if labels[row] else weights[row] / negative_rate
        against = -(score + shift) if labels[row] else score + shift
        totals[ROWS] += 1
        totals[WEIGHT] += counted
        totals[LOSS] += counted * (max(against, 0.0) + math.log1p(math.exp(-abs(against))))
        totals[PREDICTED] += counted * _chance(score + shift)
        totals[OBSERVED] += counted * labels[row]

        if is_outgrown:
            score = bias + _rescale(state, columns[begin:end], values[begin:end], rates, current)
        residual = weights[row] * (_chance(score) - labels[row])
        crowd = end - begin + _LEAST_CROWD if shares_step else 1.0
        for entry in range(begin, end):
            own = np.uint32(columns[entry])
            gradient, scale = residual * state[own, PENDING], max(state[own, SCALE], 1.0)
            pull = current[entry - begin] * scale * per_alpha
            state[own, Z], state[own, ROOT_N] = _stepped(
                state[own, Z], state[own, ROOT_N], pull, gradient, crowd
            )
            state[own, SCALE], state[own, PENDING] = scale, 0.0
        state[intercept, Z], state[intercept, ROOT_N] = _stepped(
            state[intercept, Z], state[intercept, ROOT_N], bias * per_alpha, residual, crowd
        )


@ordered_kernel
def _rescale(
    state: FloatArray, columns: IntArray, values: FloatArray, rates: Rates, current: FloatArray
) -> float:
    """Take in values larger than any before, which shrinks their weights, and score again."""
    score = 0.0
    for entry in range(len(columns)):
        own = columns[entry]
        state[own, SCALE] = max(state[own, SCALE], abs(state[own, PENDING]))
        current[entry] = _weight(state[own, Z], state[own, ROOT_N], state[own, SCALE], rates)
        score += current[entry] * values[entry]
    return score


@ordered_kernel
def weights_at(state: FloatArray, columns: IntArray, rates: Rates, found: FloatArray) -> None:
    for entry in range(len(columns)):
        own = columns[entry]
        found[entry] = _weight(state[own, Z], state[own, ROOT_N], state[own, SCALE], rates)
