"""Lesson 1: the sigmoid, and three patches for its loss."""

import math
import sys
from collections.abc import Callable, Iterator

from oddsmith.learn.core.model import cross_entropy, sigmoid
from oddsmith.learn.page.blocks import Block, Chart, Code, Series, Table

FLOAT32_MAX = (2 - 2**-23) * 2**127


def run() -> Iterator[Block]:
    yield from _odds()
    yield from _overflow()
    yield from _log_of_zero()
    yield "Try next: in Python, find the largest z for which learn.sigmoid(-z) is still above 0."


def _odds() -> Iterator[Block]:
    yield (
        "A probability p lies between 0 and 1. Its odds, p / (1 - p), run from 0 upwards, and the "
        "log of its odds can be any number. So the model computes log-odds, z = w . x + b, and "
        "the sigmoid turns them back: p = 1 / (1 + e^-z)."
    )
    zs = [-4, -1, 0, 1, 2, 4]
    rows = [[z, sigmoid(z) / sigmoid(-z), sigmoid(z)] for z in zs]
    yield Table(["log-odds z", "odds", "probability p"], rows)
    yield f"Adding 1 to z multiplies the odds by e = {math.e:.3f}, wherever you start."
    grid = [step / 10 for step in range(-60, 61)]
    curve = Series("sigmoid", grid, [sigmoid(z) for z in grid])
    yield Chart("The sigmoid", "log-odds z", "probability p", [curve])


def _overflow() -> Iterator[Block]:
    yield (
        f"It is often said that exp(100) overflows. It is {math.exp(100):.3g}, and a Python float "
        f"holds up to {sys.float_info.max:.3g}, which exp reaches at "
        f"{math.log(sys.float_info.max):.2f}. The formula as written fails only for z below minus "
        "that. learn.sigmoid uses e^z / (1 + e^z) for negative z, which cannot overflow."
    )
    rows = [[z, _attempt(_naive_sigmoid, z), sigmoid(z)] for z in (1000, -100, -709, -710, -1000)]
    yield Table(["z", "1 / (1 + e^-z)", "learn.sigmoid"], rows)


def _log_of_zero() -> Iterator[Block]:
    rounds = next(z for z in range(1000) if sigmoid(z) == 1)
    yield (
        f"The loss breaks far sooner. A row labelled 0 costs -ln(1 - p), and by z = {rounds} p has "
        "rounded to exactly 1. Python then refuses log(0); NumPy gives -inf, and NaN once that is "
        "multiplied by 0. Two patches are common: clamp p to stay 1e-15 from 0 and 1, or clip z "
        "at +-88. The cure is to fuse the sigmoid and the log, and never make p:"
    )
    yield Code("loss = max(z, 0) - y * z + log1p(exp(-abs(z)))")
    losses = [_naive_loss, _clamped_loss, _clipped_loss, _fused_loss]
    rows = [[z, *(_attempt(loss, z) for loss in losses)] for z in (2, 30, 36, 40, 100, 1000)]
    yield Table(["z", "-ln(1 - p)", "p clamped", "z clipped", "fused"], rows)
    yield (
        f"Clamping caps the loss at {_clamped_loss(1000):.1f}, so a bad mistake and a far worse "
        "one cost the same. Clipping only keeps exp in range (a 32-bit float overflows past "
        f"{math.log(FLOAT32_MAX):.1f}), and p still rounds to 1. The fused form needs neither."
    )
    zs = range(81)
    curves = [
        Series("p clamped", zs, [_clamped_loss(z) for z in zs]),
        Series("fused", zs, [_fused_loss(z) for z in zs]),
    ]
    yield Chart("The loss of a row labelled 0", "log-odds z", "loss", curves)


def _naive_sigmoid(z: float) -> float:
    return 1 / (1 + math.exp(-z))


def _naive_loss(z: float) -> float:
    return -math.log(1 - _naive_sigmoid(z))


def _clamped_loss(z: float) -> float:
    return -math.log(1 - min(max(_naive_sigmoid(z), 1e-15), 1 - 1e-15))


def _clipped_loss(z: float) -> float:
    return _naive_loss(min(max(z, -88), 88))


def _fused_loss(z: float) -> float:
    return cross_entropy(z, 0)


def _attempt(formula: Callable[[float], float], z: float) -> float | str:
    try:
        return formula(z)
    except OverflowError:
        return "overflow"
    except ValueError:
        return "log(0)"
