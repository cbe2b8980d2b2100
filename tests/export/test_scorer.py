"""What is particular to scoring one record."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from export.models import THREE, in_python, model_of, model_on
from scipy.special import expit, softmax

import oddsmith
from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.reading import Reading
from oddsmith.encoding.terms import Category, MissingFlag, Number
from oddsmith.errors import InputError
from oddsmith.export.one_record.scorer import Scorer
from oddsmith.model.file import write_model

TERMS = [Number("age", 40.0), MissingFlag("age"), Category("job", ("3", "clerk", None))]
MODEL = model_of(TERMS, scale=0.05)
AGE, AGE_MISSING, JOB_3, CLERK, JOB_MISSING = MODEL.coef[0]


def chance(*contributions):
    return pytest.approx(expit(MODEL.intercept[0] + sum(contributions)), abs=1e-15)


@pytest.mark.parametrize("age", [41, 41.0, np.float32(41), np.int8(41), Decimal(41), " 41"])
def test_a_number_of_any_type(age):
    result = Scorer(MODEL)({"job": "clerk", "age": age, "extra": object()})
    assert type(result) is float
    assert result == chance(41 * AGE, CLERK)


@pytest.mark.parametrize("gap", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT])
def test_a_missing_value_of_any_type(gap):
    assert Scorer(MODEL)({"age": gap, "job": gap}) == chance(40 * AGE, AGE_MISSING, JOB_MISSING)


@pytest.mark.parametrize("job", [3, 3.0, "3", np.int64(3)])
def test_a_level_as_text_or_as_a_number(job):
    assert Scorer(MODEL)(pd.Series({"age": 0, "job": job}, dtype=object)) == chance(JOB_3)


def test_new_spellings_are_matched_only_for_a_model_from_a_file():
    record = {"age": 0, "job": " CLERK"}
    assert Scorer(MODEL)(record) == chance(0)
    from_file = model_of(TERMS, scale=0.05, readings={"job": Reading("text")})
    assert Scorer(from_file)(record) == chance(CLERK)
    assert in_python(from_file, pl.DataFrame([record]))[0][0, 0] == chance(CLERK)


@pytest.mark.parametrize(
    "day",
    [
        date(1970, 1, 4),
        datetime(1970, 1, 4),
        datetime(1970, 1, 4, tzinfo=UTC),
        pd.Timestamp("1970-01-04 09:00", tz="Asia/Tokyo"),
        np.datetime64("1970-01-04"),
        pd.Period("1970-01-04"),
        "1970-01-04",
        3,
    ],
)
def test_a_date_of_any_type(day):
    model = model_of([Number("day")], readings={"day": Reading("date")})
    expected = expit(model.intercept[0] + 3 * model.coef[0, 0])
    assert Scorer(model)({"day": day}) == pytest.approx(expected, abs=1e-15)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"age": 1, "Job": "clerk"}, "lacks 'job'"),
        ({"age": "old", "job": "clerk"}, "'age' should be a number, not 'old'"),
        ({"age": 10**400, "job": "clerk"}, "'age' should be a number"),
        ({"age": np.inf, "job": "clerk"}, "'age' is inf"),
        ({"age": np.array([1.0]), "job": "clerk"}, "'age' should be one value"),
        ({"age": 1, "job": ["clerk"]}, "'job' should be one value"),
        (pd.DataFrame({"age": [1], "job": ["clerk"]}), "use predict_proba"),
        ([41, "clerk"], "A record is a dict with the keys 'age' and 'job'"),
        (None, "A record is a dict"),
    ],
)
def test_a_bad_record_is_named(record, message):
    with pytest.raises(InputError, match=message):
        Scorer(MODEL)(record)


def test_a_point_is_not_guessed_at_where_the_training_file_had_decimal_commas():
    model = model_of([Number("x")], readings={"x": Reading("number", decimal=",")})
    with pytest.raises(InputError, match="should be a number"):
        Scorer(model)({"x": "1.234"})


def test_a_bare_array_takes_a_row_or_its_non_zero_places():
    model = model_on(Encoder(4), THREE)
    row = [0, 2.5, 0, -1]
    expected = dict(zip(THREE, softmax(model.coef @ row + model.intercept), strict=True))
    score = Scorer(model)
    for record in row, np.array(row, "f4"), {1: 2.5, 3: -1}:
        assert score(record) == pytest.approx(expected, abs=1e-15)
    for record in [1, 2], {4: 1.0}, {"age": 1}, {"x0": 1}, [0, 0, np.nan, 0], [row]:
        with pytest.raises(InputError):
            score(record)


def test_columns_without_names_are_taken_by_position():
    model = model_on(Encoder(2, None, (Number("x1", 1.0), Category("x0", ("a", "b")))))
    expected = expit(model.intercept[0] + model.coef[0] @ [1, 0, 1])
    assert Scorer(model)(["b", None]) == pytest.approx(expected, abs=1e-15)


def test_threads_and_pickles_give_the_same_bits():
    score = Scorer(MODEL)
    records = [{"age": age or None, "job": ["clerk", "new", 3][age % 3]} for age in range(600)]
    with ThreadPoolExecutor(8) as pool:
        threaded = list(pool.map(score, records))
    assert threaded == list(map(pickle.loads(pickle.dumps(score)), records))


def test_loading_runs_nothing_from_the_file_and_imports_no_heavy_library(tmp_path):
    name = "'] + __import__('os')._exit(3) + r['"
    write_model(tmp_path / "model.json", model_of([Number(name), Category("c", (name,))]))
    code = (
        "import sys, oddsmith; name = sys.argv[2]\n"
        "assert 0 < oddsmith.load_scorer(sys.argv[1])({name: 1, 'c': name}) < 1\n"
        "print({'sklearn', 'numba', 'scipy', 'polars', 'pandas', 'sqlglot'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, tmp_path / "model.json", name]
    assert subprocess.check_output(command, text=True) == "set()\n"


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "model.json").write_text("{")
    with pytest.raises(InputError, match="not a whole oddsmith model file"):
        oddsmith.load_scorer(tmp_path / "model.json")
