"""Whole processes: the `oddsmith` commands against pandas and scikit-learn scripts.

python -m benchmarks.commands [--rows 1000000] [--only start|fit|predict]
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import duration, print_table, run_process

ODDSMITH = Path(sys.executable).with_name("oddsmith")
PEER = [sys.executable, Path(__file__).with_name("commands_peer.py")]
GERMAN_CREDIT = Path(__file__).parents[1] / "examples/german_credit.csv"
LEVELS = (2, 3, 5, 8, 12, 30, 50, 200)


def write_customers(path, n_rows):
    """Twelve correlated number columns in raw units, two with blanks, and eight text columns."""
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    turn = np.linalg.qr(rng.normal(size=(12, 12)))[0]
    numbers = rng.normal(size=(n_rows, 12)) / np.sqrt(np.arange(1, 13)) @ turn
    log_odds = numbers @ rng.normal(size=12) - 1
    columns = {}
    for place, values in enumerate(numbers.T):
        raw = pl.Series((values + 2) * 10 ** (place % 5))
        raw = raw.round().cast(pl.Int64) if place % 5 > 2 else raw.round(3)
        blank = pl.Series(rng.random(n_rows) < (0.05 if place < 2 else 0))
        columns[f"number_{place}"] = raw.set(blank, None)
    for place, count in enumerate(LEVELS):
        zipf = 1 / np.arange(1, count + 1)
        codes = rng.choice(count, n_rows, p=zipf / zipf.sum())
        log_odds += rng.normal(scale=0.3, size=count)[codes]
        columns[f"text_{place}"] = pl.Series([f"kind {code}" for code in range(count)])[codes]
    columns["churn"] = np.where(rng.logistic(size=n_rows) < log_odds, "yes", "no")
    pl.DataFrame(columns).write_csv(path)


def compare(task, ours, peer, target, repeats=3):
    """The best of several runs each. A peer that takes over ten seconds runs once."""
    run_process(ours)
    own = min(run_process(ours) for _ in range(repeats))
    other = run_process(peer)
    if other.seconds < 10:
        other = min(other, *(run_process(peer) for _ in range(repeats - 1)))
    cells = [f"{duration(each.seconds)}, {each.megabytes:,.0f} MB" for each in (own, other)]
    return task, *cells, f"{other.seconds / own.seconds:.1f}x", f"{target}x"


def cold_starts(folder):
    importing = [sys.executable, "-c", "import sklearn.linear_model"]
    yield compare("`--help`, against importing scikit-learn", [ODDSMITH, "--help"], importing, 4)
    ours = [ODDSMITH, "fit", GERMAN_CREDIT, "--target", "risk", "-o", folder / "german.json"]
    peer = [*PEER, "fit", GERMAN_CREDIT, "risk", folder / "german.pickle"]
    yield compare("`fit`, German credit", ours, peer, 1)
    yield compare("`fit -C 1`, German credit", [*ours, "-C", "1"], [*peer, "1"], 1)


def large_file(folder, n_rows, only):
    data, model, pickle = folder / "customers.csv", folder / "model.json", folder / "model.pickle"
    # In a process of its own, because a child's peak memory starts from its parent's.
    making = f"import benchmarks.commands as c; c.write_customers({str(data)!r}, {n_rows})"
    run_process([sys.executable, "-c", making])
    ours = [ODDSMITH, "fit", data, "--target", "churn", "-o", model]
    peer = [*PEER, "fit", data, "churn", pickle]
    if only == "predict":
        run_process([*ours, "-C", "1"])
        run_process([*peer, "1"])
    else:
        yield compare(f"`fit`, {n_rows:,} x 20", ours, peer, 5)
    if only != "fit":
        ours = [ODDSMITH, "predict", model, data, "-o", folder / "ours.csv"]
        peer = [*PEER, "predict", pickle, data, folder / "peer.csv"]
        yield compare(f"`predict`, {n_rows:,} x 20", ours, peer, 3)


def results(folder, n_rows, only):
    if only in (None, "start"):
        yield from cold_starts(folder)
    if only != "start":
        yield from large_file(folder, n_rows, only)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", choices=["start", "fit", "predict"])
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        header = ["Task", "oddsmith", "pandas and scikit-learn", "Ratio", "Target"]
        print_table(header, results(Path(scratch), options.rows, options.only))
