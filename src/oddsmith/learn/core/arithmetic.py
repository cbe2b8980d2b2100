"""The arithmetic under the model: dot, exp and log."""

from collections.abc import Sequence
from math import frexp, inf, isnan, ldexp

from oddsmith.errors import InputError

Vector = list[float]
Matrix = list[Vector]

LN2 = 0.6931471805599453
# ln 2 in two parts. The first has so few bits that a whole multiple of it is exact.
LN2_HEAD, LN2_TAIL = 355 / 512, -2.1219444005469057e-4
LOG_OF_LARGEST_FLOAT = 709.782712893384


def dot(a: Sequence[float], b: Sequence[float]) -> float:
    """a . b = a[0] b[0] + a[1] b[1] + ..."""
    if len(a) != len(b):
        raise InputError(f"dot needs two lists of one length, not of {len(a)} and {len(b)}.")
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def exp(x: float) -> float:
    """e^x = 2^k e^r, where x = k ln 2 + r and e^r = 1 + r + r^2/2! + r^3/3! + ...

    The series is quick only near 0, so k is chosen to leave |r| below 0.35.
    """
    if isnan(x) or x == inf:
        return x
    if x < -746:  # Nearer to 0 than to any other float.
        return 0.0
    if x > LOG_OF_LARGEST_FLOAT:
        raise OverflowError(f"exp({x}) is too large for a float.")
    k = round(x / LN2)
    r = x - k * LN2_HEAD - k * LN2_TAIL
    series = 1.0
    for n in range(13, 0, -1):  # 1 + r/1 (1 + r/2 (1 + r/3 (...))), from the inside out
        series = 1.0 + series * r / n
    return ldexp(series, k)  # series * 2^k


def log(x: float) -> float:
    """ln x = k ln 2 + ln m, where x = 2^k m and ln m = 2 (s + s^3/3 + s^5/5 + ...)

    Here s = (m - 1) / (m + 1). The series is quick only near m = 1, so m is kept in 0.7 to 1.4.
    """
    if not x > 0:
        raise InputError(f"log needs a number above 0, not {x}.")
    if x == inf:
        return x
    m, k = frexp(x)  # A float is stored as m * 2^k, with m from 0.5 to 1.
    if m < 0.7:
        m, k = 2 * m, k - 1
    s = (m - 1) / (m + 1)
    series = 0.0
    for n in range(19, 0, -2):
        series = 1 / n + series * s * s
    return k * LN2 + 2 * s * series


def log1p(x: float) -> float:
    """ln(1 + x), right even when x is so small that 1 + x rounds most of it away."""
    kept = (1 + x) - 1
    return x if kept == 0 else log(1 + x) * (x / kept)
