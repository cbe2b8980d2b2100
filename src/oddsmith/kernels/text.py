"""Read bytes as numbers and hashes. A place in the text is an address, which spares an array.

Every loop stops at a line feed, so the text must end in one, with PADDING bytes on each side.
Short cells are handled as one 64-bit word with no branch, since their lengths cannot be guessed.
"""

import zlib
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from oddsmith.kernels.compiling import ordered_kernel

TAB, LINE_FEED, RETURN, SPACE, QUOTE, PLUS, MINUS, POINT, ZERO, COLON, BAR = b'\t\n\r "+-.0:|'
_SMALL_E, _CASE_BIT = ord("e"), 0x20

PADDING = 32
_EVERY_BYTE = 0x0101010101010101
# What a byte adds to a CRC-32 when 7, 6, ... 0 bytes follow it.
_CRC_STEPS = np.array(
    [
        [zlib.crc32(bytes([each, *[0] * after]), 2**32 - 1) ^ 0xFFFFFFFF for each in range(256)]
        for after in range(7, -1, -1)
    ],
    np.uint32,
)
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # All are exact.
_MOST_DIGITS = 18
_BLANK_OR_NOT = np.array([np.nan, 0.0])

# A call would cost as much as the work. Such a function is cached as a part of its callers, and
# borrows their arrays: `_nrt=False` keeps it from counting references to them.
inlined_kernel = njit(forceinline=True, _nrt=False, error_model="numpy")


@intrinsic
def byte(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], context.get_value_type(types.uint8).as_pointer())
        return builder.zext(builder.load(pointer), context.get_value_type(types.int64))

    return types.int64(types.int64), generate


@intrinsic
def _word(typing_context: Any, address: Any) -> Any:
    """Eight bytes, of which the first is the lowest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], ir.IntType(64).as_pointer()), align=1)

    return types.int64(types.int64), generate


@intrinsic
def matches(typing_context: Any, address: Any, characters: Any) -> Any:
    """A bit for each of the next PADDING bytes, set where it is one of `characters`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, flags = ir.VectorType(ir.IntType(8), PADDING), ir.IntType(PADDING)
        text = builder.load(builder.inttoptr(arguments[0], vector.as_pointer()), align=1)
        found, lane_0 = flags(0), ir.VectorType(ir.IntType(32), PADDING)(None)
        for character in cgutils.unpack_tuple(builder, arguments[1]):
            one = builder.insert_element(
                vector(None), builder.trunc(character, vector.element), flags(0)
            )
            equal = builder.icmp_unsigned("==", text, builder.shuffle_vector(one, one, lane_0))
            found = builder.or_(found, builder.bitcast(equal, flags))
        return builder.zext(found, ir.IntType(64))

    return types.int64(types.int64, types.UniTuple(types.int64, len(characters))), generate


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


@inlined_kernel
def is_space(character: int) -> bool:
    return (character == SPACE) | (character == TAB) | (character == RETURN)


@inlined_kernel
def find(at: int, characters: tuple[int, ...]) -> int:
    """The place of the next of `characters`, of which one must be the line feed."""
    while not matches(at, characters):
        at += PADDING
    return at + trailing_zeros(matches(at, characters))


@inlined_kernel
def _last_bytes(word: int, count: int) -> int:
    """Move the first 0 to 8 bytes to the end, with zeros before them."""
    return word << (32 - 4 * count) << (32 - 4 * count)


@inlined_kernel
def _plus(first: int, second: int) -> Any:
    """The compiler assumes that signed arithmetic never overflows. Unsigned may wrap."""
    return np.int64(np.uint64(first) + np.uint64(second))


@inlined_kernel
def _lower(word: int) -> int:
    """The sums carry into a byte's top bit if it is at least A, and if it is past Z."""
    low = word & (0x7F * _EVERY_BYTE)
    is_upper = _plus(low, 0x3F * _EVERY_BYTE) & ~_plus(low, 0x25 * _EVERY_BYTE) & ~word
    return word | ((is_upper >> 2) & (_CASE_BIT * _EVERY_BYTE))


@inlined_kernel
def crc_of_word(word: int, count: int, seed: int) -> int:
    """zlib's `crc32` of the first `count` bytes."""
    state = seed ^ 0xFFFFFFFF
    mixed, state = _last_bytes(word ^ state, count), state >> (4 * count) >> (4 * count)
    for place in range(8):
        state ^= _CRC_STEPS[place, (mixed >> (8 * place)) & 0xFF]
    return state ^ 0xFFFFFFFF


@inlined_kernel
def crc(begin: int, end: int, seed: int, keep_case: bool) -> int:
    while True:
        word = _word(begin) if keep_case else _lower(_word(begin))
        seed = crc_of_word(word, min(end - begin, 8), seed)
        begin += 8
        if begin >= end:
            return seed


@inlined_kernel
def read_number(begin: int, end: int, has_point: bool) -> tuple[float, bool]:
    """The nearest float, and whether the text was a plain decimal. Empty text is NaN."""
    digits = _last_bytes(_word(begin) ^ (ZERO * _EVERY_BYTE), min(end - begin, 8))
    others = (_plus(digits, 6 * _EVERY_BYTE) | digits) & ~(0x0F * _EVERY_BYTE)
    if (others != 0) | (end - begin > 8):
        number, reached = _decimal(begin, has_point)
        return number, reached == end and number == number
    # Join neighbouring digits into pairs, the pairs into fours, and those into one.
    pairs = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF
    fours = (pairs * 100 + (pairs >> 16)) & 0x0000FFFF0000FFFF
    whole = (fours * 10_000 + (fours >> 32)) & 0xFFFFFFFF
    return whole + _BLANK_OR_NOT[min(end - begin, 1)], True


@inlined_kernel
def _digits(at: int, value: int, count: int) -> tuple[int, int, int]:
    """Append digits to `value`. `count` leaves out the leading zeros."""
    while np.uint64(byte(at) - ZERO) < 10:
        digit = byte(at) - ZERO
        value = 10 * value + digit if count < _MOST_DIGITS else value
        count += (count > 0) | (digit > 0)
        at += 1
    return at, value, count


@ordered_kernel
def _decimal(at: int, has_point: bool) -> tuple[float, int]:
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


@inlined_kernel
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
