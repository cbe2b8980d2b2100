"""`oddsmith fit --memory`, lazy frames and mapped arrays, against the same fit in memory."""

import io
import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from oracle import make_data, ridge_gap

import oddsmith
from oddsmith import LogisticRegression, LogisticRegressionCV
from oddsmith.errors import InputError
from oddsmith.rows.budget import available_memory

N = 3000
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@pytest.fixture
def fit(cli, monkeypatch, tmp_path):
    """Runs the command, with room for only a few hundred rows at a time if it is `on_disk`."""
    monkeypatch.setattr("oddsmith.cli.fit.command.LEAST_MEMORY", 0)

    def run(data, *options, on_disk=True, memory="600kB"):
        limit = ["--memory", memory] if on_disk else []
        outcome = cli("fit", data, *limit, *options, "--json", "-o", tmp_path / "model.json")
        if outcome.code:
            raise InputError(outcome.err)
        result = json.loads(outcome.out)
        assert bool(result["passes"]) == on_disk
        return result, oddsmith.load(tmp_path / "model.json")

    return run


def assert_same_fit(fit, data, *options):
    (said, model), (expected, known) = (fit(data, *options, on_disk=each) for each in (True, False))
    for key in "rows", "columns", "classes", "event", "left_out", "leaks", "C":
        assert said[key] == expected[key]
    assert sorted(said["notes"]) == sorted(expected["notes"])
    assert model.model_.encoder.readings == known.model_.encoder.readings
    assert np.array_equal(model.coef_.nonzero(), known.coef_.nonzero())
    np.testing.assert_allclose(model.coef_, known.coef_, atol=2e-4)
    return said, expected


def plain(n_rows=N):
    X, y = make_data(n_rows, 3)
    return pl.DataFrame(X.round(3), ["a", "b", "c"]).with_columns(y=y)


def late(usual, last):
    """A column that shows what it is only near the end of the file."""
    return pl.Series([usual(row) for row in range(N - 50)] + [last(row) for row in range(50)])


def test_columns_are_typed_as_if_the_file_were_read_whole(fit, tmp_path):
    frame = plain().with_columns(
        y=pl.col("y").replace_strict({0: "no", 1: "yes"}),
        row=pl.int_range(N),
        id=pl.Series([f"customer-{row}" for row in range(N)]),
        same=pl.lit(1),
        weight=pl.int_range(N) % 3,
        whole=late(lambda row: str(row % 7), lambda row: f"{row}.5"),
        zip=late(lambda row: str(100 + row % 5), lambda row: "007"),
        rooms=late(lambda row: str(row % 3), lambda row: "3+"),
        note=late(lambda row: None, lambda row: "moved"),
        town=late(lambda row: ["Ayr", "ELY", "NA"][row % 3], lambda row: "ely "),
        price=late(lambda row: f"${row % 900}", lambda row: ["n/a", "$1,200.50"][row % 2]),
        day=late(lambda row: f"0{1 + row % 9}/02/2024", lambda row: "28/02/2024"),
        leak=pl.col("y") * 3,
    )
    frame[7, "y"] = frame[2900, "y"] = None
    frame.write_csv(path := tmp_path / "data.csv")
    said, _ = assert_same_fit(fit, path, "--target", "y", "--weight", "weight", "-C", "0.1")
    assert said["left_out"] == {"id": "identifier", "row": "identifier", "same": "constant"}
    assert said["leaks"] == ["leak"]


def test_tuning_holds_out_the_same_rows_and_picks_the_same_penalty(fit, tmp_path):
    X, y = make_data(51_000, 3, 3)
    pl.DataFrame(X).with_columns(y=y).sort("y").write_parquet(path := tmp_path / "data.parquet")
    (said, model), (expected, _) = (
        fit(path, "--target", "y", on_disk=each, memory="16MB") for each in (True, False)
    )
    assert said["C"] == expected["C"]
    assert said["held_out"] == pytest.approx(expected["held_out"], rel=1e-4)
    assert said["baseline"] == pytest.approx(expected["baseline"])
    model.coef_ = model.coef_ * X.std(axis=0)
    assert ridge_gap(model, X / X.std(axis=0), y, said["C"]) < 1e-8


