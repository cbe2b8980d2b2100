"""Every format, and the scorer, gives what Python gives."""

from dataclasses import replace
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from export.models import BINARY, THREE, assert_agrees, model_of, model_on, with_gaps

from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.reading import Reading
from oddsmith.encoding.terms import Category, MissingFlag, Number

MIXED = [
    Number("age", 40.5),
    Number("rate", 0.25),
    MissingFlag("age"),
    Category("job", ("clerk", "cook", "nurse", None), blank_allowed=True),
    Category("town", ("Bath", "York"), baseline=True, blank_allowed=True),
]


def mixed_rows():
    random = np.random.default_rng(1)
    columns = {
        "age": random.integers(-3, 4, 20),
        "rate": random.normal(size=20),
        "job": random.choice(["clerk", "cook", "nurse", "pilot", "Cook", "cook "], 20),
        "town": random.choice(["Bath", "York", "Hull"], 20),
    }
    return pl.DataFrame({name: with_gaps(values, random) for name, values in columns.items()})


@pytest.mark.parametrize(
    "classes", [BINARY, (False, True), (1, -1), (0.0, 2.0), THREE, (3, 5, 7, 9)]
)
def test_missing_values_and_unseen_categories(engine, classes):
    model, frame = model_of(MIXED, classes), mixed_rows()
    assert_agrees(engine(model, frame), model, frame)


@pytest.mark.parametrize("threshold", [0.3, 1.0])
def test_the_models_threshold_decides_the_prediction(engine, threshold):
    model = model_of(MIXED, threshold=threshold)
    assert_agrees(engine(model, mixed_rows()), model, mixed_rows())


@pytest.mark.parametrize("classes", [BINARY, THREE])
def test_a_tie_goes_to_the_first_class(engine, classes):
    model = model_of([Number("x")], classes)
    model, frame = replace(model, intercept=0 * model.intercept), pl.DataFrame({"x": [0.0]})
    assert_agrees(engine(model, frame), model, frame)


@pytest.mark.parametrize("classes", [BINARY, THREE])
def test_extreme_log_odds_neither_overflow_nor_underflow(engine, classes):
    sizes = np.array([30, 700, 745, 1000, 5000, 2e4, 1e12, 1e100])
    model, frame = model_of([Number("x")], classes), pl.DataFrame({"x": [*sizes, *-sizes]})
    assert_agrees(engine(model, frame), model, frame)
    for shift in -5000, 5000:
        shifted = replace(model, intercept=model.intercept + shift)
        assert_agrees(engine(shifted, frame), shifted, frame)


@pytest.mark.parametrize("classes", [BINARY, THREE])
def test_rows_that_python_refuses_have_no_result(engine, classes):
    terms = [Number("x"), Category("c", ("a", "b")), Category("s", ("a", "b"), True, strict=True)]
    rows = [
        (1.0, "a", "a"),
        (None, "a", "a"),
        (np.nan, "a", "a"),
        (1.0, None, "b"),
        (1.0, "new", "b"),
        (1.0, "a", "new"),
        (1.0, "a", None),
    ]
    model, frame = model_of(terms, classes), pl.DataFrame(rows, ["x", "c", "s"], orient="row")
    assert_agrees(engine(model, frame), model, frame, refused=5)


def test_spellings_and_missing_words_from_the_training_file(engine):
    readings = {
        "owns": Reading("text", ("-",), spellings={"yes ": "Yes", "YES": "Yes", " no": "No"}),
        "debt": Reading("number", ("-999", "?")),
    }
    terms = [Number("debt", 2.0), MissingFlag("debt"), Category("owns", ("No", "Yes", None))]
    model = model_of(terms, readings=readings)
    raw = {
        "owns": ["yes ", "YES", " no", "No", " -", "N/A", "", "maybe"],
        "debt": [1, -999, 3, None, -999, 0, 1, 2],
    }
    clean = {
        "owns": ["Yes", "Yes", "No", "No", None, None, None, "maybe"],
        "debt": [1, None, 3, None, None, 0, 1, 2],
    }
    assert_agrees(engine(model, pl.DataFrame(raw)), model, pl.DataFrame(clean))


