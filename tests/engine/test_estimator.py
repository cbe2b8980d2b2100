"""`LogisticRegression` as a drop-in for scikit-learn's, and what it adds."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracle import make_data, ridge_optimum
from sklearn import linear_model
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from oddsmith import InputError, LogisticRegression, LogisticRegressionCV, UnseenCategoryWarning


@parametrize_with_checks(
    [LogisticRegression(), LogisticRegression(l1_ratio=0.5), LogisticRegressionCV(Cs=3, cv=2)]
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize(
    "options", [{}, {"C": 0.01, "fit_intercept": False}, {"class_weight": "balanced"}]
)
def test_the_answer_is_scikit_learns(load, options):
    X, y = load(return_X_y=True)
    ours = LogisticRegression(**options).fit(X, y)
    theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12, **options)
    theirs.fit(X, y)
    for name in "coef_", "intercept_", "classes_", "n_features_in_":
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7)
    for name in "predict", "predict_proba", "decision_function":
        np.testing.assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), atol=1e-7)


def test_it_takes_all_of_scikit_learns_arguments():
    for name in "LogisticRegression", "LogisticRegressionCV":
        theirs = getattr(linear_model, name)().get_params()
        assert set(theirs) <= set(globals()[name]().get_params())


def test_it_works_inside_scikit_learns_tools():
    X, y = load_breast_cancer(return_X_y=True)
    found = []
    for kind, options in (
        (LogisticRegression, {}),
        (linear_model.LogisticRegression, {"solver": "newton-cholesky", "tol": 1e-12}),
    ):
        pipeline = make_pipeline(StandardScaler(), kind(**options))
        search = GridSearchCV(
            pipeline, {"logisticregression__C": [0.01, 1]}, scoring="neg_log_loss"
        )
        search = pickle.loads(pickle.dumps(search.fit(X, y)))
        calibrated = CalibratedClassifierCV(kind(**options)).fit(X, y)
        ranking = RFE(kind(**options), n_features_to_select=25).fit(X, y).ranking_
        found.append([search.predict_proba(X), calibrated.predict_proba(X), ranking])
    for ours, theirs in zip(*found, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"penalty": "l2"}, {}),
        ({"penalty": "l1"}, {"l1_ratio": 1}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"penalty": None}, {"C": np.inf}),
    ],
)
def test_penalty_is_honoured(old, new):
    X, y = make_data(200, 5)
    assert (
        LogisticRegression(**old).fit(X, y).coef_ == LogisticRegression(**new).fit(X, y).coef_
    ).all()


def test_an_overruled_argument_is_reported():
    with pytest.warns(UserWarning, match="penalty=None will ignore C"):
        LogisticRegression(penalty=None, C=5).fit(*make_data(200, 5))


@pytest.mark.parametrize(
    "options", [{"C": 0}, {"l1_ratio": 2}, {"solver": "newton"}, {"missing": "drop"}, {"tol": -1}]
)
def test_a_bad_argument_is_named(options):
    with pytest.raises(InputError, match=f"'{next(iter(options))}' parameter"):
        LogisticRegression(**options).fit(*make_data(20, 2))


def test_a_warm_start_saves_work_and_a_wild_one_does_no_harm():
    X, y = make_data(300, 5)
    model = LogisticRegression(warm_start=True).fit(X, y)
    expected = model.coef_.copy()
    assert model.fit(X, y).n_iter_ == 1
    model.coef_ = -1e6 * expected
    np.testing.assert_allclose(model.fit(X, y).coef_, expected, atol=1e-10)


def test_verbose_prints_a_falling_objective(capsys):
    LogisticRegression(verbose=1).fit(*make_data(300, 5))
    values = [float(line.split()[-1]) for line in capsys.readouterr().err.splitlines()]
    assert len(values) > 2
    assert values == sorted(values, reverse=True)


def test_a_model_can_be_assembled_from_coefficients():
    model = LogisticRegression()
    model.coef_, model.intercept_, model.classes_ = [[2.0, 0.0]], [-1.0], ["no", "yes"]
    assert model.predict([[1, 5], [0, 5]]).tolist() == ["yes", "no"]


@pytest.fixture
def frame():
    X, y = make_data(400, 3)
    job = np.array(["clerk", "nurse", "welder"])[np.digitize(X[:, 2], [-1, 1])]
    return pd.DataFrame({"job": job, "age": 40 + 10 * X[:, 0], "pay": 3e4 + 1e4 * X[:, 1]}), y


def test_standardize_scales_numbers_but_not_levels_or_flags(frame):
    X, y = frame
    X.loc[::9, "age"] = np.nan
    model = LogisticRegression(C=0.05, standardize=True, missing="indicator").fit(X, y)
    names = ["age", "pay", "age is missing", "job=clerk", "job=nurse", "job=welder"]
    assert model.coef_names_.tolist() == names
    numbers = X[["age", "pay"]].fillna(X["age"].mean())
    spreads = np.r_[numbers.std(ddof=0), np.ones(4)]
    features = np.column_stack([numbers, X["age"].isna(), pd.get_dummies(X["job"])]).astype(float)
    expected = ridge_optimum(features / spreads, y, 0.05)[0]
    np.testing.assert_allclose(model.coef_ * spreads, expected, atol=1e-9)


def test_without_a_penalty_the_first_level_is_the_baseline(frame):
    X, y = frame
    model = LogisticRegression(C=np.inf).fit(X, y)
    assert model.coef_names_.tolist() == ["age", "pay", "job=nurse", "job=welder"]
    expected = ridge_optimum(pd.get_dummies(X, drop_first=True), y, np.inf)[0]
    np.testing.assert_allclose(model.coef_, expected, atol=1e-9)
    through_origin = LogisticRegression(C=np.inf, fit_intercept=False).fit(X, y)
    np.testing.assert_allclose(through_origin.predict_proba(X), model.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("convert", [pl.from_pandas, lambda X: pl.from_pandas(X).to_arrow()])
def test_every_kind_of_frame_gives_the_same_model(frame, convert):
    X, y = frame
    model = LogisticRegression().fit(convert(X), y)
    assert (
        model.predict_proba(X) == LogisticRegression().fit(X, y).predict_proba(convert(X))
    ).all()


def test_a_missing_value_is_an_error_unless_allowed(frame):
    X, y = frame
    X.loc[3, "job"] = None
    with pytest.raises(InputError, match="row 3, column 'job'"):
        LogisticRegression().fit(X, y)


def test_columns_are_matched_by_name(frame):
    X, y = frame
    model = LogisticRegression().fit(X, y)
    assert (model.predict_proba(X[["pay", "job", "age"]]) == model.predict_proba(X)).all()
    with pytest.raises(InputError, match="lacks 'pay'"):
        model.predict(X.drop(columns="pay"))


def test_an_unseen_level_adds_nothing_and_is_counted(frame):
    X, y = frame
    model, new = LogisticRegression().fit(X, y), X[:3].assign(job=["pilot", "clerk", "vet"])
    with pytest.warns(UnseenCategoryWarning, match="2 of the rows .* in 'job'"):
        log_odds = model.decision_function(new)
    expected = (
        new[["age", "pay"]] @ model.coef_[0, :2] + model.intercept_ + [0, model.coef_[0, 2], 0]
    )
    np.testing.assert_allclose(log_odds, expected)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_extreme_scores_give_sound_probabilities(n_classes):
    X, y = make_data(100, 2, n_classes)
    model = LogisticRegression().fit(X, y)
    offset = [1000, -1000] if n_classes == 2 else [[-1000, 0, 1000], [-5000, -5000, -5000]]
    logs = model.predict_log_proba(X[:2], offset=offset)
    assert np.isfinite(logs).all()
    assert logs.min() < -990
    np.testing.assert_allclose(model.predict_proba(X[:2], offset=offset).sum(axis=1), 1)


def test_a_large_batch_is_scored_like_a_small_one():
    X, y = make_data(30_000, 20)
    model = LogisticRegression().fit(X[:500], y[:500])
    for stored in X, np.asfortranarray(X), X.astype(np.float32):
        expected = 1 / (1 + np.exp(-(stored @ model.coef_[0] + model.intercept_)))
        np.testing.assert_allclose(
            model.predict_proba(stored), np.c_[1 - expected, expected], atol=1e-14
        )
    X[29_999, 4] = np.nan
    with pytest.raises(InputError, match="row 29999, column 'x4'"):
        model.predict_proba(X)


def test_factors_and_bounds_by_name(frame):
    X, y = frame
    options = {"C": 1e-4, "l1_ratio": 1, "standardize": True}
    model = LogisticRegression(penalty_factor={"age": 0, "job=nurse": 0}, **options).fit(X, y)
    kept = np.column_stack([X["age"], X["job"] == "nurse"])
    np.testing.assert_allclose(model.coef_[:, [0, 3]], ridge_optimum(kept, y, np.inf)[0], atol=1e-7)
    assert not model.coef_[:, [1, 2, 4]].any()

    limit = LogisticRegression().fit(X, y).coef_[0, 0] - 0.01
    model = LogisticRegression(bounds=(None, {"age": limit})).fit(X, y)
    assert model.binding_bounds_ == {"age": "upper"}
    rest = pd.get_dummies(X.drop(columns="age"))
    expected = ridge_optimum(rest, y, offset=limit * X["age"].to_numpy())[0]
    np.testing.assert_allclose(model.coef_[0], [limit, *expected[0]], atol=1e-7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty_factor": [1, -1, 1]}, "penalty_factor is -1 for 'age'"),
        ({"penalty_factor": [1, 1]}, "2 values, but X has 3 columns"),
        ({"penalty_factor": {"agee": 0}}, "no column 'agee'. Did you mean 'age'"),
        ({"bounds": ({"pay": 2}, 1)}, "bounds for 'pay' are crossed"),
        ({"bounds": 0}, "must be a pair"),
        ({"categorical": ["wage"]}, "no column 'wage'"),
    ],
)
def test_bad_factors_bounds_and_names(frame, options, message):
    with pytest.raises(InputError, match=message):
        LogisticRegression(**options).fit(*frame)
