"""Points, reasons and probabilities, in real engines."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sqlglot

import oddsmith
from oddsmith import InputError, Scorecard
from oddsmith.export.sql.dialects import DIALECTS

pytestmark = pytest.mark.filterwarnings("ignore::oddsmith.UnseenCategoryWarning")
REASONS = [f"reason_{rank}" for rank in range(1, 5)]


def with_more_kinds(book):
    since = pd.Timestamp("2010-01-01") + pd.to_timedelta(book.X["noise"] * 1000 // 1, "D")
    X = pl.from_pandas(book.X.assign(since=since + pd.to_timedelta(200 * book.bad, "D")))
    branch = (np.arange(len(X)) % 3 + book.bad * (np.arange(len(X)) % 2)).astype(np.int64)
    return X.with_columns(pl.col("since").cast(pl.Date), points=branch)


@pytest.fixture(scope="module", params=[4, 40])
def card(request, book):
    """Four points to a doubling make ties common."""
    texts = {"income": 'Income\'s <low> & "thin"', "home": "Zone", "age": "Zone", "since": "A"}
    card = Scorecard(pdo=request.param, special=[-999, -888], categorical=["points"])
    return card.fit(with_more_kinds(book), np.where(book.bad, "bad", "good")).set_reasons(texts)


@pytest.fixture(scope="module")
def rows(card, later):
    """Ordinary rows, and then rows on every cut, unseen, all missing, and best in every column."""
    X = with_more_kinds(later)[:150].cast({"age": pl.Float64})
    first = X.row(0, named=True)
    cuts = [(name, cut) for name in ("income", "age", "arrears") for cut in card.bins_[name]]
    changes = [{name: each} for name, cut in cuts for each in (cut, np.nextafter(cut, -np.inf))]
    changes += [{"home": "boat"}, {"arrears": -888}, {"points": 77}, dict.fromkeys(first)]
    best = {
        "income": 1e6,
        "age": 79,
        "arrears": -999,
        "home": "owns",
        "has_phone": True,
        "points": 0,
    }
    changes += [best, best | {"since": X["since"].min()}]
    return pl.concat([X, pl.DataFrame([first | each for each in changes], schema=X.schema)])


def check(card, rows, found):
    assert len(card.bins_) == 7
    assert [row["new_points"] for row in found] == card.points(rows).tolist()
    reasons = [[row[name] or None for name in REASONS] for row in found]
    assert reasons == card.reasons(rows).to_numpy().tolist()
    assert [row["prediction"] for row in found] == card.predict(rows).tolist()
    risks = card.predict_proba(rows)[:, 0]
    assert [row["probability"] for row in found] == pytest.approx(risks, abs=1e-12)


def test_sql(card, rows, database):
    database.load(rows)
    check(card, rows, database.query(card.to_sql(dialect=database.dialect)))


def test_sql_gives_nothing_to_a_row_that_python_refuses(card, rows, database):
    database.load(rows[:2].with_columns(income=pl.Series([np.inf, -np.inf])))
    for row in database.query(card.to_sql(dialect=database.dialect)):
        assert [row[name] for name in ("new_points", "probability", *REASONS)] == [None] * 6


def test_every_dialect_parses(book):
    card = Scorecard(max_bins=2).fit(book.X[["age", "home"]], book.bad)
    for dialect in DIALECTS:
        query = sqlglot.parse_one(card.to_sql(dialect=dialect), read=dialect)
        assert "points" in {each.alias for each in query.find_all(sqlglot.exp.Alias)}


def test_pmml(card, rows, pmml):
    import pypmml

    model = pypmml.Model.fromString(card.to_pmml())
    assert model.modelElement == "Scorecard"
    records = rows.with_columns(pl.col("since").cast(pl.Float64)).to_dicts()
    check(card, rows, json.loads(model.predict(json.dumps(records))))


def test_onnx(card, rows):
    onnxruntime = pytest.importorskip("onnxruntime")

    session = onnxruntime.InferenceSession(card.to_onnx(), providers=["CPUExecutionProvider"])
    table = rows.cast({pl.selectors.exclude("home", "noise"): pl.Float64})
    feeds = {each.name: table[each.name].to_numpy().copy() for each in session.get_inputs()}
    feeds["home"] = table["home"].fill_null("").to_numpy()
    feeds["income"][:2] = np.inf, -np.inf
    risks, predictions, points = session.run(None, feeds)
    assert np.isnan([risks[:2], points[:2]]).all()
    assert risks[2:] == pytest.approx(card.predict_proba(rows[2:])[:, 0], abs=1e-12)
    assert points[2:].tolist() == card.points(rows[2:]).tolist()
    assert predictions[2:].tolist() == card.predict(rows[2:]).tolist()


def test_the_scorer(card, rows, tmp_path):
    card.save(tmp_path / "card.json")
    score = pickle.loads(pickle.dumps(oddsmith.load_scorer(tmp_path / "card.json")))
    records = rows.to_dicts()
    assert list(map(score, records)) == pytest.approx(card.predict_proba(rows)[:, 0], abs=1e-12)
    assert list(map(score.points, records)) == card.points(rows).tolist()
    reasons = card.reasons(rows).to_numpy().tolist()
    assert list(map(score.reasons, records)) == [list(filter(None, each)) for each in reasons]
    with pytest.raises(InputError, match="lacks 'income'"):
        score.points({})
    with pytest.raises(InputError, match="'income' is inf"):
        card.scorer().reasons(records[0] | {"income": float("inf")})
