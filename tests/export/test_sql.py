"""What is particular to databases."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
import sqlglot
from export.models import BINARY, THREE, assert_agrees, model_of, model_on
from sqlglot import exp

from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.reading import Reading
from oddsmith.encoding.terms import Category, Number
from oddsmith.errors import InputError
from oddsmith.export.sql.dialects import DIALECTS
from oddsmith.export.sql.query import to_sql

SIMPLE = model_of([Number("x", 1.0)])


def test_a_columns_collation_does_not_merge_levels(database):
    collation = "NOCASE"
    if database.dialect == "postgres":
        database.connection.execute(
            "CREATE COLLATION IF NOT EXISTS nocase "
            "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )
    model, frame = model_of([Category("c", ("a", "A", "b"))]), pl.DataFrame({"c": [*"aAbB"]})
    assert_agrees(database(model, frame, {"c": f"TEXT COLLATE {collation}"}), model, frame)


@pytest.mark.parametrize("declared", ["SMALLINT", "DECIMAL(6, 2)", "REAL", "TEXT"])
def test_numbers_of_any_declared_type(database, declared):
    terms = [Number("x", 0.5), Category("code", ("1", "2"), blank_allowed=True)]
    model = model_of(terms, readings={"code": Reading("number")})
    frame = pl.DataFrame({"x": [1, -3, None], "code": [2, None, 1]})
    assert_agrees(database(model, frame, {"x": declared, "code": declared}), model, frame)


def test_categories_from_text_that_the_database_holds_as_floats(database):
    model = model_of([Category("size", ("3", "3.5"))], readings={"size": Reading("text")})
    frame = pl.DataFrame({"size": [3.0, 3.5, 4.0]})
    assert_agrees(database(model, frame), model, frame)


def test_a_tiny_weight_on_a_huge_whole_number(database):
    model, frame = model_of([Number("x")], scale=1e-18), pl.DataFrame({"x": [2**62 + 1, -(2**60)]})
    assert_agrees(database(model, frame), model, frame)


@pytest.mark.parametrize("classes", [BINARY, THREE])
def test_an_infinite_value_has_no_result(database, classes):
    scored = database(model_of([Number("x", 1.0)], classes), pl.DataFrame({"x": [np.inf, -np.inf]}))
    assert np.isnan(scored.probabilities).all()
    assert scored.predictions == [None, None]


@pytest.mark.parametrize("declared", ["TIMESTAMPTZ", "TEXT"])
def test_times_with_an_offset_are_taken_in_utc(database, declared):
    model = model_of([Number("at")], readings={"at": Reading("date")})
    written = pl.DataFrame({"at": ["1970-01-02 09:30:00+05:30", "1970-01-01T23:00:00Z"]})
    moments = [datetime(1970, 1, 2, 4, tzinfo=UTC), datetime(1970, 1, 1, 23, tzinfo=UTC)]
    assert_agrees(database(model, written, {"at": declared}), model, pl.DataFrame({"at": moments}))


def test_sqlite_does_not_read_stray_text_as_zero(sqlite):
    model = model_of([Number("x", 4.0)], readings={"x": Reading("number", ("NA",))})
    scored = sqlite(model, pl.DataFrame({"x": ["1.5", "", " NA", "$1,200"]}))
    assert_agrees(scored, model, pl.DataFrame({"x": [1.5, None, None, np.inf]}), refused=1)


def test_an_absent_column_is_an_error(database):
    with pytest.raises(Exception, match=r"(?i)column"):
        database(SIMPLE, pl.DataFrame({"y": [1.0]}))


def test_the_tables_own_columns_are_kept_and_its_name_stays_text(database):
    schema = "public" if database.dialect == "postgres" else "main"
    name = '"loans.2024; --"'
    database.load(pl.DataFrame({"id": ["k1"], "x": [2.0]}), table=name)
    [row] = database.query(to_sql(SIMPLE, f"{schema}.{name}", database.dialect))
    assert list(row) == ["probability", "prediction", "log_odds", "row", "id", "x"]
    assert row["log_odds"] == pytest.approx(SIMPLE.intercept[0] + 2 * SIMPLE.coef[0, 0])


def test_a_table_that_was_scored_before_does_not_lend_its_log_odds(database):
    frame = pl.DataFrame({"x": [2.0], "log_odds": [99.0]})
    database.load(frame)
    [row] = database.connection.execute(to_sql(SIMPLE, dialect=database.dialect)).fetchall()
    assert row[0] == pytest.approx(1 / (1 + np.exp(-SIMPLE.log_odds(frame)[0])))


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("classes", [BINARY, THREE])
def test_each_dialect_parses_as_one_query_with_the_users_text_intact(dialect, classes):
    name, level = 'a"b`c]d', "it's \\ é"
    sql = to_sql(model_of([Number("x"), Category(name, (level,))], classes), dialect=dialect)
    [query] = sqlglot.parse(sql, dialect)
    assert isinstance(query, exp.Select)
    assert name in {column.name for column in query.find_all(exp.Column)}
    assert level in {each.name for each in query.find_all(exp.Literal, exp.National)}


@pytest.mark.parametrize("dialect", sorted(set(DIALECTS) - {"sqlite", "mysql", "tsql"}))
def test_each_engine_that_can_store_nan_takes_it_as_missing(dialect):
    assert "nan" in to_sql(SIMPLE, dialect=dialect).lower()


def test_a_category_is_never_taken_for_a_spark_variable():
    assert "${" not in to_sql(model_of([Category("c", ("${env:HOME}",))]), dialect="spark")


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (SIMPLE, {"dialect": "postgress"}, "Did you mean 'postgres'"),
        (SIMPLE, {"table": "\udcff"}, "not UTF-8"),
        (SIMPLE, {"table": ""}, "name is empty"),
        (model_on(Encoder(2000)), {}, "needs 2,003 columns, and sqlite allows 2,000"),
        (model_on(Encoder(600_000)), {"dialect": "duckdb"}, "limit for SQL is 500,000"),
        (model_of([Number("Age"), Number("age")]), {}, "'Age' and 'age' apart"),
        (
            model_of([Number("x")], ["a" * 60 + each for each in THREE]),
            {"dialect": "postgres"},
            "apart",
        ),
        (model_of([Category("c", ("a\0b",))]), {}, "NUL"),
        (model_of([Number("${x}")]), {"dialect": "spark"}, "for a variable"),
        (
            model_of([Number("day")], readings={"day": Reading("date")}),
            {"dialect": "mysql"},
            "'day' to mysql",
        ),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(InputError, match=message):
        to_sql(model, **options)
