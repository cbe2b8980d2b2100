"""`exp` and `log1p` as polynomials. Numba calls libm a value at a time; these run in SIMD lanes."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from oddsmith.kernels.compiling import ordered_kernel

# ln 2 in two parts. The first has trailing zero bits, so its whole multiples are exact.
LN2_HIGH, LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
LOG2_E = 1 / math.log(2)
SMALLEST_EXPONENT = -600.0  # Far enough from underflow that products stay normal numbers.
# Arrays, indexed over a fixed range: a loop over a tuple becomes a switch, which stops SIMD.
EXP_SERIES = np.array([1 / math.factorial(power) for power in range(13, -1, -1)])
ATANH_SERIES = 2 / np.arange(31, 0, -2)


@intrinsic
def _float_from_bits(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.float64))

    return types.float64(types.int64), generate


@ordered_kernel
def exp_negative(x: float) -> float:
    """exp(x) for x <= 0, as 2**k * exp(remainder)."""
    x = max(x, SMALLEST_EXPONENT)
    k = np.floor(x * LOG2_E + 0.5)
    remainder = (x - k * LN2_HIGH) - k * LN2_LOW
    series = 0.0
    for term in range(len(EXP_SERIES)):
        series = series * remainder + EXP_SERIES[term]
    return series * _float_from_bits((np.int64(np.int32(k)) + 1023) << 52)


@ordered_kernel
def log1p_unit(x: float) -> float:
    """log(1 + x) for x in [0, 1], as 2 atanh(x / (2 + x))."""
    ratio = x / (2.0 + x)
    square = max(ratio, 1e-20) ** 2  # The floor avoids subnormal numbers, which are slow.
    series = 0.0
    for term in range(len(ATANH_SERIES)):
        series = series * square + ATANH_SERIES[term]
    return series * ratio


@ordered_kernel
def log1p(x: float) -> float:
    """log(1 + x) for x in [0, 65535], by halving 1 + x until it is below 2."""
    halvings = 0.0
    for step in range(4):
        count = 8 >> step
        is_large = x >= (1 << count) - 1.0
        x = (x + 1.0) * (1.0 / (1 << count)) - 1.0 if is_large else x
        halvings += count if is_large else 0.0
    return halvings * math.log(2) + log1p_unit(x)
