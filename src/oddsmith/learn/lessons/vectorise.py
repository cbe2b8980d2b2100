"""Lesson 9: loops, arrays and the fused pass, timed."""

from collections.abc import Iterator
from functools import partial
from inspect import getsource
from typing import Any

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.learn.core.model import gradient
from oddsmith.learn.lessons.common import milliseconds
from oddsmith.learn.lessons.data import Data
from oddsmith.learn.page.blocks import Block, Chart, Code, Series, Table
from oddsmith.rows.design import Targets
from oddsmith.rows.matrix import Matrix
from oddsmith.rows.rows import Rows
from oddsmith.rows.threads import single_threaded_blas

# The large table must not fit in the processor's cache.
SMALL, LARGE = (2_000, 20), (160_000, 100)
MEANINGS = {
    "X": "a row for each example",
    "w": "a weight for each column",
    "z": "each row's log-odds",
    "p": "each row's probability",
    "error": "how far each row is out",
    "dw": "each weight's slope",
    "db": "the bias's slope",
}


def five_lines(X: FloatArray, y: FloatArray, w: FloatArray, b: float, l2: float) -> dict[str, Any]:
    z = X @ w + b
    p = (1 + np.tanh(z / 2)) / 2  # The sigmoid, with no overflow.
    error = p - y
    dw = X.T @ error / len(y) + l2 * w
    db = error.mean()
    return {"X": X, "w": w, "z": z, "p": p, "error": error, "dw": dw, "db": db}


def run(l2: float = 0.0, data: Data | None = None) -> Iterator[Block]:
    X, y = _random_table(*SMALL)
    names = [f"x{j}" for j in range(X.shape[1])]
    random = Data("a table of random numbers", names, ("0", "1"), X.tolist(), y.tolist())
    yield from _loops_to_arrays(data.standardised() if data else random, l2)
    yield from _fusing(*_random_table(*LARGE))
    yield (
        "Try next: run this with the environment variable OMP_NUM_THREADS=1, to see whether cores "
        "or memory set the pace on your machine."
    )


def _random_table(n_rows: int, width: int) -> tuple[FloatArray, FloatArray]:
    chance = np.random.default_rng(0)
    return chance.random((n_rows, width)), chance.integers(0, 2, n_rows).astype(np.float64)


def _loops_to_arrays(data: Data, l2: float) -> Iterator[Block]:
    X, y = np.array(data.X), np.array(data.y, np.float64)
    w, b = np.linspace(-0.5, 0.5, X.shape[1]), 0.1
    yield (
        "learn.gradient loops over rows and columns, and Python looks up the type of every number "
        "that it touches. NumPy runs each whole loop in compiled code. A loop over rows becomes "
        "an array with one entry per row, and a sum of products becomes @:"
    )
    yield Code("\n".join(line.strip() for line in getsource(five_lines).splitlines()[1:-1]))
    arrays = five_lines(X, y, w, b, l2)
    yield f"The data is {data.about}. When array code goes wrong, check the shapes first:"
    yield Table(
        ["array", "shape", "holds"],
        [[name, array.shape, MEANINGS[name]] for name, array in arrays.items()],
    )
    column = y[:, None]
    yield (
        f"The classic slip is a y of shape {column.shape}. NumPy does not object: it pairs every p "
        f"with every y, so p - y has shape {np.broadcast_shapes(y.shape, column.shape)}."
    )
    loops = partial(gradient, data.X, data.y, w.tolist(), b, l2)
    difference = np.abs(np.append(*loops()) - np.append(arrays["dw"], arrays["db"])).max()
    slow, quick = milliseconds(loops, 3), milliseconds(partial(five_lines, X, y, w, b, l2), 30)
    yield (
        f"The two gradients differ by at most {difference:.1g}. The loops take {slow:.3g} ms and "
        f"NumPy takes {quick:.3g} ms, so it is {slow / quick:.0f} times as fast."
    )


def _fusing(X: FloatArray, y: FloatArray) -> Iterator[Block]:
    yield (
        "On a large table the arithmetic is cheap, and the time goes on fetching X from memory. "
        "The five lines fetch it twice, for X @ w and for X.T @ error: by the time that the first "
        "is done, the top rows have left the processor's cache. But a row's error depends on that "
        "row alone, so the engine fuses the steps, a few rows at a time:"
    )
    yield Code(
        "for tile in tiles(X):             # small enough to stay in the cache\n"
        "    error = sigmoid(tile @ w + b) - y[its rows]\n"
        "    dw += tile.T @ error          # no second trip to memory"
    )
    counts = [len(X) * quarters // 4 for quarters in range(1, 5)]
    times = _time_passes(X, y, counts)
    read, twice, fused = (each[-1] for each in times.values())
    yield f"On {len(X):,} x {X.shape[1]} random numbers, which fill {X.nbytes / 1e6:.0f} MB:"
    yield Table(
        ["work", "ms", "in reads of X"],
        [[name, f"{each[-1]:.3g}", f"{each[-1] / read:.1f}"] for name, each in times.items()],
    )
    curves = [Series(name, [0, *counts], [0.0, *each]) for name, each in times.items()]
    yield Chart("The time for one gradient", "rows", "milliseconds", curves)
    caveat = "" if fused < twice else " Other programs may be using the cores: try again."
    yield (
        f"The fused pass is {twice / fused:.1f} times as fast as the five lines here, and it sums "
        f"the loss as well. learn.GradientDescent runs on it.{caveat}"
    )


def _time_passes(X: FloatArray, y: FloatArray, counts: list[int]) -> dict[str, list[float]]:
    coef = np.full((1, X.shape[1] + 1), 0.01)
    w, b, labels = coef[0, :-1], coef[0, -1], y.astype(np.int32)
    tables = [Rows.of(Matrix(X[:n]), Targets(labels[:n], 2), centred=False) for n in counts]
    with single_threaded_blas():
        fused = [milliseconds(partial(rows.evaluate, coef)) for rows in tables]
    return {
        "one read: X @ w": [milliseconds(partial(np.matmul, X[:n], w)) for n in counts],
        "five lines": [milliseconds(partial(five_lines, X[:n], y[:n], w, b, 0.0)) for n in counts],
        "fused pass": fused,
    }
