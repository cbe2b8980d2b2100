"""Read bytes as numbers and hashes. A place in the text is an address, which spares an array.

Every loop here stops at a line feed, so the text must end in one.
"""

import zlib
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from oddsmith.kernels.compiling import ordered_kernel

TAB, LINE_FEED, RETURN, SPACE, QUOTE, PLUS, MINUS, POINT, ZERO, COLON, BAR = b'\t\n\r "+-.0:|'
_SMALL_E, _CASE_BIT = ord("e"), 0x20

_CRC_STEPS = np.array([~zlib.crc32(bytes([each]), 2**32 - 1) for each in range(256)]).astype("u4")
_LETTERS = np.array([list(bytes(range(256)).lower()), range(256)], np.uint8)
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # All are exact.
_MOST_DIGITS = 18


@intrinsic
def byte(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], context.get_value_type(types.uint8).as_pointer())
        return builder.zext(builder.load(pointer), context.get_value_type(types.int64))

    return types.int64(types.int64), generate


@intrinsic
def float_bits(typing_context: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.int64))

    return types.int64(types.float64), generate


@intrinsic
def _fused(typing_context: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend, rounded once."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


@ordered_kernel
def is_space(character: int) -> bool:
    return (character == SPACE) | (character == TAB) | (character == RETURN)


@ordered_kernel
def crc_step(state: int, character: int) -> int:
    """`state` is a CRC-32 with its bits inverted."""
    return np.int64(_CRC_STEPS[(state ^ character) & 0xFF]) ^ (state >> 8)


@ordered_kernel
def crc(begin: int, end: int, seed: int, keep_case: bool) -> int:
    state = seed ^ 0xFFFFFFFF
    for at in range(begin, end):
        state = crc_step(state, _LETTERS[np.uint8(keep_case), byte(at)])
    return state ^ 0xFFFFFFFF


@ordered_kernel
def _digits(at: int, value: int, count: int) -> tuple[int, int, int]:
    """Append digits to `value`. `count` leaves out the leading zeros."""
    while np.uint64(byte(at) - ZERO) < 10:
        digit = byte(at) - ZERO
        value = 10 * value + digit
        count += (count > 0) | (digit > 0)
        at += 1
    return at, value, count


@ordered_kernel
def read_float(at: int, has_point: bool) -> tuple[float, int]:
    """The nearest float to a plain decimal, and where it ends. NaN if it needs a fuller parser."""
    is_negative = byte(at) == MINUS
    first = at + (is_negative | (byte(at) == PLUS))
    at, whole, count = _digits(first, 0, 0)
    power, is_sound = 0, at > first
    if has_point and byte(at) == POINT:
        point = at
        at, whole, count = _digits(point + 1, whole, count)
        power = point + 1 - at
    if byte(at) | _CASE_BIT == _SMALL_E:
        sign = -1 if byte(at + 1) == MINUS else 1
        first = at + 1 + ((sign < 0) | (byte(at + 1) == PLUS))
        at, exponent, length = _digits(first, 0, 0)
        power += sign * exponent
        is_sound &= at > first and length < 4
    if not is_sound or count > _MOST_DIGITS or abs(power) >= len(_POWERS_OF_TEN):
        return np.nan, at
    size = _scaled(whole, power) if power else float(whole)
    return -size if is_negative else size, at


@ordered_kernel
def _scaled(whole: int, power: int) -> float:
    """whole * 10**power. Up to 2**53 one operation rounds correctly (Clinger, 1990)."""
    high, ten = float(whole), _POWERS_OF_TEN[abs(power)]
    if whole <= 2**53:
        return high * ten if power > 0 else high / ten
    if power > 0:
        return np.nan
    # The remainder is exact, so only a quotient at the very middle of two floats is in doubt.
    quotient = high / ten
    rest = (_fused(-quotient, ten, high) + (whole - np.int64(high))) / ten
    nearest = quotient + rest * (1 + 2.0**-40)
    return nearest if nearest == quotient + rest * (1 - 2.0**-40) else np.nan
