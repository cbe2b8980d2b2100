"""Fits from disk against the same command in memory, and on Dask against dask-ml.

    python -m benchmarks.scale csv|parquet|dask

dask-ml is no dependency: install it beside `oddsmith[dask]` to time it.
"""

import json
import sys
import tempfile
import time
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

import oddsmith
from benchmarks.problems import correlated, labels
from benchmarks.timing import best_time, duration, print_table, run_process

ROWS, BUDGET = 2_400_000, 100
SHAPES = [(2_000_000, 50, 8), (500_000, 200, 8)]
# Its "lbfgs" fails on SciPy 1.18.
LADDERS = {"newton": (1, 2, 3, 4, 6), "admm": (1, 2, 4, 8)}
COMMAND = Path(sys.executable).with_name("oddsmith")


def ridge_objective(scores, y, coef, C=1.0):
    return np.logaddexp(0, (1 - 2 * y) * scores).sum() + np.square(coef).sum() / 2 / C


def orders(n_rows):
    """24 numbers, a timestamp, a count and two categories, with gaps, by label and time."""
    rng = np.random.default_rng(0)
    X = correlated(rng, n_rows, 24)
    frame = pl.DataFrame(X.round(5)).with_columns(
        y=labels(rng, X),
        time=1_700_000_000 + np.arange(n_rows) * 7 // 3,
        town=pl.Series([f"town{each}" for each in range(50)]).gather(rng.integers(0, 50, n_rows)),
        plan=pl.Series(["a", "b", "c"]).gather(rng.integers(0, 3, n_rows)),
        items=rng.poisson(3, n_rows),
    )
    gappy = pl.when(pl.col("items") != 7).then("column_3").alias("column_3")
    return frame.with_columns(gappy).sort("y", "time")


def write_files(folder, kind):
    frame = orders(ROWS)
    frame.gather_every(200).write_csv(folder / "few.csv")
    if kind == "csv":
        frame.write_csv(folder / "orders")
        return
    (folder / "orders").mkdir()
    for number, part in enumerate(frame.iter_slices(ROWS // 8)):
        part.write_parquet(folder / "orders" / f"{number}.parquet")


def fit_command(data, name, *options):
    model, said = data.with_name(f"{name}.json"), data.with_name("said.json")
    with said.open("w") as stream:
        command = [COMMAND, "fit", data, "--target", "y", "--json", "-o", model, *options]
        usage = run_process(command, stdout=stream)
    return usage, json.loads(said.read_text())["passes"], model


def objective_gap(frame, ours, known):
    """Both under the penalty that the in-memory fit chose."""
    known, values = oddsmith.load(known), []
    for model in oddsmith.load(ours), known:
        coef, spreads = model.coef_[0].copy(), known.model_.spreads
        coef[: len(spreads)] *= spreads
        scores = model.decision_function(frame)
        values.append(ridge_objective(scores, frame["y"].to_numpy(), coef, known.C))
    return values[0] / values[1] - 1


def disk(kind):
    limit, runs = ["--memory", f"{BUDGET}MB"], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # A child starts from its parent's peak memory, so this process holds no rows until the end.
        run_process([sys.executable, "-m", "benchmarks.scale", "write", folder, kind])
        start_up = min(fit_command(folder / "few.csv", "few")[0].megabytes for _ in range(2))
        data = folder / "orders"
        size = sum(each.stat().st_size for each in [data, *data.glob("*")]) / 1e6
        for penalty, options in ("C tuned", []), ("`-C 1`", ["-C", "1"]):
            whole = fit_command(data, f"whole{len(runs)}", *options)
            title = f"{size:.0f} MB of {'CSV' if kind == 'csv' else 'Parquet'}, {penalty}"
            runs.append((title, whole, fit_command(data, len(runs), *options, *limit)))
        frame = orders(ROWS)
        rows = [
            [
                title,
                f"{duration(whole.seconds)}, {whole.megabytes:,.0f} MB",
                f"{duration(usage.seconds)}, {usage.megabytes:,.0f} MB",
                passes,
                f"{usage.seconds / whole.seconds:.2f}",
                f"{objective_gap(frame, ours, known):.0e}",
            ]
            for title, (whole, _, known), (usage, passes, ours) in runs
        ]
    print(
        f"Start-up: {start_up:.0f} MB. Target: within that plus {BUDGET} MB, a ratio of 2, 1e-8.\n"
    )
    print_table(["Data", "In memory", f"`{' '.join(limit)}`", "Passes", "Ratio", "Gap"], rows)


def peer_fits(blocks, targets, best_value, value_of):
    """For each of dask-ml's solvers, the fewest iterations that get within 1e-6 of the best."""
    from dask_ml.linear_model import LogisticRegression

    patience = np.inf
    for solver, ladder in LADDERS.items():
        for max_iter in ladder:
            peer = LogisticRegression(solver=solver, max_iter=max_iter, tol=1e-12)
            # Its own standardising is a copy of the data, which these columns do not need.
            peer.set_params(solver_kwargs={"normalize": False})
            start = time.perf_counter()
            peer.fit(blocks, targets)
            seconds = time.perf_counter() - start
            gap = value_of(peer.coef_, peer.intercept_) / best_value - 1
            if gap < 1e-6 or seconds > patience:
                break
        if gap < 1e-6:
            seconds = min(seconds, best_time(lambda p=peer: p.fit(blocks, targets), repeats=0)[0])
        print(
            f"{solver}: {max_iter} iterations, {duration(seconds)}, gap {gap:.0e}", file=sys.stderr
        )
        if gap < 1e-6:
            # A solver that is already slower than this, and not yet there, cannot be the best.
            patience = min(patience, seconds)
            yield seconds, f"{solver}, {max_iter} iterations"


def on_dask(n_rows, width, n_blocks):
    import dask.array as da
    from distributed import wait

    from oddsmith.rows.blocks import Tally

    rng = np.random.default_rng(0)
    X = correlated(rng, n_rows, width)
    y = labels(rng, X)
    blocks = da.from_array(X, (n_rows // n_blocks, width), name=False).persist()
    targets = da.from_array(y, n_rows // n_blocks).persist()
    wait([blocks, targets])

    def value_of(coef, intercept):
        return ridge_objective(X @ np.ravel(coef) + intercept, y, coef)

    exact, model = oddsmith.LogisticRegression(tol=1e-7).fit(X, y), oddsmith.LogisticRegression()
    best_value = value_of(exact.coef_, exact.intercept_)
    with mock.patch("oddsmith.rows.on_dask.Tally", return_value=(tally := Tally())):
        model.fit(blocks, targets)
    seconds, _ = best_time(lambda: model.fit(blocks, targets), repeats=3)
    theirs, solver = min(peer_fits(blocks, targets, best_value, value_of))
    gap = value_of(model.coef_, model.intercept_) / best_value - 1
    title = f"{n_rows:,} x {width}, {n_blocks} blocks"
    ratio = f"{theirs / seconds:.1f}x"
    return [title, duration(seconds), tally.passes, solver, duration(theirs), ratio, f"{gap:.0e}"]


def dask():
    from distributed import Client, LocalCluster

    warnings.simplefilter("ignore")
    cluster = LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster):
        header = ["Data", "oddsmith", "Passes", "dask-ml's best", "Its time", "Ratio", "Our gap"]
        print_table(header, (on_dask(*shape) for shape in SHAPES))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", folder, kind]:
            write_files(Path(folder), kind)
        case ["csv" | "parquet" as kind]:
            disk(kind)
        case ["dask"]:
            dask()
        case _:
            sys.exit(__doc__)
