"""Paths, cross-validation, and the held-out figures of `oddsmith fit`."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from matplotlib.figure import Figure
from oracle import duality_gap, make_data
from sklearn import config_context, linear_model
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold

import oddsmith
from oddsmith import InputError, LogisticRegression, LogisticRegressionCV
from oddsmith.fitting.assess import assess
from oddsmith.fitting.options import Options
from oddsmith.fitting.problem import Problem


@pytest.mark.parametrize("shape", [(300, 12), (80, 3000), (20_000, 15)])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_every_point_of_a_path_is_optimal(shape, l1_ratio):
    X, y = make_data(*shape)
    path = oddsmith.path(X, y, l1_ratio, 30, tol=1e-8)
    assert path.n_nonzero[0] == 0 < path.n_nonzero[1]
    assert LogisticRegression(C=path.Cs[0] * 1.001, l1_ratio=l1_ratio).fit(X, y).coef_.any()
    for point, C in enumerate(path.Cs):
        assert duality_gap(X, y, path.model(point), C, l1_ratio) < 1e-7
    last = log_loss(y, path.model(-1).predict_proba(X)) / log_loss(y, np.full(len(y), y.mean()))
    np.testing.assert_allclose(path.deviance_explained[[0, -1]], [0, 1 - last], atol=1e-8)


def test_a_path_starts_from_the_unpenalised_columns_and_the_offset():
    X, y = make_data(300, 6)
    options = {"penalty_factor": [0, 1, 1, 1, 1, 1], "offset": X[:, 1], "standardize": True}
    assert oddsmith.path(X, y, **options).n_nonzero[:2].tolist() == [1, 2]


def test_a_ridge_path_starts_as_if_the_ratio_were_a_thousandth():
    X, y = make_data(300, 6)
    assert oddsmith.path(X, y, 0.0, 3).Cs[0] == pytest.approx(
        1e-3 / np.abs((y - y.mean()) @ X).max()
    )


def test_explicit_values_keep_their_order():
    X, y = make_data(200, 5, 3)
    path = oddsmith.path(sp.csr_array(X), y, 0.5, [1.0, 0.01, 0.1])
    for coef, C in zip(path.coefs, [1.0, 0.01, 0.1], strict=True):
        np.testing.assert_allclose(
            coef, LogisticRegression(C=C, l1_ratio=0.5).fit(X, y).coef_, atol=1e-6
        )


def test_plots_show_the_numbers():
    X, y = make_data(200, 4)
    X = pd.DataFrame(X, columns=["_a", "$b$", "c", "d"])
    path, search = oddsmith.path(X, y, Cs=10), LogisticRegressionCV().fit(X, y)
    ax = path.plot(Figure().subplots())
    drawn = {line.get_label(): line.get_ydata() for line in ax.lines}
    np.testing.assert_array_equal([drawn[name] for name in X], path.coefs[:, 0].T)
    assert {text.get_text() for text in ax.get_legend().get_texts()} == set(X)
    curve = search.plot(Figure().subplots()).lines[0]
    np.testing.assert_allclose(curve.get_ydata(), -search.scores_[:, 0].mean(axis=0))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "grid", [{"alphas": [100, 10, 0.3]}, {"Cs": [0.01, 0.1, 3], "use_legacy_attributes": True}]
)
@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy"])
@pytest.mark.parametrize("refit", [True, False])
def test_the_search_is_scikit_learns(n_classes, grid, scoring, refit):
    X, y = make_data(150, 4, n_classes)
    options = {"l1_ratios": [0], "cv": 3, "scoring": scoring, "refit": refit}
    options |= {**grid, "solver": "newton-cholesky", "tol": 1e-10}
    ours, theirs = (
        kind(**options).fit(X, y)
        for kind in (LogisticRegressionCV, linear_model.LogisticRegressionCV)
    )
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y))
    chosen = "C_", "alpha_", "l1_ratio_", "Cs_", "alphas_"
    for name in *chosen, "coef_", "intercept_", "scores_", "coefs_paths_":
        mine, expected = getattr(ours, name), getattr(theirs, name)
        if isinstance(expected, dict):
            assert list(mine) == list(expected)
            mine, expected = list(mine.values()), list(expected.values())
        assert np.shape(mine) == np.shape(expected)
        np.testing.assert_allclose(mine, expected, atol=1e-6)


@pytest.mark.filterwarnings("ignore::oddsmith.UnseenCategoryWarning")
@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score"])
@pytest.mark.parametrize("n_rows", [120, 20_000])
def test_nothing_leaks_from_a_held_out_fold(scoring, n_rows):
    """Each fold must score as a model that was given only its training rows."""
    X, y = make_data(n_rows, 4)
    X = pd.DataFrame(X).add_prefix("x").assign(ward=np.where(np.arange(n_rows) < 9, "new", "old"))
    X.loc[:20, "x0"] *= 5
    X.loc[::5, "x0"] = X.loc[:6, "x1"] = np.nan
    options = {"standardize": True, "missing": "indicator", "class_weight": "balanced", "tol": 1e-7}
    Cs, folds = [0.003, 0.3], KFold(3)
    search = LogisticRegressionCV(Cs=Cs, cv=folds, scoring=scoring, **options).fit(X, y)
    apart = GridSearchCV(LogisticRegression(**options), {"C": Cs}, cv=folds, scoring=scoring).fit(
        X, y
    )
    expected = [apart.cv_results_[f"split{fold}_test_score"] for fold in range(3)]
    np.testing.assert_allclose(search.scores_[:, 0], expected, atol=1e-6)
    np.testing.assert_allclose(search.coef_, apart.best_estimator_.coef_, atol=1e-6)


def test_groups_reach_the_splitter_with_or_without_routing():
    X, y = make_data(120, 3)
    groups = np.arange(120) % 7
    pairs = list(GroupKFold(3).split(X, y, groups))
    expected = LogisticRegressionCV(Cs=[1], cv=pairs).fit(X, y).scores_[:, 0]
    for routing in False, True:
        with config_context(enable_metadata_routing=routing):
            search = LogisticRegressionCV(Cs=[1], cv=GroupKFold(3)).fit(X, y, groups=groups)
        assert (search.scores_[:, 0] == expected).all()
    with pytest.raises(InputError, match="GroupKFold"):
        LogisticRegressionCV().fit(X, y, groups=groups)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_the_default_grid_follows_the_units(l1_ratio):
    X, y = make_data(200, 10)
    plain, scaled = (
        LogisticRegressionCV(l1_ratios=[l1_ratio]).fit(X * unit, y) for unit in (1, 1e6)
    )
    np.testing.assert_allclose(scaled.predict_proba(X * 1e6), plain.predict_proba(X), atol=1e-6)


def test_the_grid_grows_past_an_edge_but_not_for_ever():
    X, y = make_data(400, 2, strength=40)
    search = LogisticRegressionCV(Cs=6).fit(X, y)
    assert len(search.Cs_) > 6
    assert search.Cs_[0] < search.C_ < search.Cs_[-1]
    assert len(LogisticRegressionCV(Cs=6).fit(X + 50 * y[:, None], y).Cs_) <= 18


def test_the_one_standard_error_rule():
    X, y = make_data(200, 20)
    search = LogisticRegressionCV(l1_ratios=[1], Cs=20, rule="1se")
    scores = search.fit(X, y).scores_[:, 0]
    means, errors = scores.mean(axis=0), scores.std(axis=0, ddof=1) / np.sqrt(5)
    assert search.Cs_[means >= means.max() - errors[means.argmax()]].min() == search.C_
    assert search.Cs_[means.argmax()] > search.C_


def test_rare_events_are_tuned_by_log_loss():
    X, _ = make_data(4000, 5)
    y = (X[:, 0] + np.random.default_rng(1).normal(size=4000) > 4.6).astype(int)
    search = LogisticRegressionCV().fit(X, y)
    assert log_loss(y, search.predict_proba(X)) < 0.6 * log_loss(y, np.full(4000, y.mean()))


@pytest.mark.parametrize("n_classes", [3, 4])
def test_a_fold_that_lacks_a_class_still_knows_it(n_classes):
    X, y = make_data(200, 3, n_classes - 1)
    y[:4] = n_classes - 1
    y[4:7] = np.arange(3) % (n_classes - 1)
    search = LogisticRegressionCV(Cs=[0.1], cv=KFold(4)).fit(X, y)
    assert np.isfinite(search.scores_).all()
    coef, C = search.coefs_paths_[0, 0, 0, :, :-1], 0.2 if n_classes == 3 else 0.1
    apart = LogisticRegression(C=C).fit(X[50:], y[50:]).coef_
    np.testing.assert_allclose(
        coef[:-1], apart if n_classes == 4 else [[-0.5], [0.5]] * apart, atol=1e-8
    )


def test_a_class_too_rare_to_split_is_named():
    X, y = make_data(100, 3)
    with pytest.raises(InputError, match=r"Too rare to split.*class 'odd'"):
        LogisticRegressionCV().fit(X, np.where(np.arange(100) == 5, "odd", y))
    with pytest.raises(InputError, match="no rows of class '0'"):
        LogisticRegressionCV(cv=KFold(2)).fit(X, (np.arange(100) > 10) * 1)


def test_folds_do_not_copy_the_matrix(peak_memory):
    X, y = make_data(40_000, 200)
    search = LogisticRegressionCV(Cs=[0.01, 1], cv=StratifiedKFold(3))
    assert peak_memory(lambda: search.fit(X, y)) < X.nbytes / 2


@pytest.mark.parametrize("n_rows", [200, 50_005])
def test_a_held_out_score_owes_nothing_to_its_own_part(n_rows):
    """Spoiling one row must not move the scores of the rows that are held out with it."""
    X, y = make_data(n_rows, 6)
    before = assess(Problem.of(X, y, Options(standardize=True)))
    of_each_class = np.bincount(y) / (1 if n_rows == 200 else 5)
    assert (np.abs(np.bincount(y[before.held_out]) - of_each_class) < 1).all()
    probe = before.held_out[0]
    changed = X.copy()
    changed[probe] = -3 * X[probe]
    after = assess(Problem.of(changed, y, Options(standardize=True)))
    unmoved = np.isclose(after.log_odds, before.log_odds, atol=2e-3, rtol=0)
    assert unmoved.sum() >= len(unmoved) // (5 if n_rows == 200 else 1) - 1


def test_a_scorer_is_told_of_classes_that_a_test_fold_lacks():
    X, y = make_data(60, 3)
    order = np.argsort(y, kind="stable")
    X, names = X[order], np.array(["no", "yes"])[y[order]]
    train, test = np.arange(5, 60), np.arange(5)
    search = LogisticRegressionCV(Cs=[1.0], cv=[(train, test)], scoring="neg_brier_score").fit(
        X, names
    )
    chances = LogisticRegression().fit(X[train], names[train]).predict_proba(X[test])[:, 1]
    assert search.scores_.item() == pytest.approx(-np.square(chances).mean(), rel=1e-6)


def test_alpha_is_the_inverse_of_C():
    X, y = make_data(150, 4)
    for alpha in 0, 4:
        ours = LogisticRegression(alpha=alpha).fit(X, y)
        theirs = linear_model.LogisticRegression(alpha=alpha, solver="newton-cholesky", tol=1e-10)
        np.testing.assert_allclose(ours.coef_, theirs.fit(X, y).coef_, atol=1e-7)
    for both in LogisticRegression(C=2, alpha=2), LogisticRegressionCV(Cs=3, alphas=[1, 2]):
        with pytest.raises(oddsmith.InputError, match="not both"):
            both.fit(X, y)
