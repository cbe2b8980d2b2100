"""Fits on a real cluster of worker processes, and on Dask's own in-process scheduler."""

import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from oracle import duality_gap, make_data, objective, ridge_gap

import oddsmith
from oddsmith import LogisticRegression, LogisticRegressionCV
from oddsmith.errors import CollinearityWarning, InputError, SeparationWarning
from oddsmith.rows import on_dask
from oddsmith.rows.partitioned import PartitionedRows


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def table(n_rows=6000):
    """Sorted by label. One town is only in the last rows, and incomes have gaps."""
    X, y = make_data(n_rows, 3)
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(X, columns=["age", "income", "time"]).assign(bought=y)
    frame["time"] = 1.7e9 + 1e6 * frame["time"]
    frame["town"] = rng.choice(["Ayr", "Ely", "Rye"], n_rows)
    frame["weight"] = rng.integers(0, 4, n_rows) * 1.0
    frame.loc[::50, "income"] = np.nan
    frame = frame.sort_values("bought", ignore_index=True)
    frame.loc[n_rows - 20 :, "town"] = "Bath"
    return frame


def with_empty_partitions(frame):
    cuts = [0, 0, len(frame) // 5, len(frame) // 5, len(frame) // 2, len(frame) - 3, len(frame)]
    return dd.from_map(
        lambda rows: frame.iloc[rows], list(map(slice, cuts, cuts[1:], strict=False))
    )


def test_a_cluster_gives_the_optimum_although_a_worker_is_killed(monkeypatch):
    X, y = make_data(40_000, 8)
    frame = table()
    cluster = LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        blocks = da.from_array(X, chunks=(4000, 4))
        calm = LogisticRegression().fit(blocks, y)
        assert ridge_gap(calm, X, y) < 1e-8

        model = LogisticRegression(missing="indicator")
        spread = model.fit(with_empty_partitions(frame), "bought", "weight").coef_
        features = frame.drop(columns=["bought", "weight"])
        model.fit(features, frame["bought"], frame["weight"])
        np.testing.assert_allclose(spread, model.coef_, rtol=1e-6)

        evaluate, passes = PartitionedRows.evaluate, []

        def deadly(rows, coef):
            passes.append(coef)
            if len(passes) == 2:
                held = client.has_what()
                os.kill(
                    client.run(os.getpid)[max(held, key=lambda at: len(held[at]))], signal.SIGKILL
                )
            return evaluate(rows, coef)

        monkeypatch.setattr(PartitionedRows, "evaluate", deadly)
        shaken = LogisticRegression().fit(blocks, y)
        assert len(passes) >= 2
        assert np.array_equal(shaken.coef_, calm.coef_)
        chances = shaken.predict_proba(blocks[:100]).compute()
        np.testing.assert_allclose(chances, calm.predict_proba(X[:100]))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_ridge_with_weights_and_offsets_on_rows_sorted_by_label(n_classes):
    X, y = make_data(30_000, 6, n_classes)
    X, y = X[y.argsort()] + [1.7e9, 0, 0, 0, 0, 0], np.sort(y)
    weights = np.where(np.arange(30_000) < 4000, 0.0, np.arange(30_000) % 3)
    offset = np.random.default_rng(0).normal(size=(30_000, n_classes)[: 1 + (n_classes > 2)])
    blocks = da.from_array(X, chunks=((4000, 0, 1, 20_000, 5999), 6))
    model = LogisticRegression().fit(blocks, da.from_array(y, 7000), weights, da.from_array(offset))
    assert ridge_gap(model, X, y, 1.0, weights, offset) < 1e-8


def test_the_lasso():
    X, y = make_data(20_000, 30)
    model = LogisticRegression(C=0.01, l1_ratio=1, tol=1e-7).fit(da.from_array(X, (3000, 30)), y)
    assert duality_gap(X, y, model, 0.01, 1.0) < 1e-5
    assert not model.coef_.all()


def test_a_multinomial_lasso_path():
    X, y = make_data(9000, 10, 3)
    there, here = (oddsmith.path(each, y, Cs=4) for each in (da.from_array(X, (2000, 10)), X))
    np.testing.assert_allclose(there.Cs, here.Cs)
    for C, *fits in zip(
        here.Cs, *([each.model(i) for i in range(4)] for each in (there, here)), strict=True
    ):
        ours, theirs = (objective(X, y, fit.coef_, fit.intercept_, C, 1.0) for fit in fits)
        assert ours == pytest.approx(theirs, rel=1e-8)


def test_rare_events_and_a_flag_in_three_rows():
    X, y = make_data(60_000, 4)
    y = y * (np.random.default_rng(2).random(len(y)) < 0.002)
    X[:, 3] = 0.0
    X[[5, 50_000, 50_001], 3], y[[5, 50_000, 50_001]] = 1.0, [1, 0, 0]
    model = LogisticRegression(C=100).fit(da.from_array(X, (15_000, 4)), y)
    assert ridge_gap(model, X, y, 100) < 1e-8


@pytest.mark.parametrize(
    "options",
    [
        {"missing": "indicator", "standardize": True, "class_weight": "balanced"},
        {"missing": "indicator", "C": np.inf},
        {"missing": "indicator", "l1_ratio": 0.5, "bounds": ({"age": 0}, None)},
        {"interactions": [("town", "age")]},
    ],
)
def test_frames_give_the_model_that_memory_does(options):
    frame = table().drop(columns="time")
    frame.loc[10:30, "town"] = "Bath"
    spread = with_empty_partitions(frame)
    features = ["age", "income", "town"]
    there = LogisticRegression(**options).fit(spread[features], spread["bought"], spread["weight"])
    here = LogisticRegression(**options).fit(frame[features], frame["bought"], frame["weight"])
    assert there.model_.target == "bought"
    np.testing.assert_allclose(there.coef_, here.coef_, atol=1e-4)
    expected = here.score(frame, frame["bought"])
    assert there.score(spread, "bought") == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "query",
    [
        lambda rows: rows,
        lambda rows: rows.merge(dd.from_dict({"k": range(50)}, 3), on="k", broadcast=False),
        lambda rows: rows.set_index("k"),
    ],
    ids=["parquet", "merge", "set_index"],
)
def test_a_frame_and_its_series_stay_in_line_through_a_query(query, tmp_path):
    X, y = make_data(3000, 3)
    names = ["a", "b", "c"]
    frame = pd.DataFrame(X, columns=names).assign(y=y, k=np.arange(3000) % 50)
    dd.from_pandas(frame, 12).to_parquet(tmp_path, write_index=False)
    rows = query(dd.read_parquet(tmp_path))
    # On threads, a shuffle's rows arrive in any order.
    with dask.config.set(scheduler="threads", num_workers=4):
        model = LogisticRegression().fit(rows[names], rows["y"])
        assert model.score(rows[names], rows["y"]) == (model.predict(frame) == y).mean()
    assert ridge_gap(model, X, y) < 1e-8


