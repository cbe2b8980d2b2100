"""`oddsmith export` and the models' own methods, from a messy file to each engine."""

import sys

import numpy as np
import polars as pl
import pytest
from export.models import model_of

import oddsmith
from oddsmith.encoding.terms import Category, Number
from oddsmith.errors import InputError
from oddsmith.export.onnx import to_onnx
from oddsmith.export.pmml.document import to_pmml
from oddsmith.model.file import write_model


def write_messy_file(path, outcomes):
    random = np.random.default_rng(0)
    lines = ["Income;Owns home;Opened;Zip;Member;Rate;Result"]
    for _ in range(150):
        outcome = random.integers(len(outcomes))
        cells = [
            f"€ {random.integers(1, 9) + outcome}.{random.integers(100, 999)},50"
            if random.random() < 0.9
            else "n/a",
            random.choice(["Yes", "yes ", "YES", "No", "no", "", "N/A"]),
            f"{random.integers(13, 28)}.0{random.integers(1, 9)}.2024",
            random.choice(["00123", "01000", "99950"]),
            random.choice(["TRUE", "FALSE", ""]),
            random.choice(["0,5", "1,25", "-999"]),
            outcomes[outcome],
        ]
        lines.append(";".join(cells))
    path.write_text("\r\n".join(lines), encoding="utf-8-sig")


@pytest.mark.parametrize("outcomes", [("paid", "late"), ("paid", "late", "lost")])
@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres", "onnx", "pmml"], indirect=True)
def test_from_a_messy_file_to_an_engine(cli, tmp_path, engine, outcomes):
    data, model, scored = (tmp_path / name for name in ("data.csv", "model.json", "scored.parquet"))
    write_messy_file(data, outcomes)
    assert (
        cli("fit", data, "--target", "Result", "--missing", "-999", "-C", 1, "-o", model).code == 0
    )
    assert cli("predict", model, data, "-o", scored).code == 0
    file = tmp_path / f"model.{engine.format}"
    options = ["--dialect", engine.dialect] if engine.format == "sql" else []
    outcome = cli("export", model, "--to", engine.format, *options, "-o", file)
    assert (outcome.code, outcome.out) == (0, "")

    expected = pl.read_parquet(scored)
    # The text keeps its spellings, and the rates their -999.
    table = oddsmith.read_table(data).with_columns(expected["Owns home"])
    found = engine.run(file.read_bytes() if engine.format == "onnx" else file.read_text(), table)
    chances = expected.select(pl.selectors.starts_with("probability")).to_numpy()
    np.testing.assert_allclose(found.probabilities, chances, rtol=0, atol=1e-12)
    assert found.predictions == expected["prediction"].to_list()


@pytest.fixture
def saved(tmp_path):
    write_model(tmp_path / "model.json", model_of([Number("age"), Category("job", ("a", "b"))]))
    return tmp_path / "model.json"


def test_sql_goes_to_standard_output_and_notes_say_what_it_takes(cli, saved, sqlite):
    outcome = cli("export", saved, "--to", "sql", "--table", "loans", "--threshold", 0)
    sqlite.load(pl.DataFrame({"age": [-50.0, 50.0], "job": ["a", "b"]}), table="loans")
    assert [row["prediction"] for row in sqlite.query(outcome.out)] == ["yes", "yes"]
    assert "numbers in 'age'" in outcome.err
    assert "text in 'job'" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name a format"),
        (["--to", "pmm"], "Did you mean 'pmml'"),
        (["--to", "onnx", "-o", "model.sql"], "not a name for a file of ONNX"),
        (["-o", "model.pmml", "--dialect", "duckdb"], "applies only to SQL"),
        (["-o", "model.sql", "--dialect", "db2"], "no SQL dialect 'db2'"),
        (["--to", "sql", "-o", "model.json"], "also an input"),
        (["--to", "sql", "--threshold", "2"], "from 0 to 1"),
    ],
)
def test_mistakes_write_nothing(cli, saved, monkeypatch, arguments, message):
    monkeypatch.chdir(saved.parent)
    before = saved.read_bytes()
    outcome = cli("export", saved, *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert [each.read_bytes() for each in saved.parent.iterdir()] == [before]


def test_the_onnx_extra_is_named_when_it_is_absent(cli, saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "oddsmith.export.onnx")
    outcome = cli("export", saved, "-o", saved.with_suffix(".onnx"))
    assert outcome.code == 2
    assert "pip install 'oddsmith[onnx]'" in outcome.err


@pytest.mark.parametrize(
    ("export", "term", "message"),
    [
        (to_pmml, Category("c", ("a\x07",)), "XML cannot hold"),
        (to_onnx, Category("c", ("", None)), "'c' to ONNX, which cannot tell its empty text"),
        (to_onnx, Number(""), "name is empty"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(export, term, message):
    with pytest.raises(InputError, match=message):
        export(model_of([term]))


def frame_of_every_type():
    random = np.random.default_rng(1)
    columns = {
        "amount": random.normal(size=80),
        "member": random.random(80) < 0.5,
        "opened": pl.Series(random.integers(19_000, 20_000, 80)).cast(pl.Date),
        "branch": random.integers(3, size=80),
        "job": random.choice(["clerk", "cook"], 80),
    }
    return pl.DataFrame(columns), random.integers(2, size=80)


def fit_estimator(frame, y):
    return oddsmith.LogisticRegression(categorical=["branch"]).fit(frame, y)


def fit_formula(frame, y):
    formula = "y ~ bs(amount, df=4) + member + opened + C(branch) * job + job:I(amount ** 4)"
    return oddsmith.logit(formula, frame.with_columns(y=y))


@pytest.mark.parametrize("fit", [fit_estimator, fit_formula])
def test_each_kind_of_model_has_the_methods(fit, tmp_path, duckdb, onnx, pmml):
    frame, y = frame_of_every_type()
    fitted = fit(frame, y)
    expected = 1 / (1 + np.exp(-fitted.model_.log_odds(frame)))
    score = fitted.scorer()
    results = [
        list(map(score, frame.to_dicts())),
        duckdb.run(fitted.to_sql(dialect="duckdb"), frame).probabilities[:, 0],
        onnx.run(fitted.to_onnx(), frame).probabilities[:, 0],
        pmml.run(fitted.to_pmml(), frame).probabilities[:, 0],
    ]
    for found in results:
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)
    fitted.export(tmp_path / "model.sql", table="loans")
    assert (tmp_path / "model.sql").read_text() == fitted.to_sql("loans")
