"""What must hold for any data."""

import numpy as np
import pandas as pd
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from oracle import loss_gradient, make_data, objective, ridge_gap

from oddsmith import LogisticRegression

seeds, classes = st.integers(0, 10**6), st.integers(2, 4)
Cs, l1_ratios = st.sampled_from([0.01, 0.3, 10.0]), st.sampled_from([0.0, 0.4, 1.0])
shapes = st.sampled_from([(25, 3), (30, 70), (60, 500), (400, 12), (9000, 16)])


@given(seeds, shapes, classes, Cs, l1_ratios, st.booleans())
def test_the_optimality_conditions_hold(seed, shape, n_classes, C, l1_ratio, fit_intercept):
    X, y = make_data(*shape, n_classes, seed)
    rng = np.random.default_rng(seed)
    weights = rng.exponential(size=len(y))
    offset = rng.normal(size=len(y) if n_classes == 2 else (len(y), n_classes))
    model = LogisticRegression(C=C, l1_ratio=l1_ratio, fit_intercept=fit_intercept, tol=1e-7)
    coef = model.fit(X, y, weights, offset).coef_
    slopes, intercepts = loss_gradient(X, y, coef, model.intercept_, weights, offset)
    slopes, l1, slack = slopes + (1 - l1_ratio) / C * coef, l1_ratio / C, 1e-6 * len(y)
    assert np.abs(slopes + l1 * np.sign(coef))[coef != 0].max(initial=0) < slack
    assert np.abs(slopes)[coef == 0].max(initial=0) < l1 + slack
    assert np.abs(intercepts).max() < slack if fit_intercept else not model.intercept_.any()


@given(seeds, shapes, classes, Cs, l1_ratios)
def test_the_default_tolerance_is_met(seed, shape, n_classes, C, l1_ratio):
    X, y = make_data(*shape, n_classes, seed)
    X *= np.exp(np.random.default_rng(seed).normal(size=X.shape[1]))
    usual, tight = (
        LogisticRegression(C=C, l1_ratio=l1_ratio, tol=tol).fit(X, y) for tol in (1e-4, 1e-8)
    )
    values = [objective(X, y, each.coef_, each.intercept_, C, l1_ratio) for each in (usual, tight)]
    assert values[0] < values[1] * (1 + 1e-8)


@given(seeds, classes, Cs)
def test_small_problems_are_solved_to_rounding(seed, n_classes, C):
    X, y = make_data(80, 4, n_classes, seed)
    model = LogisticRegression(C=C).fit(X, y)
    slopes, _ = loss_gradient(X, y, model.coef_, model.intercept_)
    assert np.abs(slopes + model.coef_ / C).max() < 1e-10
    assert ridge_gap(model, X, y, C) < 1e-14


def _frame(seed, n_rows, n_classes):
    X, y = make_data(n_rows, 4, n_classes, seed)
    frame = pd.DataFrame(X[:, :2], columns=["a", "b"])
    return frame.assign(
        c=np.digitize(X[:, 2], [-1, 0, 1]).astype(str), d=np.where(X[:, 3] > 0, "u", "v")
    ), y


@given(seeds, classes, st.sampled_from([0.0, 0.5]), st.sampled_from([None, "balanced"]))
def test_weights_equal_repeats_and_zero_weights_equal_dropping(seed, n_classes, l1_ratio, balance):
    frame, y = _frame(seed, 60, n_classes)
    frame.loc[::7, "a"] = np.nan
    counts = np.random.default_rng(seed).integers(4, size=60)
    counts[:n_classes] = 1
    rows = np.arange(60).repeat(counts)
    options = {"standardize": True, "missing": "indicator", "class_weight": balance}
    weighted = LogisticRegression(l1_ratio=l1_ratio, **options).fit(frame, y, counts)
    repeated = LogisticRegression(l1_ratio=l1_ratio, **options).fit(frame.iloc[rows], y[rows])
    assert weighted.coef_names_.tolist() == repeated.coef_names_.tolist()
    np.testing.assert_allclose(weighted.coef_, repeated.coef_, atol=1e-6)


@given(seeds, st.sampled_from([100, 15_000]), classes, st.sampled_from([0.0, 0.5]))
def test_dense_equals_sparse_equals_coded_in_any_order(seed, n_rows, n_classes, l1_ratio):
    frame, y = _frame(seed, n_rows, n_classes)
    dummies, order = (
        pd.get_dummies(frame).to_numpy(float),
        np.random.default_rng(seed).permutation(n_rows),
    )
    cases = (frame, y), (sp.csr_array(dummies), y), (dummies[order], y[order])
    model = LogisticRegression(C=0.1, l1_ratio=l1_ratio, tol=1e-7)
    expected = model.fit(dummies, y).coef_
    for X, labels in cases:
        np.testing.assert_allclose(model.fit(X, labels).coef_, expected, atol=1e-5)
