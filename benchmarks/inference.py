"""From a frame to the table of coefficients, against statsmodels' formula `logit`.

Each entrant runs in its own process, which builds the same pandas frame: ten correlated numbers
and five text factors. Memory is how far that process's peak rises from there, imports included,
and in brackets the whole peak, with the frame and the interpreter. statsmodels gets the better of
one and all BLAS threads.
"""

import json
import os
import resource
import subprocess
import sys

import numpy as np
import pandas as pd

from benchmarks.timing import best_time, duration, print_table

LEVELS = 3, 4, 5, 8, 12
NUMBERS, FACTORS = [f"x{i}" for i in range(10)], [f"f{i}" for i in range(len(LEVELS))]
FORMULAS = {
    "plain": "y ~ " + " + ".join(NUMBERS + FACTORS),
    "interactions": "y ~ bs(x0, df=5) + x1 * f0 + f1 * f2 + " + " + ".join(NUMBERS[2:]),
}
CASES = [(1_000, "plain"), (30_000, "interactions"), (1_000_000, "plain")]


def make_frame(n_rows):
    rng = np.random.default_rng(0)
    shared, log_odds, columns = rng.normal(size=n_rows), np.full(n_rows, -0.5), {}
    for place, name in enumerate(NUMBERS):
        values = 0.6 * shared + rng.normal(size=n_rows)
        log_odds += rng.normal(0, 0.3) * values
        columns[name] = 10.0 ** (place % 4) * (values + place)
    for name, count in zip(FACTORS, LEVELS, strict=True):
        shares = 1 / np.arange(1, count + 1)
        codes = rng.choice(count, n_rows, p=shares / shares.sum())
        log_odds += rng.normal(0, 0.3, count)[codes]
        columns[name] = pd.Series([f"level {code}" for code in range(count)]).array.take(codes)
    columns["y"] = (rng.logistic(size=n_rows) < log_odds).astype(int)
    return pd.DataFrame(columns)


def with_oddsmith(formula, frame):
    import oddsmith

    return oddsmith.logit(formula, frame).table()["z"]


def with_statsmodels(formula, frame):
    from statsmodels.formula.api import logit

    fit = logit(formula, frame).fit(disp=False)
    return pd.concat([fit.tvalues, fit.params, fit.bse, fit.pvalues, fit.conf_int()], axis=1).iloc[
        :, 0
    ]


ENTRANTS = {"oddsmith": with_oddsmith, "statsmodels": with_statsmodels}


def resident_megabytes():
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])) * 1024 / 1e6


def run_entrant(name, n_rows, kind):
    frame, formula = make_frame(int(n_rows)), FORMULAS[kind]
    before = resident_megabytes()
    seconds, z = best_time(lambda: ENTRANTS[name](formula, frame), repeats=10, budget=5.0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(
        json.dumps(
            {"seconds": seconds, "peak": megabytes, "added": megabytes - before, "z": sorted(z)}
        )
    )


def compare(n_rows, kind):
    command = [sys.executable, "-m", "benchmarks.inference"]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    runs = ("oddsmith", None), ("statsmodels", None), ("statsmodels", one_thread)
    ours, *peers = (
        json.loads(subprocess.check_output([*command, name, str(n_rows), kind], env=environment))
        for name, environment in runs
    )
    theirs = min(peers, key=lambda each: each["seconds"])
    np.testing.assert_allclose(ours["z"], theirs["z"], rtol=1e-6, atol=1e-6)
    return [
        f"{n_rows:,} rows, {kind}",
        duration(theirs["seconds"]),
        duration(ours["seconds"]),
        f"{theirs['seconds'] / ours['seconds']:.1f}x",
        *(f"{each['added']:,.0f} MB ({each['peak']:,.0f})" for each in (theirs, ours)),
        f"{ours['added'] / theirs['added']:.0%} ({ours['peak'] / theirs['peak']:.0%})",
    ]


if __name__ == "__main__":
    if sys.argv[1:]:
        run_entrant(*sys.argv[1:])
    else:
        header = ["Problem", "statsmodels", "oddsmith", "Speed-up", "Its memory", "Ours", "Share"]
        print_table(header, (compare(*case) for case in CASES))
