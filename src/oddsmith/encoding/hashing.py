"""The hash, one value at a time. Saved models depend on every bit of it: see docs/online.md.

A feature has a 32-bit key, and the key picks one of the model's slots. `hashed.py` applies these
rules to columns, and `kernels/scanning.py` to a file's bytes.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import copysign, frexp, ldexp
from typing import Any
from zlib import crc32

from oddsmith.encoding.factors import level_text

BITS, MOST_BITS = 22, 28
MOST_FEATURES_IN_ROW = 1_000_000
SMALL = 1 / 16

Feature = tuple[int, float]
"""A key and a value."""
Cross = tuple[str, str]


def text_key(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))


def token(level: Any, keep_case: bool) -> bytes:
    """What is hashed for a category, so that 7, 7.0, "7" and " 7.0" agree. Empty is missing."""
    text = level if isinstance(level, str) else level_text(level)
    # The methods of bytes know only ASCII, so no version of Unicode can change them.
    trimmed = text.encode(errors="surrogatepass").strip(b" \t\r").removesuffix(b".0")
    return trimmed if keep_case else trimmed.lower()


def joined(first: Any, second: Any) -> Any:
    """The key of a pair of keys. Like `slot`, it takes integers or arrays of uint32."""
    return (first * 0x85EBCA6B + second) & 0xFFFFFFFF


def slot(key: Any, bits: int) -> Any:
    """CRC-32 is linear, so similar texts share low bits. The top of a product mixes them all."""
    return ((key * 0x9E3779B1) & 0xFFFFFFFF) >> (32 - bits)


def number_features(key: int, number: float) -> list[Feature]:
    """A slope and, unless the number is of moderate size, an indicator of its power of two.

    Up to ±1 the slope's value is the number. Beyond, it is log2(1 + size), taken as straight
    between powers of two, which needs no library whose last bit could vary.
    """
    size = abs(number)
    if SMALL <= size <= 1:
        return [(key, number)]
    if not size:
        return [(joined(key, 0), 1.0)]
    octave = max(frexp(size)[1] + 1022, 0) + 2048 * (number < 0)
    if size > 1:
        fraction, exponent = frexp(1 + size)
        number = copysign(exponent - 1 + (2 * fraction - 1), number)
    return [(key, number), (joined(key, octave), 1.0)]


def number_names(name: str, number: float) -> list[str]:
    """What `number_features` gives, in words."""
    if not number:
        return [f"{name}=0"]
    if SMALL <= abs(number) <= 1:
        return [name]
    near = copysign(ldexp(0.5, frexp(number)[1]), number)
    return [name, f"{name} from {near:,.7g} to {2 * near:,.7g}"]


def crossed(groups: Mapping[str, Sequence[Feature]], crosses: Iterable[Cross]) -> list[Feature]:
    """Each feature of one column or namespace times each of another."""
    return [
        (joined(first_key, second_key), first_value * second_value)
        for first, second in crosses
        for first_key, first_value in groups.get(first, ())
        for second_key, second_value in groups.get(second, ())
    ]
