"""One epoch of `learn.GradientDescent` against the NumPy loop that textbooks give.

The time is that of a whole `fit`, input checks included, over its number of epochs. The loop gets
the better of one and all BLAS threads.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import best_time, duration, print_table
from oddsmith.learn import GradientDescent

EPOCHS, RATE, TARGET = 30, 0.5, 2.5


def problem(n_rows, width):
    """Correlated columns, whose covariance has a spectrum that falls as 1/k."""
    chance = np.random.default_rng(0)
    rotation, _ = np.linalg.qr(chance.normal(size=(width, width)))
    X = chance.normal(size=(n_rows, width)) / np.sqrt(np.arange(1, width + 1)) @ rotation
    return X, (chance.logistic(size=n_rows) < X @ chance.normal(size=width)).astype(np.float64)


def textbook(X, y):
    w, b, losses = np.zeros(X.shape[1], X.dtype), 0.0, []
    for _ in range(EPOCHS):
        p = 1 / (1 + np.exp(-(X @ w + b)))
        losses.append(-np.mean(y * np.log(p) + (1 - y) * np.log(1 - p)))
        error = p - y
        w -= RATE * (X.T @ error) / len(y)
        b -= RATE * error.mean()
    return losses


def compare(name, X, y):
    model = GradientDescent(RATE, EPOCHS, schedule="constant", clip_norm=None, tol=0)
    ours, _ = best_time(lambda: model.fit(X, y))
    theirs = np.inf
    for threads in 1, None:
        with threadpool_limits(threads):
            seconds, losses = best_time(lambda: textbook(X, y), repeats=3)
        theirs = min(theirs, seconds)
    np.testing.assert_allclose(model.loss_history_, losses, atol=1e-10, rtol=0)
    return [name, duration(theirs / EPOCHS), duration(ours / EPOCHS), f"{theirs / ours:.1f}x"]


def results():
    X, y = problem(200_000, 100)
    yield [*compare("200,000 x 100", X, y), f"{TARGET}x"]
    yield [*compare("The same, by column", np.asfortranarray(X), y), ""]
    yield [*compare("1,000,000 x 10", *problem(1_000_000, 10)), ""]


if __name__ == "__main__":
    print_table(["Problem", "NumPy, per epoch", "GradientDescent", "Ratio", "Target"], results())
