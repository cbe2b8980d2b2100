"""Lesson 8: stacked models, softmax and vanishing slopes."""

from collections.abc import Callable, Iterator
from math import hypot, sqrt
from random import Random

from oddsmith.learn.core.arithmetic import Matrix, Vector, dot, exp
from oddsmith.learn.core.model import sigmoid
from oddsmith.learn.lessons.data import Data, cloud
from oddsmith.learn.page.blocks import Block, Chart, Code, Series, Table

CENTRES = {"A": (-2, -1), "B": (2, -1), "C": (0, 2)}
DEPTH, UNITS = 10, 48

# An activation gives its value and its slope.
Activation = Callable[[float], tuple[float, float]]


def run(learning_rate: float = 0.5, epochs: int = 200, l2: float = 0.0) -> Iterator[Block]:
    yield from _stack(learning_rate, epochs, l2)
    yield from _vanishing_slopes()
    yield "Try next: --l2 1, and see what it does to W and to the probabilities."


def softmax(scores: Vector) -> Vector:
    """p[k] = e^z[k] / the sum of e^z. Taking the largest z from all keeps exp from overflowing."""
    top = max(scores)
    powers = [exp(score - top) for score in scores]
    return [power / sum(powers) for power in powers]


def layer(W: Matrix, b: Vector, x: Vector) -> Vector:
    """One row of X W' + b."""
    return [dot(weights, x) + bias for weights, bias in zip(W, b, strict=True)]


def _stack(learning_rate: float, epochs: int, l2: float) -> Iterator[Block]:
    chance, size = Random(0), 40
    X = [row for centre in CENTRES.values() for row in cloud(chance, centre, size)]
    truths = [k for k in range(len(CENTRES)) for _ in range(size)]
    runs = [
        Data("", ["x1", "x2"], ("rest", name), X, [int(truth == k) for truth in truths]).train(
            learning_rate, epochs, l2=l2
        )
        for k, name in enumerate(CENTRES)
    ]
    W, b = [run.weights for run in runs], [run.bias for run in runs]
    yield (
        f"For K classes, train K models, each one class against the rest. Here are {len(runs)}, "
        f"for clouds of {size} points each. Stack their weights as the rows of W, and one product "
        "scores every row for every class. That is one layer of a neural network."
    )
    yield Code(
        f"Z = X W' + b      ({len(X)} x 2) (2 x {len(W)}) + ({len(b)}) = ({len(X)} x {len(W)})"
    )
    yield Table(
        ["class", "centre", "W[k][0]", "W[k][1]", "b[k]"],
        [[name, CENTRES[name], *W[k], b[k]] for k, name in enumerate(CENTRES)],
    )
    scores = layer(W, b, [0.0, 0.0])
    yield (
        "Separate sigmoids need not add up to 1. Softmax, e^z / the sum of e^z, always does. For "
        "the point (0, 0):"
    )
    columns = [[sigmoid(z) for z in scores], softmax(scores)]
    rows = [[name, scores[k], *(p[k] for p in columns)] for k, name in enumerate(CENTRES)]
    yield Table(["class", "z", "sigmoid", "softmax"], [*rows, ["sum", "", *map(sum, columns)]])
    guesses = [max(range(len(W)), key=layer(W, b, x).__getitem__) for x in X]
    right = sum(guess == truth for guess, truth in zip(guesses, truths, strict=True))
    yield (
        f"The largest score picks the true class for {right} of {len(X)} points. Multinomial "
        "regression goes one step further, and trains all K together through the softmax; its "
        "gradient is still the mean of (p - y) x."
    )


def _vanishing_slopes() -> Iterator[Block]:
    yield (
        "Feed one layer into another, and the chain rule multiplies the gradient by each layer's "
        f"weights and by its activation's slope. The sigmoid's slope is at most "
        f"{_sigmoid(0)[1]:g}. ReLU, max(z, 0), has slope 1 wherever it is on. Here a gradient of "
        f"length 1 goes back through {DEPTH} layers of {UNITS} units, with the same random "
        f"weights, of variance 2/{UNITS}, for both."
    )
    curves = [
        Series(name, range(DEPTH + 1), _gradient_lengths(activation))
        for name, activation in [("sigmoid", _sigmoid), ("ReLU", _relu)]
    ]
    yield Chart("The gradient, layer by layer", "layers passed", "length", curves, log_y=True)
    yield (
        f"It reaches the input with length {curves[0].ys[-1]:.2g} through sigmoids, and "
        f"{curves[1].ys[-1]:.2g} through ReLUs. That is why deep networks use ReLU and its kin "
        "inside, and keep the sigmoid for the output, where cross-entropy cancels its slope."
    )


def _gradient_lengths(activation: Activation) -> Vector:
    chance = Random(0)
    signal = [chance.gauss(0, 1) for _ in range(UNITS)]
    passed = []
    for _ in range(DEPTH):
        W = [[chance.gauss(0, sqrt(2 / UNITS)) for _ in range(UNITS)] for _ in range(UNITS)]
        units = [activation(z) for z in layer(W, [0.0] * UNITS, signal)]
        signal = [value for value, _ in units]
        passed.append((W, [slope for _, slope in units]))
    gradient, lengths = [1 / sqrt(UNITS)] * UNITS, [1.0]
    for W, slopes in reversed(passed):
        inside = [each * slope for each, slope in zip(gradient, slopes, strict=True)]
        gradient = [dot(column, inside) for column in zip(*W, strict=True)]
        lengths.append(hypot(*gradient))
    return lengths


def _sigmoid(z: float) -> tuple[float, float]:
    p = sigmoid(z)
    return p, p * (1 - p)


def _relu(z: float) -> tuple[float, float]:
    return (z, 1.0) if z > 0 else (0.0, 0.0)
