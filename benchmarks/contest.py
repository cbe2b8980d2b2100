"""One entrant on one task, in a process of its own. `benchmarks.engine` runs this."""

import json
import signal
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

from benchmarks.entrants import ENTRANTS, folds, weights
from benchmarks.timing import best_time

ACCURACY = 1e-6
# Beside this many seconds, a peer gains nothing from a warm-up.
LONG_FIT = 6
TOLERANCES = [10 ** (-half / 2) for half in range(2, 25)]


def objectives(X, y, task, answers):
    """In float64, apart from every entrant's own code."""
    everything = [slice(None)]
    trained = [train for train, _ in folds(len(y))] if task["kind"] == "cv" else everything
    fits, ratio = [(rows, C) for rows in trained for C in task["Cs"]], task["l1_ratio"]
    X, values = X.astype(np.float64, copy=False), []
    for (rows, C), (coef, intercept) in zip(fits, answers, strict=True):
        coef = np.atleast_2d(coef).astype(np.float64)
        scores = X @ coef.T + intercept
        if len(coef) == 1:
            losses = np.logaddexp(0, np.where(y == 1, -scores[:, 0], scores[:, 0]))
        else:
            losses = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
        if task.get("is_weighted"):
            losses *= weights(task, len(y))
        penalty = ratio * np.abs(coef).sum() + (1 - ratio) / 2 * np.square(coef).sum()
        values.append(losses[rows].sum() + penalty / C)
    return values


def find_tolerance(solve, score, best, limit):
    """The loosest that comes within ACCURACY. The process is ended if one fit passes `limit`."""

    def attempt(tol):
        signal.setitimer(signal.ITIMER_VIRTUAL, limit)
        start = time.process_time()
        answers = solve(tol=tol)
        seconds = time.process_time() - start
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        return seconds if (np.array(score(answers)) <= best * (1 + ACCURACY)).all() else None

    # From the middle, so that a hopeless peer passes the limit at its first attempt.
    for place in range(TOLERANCES.index(1e-3), len(TOLERANCES), 2):
        if seconds := attempt(TOLERANCES[place]):
            break
    else:
        return {}
    failed = place - 2 if TOLERANCES[place] < 1e-3 else -1
    while place - 1 > failed and (looser := attempt(TOLERANCES[place - 1])):
        place, seconds = place - 1, looser
    return {"tol": TOLERANCES[place], "rough": seconds}


def measure(solve, score, accuracy, thread_counts):
    timed = []
    for threads in thread_counts:
        with threadpool_limits(threads):
            once, answers = best_time(lambda: solve(**accuracy), repeats=0)
            timed.append(once)
            if once < LONG_FIT or thread_counts == [None]:
                repeats = int(np.clip(0.3 / once, 3, 200))
                timed.append(best_time(lambda: solve(**accuracy), repeats=repeats, budget=2)[0])
    return {"seconds": min(timed), "objectives": score(answers)}


def main(folder, name, request):
    warnings.simplefilter("ignore")
    task, y = json.loads((folder / "task.json").read_text()), np.load(folder / "y.npy")
    X = sp.load_npz(folder / "X.npz") if (folder / "X.npz").exists() else np.load(folder / "X.npy")
    solve = ENTRANTS[name](X, y, task)

    def score(answers):
        return objectives(X, y, task, answers)

    if "limit" in request:
        if name == "skglm" or request["limit"] < 1:  # A first call may compile, or load libraries.
            signal.setitimer(signal.ITIMER_VIRTUAL, 40 if name == "skglm" else 2)
            solve(tol=0.3)
        result = find_tolerance(solve, score, np.array(request["best"]), request["limit"])
    elif "reference" in request:
        result = {"objectives": score(solve(tol=1e-6))}
    else:
        result = measure(solve, score, request, [None] if name == "oddsmith" else [None, 1])
    print(json.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3]))
