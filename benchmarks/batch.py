"""`predict_proba` on a large dense array, beside one read of it and beside scikit-learn.

One read is the faster of NumPy's `max` on every core and BLAS's product with a vector.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from sklearn import linear_model

import oddsmith
from benchmarks.timing import best_time, duration, print_table
from oddsmith.rows.threads import thread_count

SHAPES = [(1_000_000, 100), (100_000, 1_000), (5_000_000, 20)]


def one_read(X):
    parts, ones = np.array_split(X.ravel("K"), thread_count()), np.ones(X.shape[1], X.dtype)
    with ThreadPoolExecutor() as pool:
        by_numpy, _ = best_time(lambda: list(pool.map(np.max, parts)))
    return min(by_numpy, best_time(lambda: X @ ones)[0])


def contest(X):
    y = X[:2000, 0] + np.random.default_rng(1).logistic(size=2000) > 0
    ours, theirs = oddsmith.LogisticRegression(), linear_model.LogisticRegression()
    ours.fit(X[:2000], y)
    theirs.fit(X[:2000], y)
    seconds, _ = best_time(lambda: ours.predict_proba(X), repeats=20)
    read, (peer, _) = one_read(X), best_time(lambda: theirs.predict_proba(X), budget=0.5)
    name = f"{len(X):,} x {X.shape[1]:,}, {X.dtype}" + ", Fortran" * X.flags.f_contiguous
    return name, duration(seconds), f"{seconds / read:.2f}x", f"{peer / seconds:.1f}x"


def arrays():
    numbers = np.random.default_rng(0).standard_normal(10**8, np.float32)
    for typed in numbers.astype(np.float64), numbers:
        yield from (typed.reshape(shape) for shape in SHAPES)
        yield typed.reshape(SHAPES[0], order="F")


def main():
    header = ["Array", "Time", "In reads of it", "Speed over scikit-learn"]
    print_table(header, map(contest, arrays()))


if __name__ == "__main__":
    main()
