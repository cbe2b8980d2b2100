import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import oddsmith
from oddsmith import Scorecard


def write(book, path):
    risk = np.where(book.bad, "bad", "good")
    book.X.assign(applied=book.dates.dt.strftime("%d/%m/%Y"), risk=risk).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def data(book, tmp_path_factory):
    return write(book, tmp_path_factory.mktemp("credit") / "loans.csv")


@pytest.fixture
def saved(cli, data, tmp_path):
    path = tmp_path / "card.json"
    assert cli("scorecard", data, "--target", "risk", "--special", "-999", "-o", path).code == 0
    return path


def test_the_command_makes_the_card_that_python_does(cli, data, book, tmp_path):
    options = """--pdo 30 --base-score 500 --base-odds 20 --max-bins 5 --min-bin-share 0.08 -C 2
        --special -999 --special income=0 --shape Age=valley --cuts arrears=1,2 --keep noise
        --group home=owns,parents --group home=rents --reason age=Youth --bad-rate 0.1 --folds 3"""
    paths = tmp_path / "card.json", tmp_path / "card.html"
    files = ["--drop", "applied", "-o", paths[0], "--report", paths[1], "--json"]
    result = json.loads(cli("scorecard", data, "--target", "risk", *options.split(), *files).out)
    bins = {"arrears": [1, 2], "home": [["owns", "parents"], ["rents"]]}
    limits = {"max_bins": 5, "min_bin_share": 0.08, "C": 2, "bad_rate": 0.1, "keep": "noise"}
    twin = Scorecard(500, 20, 30, special=[-999], shape={"age": "valley"}, bins=bins, **limits)
    twin.fit(book.X, book.bad).set_reasons({"age": "Youth"})
    card = oddsmith.load(paths[0])
    assert result["event"] == card.event_ == "bad"
    assert result["table"] == twin.table().to_dict("records")
    assert result["validation"]["gini"] == twin.validate(book.X, book.bad, folds=3).gini
    assert card.reasons(book.X).equals(twin.reasons(book.X))
    page = paths[1].read_text()
    assert all(f"Bad rate in each bin of {name}" in page for name in card.bins_)
    assert "it&#39;s &lt;b&gt;&amp;" in page
    assert "<b>&" not in page


def test_it_prints_the_card_and_validates_out_of_time(cli, data, book):
    options = "--target risk --date applied --since 2023-10-01 --period quarter"
    code, out, err = cli("scorecard", data, *options.split())
    assert code == 0
    assert f"the {(book.dates >= '2023-10-01').sum():,} rows from 2023-10-01 on" in out
    assert all(
        each in out for each in ("'bad' is the bad outcome", "(missing)", "weak:", "2023-Q4")
    )
    assert "mean" not in err


def test_predict_adds_points_and_reasons(cli, saved, later, tmp_path):
    X = later.X.assign(home=["boat", *later.X["home"][1:]])
    code, out, err = cli("predict", saved, write(later._replace(X=X), tmp_path / "new.csv"))
    scored, card = pd.read_csv(io.StringIO(out)), oddsmith.load(saved)
    assert code == 0
    assert "worst bin" in err
    with pytest.warns(oddsmith.UnseenCategoryWarning):
        points, reasons, chances = card.points(X), card.reasons(X), card.predict_proba(X)
    assert scored["points"].tolist() == points.tolist()
    assert scored[reasons.columns].fillna("").values.tolist() == reasons.fillna("").values.tolist()
    assert scored["probability"].tolist() == pytest.approx(chances[:, 0])
    assert cli("predict", saved, tmp_path / "new.csv", "--explain", 1).out.count("reason_") == 1
    assert "worst bin" in oddsmith.evaluate(card, X, np.where(later.bad, "bad", "good")).notes[0]


def test_predict_and_monitor_load_no_heavy_library(saved, data):
    script = (
        "import atexit, sys; from oddsmith.cli.main import main; heavy = {'sklearn', 'numba'}; "
        "atexit.register(lambda: print('Loaded', heavy & set(sys.modules))); main(sys.argv[1:])"
    )
    for command in "predict", "monitor":
        output = subprocess.check_output([sys.executable, "-c", script, command, saved, data])
        assert output.endswith(b"Loaded set()\n")


def test_evaluate_and_export_take_a_card(cli, saved, data, tmp_path):
    moved = tmp_path / "moved.json"
    assert cli("evaluate", saved, data, "--min-recall", 0.8, "-o", moved).code == 0
    assert oddsmith.load(moved).table().equals(oddsmith.load(saved).table())
    assert 'AS "reason_4"' in cli("export", saved, "--to", "sql").out
    assert "<Scorecard " in cli("export", saved, "--to", "pmml").out


def test_monitor_agrees_with_python(cli, saved, later, tmp_path):
    new, report = write(later, tmp_path / "new.csv"), tmp_path / "monitor.html"
    found = json.loads(
        cli("monitor", saved, new, "--date", "applied", "--json", "--report", report).out
    )
    expected = oddsmith.load(saved).monitor(later.X, date=later.dates)
    assert found["columns"] == expected.table().to_dicts()
    assert found["periods"] == expected.by_period().to_dicts()
    assert "2023-12" in report.read_text()
    assert "stable" in cli("monitor", saved, new).out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--target home", "binary target"),
        ("--target risk --cuts age=40,30", "overlap"),
        ("--target risk --cuts age", "COLUMN=VALUE"),
        ("--target risk --cuts home=1", "use --group"),
        ("--target risk --group age=1,2", "--categorical"),
        ("--target risk --group home=owns --group home=owns,rents", "overlap"),
        ("--target risk --shape wavy", "no shape"),
        ("--target risk --max-bins 1", "--max-bins must be"),
        ("--target risk --since 2023-01-01", "needs --date"),
        ("--target risk --date applied --since 7", "--since must be a date"),
        ("--target risk --date income", "date is missing at line"),
    ],
)
def test_mistakes_exit_2(cli, data, options, words):
    code, out, err = cli("scorecard", data, *options.split())
    assert (code, out) == (2, "")
    assert words in err


def test_monitor_needs_a_card(cli, book, data, tmp_path):
    oddsmith.LogisticRegression().fit(book.X[["age"]], book.bad).save(tmp_path / "model.json")
    assert "not a card" in cli("monitor", tmp_path / "model.json", data).err
