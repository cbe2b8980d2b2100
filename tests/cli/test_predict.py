"""`oddsmith predict`, on models whose coefficients are written out here."""

import csv
import gzip
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, softmax

from oddsmith import LogisticRegression
from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.reading import Reading
from oddsmith.encoding.terms import Category, Number
from oddsmith.model.file import write_model
from oddsmith.model.model import Model

ENCODER = Encoder(
    2,
    ("age", "=plan"),
    (Number("age", 40.0), Category("=plan", ("Basic", "Gold"), blank_allowed=True)),
    {"age": Reading("number"), "=plan": Reading("text")},
)
CUSTOMERS = 'id,=plan,age,note\n007,Gold,30.0,"a, ""b"""\n008, basic ,55,=1+1\n'
LOG_ODDS = np.array([-4 + 3 + 0.5, -4 + 5.5 - 0.25])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text(CUSTOMERS)
    save(ENCODER, ["no", "yes"], [[0.1, -0.25, 0.5]], [-4.0], means=np.array([40.0]))


def save(encoder, classes, coef, intercept, **more):
    classes = np.array(classes, object if isinstance(classes[0], str) else None)
    model = Model(encoder, classes, np.array(coef), np.array(intercept), target="churn", **more)
    write_model("model.json", model)


@pytest.fixture
def predict(cli, tmp_path):
    """Score some text, and return the output's columns and the notes."""

    def predict(text, *options):
        (tmp_path / "new").write_text(text)
        outcome = cli("predict", "model.json", "new", *options)
        assert outcome.code == 0, outcome.err
        header, *rows = csv.reader(io.StringIO(outcome.out))
        return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True)), outcome.err

    return predict


def numbers(cells):
    return np.array(cells, float)


def test_every_cell_is_copied_and_two_columns_follow(cli):
    outcome = cli("predict", "model.json", "data.csv")
    lines = [line.rsplit(",", 2) for line in outcome.out.splitlines()]
    assert [line[0] for line in lines] == CUSTOMERS.splitlines()
    assert lines[0][1:] == ["probability", "prediction"]
    assert numbers([line[1] for line in lines[1:]]) == pytest.approx(expit(LOG_ODDS), rel=1e-14)
    assert [line[2] for line in lines[1:]] == ["no", "yes"]
    assert "chance that churn is 'yes'" in outcome.err


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "out.parquet"])
def test_the_name_chooses_the_format(cli, tmp_path, name):
    assert cli("predict", "model.json", "data.csv", "-o", name)[:2] == (0, "")
    if name.endswith("parquet"):
        scored = pl.read_parquet(name)
    else:
        text = (gzip.decompress if "gz" in name else bytes)((tmp_path / name).read_bytes())
        scored = pl.read_csv(text, separator="\t" if "tsv" in name else ",", infer_schema=False)
    assert scored["id"].to_list() == ["007", "008"]
    assert numbers(scored["probability"]) == pytest.approx(expit(LOG_ODDS))
    assert {each.name for each in tmp_path.iterdir()} == {"data.csv", "model.json", name}


def test_a_threshold_moves_the_cut_off(predict):
    assert predict(CUSTOMERS, "--threshold", "0.3")[0]["prediction"] == ["yes", "yes"]


def test_unseen_categories_and_new_blanks_follow_the_rule_and_are_counted(predict):
    scored, notes = predict("age,=plan\n50,Tin\n50,Lead\n,Gold\n50,\n")
    assert numbers(scored["probability"]) == pytest.approx(expit([1, 1, 0.5, 1]))
    assert "'=plan': 2 rows, such as 'Tin'" in notes
    assert "'age': 1 row\n" in notes
    assert "'=plan': 1 row\n" in notes


def test_a_european_file_scores_like_the_training_file(predict):
    scored, _ = predict("Age;=Plan\n30,5;GOLD\n")
    assert scored["Age"] == ["30,5"]
    assert numbers(scored["probability"]) == pytest.approx(expit(-4 + 3.05 + 0.5))


def test_a_scored_file_keeps_its_old_scores(predict):
    scored, notes = predict("age,=plan,probability\n30,Gold,0.9\n")
    assert list(scored)[2:] == ["probability", "new_probability", "new_prediction"]
    assert "'new_'" in notes


def test_a_file_with_no_rows_gives_a_header(cli, tmp_path):
    (tmp_path / "none.csv").write_text("age,=plan\n")
    outcome = cli("predict", "model.json", "none.csv")
    assert outcome[:2] == (0, "age,=plan,probability,prediction\n")


def test_reasons_and_the_baseline_add_up_to_the_log_odds(predict):
    scored, _ = predict("age,=plan\n30,Gold\n41,Basic\n", "--explain", "1")
    assert scored["reason_1"] == ["age", "'=plan"]
    assert numbers(scored["contribution_1"]) == pytest.approx([-1, -0.25])
    assert numbers(scored["other_contributions"]) == pytest.approx([0.5, 0.1])
    assert numbers(scored["baseline"]) == pytest.approx([0, 0])
    assert numbers(scored["log_odds"]) == pytest.approx([-0.5, -0.15])


