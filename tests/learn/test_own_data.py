import numpy as np
import pandas as pd
import polars as pl
import pytest

from oddsmith import InputError, learn
from oddsmith.learn.lessons.catalogue import LESSONS, WITHOUT_OWN_DATA
from oddsmith.learn.lessons.own_data import own_data


@pytest.fixture
def frame():
    chance = np.random.default_rng(0)
    age = chance.normal(40, 10, 30).round(1)
    return pd.DataFrame(
        {
            "name": [f"row {i}" for i in range(30)],
            "age": np.where(np.arange(30) < 28, age, np.nan),
            "plan": ["basic", "gold", "plus"] * 10,
            "left": np.where(age + chance.normal(0, 15, 30) > 40, "yes", "no"),
        }
    )


def load(source, target="left", event=None, drop=(), categorical=()):
    return own_data(source, target, event, drop, categorical, None)


def test_text_becomes_flags_and_gaps_are_filled(frame):
    frame.loc[0, "left"] = None
    data, notes = load(frame)
    expected = pd.get_dummies(frame["plan"], prefix="plan", prefix_sep="=", drop_first=True)
    expected["age"] = frame["age"].fillna(frame["age"][1:].mean())
    expected["age is missing"] = frame["age"].isna()
    assert sorted(data.names) == sorted(expected)
    assert np.array(data.X) == pytest.approx(expected[data.names][1:].to_numpy(float))
    assert data.y == (frame["left"][1:] == "yes").tolist()
    assert [note.split("'")[1] for note in notes] == ["left", "name", "age"]


def test_event_drop_and_categorical(frame):
    data, _ = load(frame, "plan", "gold", drop="age", categorical="name")
    assert (data.classes, data.y) == (("other", "gold"), [0, 1, 0] * 10)
    assert len(data.names) == 29 + 1
    assert load(pl.from_pandas(frame), event="NO")[0].y == (frame["left"] == "no").tolist()


def test_a_large_table_is_sampled_with_its_rare_class():
    x = np.arange(40_000.0)
    data, _ = load(pl.DataFrame({"x": x, "left": x == 7}))
    assert 11_000 < len(data.y) < 12_000
    assert data.X[data.y.index(1)] == [7]
    assert data.about.startswith(f"{len(data.y):,} of the 40,000 rows")


def test_the_fast_run_is_the_plain_one(frame):
    data = load(frame)[0].standardised()
    settings = {"l2": 0.1, "schedule": "linear", "clip_norm": 0.1}
    expected = learn.train(data.X, data.y, 0.5, 20, tol=0, **settings).losses
    assert data.train(0.5, 20, **settings).losses == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("name", LESSONS)
def test_the_command_uses_the_table_or_says_that_it_cannot(cli, frame, tmp_path, name):
    frame.to_csv(file := tmp_path / "churn.csv", sep=";", decimal=",", na_rep="-9", index=False)
    short = ["--epochs", 5] * (name not in ("sigmoid", "vectorise"))
    outcome = cli("learn", name, "--data", file, "--target", "Left", "--missing", "-9", *short)
    if name in WITHOUT_OWN_DATA:
        assert (outcome.code, "does not use --data" in outcome.err) == (2, True)
    else:
        assert "the 30 rows of churn.csv (y is 1 where left is yes)" in " ".join(
            outcome.out.split()
        )
        assert "Filled the gaps in 'age'" in outcome.err
        assert "Filled" not in outcome.out


def test_libsvm_needs_no_target(tmp_path):
    (file := tmp_path / "a.svm").write_text("+1 1:2\n-1 2:3\n")
    data, _ = load(file, None)
    assert (data.X, data.y) == ([[2, 0], [0, 3]], [1, 0])


def test_the_diagnosis_names_the_column_that_separates(shared):
    page = learn.lesson("descent", epochs=5, data=shared / "data/sex2.csv", target="case")
    assert "without fail from 'dia'," in " ".join(str(page).split())


def test_the_picture_never_replaces_the_table(frame, tmp_path):
    frame.to_csv(file := tmp_path / "table.png", index=False)
    with pytest.raises(InputError, match="also an input"):
        learn.lesson("descent", epochs=1, data=file, target="left").plot(file)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: f, {"target": None}, "Name the column to predict"),
        (lambda f: f, {"target": "lef"}, "Did you mean 'left'"),
        (lambda f: f, {"target": "plan"}, "Choose one with --event"),
        (lambda f: f, {"event": "maybe"}, "maybe"),
        (lambda f: f.assign(left="yes"), {}, "two classes, but 'left' holds 1"),
        (lambda f: f[["left"]], {}, "this table gives 0"),
        (lambda f: f.assign(age=np.inf), {}, "column 'age'"),
        (lambda f: f.assign(age=1e120), {}, "1e\\+120"),
        (lambda f: f.to_numpy(), {}, "data frame with named columns"),
    ],
)
def test_tables_that_cannot_serve_are_refused(frame, change, options, message):
    with pytest.raises(InputError, match=message):
        learn.lesson("descent", data=change(frame), **{"target": "left"} | options)