def test_labels_are_cut_again_to_match_the_rows(tmp_path):
    X, y = make_data(1200, 3)
    frame, uneven = pd.DataFrame(X, columns=["a", "b", "c"]), (100, 700, 200, 200)
    dd.from_pandas(frame.assign(y=y), 12).to_parquet(tmp_path, write_index=False)
    stored = dd.read_parquet(tmp_path)
    for given in [
        (dd.from_pandas(frame, 4), da.from_array(y, (uneven,))),
        (da.from_array(X, (uneven, 3)), dd.from_pandas(pd.Series(y), 4)),
        (stored[["a", "b", "c"]].values, stored["y"]),
        (dd.from_pandas(frame, 4), pd.Series(y), np.array(1.0)),
    ]:
        assert ridge_gap(LogisticRegression().fit(*given), X, y) < 1e-8
    with pytest.raises(InputError, match="Dask sorted X by its index"):
        LogisticRegression().fit(dd.from_pandas(frame[::-1], 4), pd.Series(y)[::-1])


@pytest.mark.parametrize(("n_classes", "scoring"), [(2, None), (3, "accuracy")])
def test_cross_validation_has_the_folds_and_scores_of_memory(n_classes, scoring):
    X, y = make_data(1003, 5, n_classes)
    y, weights = n_classes - 1 - y, 1.0 + np.arange(1003) % 2
    search = LogisticRegressionCV(Cs=4, cv=4, scoring=scoring)
    there = search.fit(da.from_array(X, (300, 5)), y, weights).scores_, search.coef_
    np.testing.assert_allclose(there[0], search.fit(X, y, weights).scores_, rtol=1e-6)
    np.testing.assert_allclose(there[1], search.coef_, rtol=1e-6)


def test_blocks_are_read_once_and_predictions_stay_lazy():
    X, y = make_data(2000, 3)
    reads = []
    blocks = da.from_array(X, (500, 3)).map_blocks(lambda x: reads.append(1) or x, meta=X[:0])
    model = LogisticRegression().fit(blocks, np.array(["no", "yes"])[y])
    methods = "predict", "predict_proba", "predict_log_proba", "decision_function"
    lazy = [getattr(model, method)(blocks) for method in methods]
    expected = [getattr(model, method)(X) for method in methods]
    assert len(reads) == 4
    model.fit(X, 1 - y)
    for found, values in zip(lazy, expected, strict=True):
        assert (found.shape, found.dtype) == (values.shape, values.dtype)
        assert np.array_equal(found.compute(), values)


@pytest.mark.parametrize("room", [2**26, 2**15])
def test_separation_is_told_from_a_near_miss(room, monkeypatch):
    monkeypatch.setattr(on_dask.DaskBlocks, "room", room)
    X, _ = make_data(8000, 3)
    y = 1 * (X[:, 1] > 0)
    with pytest.warns(SeparationWarning, match="'x1'"):
        LogisticRegression(C=np.inf).fit(da.from_array(X, (2000, 3)), y)
    y[np.abs(X[:, 1]).argsort()[20:28]] ^= 1
    model = LogisticRegression(C=np.inf).fit(da.from_array(X, (2000, 3)), y)
    assert ridge_gap(model, X, y, np.inf) < 1e-8


def test_faults_are_named_by_their_row_among_all():
    X, y = make_data(1000, 3)
    blocks, model = da.from_array(X, (300, 3)), LogisticRegression()
    with pytest.warns(CollinearityWarning, match="'x3'"):
        LogisticRegression(C=np.inf).fit(da.hstack([blocks, blocks[:, :1]]), y)
    with pytest.raises(InputError, match="negative at row 700"):
        model.fit(blocks, y, np.where(np.arange(1000) == 700, -1, 1))
    with pytest.raises(InputError, match="y has 999 rows, but X has 1,000"):
        model.fit(blocks, y[1:])
    with pytest.raises(InputError, match="only one class"):
        model.fit(blocks, 0 * y)
    with pytest.raises(InputError, match='must be "neg_log_loss" or'):
        LogisticRegressionCV(scoring="roc_auc").fit(blocks, y)
    frame = pd.DataFrame(X).assign(y=y)
    with pytest.raises(InputError, match="do not line up"):
        model.fit(dd.from_pandas(frame, 2), dd.from_pandas(frame["y"][::-1], 2, sort=False))
    X[950, 1] = np.nan
    with pytest.raises(InputError, match="NaN at row 950, column 'x1'"):
        model.fit(da.from_array(X, (300, 3)), y)
