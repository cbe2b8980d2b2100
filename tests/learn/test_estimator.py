import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit, log_expit
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import oddsmith
from oddsmith import InputError, learn
from oddsmith.learn import GradientDescent

PLAIN = {"schedule": "constant", "clip_norm": None, "tol": 0}


def sample(rows=40, columns=3):
    chance = np.random.default_rng(0)
    X = chance.normal(0.3, size=(rows, columns))
    return X, (chance.random(rows) < expit(X[:, 0] - X[:, 1])).astype(int)


def point(model):
    return [*model.coef_[0], *model.intercept_]


@parametrize_with_checks([GradientDescent(learning_rate=0.5, epochs=30)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "settings",
    [
        {"epochs": 100},
        {"learning_rate": 1, "tol": 1e-4, "init": "prior"},
        {"epochs": 30, "l2": 0.1, "init": "random", "seed": 3, **PLAIN},
        {"epochs": 30, "clip_norm": 0.05, "init": ([1, -2, 3], 4)},
        {"epochs": 30, "loss": "squared_error", "l2": 0.1, "learning_rate": 1},
    ],
)
def test_it_takes_the_same_steps_as_plain_python(settings):
    X, y = sample()
    run, model = learn.train(X, y, **settings), GradientDescent(**settings).fit(X, y)
    assert point(model) == pytest.approx([*run.weights, run.bias], abs=1e-10)
    assert model.loss_history_ == pytest.approx(run.losses, abs=1e-10)
    assert model.predict_proba(X)[:, 1] == pytest.approx(run.predict_proba(X), abs=1e-10)
    assert model.predict(X).tolist() == run.predict(X)


def test_the_compiled_pass_follows_the_formula():
    X, y = sample(rows=9_001, columns=21)
    weights, bias, losses = np.zeros(21), 0.0, []
    for _ in range(10):
        z = X @ weights + bias
        losses.append(-log_expit((2 * y - 1) * z).mean() + 0.05 * weights @ weights)
        weights -= 0.5 * ((expit(z) - y) @ X / len(y) + 0.1 * weights)
        bias -= 0.5 * (expit(z) - y).mean()
    model = GradientDescent(0.5, 10, 0.1, **PLAIN).fit(X, y)
    assert point(model) == pytest.approx([*weights, bias], abs=1e-10)
    assert model.loss_history_ == pytest.approx(losses, abs=1e-10)
    X[8_000, 7] = np.nan
    with pytest.raises(InputError, match="row 8000, column 7 is NaN"):
        model.fit(X, y)


def test_both_descents_reach_the_engines_optimum():
    X, y = sample()
    exact = point(oddsmith.LogisticRegression(C=1 / (40 * 0.05)).fit(X, y))
    run = learn.train(X, y, 2, 150, 0.05, **PLAIN)
    assert [*run.weights, run.bias] == pytest.approx(exact, abs=1e-6)
    assert point(GradientDescent(2, 150, 0.05, **PLAIN).fit(X, y)) == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize(
    "form", [np.ndarray.tolist, np.float32, pd.DataFrame, pl.DataFrame, sparse.coo_array]
)
def test_every_form_of_table_gives_one_fit_and_one_diagnosis(form):
    X, y = sample()
    X = X.round() * [1, 1, 64]
    run, model = learn.train(X, y, 0.001, 5), GradientDescent(0.001, 5).fit(form(X), y)
    assert point(model) == pytest.approx([*run.weights, run.bias], abs=1e-10)
    assert [each.kind for each in model.diagnosis_] == [each.kind for each in run.diagnosis]


def test_labels_and_names_come_from_the_frame():
    X, y = sample()
    frame = pd.DataFrame(X * [1, 1, 1e4], columns=["a", "b", "income"])
    model = GradientDescent(epochs=5).fit(frame, np.array(["no", "yes"])[y])
    assert model.classes_.tolist() == ["no", "yes"]
    assert model.diagnosis_[0].evidence["columns"] == ["income"]
    shuffled = frame[["income", "b", "a"]]
    assert model.decision_function(shuffled) == pytest.approx(model.decision_function(frame))


def test_it_is_saved_and_evaluated_like_any_model(tmp_path):
    X, y = sample()
    model = GradientDescent(1, 20, init=(np.ones(3), 0)).fit(X, y)
    model.save(tmp_path / "model.json")
    loaded = oddsmith.load(tmp_path / "model.json")
    assert (type(loaded), loaded.epochs) == (GradientDescent, 20)
    assert point(loaded) == point(model) == point(loaded.fit(X, y))
    expected = learn.loss(X, y, point(model)[:-1], point(model)[-1])
    assert oddsmith.evaluate(model, X, y).log_loss == pytest.approx(expected)


def test_a_table_too_wide_to_examine_is_still_found_separable():
    X, y = sparse.eye_array(40, 6000, format="csr"), np.arange(40) % 2
    assert "separable" in [each.kind for each in GradientDescent(epochs=2).fit(X, y).diagnosis_]


def test_a_search_prefers_the_rate_that_learns():
    pipeline = make_pipeline(StandardScaler(), GradientDescent(epochs=20))
    rates = {"gradientdescent__learning_rate": [1e-4, 1.0]}
    search = GridSearchCV(pipeline, rates, scoring="neg_log_loss", cv=2).fit(*sample(200))
    assert search.best_index_ == 1


def test_a_pickle_holds_the_diagnosis_and_no_rows():
    X, y = sample(2000)
    saved = pickle.dumps(GradientDescent(1e-4, 5).fit(X, y))
    assert len(saved) < 2000
    assert pickle.loads(saved).diagnosis_[0].kind == "stalled"


def test_rows_that_changed_after_the_fit_are_not_diagnosed():
    X, y = sample()
    early, late = (GradientDescent(1).fit(X, y) for _ in range(2))
    assert early.diagnosis_ == []
    X[:, 0] *= 1000
    assert early.diagnosis_ == []
    with pytest.raises(InputError, match="changed after fit"):
        _ = pickle.loads(pickle.dumps(late)).diagnosis_


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1, 2], [3]], [0, 1], "Row 1 of X has length 1"),
        ([[1, 2], [3, "a"]], [0, 1], "row 1, column 1 is 'a'"),
        (pd.DataFrame({"a": [1, 2], "b": ["u", "v"]}), [0, 1], "row 0, column 1 is 'u'"),
        ([[1, None], [3, 4]], [0, 1], "row 0, column 1 is NaN"),
        ([[1, 2], [np.inf, 4]], [0, 1], "row 1, column 0 is inf"),
        ([[1, 2], [1e200, 4]], [0, 1], "row 1, column 0 is 1e\\+200"),
        ([[1], [2], [3]], [0, 1, 2], "Only binary"),
        ([[1], [2]], [1, 1], "one class"),
        ([[1], [2]], [0, 1, 1], "2 rows, but y has 3"),
    ],
)
def test_bad_data_is_refused_with_its_place(X, y, message):
    with pytest.raises(InputError, match=message):
        GradientDescent().fit(X, y)