def test_other_formats_and_options(fit, tmp_path):
    frame = plain().with_columns(
        kind=pl.int_range(N) % 4, shop=late(lambda row: "A", lambda row: "b")
    )
    frame.write_csv(path := tmp_path / "data.csv")
    assert_same_fit(fit, path, "--target", "y", "--bits", "18", "--categorical", "kind", "-C", "1")
    assert_same_fit(fit, path, "--target", "y", "--event", "0", "--drop", "b", "-C", "inf")
    records = [row if row["shop"] == "b" else {**row, "shop": None} for row in frame.to_dicts()]
    lines = [
        json.dumps({key: each for key, each in row.items() if each is not None}) for row in records
    ]
    (path := tmp_path / "data.jsonl").write_text("\n".join(lines))
    assert_same_fit(fit, path, "--target", "y", "--l1-ratio", "1", "-C", "0.05")
    lines = [f"{y} 1:{a} {3 + row // 1000}:{b}" for row, (a, b, _, y) in enumerate(plain().rows())]
    (path := tmp_path / "data.svm").write_text("\n".join(lines))
    assert_same_fit(fit, path, "-C", "1")


def test_a_folder_or_a_glob_of_parquet_files(fit, cli, tmp_path):
    frame = plain().with_columns(zip=late(lambda row: "120", lambda row: "007"))
    frame.write_parquet(tmp_path / "whole.parquet")
    (folder := tmp_path / "data").mkdir()
    (folder / "_SUCCESS").touch()
    for (zip,), rows in frame.group_by("zip"):
        (folder / f"zip={zip}").mkdir()
        rows.select("y", "c", "b", "a").write_parquet(folder / f"zip={zip}" / "0.parquet")
        rows.clear().drop("zip").write_parquet(folder / f"zip={zip}" / "1.parquet")
    whole = fit(tmp_path / "whole.parquet", "--target", "y", "-C", "1", on_disk=False)[1]
    for data, on_disk in (folder, True), (folder / "*" / "*.parquet", False):
        model = fit(data, "--target", "y", "-C", "1", on_disk=on_disk, memory="300kB")[1]
        np.testing.assert_allclose(model.predict_proba(frame), whole.predict_proba(frame), 1e-5)
    assert (
        "also an input"
        in cli("fit", folder, "--target", "y", "-o", folder / "zip=007/0.parquet").err
    )
    frame.drop("a").write_parquet(folder / "odd.parquet")
    with pytest.raises(InputError, match=r"Only one of .*odd.parquet.* has 'a'"):
        fit(folder, "--target", "y")
    with pytest.raises(InputError, match="must hold Parquet files"):
        fit(folder / "*.pq", "--target", "y")


@pytest.mark.parametrize(
    ("cell", "options", "message"),
    [
        ("oops", [], r"line 2902, column 'w': 'oops' is not a number"),
        ("1e200", [], r"holds 1e\+200 at line 2902, column 'w'"),
        ("-1", ["--weight", "w"], r"line 2902, column 'w': the weight is negative"),
        ("1", ["--categorical", "w"], r"'w' .* over 600 different values"),
    ],
)
def test_a_late_fault_is_named_by_its_line(fit, tmp_path, cell, options, message):
    frame = plain().with_columns(w=(pl.int_range(N) / 7).cast(pl.String), v=pl.col("a") ** 2)
    frame[2900, "w"], frame[5, "y"] = cell, None
    frame.write_csv(path := tmp_path / "data.csv")
    with pytest.raises(InputError, match=message):
        fit(path, "--target", "y", *options)


def test_a_pipe_is_read_once(fit, monkeypatch):
    def pipe(frame):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(frame.write_csv().encode())))
        return fit("-", "--target", "y", "-C", "1")[0]

    assert pipe(plain())["rows"] == N
    with pytest.raises(InputError, match=r"column 'zip' is not written as it is above"):
        pipe(plain().with_columns(zip=late(lambda row: "120", lambda row: "007")))


@pytest.mark.parametrize("size", ["500", "lots", "1MB", "-1GB"])
def test_a_budget_needs_a_unit_and_some_room(cli, size):
    outcome = cli("fit", "data.csv", "--target", "y", f"--memory={size}")
    assert outcome.code == 2 and "--memory" in outcome.err


def test_a_containers_limit_is_the_budget(tmp_path):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text("0::/job/step\n")
    for group, limit in ("job", "9000"), ("job/step", "max"):
        (folder := tmp_path / "sys/fs/cgroup" / group).mkdir(parents=True)
        for name, text in {"max": limit, "current": "5000", "stat": "inactive_file 700"}.items():
            (folder / f"memory.{name}").write_text(text)
    assert available_memory(tmp_path) == 9000 - 5000 + 700