def test_booleans_dates_and_numbered_categories(engine):
    kinds = {"flag": "boolean", "day": "date", "at": "date", "code": "number", "kept": "boolean"}
    terms = [
        *(Number(name, 0.5) for name in ("flag", "day", "at")),
        Category("code", ("1", "2.5", "-3", None), blank_allowed=True),
        Category("kept", ("False", "True", None), blank_allowed=True),
    ]
    model = model_of(terms, readings={name: Reading(kind) for name, kind in kinds.items()})
    frame = pl.DataFrame(
        {
            "flag": [True, False, None, True, False],
            "day": [date(1970, 1, 3), date(1969, 12, 30), None, date(1970, 1, 1), None],
            "at": [datetime(1970, 1, 2, 3, 4, 5, 678000), None, datetime(1969, 12, 31, 23)]
            + [None] * 2,
            "code": [1.0, 2.5, -3.0, 4.0, None],
            "kept": [False, True, None, True, False],
        }
    )
    assert_agrees(engine(model, frame), model, frame)
    in_days = frame.with_columns(pl.selectors.temporal().dt.epoch("us") / 864e8)
    assert_agrees(engine(model, in_days), model, frame)


AWKWARD = [
    "O'Brien",
    'say "hi"',
    "'); DROP TABLE data; --",
    "back\\slash\\",
    "<script>&amp;]]>",
    "=1+1",
    "{0} {x} %s ? :a $1",
    "two\nlines\r\n\ttab",
    "/* é中😀 */",
    " padded ",
    "1",
    "1.0",
    "NULL",
]


@pytest.mark.parametrize("classes", [("<=50K", "R&D's"), ("007", " 7"), tuple(AWKWARD)])
def test_names_and_values_stay_text(engine, classes):
    terms = [*map(Number, AWKWARD[1:]), Category(AWKWARD[0], tuple(AWKWARD))]
    model = model_of(terms, classes, target=AWKWARD[3])
    random = np.random.default_rng(2)
    numbers = {name: random.normal(size=len(AWKWARD)) for name in AWKWARD[1:]}
    frame = pl.DataFrame({AWKWARD[0]: AWKWARD, **numbers})
    assert_agrees(engine(model, frame), model, frame)


@pytest.mark.parametrize("classes", [BINARY, THREE])
def test_columns_named_like_our_own(engine, classes):
    names = ["prediction", "log_odds", "Score_1", "top_score", "t", "s", "target", "constant_0"]
    model = model_of(list(map(Number, names)), classes)
    frame = pl.DataFrame(np.random.default_rng(3).normal(size=(4, len(names))), names)
    assert_agrees(engine(model, frame), model, frame)


@pytest.mark.parametrize("classes", [BINARY, THREE])
def test_a_model_fitted_on_a_bare_array(engine, classes):
    model = model_on(Encoder(3), classes)
    frame = pl.DataFrame(np.random.default_rng(4).normal(size=(5, 3)), ["x0", "x1", "x2"])
    assert_agrees(engine(model, frame), model, frame)


def test_more_columns_than_an_expression_may_be_deep(engine):
    names = tuple(f"c{place}" for place in range(1100))
    model = model_on(Encoder(len(names), names), scale=0.02)
    frame = pl.DataFrame(np.random.default_rng(5).integers(3, size=(2, len(names))), names)
    frame = frame.cast(pl.Int16)
    assert_agrees(engine(model, frame), model, frame)


def test_thousands_of_levels(engine):
    model = model_of([Category("c", tuple(f"v{level}" for level in range(2500)))])
    frame = pl.DataFrame({"c": ["v0", "v2499", "v1000", "v2500"]})
    assert_agrees(engine(model, frame), model, frame)


def test_more_classes_than_a_function_takes_arguments(engine):
    model, frame = model_of([Number("x")], tuple(range(130))), pl.DataFrame({"x": [-9.0, 0.5, 9]})
    assert_agrees(engine(model, frame), model, frame)
