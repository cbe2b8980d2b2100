"""Batch gradient descent: measure the slope on all rows, step downhill, repeat.

A `point` is the weights with the bias on the end, so that one step moves them all.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import hypot
from random import Random

from oddsmith.errors import InputError
from oddsmith.learn.core import checks
from oddsmith.learn.core.arithmetic import Vector, log
from oddsmith.learn.core.checks import Numbers

Start = str | tuple[Numbers, float]
PATIENCE = 5


@dataclass(frozen=True)
class Settings:
    """How to descend. `train` describes each one."""

    learning_rate: float
    epochs: int
    schedule: str
    clip_norm: float | None
    tol: float
    verbose: bool = False

    def __post_init__(self) -> None:
        checks.positive(self.learning_rate, "learning_rate")
        checks.whole(self.epochs, "epochs", least=1)
        checks.choice(self.schedule, "schedule", ["linear", "constant"])
        checks.number(self.tol, "tol", least=0)
        if self.clip_norm is not None:
            checks.positive(self.clip_norm, "clip_norm")


@dataclass
class Trail:
    """Where the descent is, and what happened on the way."""

    point: Vector
    losses: Vector = field(default_factory=list)
    clipped: int = 0
    overflowed: bool = False


def descend(
    loss_and_gradient: Callable[[Vector], tuple[float, Vector]], start: Vector, settings: Settings
) -> Trail:
    """point <- point - rate * gradient, once an epoch."""
    trail = Trail(start)
    for epoch in range(settings.epochs):
        loss, slopes = loss_and_gradient(trail.point)
        trail.losses.append(loss)
        rate = rate_at(epoch, settings)
        if settings.verbose and epoch % 100 == 0:
            print(f"epoch {epoch:>5}   loss {loss:.6f}   rate {rate:.6g}")
        if has_settled(trail.losses, settings.tol):
            break

        length = hypot(*slopes)
        if settings.clip_norm is not None and length > settings.clip_norm:
            slopes = [slope * (settings.clip_norm / length) for slope in slopes]
            trail.clipped += 1

        ahead = [value - rate * slope for value, slope in zip(trail.point, slopes, strict=True)]
        if hypot(*ahead) > checks.LARGEST:  # Stop while the numbers can still be looked at.
            trail.overflowed = True
            break
        trail.point = ahead
    return trail


def rate_at(epoch: int, settings: Settings) -> float:
    """rate * (1 - t / epochs) if the schedule is linear, with t counted from 0."""
    share = 1 - epoch / settings.epochs if settings.schedule == "linear" else 1
    return float(settings.learning_rate) * share


def has_settled(losses: Vector, tol: float) -> bool:
    """Whether five losses in a row each differ from the one before by less than `tol`."""
    return len(losses) > PATIENCE and all(
        abs(losses[-back] - losses[-back - 1]) < tol for back in range(1, PATIENCE + 1)
    )


def starting_point(init: Start, width: int, base_rate: float, seed: int) -> Vector:
    """The point that `init` names, for `width` columns with a share `base_rate` of 1s."""
    if base_rate in (0, 1):
        raise InputError(f"Every label is {base_rate:.0f}. Training needs rows of both classes.")
    chance = Random(checks.whole(seed, "seed"))
    if isinstance(init, str):
        checks.choice(init, "init", ["zeros", "random", "prior"])
        if init == "random":
            return [chance.uniform(-0.1, 0.1) for _ in range(width + 1)]
        return [0.0] * width + [log(base_rate / (1 - base_rate)) if init == "prior" else 0.0]
    if not isinstance(init, tuple | list) or len(init) != 2:
        raise InputError("init must be 'zeros', 'random', 'prior' or a pair (weights, bias).")
    weights = checks.numbers(init[0], "init's weights")
    if len(weights) != width:
        raise InputError(f"init needs one weight for each column: {width}, not {len(weights)}.")
    return [*weights, checks.number(init[1], "init's bias")]
