"""From a click log to a saved model, beside Vowpal Wabbit and river.

Each entrant reads its own format, with the same 39 fields and 2**22 slots. Times are of whole
processes, start-up and saving included. river is far slower, so it gets only the first rows.
"""

import argparse
import csv
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import polars as pl

from benchmarks.clicks import CATEGORIES, COUNTS, click_log, write_vw
from benchmarks.timing import duration, print_table

RIVER_ROWS = 20_000
ODDSMITH = [sys.executable, "-c", "from oddsmith.cli.main import main; main()", "online", "--json"]
VW = [sys.executable, "-m", "vowpalwabbit", "--loss_function", "logistic", "-b", "22"]


def timed(*command):
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done


def oddsmith(data, model, *options):
    seconds, done = min((timed(*ODDSMITH, data, "-o", model, *options) for _ in "12"), key=first)
    return seconds, json.loads(done.stdout)["log_loss"]


def vowpal_wabbit(data, model, *options):
    seconds, done = min((timed(*VW, "-d", data, "-f", model, *options) for _ in "12"), key=first)
    return seconds, float(re.search(r"average loss = (\S+)", done.stdout + done.stderr)[1])


def first(pair):
    return pair[0]


def river(path, n_rows):
    """With its FTRL, and the counts' logarithms, without which it diverges."""
    from river import linear_model, optim

    model, loss = linear_model.LogisticRegression(optim.FTRLProximal()), 0.0
    start = time.perf_counter()
    with path.open() as lines:
        for row in islice(csv.DictReader(lines), n_rows):
            x = {name: math.log1p(abs(float(row[name]))) for name in COUNTS if row[name]}
            x |= {f"{name}={row[name]}": 1 for name in CATEGORIES if row[name]}
            clicked = row["Label"] == "1"
            loss -= math.log(max(model.predict_proba_one(x)[clicked], 1e-15))
            model.learn_one(x, clicked)
    return time.perf_counter() - start, loss / n_rows


def contest(name, n_rows, table, text, model):
    few = min(n_rows, RIVER_ROWS)
    results = [
        ("oddsmith, CSV", n_rows, *oddsmith(table, model, "--target", "Label")),
        ("oddsmith, VW's format", n_rows, *oddsmith(text, model)),
        ("Vowpal Wabbit", n_rows, *vowpal_wabbit(text, model)),
        ("Vowpal Wabbit, --ftrl", n_rows, *vowpal_wabbit(text, model, "--ftrl")),
        ("river", few, *river(table, few)),
    ]
    pace = max(rows / seconds for _, rows, seconds, _ in results[2:4])
    for entrant, rows, seconds, loss in results:
        speed = f"{rows / seconds:,.0f}", f"{rows / seconds / pace:.2f}x"
        yield name, entrant, f"{rows:,}", duration(seconds), *speed, f"{loss:.4f}"


def contests(folder, n_rows, scratch):
    table, text = folder / f"clicks-{n_rows}.csv", folder / f"clicks-{n_rows}.vw"
    if not text.exists():
        frame = click_log(n_rows)
        frame.write_csv(table)
        write_vw(frame, text)
    if shared := os.environ.get("ODDSMITH_SHARED"):
        sample = Path(shared, "data", "criteo_sample.csv")
        frame = pl.read_csv(sample, infer_schema_length=None)
        write_vw(frame, scratch / "sample.vw")
        yield from contest("Criteo", len(frame), sample, scratch / "sample.vw", scratch / "model")
    yield from contest("Synthetic", n_rows, table, text, scratch / "model")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--folder", type=Path, help="keep the generated files here, to use again")
    arguments = parser.parse_args()
    header = ["Data", "Entrant", "Rows", "Time", "Rows a second", "Over VW", "Progressive log loss"]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        print_table(header, contests(arguments.folder or scratch, arguments.rows, scratch))


if __name__ == "__main__":
    main()
