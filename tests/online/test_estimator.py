import base64
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

import oddsmith
from oddsmith import InputError, OnlineLogisticRegression


def new(**options):
    return OnlineLogisticRegression(**{"bits": 14, "interactions": [("site", "price")]} | options)


def test_saving_and_going_on_gives_the_bits_of_one_run(X, y, tmp_path):
    weights = np.arange(len(y)) % 3
    whole = new(l1=0.2, negative_rate=0.5).fit(X, y, weights)
    model = new(l1=0.2, negative_rate=0.5)
    for begin, end in pairwise([0, 1, 2, 3, 4, 90, 777, len(y)]):
        model.partial_fit(X[begin:end], y[begin:end], weights[begin:end])
        model.save(tmp_path / "cut.json")
        model = pickle.loads(pickle.dumps(oddsmith.load(tmp_path / "cut.json")))
    whole.save(tmp_path / "whole.json")
    assert (tmp_path / "cut.json").read_bytes() == (tmp_path / "whole.json").read_bytes()
    dropped = new(l1=0.2, negative_rate=0.5).fit(
        X.filter(weights > 0), y[weights > 0], weights[weights > 0]
    )
    np.testing.assert_array_equal(dropped.predict_proba(X), model.predict_proba(X))


def test_keys_may_first_appear_at_any_time():
    events = [{"a": "x"}, {"b": 3, "a": None}, {"c": "7", "a": "y"}, {}, {"c": 7, "b": 1e6}] * 4
    labels = [1, 1, -1, 1, -1] * 4
    whole, cut = new(interactions="all").fit(events, labels), new(interactions="all")
    for event, label in zip(events, labels, strict=True):
        cut.partial_fit([event], [label])
    assert cut.classes_.tolist() == [-1, 1]
    np.testing.assert_array_equal(cut.coef_, whole.coef_)
    assert cut.scorer()({"c": 7}) == pytest.approx(cut.predict_proba({"c": "7"})[0, 1], abs=1e-12)


def test_the_file_holds_the_touched_coordinates_and_no_others(X, y, tmp_path):
    model = new(bits=22, l1=3).fit(X, y)
    model.save(tmp_path / "model.json")
    saved = json.loads((tmp_path / "model.json").read_text())
    touched = np.frombuffer(base64.b64decode(saved["details"]["state"]["touched"]), "<u4")
    used = np.unique(model.model_.encoder.encode(X).matrix.sparse.columns)
    assert touched.tolist() == [*used, 2**22]
    assert 0 < len(saved["coef"][0]["features"]) < len(used) / 2
    assert (tmp_path / "model.json").stat().st_size < 100 * len(used)


def test_a_refused_batch_changes_nothing(X, y):
    model = new().partial_fit(X, y)
    before = pickle.dumps(model._learner.ftrl)
    infinite = X.with_columns(pl.Series("price", np.where(np.arange(len(y)) == 9, np.inf, 0)))
    for arguments, words in [
        ((infinite, y), "'price' is infinite at row 9"),
        ((X, 2 * y), "y holds '2'"),
        ((X, y, -y), "negative"),
        ((X, y[1:]), "1,499"),
        ((X.drop("ad"), y), "lacks 'ad'"),
        ((X.with_columns(more=1), y), "'more', which the first batch did not"),
        (([{"views": 1}, {"views": "many"}], [0, 1]), "row 1: 'views' should be a number"),
    ]:
        with pytest.raises(InputError, match=words):
            model.partial_fit(*arguments)
    assert pickle.dumps(model._learner.ftrl) == before
    with pytest.raises(InputError, match="arguments have changed"):
        model.set_params(bits=15).partial_fit(X, y)


def test_classes_follow_from_one_label_or_are_asked_for():
    event = [{"site": "a", "price": 1}]
    assert new().partial_fit(event, [False]).classes_.tolist() == [False, True]
    assert new().partial_fit(event, ["skip"], classes=["skip", "tap"]).predict(event) == ["skip"]
    with pytest.raises(InputError, match="as `classes`"):
        new().partial_fit(event, ["skip"])


def test_the_largest_weights_have_names(tmp_path):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"ad": rng.integers(20, size=6000), "user": rng.integers(9000, size=6000)})
    frame = frame.with_columns(site=pl.Series(rng.choice(["a", "b"], 6000)))
    y = rng.logistic(size=6000) < 6 * ((frame["ad"] == 7) & (frame["site"] == "b")).to_numpy() - 1
    model = new(bits=20, interactions=["ad:site"], categorical=["ad", "user"], keep_names=True)
    for begin in range(0, 6000, 2000):
        model.partial_fit(frame[begin : begin + 2000], y[begin : begin + 2000])
    model.save(tmp_path / "model.json")
    listed = oddsmith.load(tmp_path / "model.json").largest_weights(50)
    assert listed[0].feature == "ad=7 & site=b"
    assert [abs(each.weight) for each in listed] == sorted(abs(model.coef_[0]))[:-51:-1]
    assert all("=" in each.feature for each in listed)
    with pytest.raises(InputError, match="keep_names=True"):
        new(interactions=None).fit(frame, y).largest_weights()


def test_the_scorer_agrees_across_threads_and_stays_as_it_was(X, y):
    model = new().fit(X, y)
    score, expected = model.scorer(), model.predict_proba(X)[:, 1]
    model.partial_fit(X, 1 - y)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_allclose(list(pool.map(score, X.to_dicts())), expected, atol=1e-12)
    with pytest.raises(InputError, match="lacks 'ad'"):
        score(X.drop("ad").row(0, named=True))


def test_scoring_a_saved_model_loads_no_heavy_library(X, y, tmp_path):
    model = new().fit(X, y)
    model.save(tmp_path / "model.json")
    program = (
        "import sys, oddsmith\n"
        f"print(oddsmith.load_scorer(sys.argv[1])({X.row(5, named=True)}))\n"
        "assert not {'numba', 'sklearn', 'polars', 'scipy'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "model.json"])
    assert float(printed) == pytest.approx(model.predict_proba(X[5:6])[0, 1], abs=1e-12)


@pytest.mark.parametrize("export", ["to_sql", "to_onnx", "to_pmml"])
def test_exports_refuse_it_by_name(X, y, export):
    with pytest.raises(InputError, match=r"hashed\(ad, mobile"):
        getattr(new().fit(X, y), export)()


def test_the_threshold_outlasts_more_learning(X, y):
    model = new().fit(X, y)
    oddsmith.set_threshold(model, 0.2)
    chances = model.partial_fit(X, y).predict_proba(X)[:, 1]
    np.testing.assert_array_equal(model.predict(X), chances > 0.2)


def test_a_sparse_matrix_is_checked():
    X = sparse.csr_array([[1.0, 0], [0, np.nan]])
    with pytest.raises(InputError, match="row 1, column 1"):
        OnlineLogisticRegression().fit(X, [0, 1])
    with pytest.raises(InputError, match="not hashed"):
        new().fit(X, [0, 1])


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    order_matters = "The rows' order matters, and a weight is not a repeat."
    checks = ["dense", "sparse"]
    expected = {f"check_sample_weight_equivalence_on_{each}_data": order_matters for each in checks}
    results = check_estimator(
        OnlineLogisticRegression(10), expected_failed_checks=expected, on_fail=None
    )
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
