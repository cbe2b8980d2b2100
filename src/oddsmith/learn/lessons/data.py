"""The tables that the lessons use, and plain gradient descent on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from random import Random
from typing import Any

from oddsmith.learn.core import checks
from oddsmith.learn.core.arithmetic import Matrix
from oddsmith.learn.core.checks import CheckedLabels, CheckedRows
from oddsmith.learn.core.descent import Start
from oddsmith.learn.core.metrics import accuracy
from oddsmith.learn.core.model import sigmoid
from oddsmith.learn.core.scaling import standardize
from oddsmith.learn.core.training import Run, train

# No safety nets: a lesson turns on the one that it is about.
PLAIN_DESCENT: dict[str, Any] = {"schedule": "constant", "clip_norm": None, "tol": 0.0}


@dataclass(frozen=True)
class Data:
    #: A phrase to follow "The data is".
    about: str
    names: Sequence[str]
    classes: tuple[str, str]
    rows: Matrix
    labels: Sequence[int]

    @cached_property
    def X(self) -> CheckedRows:
        return checks.rows(self.rows)

    @cached_property
    def y(self) -> CheckedLabels:
        return checks.labels(self.labels)

    def standardised(self) -> Data:
        return replace(self, about=f"{self.about}, standardised", rows=standardize(self.X)[0])

    def at_most(self, size: int) -> Data:
        """These rows, or a sample of them that is no larger than `size`."""
        kept = sample(self.y, len(self.names), size)
        if len(kept) == len(self.y):
            return self
        rows, labels = [self.X[i] for i in kept], [self.y[i] for i in kept]
        return replace(self, about=f"{len(kept):,} of {self.about}", rows=rows, labels=labels)

    def train(self, learning_rate: float, epochs: int, **settings: Any) -> Run:
        settings = PLAIN_DESCENT | settings
        return train(self.X, self.y, learning_rate, epochs, names=self.names, **settings)

    def stages(
        self, learning_rate: float, epochs: Iterable[int], init: Start = "zeros", **settings: Any
    ) -> dict[int, Run]:
        """One descent, paused after each of these numbers of epochs, until it overflows."""
        stages: dict[int, Run] = {}
        done = 0
        for epoch in sorted(set(epochs) - {0}):
            run = self.train(learning_rate, epoch - done, init=init, **settings)
            if run.trail.overflowed:
                break
            stages[epoch] = run
            init, done = (run.weights, run.bias), epoch
        return stages

    def accuracy(self, run: Run) -> float:
        return accuracy(self.y, run.predict(self.X))


def sample(labels: Sequence[int], width: int, size: int) -> list[int]:
    """Row numbers that keep each class's share. In plain Python a row costs about 20 cells."""
    share = min(1.0, size / (len(labels) * (width + 20)))
    chance, kept = Random(0), []
    for wanted in (0, 1):
        members = [i for i, label in enumerate(labels) if label == wanted]
        kept += chance.sample(members, ceil(share * len(members)))
    return sorted(kept)


def irises() -> Data:
    """Edgar Anderson's measurements in centimetres, as published by R. A. Fisher in 1936."""
    setosa = [
        [5.1, 3.5, 1.4, 0.2],
        [4.9, 3.0, 1.4, 0.2],
        [4.7, 3.2, 1.3, 0.2],
        [4.6, 3.1, 1.5, 0.2],
        [5.0, 3.6, 1.4, 0.2],
        [5.4, 3.9, 1.7, 0.4],
        [4.6, 3.4, 1.4, 0.3],
        [5.0, 3.4, 1.5, 0.2],
        [4.4, 2.9, 1.4, 0.2],
        [4.9, 3.1, 1.5, 0.1],
    ]
    versicolor = [
        [7.0, 3.2, 4.7, 1.4],
        [6.4, 3.2, 4.5, 1.5],
        [6.9, 3.1, 4.9, 1.5],
        [5.5, 2.3, 4.0, 1.3],
        [6.5, 2.8, 4.6, 1.5],
        [5.7, 2.8, 4.5, 1.3],
        [6.3, 3.3, 4.7, 1.6],
        [4.9, 2.4, 3.3, 1.0],
        [6.6, 2.9, 4.6, 1.3],
        [5.2, 2.7, 3.9, 1.4],
    ]
    return Data(
        "the first ten setosa (0) and first ten versicolor (1) of Fisher's irises",
        ["sepal length", "sepal width", "petal length", "petal width"],
        ("setosa", "versicolor"),
        setosa + versicolor,
        [0] * len(setosa) + [1] * len(versicolor),
    )


def cloud(chance: Random, centre: Sequence[float], size: int) -> Matrix:
    return [[chance.gauss(middle, 1) for middle in centre] for _ in range(size)]


def clouds(offset: float, zeros: int, ones: int) -> Data:
    chance = Random(0)
    return Data(
        f"two Gaussian clouds of deviation 1: {zeros} points of class 0 around (-{offset:g}, "
        f"-{offset:g}) and {ones} of class 1 around ({offset:g}, {offset:g})",
        ["x1", "x2"],
        ("class 0", "class 1"),
        cloud(chance, [-offset] * 2, zeros) + cloud(chance, [offset] * 2, ones),
        [0] * zeros + [1] * ones,
    )


def island(size: int = 150) -> Data:
    chance = Random(0)
    rows = [[chance.uniform(-2, 2), chance.uniform(-2, 2)] for _ in range(size)]
    labels = [int(x1 * x1 + x2 * x2 < 2) for x1, x2 in rows]
    about = f"{size} points in a square, with class 1 inside a circle"
    return Data(about, ["x1", "x2"], ("class 0", "class 1"), rows, labels)


def loans(size: int = 200) -> Data:
    chance = Random(0)
    draws = cloud(chance, [0, 0], size)
    return Data(
        f"{size:,} simulated loans, with the borrower's age in years and income in dollars",
        ["age", "income"],
        ("defaulted", "repaid"),
        [[round(45 + 9 * age), round(52_000 + 14_000 * income)] for age, income in draws],
        [int(chance.random() < sigmoid(0.5 + 1.5 * age + income)) for age, income in draws],
    )