def test_several_classes(predict):
    coef = [[0.0, 0, 0], [0.1, 0, 0], [0, 0, 5]]
    save(ENCODER, ["-1", "=b", "c"], coef, [1.0, 0, 0])
    scored, _ = predict("age,=plan\n30,Basic\n30,Gold\n-9,Basic\n", "--explain", "1")
    chances = numbers([scored[f"probability_{name}"] for name in ("-1", "=b", "c")]).T
    assert chances == pytest.approx(softmax([[1, 3, 0], [1, 3, 5], [1, -0.9, 0]], axis=1))
    assert scored["prediction"] == ["'=b", "c", "-1"]
    assert scored["runner_up"] == ["-1", "'=b", "c"]
    assert numbers(scored["contribution_1"]) == pytest.approx([3, 5, 0])
    assert numbers(scored["log_odds"]) == pytest.approx([2, 2, 1])


def test_libsvm_is_read_with_the_training_base_and_width(predict):
    encoder = Encoder(4, readings={"features": Reading("sparse", base=0, width=4)})
    save(encoder, [-1, 1], [[1.0, 2, 4, 8]], [-1.0])
    scored, notes = predict("1 1:3 2:-1\n-1\n1 2:1 9:1\n", "--explain", "2")
    assert numbers(scored["probability"]) == pytest.approx(expit([1, -1, 3]))
    assert (scored["reason_1"], scored["reason_2"]) == (["1", "", "2"], ["2", "", ""])
    assert numbers(scored["contribution_2"]) == pytest.approx([-4, 0, 0])
    assert "index the model lacks: 1" in notes


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_blocks_keep_their_order_and_a_late_fault_leaves_no_file(cli, tmp_path, monkeypatch, name):
    monkeypatch.setattr("oddsmith.tables.source.BLOCK_BYTES", 1024)
    text = "age,=plan\n" + "".join(f"{row / 20},Tin\n" for row in range(1000))
    (tmp_path / "long.csv").write_text(text + "old,Gold\n")
    outcome = cli("predict", "model.json", "long.csv", "-o", name)
    assert outcome.code == 2
    assert "line 1002, column 'age': 'old'" in outcome.err
    assert {each.name for each in tmp_path.iterdir()} == {"data.csv", "long.csv", "model.json"}

    (tmp_path / "long.csv").write_text(text)
    assert "1,000 rows, such as" in cli("predict", "model.json", "long.csv", "-o", name).err
    scored = (pl.read_csv if name.endswith("csv") else pl.read_parquet)(name)
    assert numbers(scored["probability"]) == pytest.approx(expit(np.arange(1000) / 200 - 4))


@pytest.mark.parametrize("categorical", [None, ["month"]])
def test_a_model_of_pandas_periods_scores_the_file_that_pandas_writes(cli, tmp_path, categorical):
    months = pd.DataFrame({"month": pd.period_range("2024-01", periods=4, freq="M").repeat(3)})
    model = LogisticRegression(categorical=categorical).fit(
        months, [0, 0, 0, 0, 1, 0, *[1, 1, 0] * 2]
    )
    model.save(tmp_path / "months.json")
    months.to_csv(tmp_path / "months.csv", index=False)
    scored = cli("predict", tmp_path / "months.json", tmp_path / "months.csv").out
    chances = pl.read_csv(scored.encode())["probability"]
    np.testing.assert_allclose(chances, model.predict_proba(months)[:, 1])


def test_a_blank_that_the_model_cannot_fill_names_its_line(cli, tmp_path):
    save(Encoder(1, ("age",)), [0, 1], [[1.0]], [0.0])
    (tmp_path / "new.csv").write_text("id,age\na,1\nb,\n")
    assert "new.csv holds NaN at line 3" in cli("predict", "model.json", "new.csv").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model.json", "data.csv", "-o", "data.csv"], "also an input"),
        (["model.json", "data.csv", "-o", "model.json"], "also an input"),
        (["model.json", "data.csv", "-o", "out.xlsx"], "choose a .csv"),
        (["model.json", "data.csv", "--threshold", "50"], "from 0 to 1"),
        (["model.json", "data.csv", "--no-header"], "lacks the columns 'age' and '=plan'"),
        (["model.json", "absent.csv"], "absent.csv: No such file"),
        (["data.csv", "model.json"], "not a whole oddsmith model file"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(cli, arguments, message):
    outcome = cli("predict", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_a_pipe_is_scored_without_the_heavy_libraries():
    script = (
        "import atexit, sys; from oddsmith.cli.main import main\n"
        "atexit.register(lambda: print({'sklearn', 'numba', 'matplotlib'} & set(sys.modules)))\n"
        "main(['predict', 'model.json', '-', '--explain', '1'])"
    )
    command = [sys.executable, "-c", script]
    run = subprocess.run(command, input=CUSTOMERS, capture_output=True, text=True, check=True)
    assert run.stdout.splitlines()[1].startswith("007,Gold")
    assert run.stdout.endswith("set()\n")