def test_a_full_disk_is_a_clear_error(fit, tmp_path):
    plain().write_csv(path := tmp_path / "data.csv")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
    try:
        with pytest.raises(InputError, match=r"Cannot keep the rows in .* set TMPDIR"):
            fit(path, "--target", "y")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


MEASURED = """
import re, sys
from oddsmith.cli.main import main
for data in sys.argv[1:]:
    try:
        main(["fit", data, "--target", "y", "-C", "1", "--memory", "50MB"])
    except SystemExit:
        print("peak", re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@linux_only
def test_memory_stays_within_the_budget_and_no_cache_is_left(tmp_path):
    X, y = make_data(10_000, 20)
    header, rows = pl.DataFrame(X).with_columns(y=y).write_csv().split("\n", 1)
    (small := tmp_path / "small.csv").write_text(f"{header}\n{rows}")
    (large := tmp_path / "large.csv").write_text(f"{header}\n{rows * 64}")
    assert large.stat().st_size > 5 * 50e6
    (cache := tmp_path / "cache").mkdir()
    environment = os.environ | {"TMPDIR": str(cache)}
    command = [sys.executable, "-c", MEASURED, small, large]
    out = subprocess.check_output(command, env=environment, text=True)
    start_up, peak = (int(line[5:]) * 1024 for line in out.splitlines() if line[:5] == "peak ")
    assert "640,000 rows" in out and peak < start_up + 50e6
    large.unlink()

    # The pipe is held open, so the interruption comes while the cache is being written.
    command = [sys.executable, "-c", MEASURED, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
        process.stdin.write(f"{header}\n{rows * 12}".encode())
        assert any(
            str(cache) in str(each.resolve()) for each in Path(f"/proc/{process.pid}/fd").iterdir()
        )
        process.send_signal(signal.SIGINT)
    assert list(cache.iterdir()) == []


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr("oddsmith.estimators.placement.available_memory", lambda: 200_000)


@pytest.mark.usefixtures("little_memory")
def test_a_lazy_frame(tmp_path):
    frame = plain().with_columns(
        shop=late(lambda row: "north", lambda row: "east"), w=pl.int_range(N) % 3
    )
    frame.write_parquet(path := tmp_path / "data.parquet")
    lazy, features = pl.scan_parquet(path), frame.drop("y", "w")
    known = LogisticRegression().fit(features, frame["y"], frame["w"])
    for given in [
        (lazy, "y", "w"),
        (lazy, pl.col("y").cast(pl.Int8), "w"),
        (lazy.drop("y", "w"), lazy.select("y"), frame["w"]),
        (lazy.drop("w"), "y", pl.int_range(pl.len()) % 3),
    ]:
        model = LogisticRegression(tol=1e-7).fit(*given)
        np.testing.assert_allclose(model.predict_proba(lazy), known.predict_proba(frame), 1e-6)
    assert model.score(lazy, "y") == known.score(frame, frame["y"])
    search = LogisticRegressionCV(Cs=[0.01, 1], cv=3, tol=1e-7)
    scores = search.fit(lazy, "y").scores_
    np.testing.assert_allclose(scores, search.fit(frame.drop("y"), frame["y"]).scores_, 1e-6)
    with pytest.raises(InputError, match="y has 2,999 rows, but X has 3,000"):
        model.fit(lazy, frame["y"][1:])
    with pytest.raises(InputError, match="Did you mean 'shop'"):
        model.fit(lazy, "shp")


@pytest.mark.usefixtures("little_memory")
def test_a_mapped_array_is_not_copied_to_fill_its_gaps(tmp_path, monkeypatch, peak_memory):
    X, y = make_data(40_000, 30)
    X[::9, 2] = np.nan
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    monkeypatch.setattr("oddsmith.estimators.placement.available_memory", lambda: X.nbytes // 2)
    known, model = (LogisticRegression(missing="indicator") for _ in range(2))
    known.fit(X, y), model.fit(mapped, y)
    assert peak_memory(lambda: model.fit(mapped, y)) < X.nbytes / 2
    np.testing.assert_allclose(model.coef_, known.coef_, atol=1e-4)
