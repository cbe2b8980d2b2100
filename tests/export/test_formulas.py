"""Formula terms: arithmetic, products, factors and curves."""

import numpy as np
import polars as pl
import pytest
from export.models import BINARY, THREE, assert_agrees, in_python, model_of

from oddsmith.encoding.expressions import FUNCTIONS, Call, Column, OneOf
from oddsmith.encoding.parts import Curves, Levels, Value
from oddsmith.encoding.products import Product
from oddsmith.encoding.terms import Number
from oddsmith.errors import InputError
from oddsmith.export.one_record.scorer import Scorer
from oddsmith.export.onnx import to_onnx
from oddsmith.export.pmml.document import to_pmml
from oddsmith.export.sql.query import to_sql

X, Y = Column("x"), Column("y")
JOB = Levels("job", Column("job"), ("a", "b", "c"), baseline=True)
TOWN = Levels("town", Column("town"), ("p", "q"))


def value(function, *arguments):
    return Product((Value(function, Call(function, arguments)),))


def check(engine, model, frame):
    refused = in_python(model, frame)[1].count(None)
    assert refused < frame.height
    assert_agrees(engine(model, frame), model, frame, refused)


@pytest.mark.parametrize("function", sorted(FUNCTIONS.keys() - {"rint", "tanh"}))
def test_each_function_on_whole_numbers_and_outside_its_domain(engine, function):
    arguments = (X, -3.0) if function == "mod" else (X, Y, 2.5)[: FUNCTIONS[function][1]]
    model = model_of([value(function, *arguments)])
    x, y = [7, -7, 0, 0, 2, -1, None, 3, -2], [2.0, 2, 0, -1, 2, 0.5, 3, None, -3]
    check(engine, model, pl.DataFrame({"x": x, "y": y}))


@pytest.mark.parametrize("classes", [BINARY, THREE])
def test_interactions_contrasts_and_curves(engine, classes):
    random = np.random.default_rng(0)
    table = random.normal(size=(4, 3, 4)).tolist()
    spline = Curves("bs(x)", X, (-2.0, -1.0, 0.0, 1.0), table)
    contrasts = (("linear", (-1.0, 0.0, 1.0)), ("square", (0.5, -1.0, 0.5)))
    factors = [
        (JOB, TOWN),
        (Value("x", X), JOB, TOWN, Value("y", Y)),
        (spline,),
        (TOWN, spline),
        (Curves("poly(y, 2)", Y, (0.1,), (((0.0, 1.0, 0.0), (-1.0, 0.2, 1.0)),)), spline),
        (Levels("C(job, Poly)", Column("job"), JOB.levels, contrasts=contrasts), Value("x", X)),
        (Levels("C(x > 0)", Call("greater", (X, 0.0)), ("0", "1"), baseline=True),),
        (Value("job == 'a'", OneOf("job", ("a",))), Value("y", Y)),
        (Value("safe log", Call("where", (Call("greater", (X, 0.0)), Call("log", (X,)), 0.0))),),
        (
            Value("ceil(y)", Call("ceil", (Y,))),
            Value("exp", Call("exp", (Call("multiply", (Y, -1.0)),))),
        ),
    ]
    model = model_of([Number("x"), *map(Product, factors)], classes, scale=0.1)
    frame = pl.DataFrame(
        {
            "x": [-3.0, -1.0, -0.5, 0.0, 0.7, 1.0, 2.5, 1.0, None, 1.0],
            "y": random.normal(size=10),
            "job": ["a", "b", "c", "a", "b", "c", "b", "new", "a", "a"],
            "town": ["p", "q", "p", "q", "q", "q", "p", "p", "p", None],
        }
    )
    assert_agrees(engine(model, frame), model, frame, refused=3)


def test_exp_of_a_very_negative_number_is_zero(engine):
    check(engine, model_of([value("exp", X)]), pl.DataFrame({"x": [-5000.0, 1.0, 5000.0]}))


@pytest.mark.parametrize("function", ["rint", "tanh"])
def test_functions_that_only_sql_lacks(function, onnx, pmml, scorer):
    model, frame = model_of([value(function, X)]), pl.DataFrame({"x": [0.5, 1.5, -2.5, 0.1]})
    for engine in onnx, pmml, scorer:
        check(engine, model, frame)
    with pytest.raises(InputError, match=f"Cannot export '{function}' to SQL"):
        to_sql(model)


@pytest.mark.parametrize("export", [to_sql, to_onnx, to_pmml])
@pytest.mark.parametrize("term", [value("mod", X, 0.1), value("floor", Call("log2", (X,)))])
def test_what_would_only_be_close_is_refused_by_name(export, term, scorer):
    model = model_of([term])
    with pytest.raises(InputError, match=f"Cannot export '{term.label}' .* no exact form"):
        export(model)
    check(scorer, model, pl.DataFrame({"x": [1.0, 8.0]}))


@pytest.mark.parametrize("export", [to_sql, to_onnx, to_pmml])
def test_a_term_that_would_explode_is_refused_quickly(export):
    nested = X
    for _ in range(60):
        nested = Call("maximum", (nested, 1.0))
    model = model_of([Product((Value("deep", nested),))])
    with pytest.raises(InputError, match=r"Cannot export 'deep' .* takes over"):
        export(model)
    assert 0 < Scorer(model)({"x": 2}) < 1
