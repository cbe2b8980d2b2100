import math
from collections import defaultdict

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import log_loss

from oddsmith import LogisticRegression, OnlineLogisticRegression


def paper(rows, labels, importances, alpha, beta, l1, l2):
    """Algorithm 1 of McMahan and others (2013). The bias is a feature with no penalty."""
    z, n, chances = defaultdict(float), defaultdict(float), []

    def weight(i):
        lambda1, lambda2 = (0, 0) if i == "bias" else (l1, l2)
        if abs(z[i]) <= lambda1:
            return 0.0
        return -(z[i] - math.copysign(lambda1, z[i])) / ((beta + math.sqrt(n[i])) / alpha + lambda2)

    for row, label, importance in zip(rows, labels, importances, strict=True):
        x = {i: value for i, value in enumerate(row) if value} | {"bias": 1.0}
        w = {i: weight(i) for i in x}
        p = 1 / (1 + math.exp(-sum(w[i] * x[i] for i in x)))
        chances.append(p)
        for i in x:
            g = importance * (p - label) * x[i]
            sigma = (math.sqrt(n[i] + g * g) - math.sqrt(n[i])) / alpha
            z[i] += g - sigma * w[i]
            n[i] += g * g
    return [weight(i) for i in range(len(rows[0]))], weight("bias"), np.array(chances)


@pytest.fixture
def problem():
    rng = np.random.default_rng(1)
    X = rng.uniform(-1, 1, (600, 25)) * (rng.random((600, 25)) < 0.3)
    return (
        X,
        (rng.logistic(size=600) < X @ rng.normal(size=25)).astype(int),
        rng.uniform(0.5, 2, 600),
    )


@pytest.mark.parametrize("rates", [(0.1, 1.0, 0.0, 0.0), (0.5, 0.3, 2.0, 3.0)])
def test_it_is_the_papers_algorithm(problem, rates):
    X, y, weights = problem
    named = dict(zip(["learning_rate", "beta", "l1", "l2"], rates, strict=True))
    model = OnlineLogisticRegression(**named).fit(sparse.csr_array(X), y, weights)
    coef, intercept, chances = paper(X, y, weights, *rates)
    np.testing.assert_allclose(model.coef_[0], coef, rtol=1e-10, atol=1e-14)
    assert (np.array(coef) == 0).any() == bool(rates[2])
    assert model.intercept_[0] == pytest.approx(intercept, rel=1e-10)

    loss = log_loss(y, chances, sample_weight=weights)
    guess = log_loss(y, np.full(600, np.average(y, weights=weights)), sample_weight=weights)
    assert model.progressive_.rows == 600
    assert model.progressive_.log_loss == pytest.approx(loss, rel=1e-12)
    assert model.progressive_.normalized_entropy == pytest.approx(loss / guess, rel=1e-12)
    assert model.progressive_.predicted_over_observed == pytest.approx(
        chances @ weights / (y @ weights)
    )


def test_entries_that_share_a_coordinate_are_summed(problem):
    X, y, _ = problem
    whole = sparse.csr_array(X)
    halves = (whole.data / 2).repeat(2), whole.indices.repeat(2), 2 * whole.indptr
    model = OnlineLogisticRegression(learning_rate=0.2).fit(sparse.csr_array(halves, X.shape), y)
    np.testing.assert_allclose(
        model.coef_[0], paper(X, y, np.ones(600), 0.2, 1, 0, 0)[0], rtol=1e-9
    )


def test_large_values_are_learned_as_if_scaled_to_one(problem):
    X, y, _ = problem
    signs, scales = np.sign(X), np.geomspace(1, 1e12, 25)
    model = OnlineLogisticRegression(learning_rate=0.2).fit(sparse.csr_array(signs * scales), y)
    coef = paper(signs, y, np.ones(600), 0.2, 1, 0, 0)[0]
    np.testing.assert_allclose(model.coef_[0] * scales, coef, rtol=1e-9)


def test_each_row_is_scored_by_the_model_before_it(X, y):
    model, chances = OnlineLogisticRegression(bits=12), [0.5]
    events = X[:150].to_dicts()
    for row, event in enumerate(events):
        if row:
            chances.append(model.predict_proba([event])[0, 1])
        model.partial_fit(event, y[row])
    assert model.progressive_.log_loss == pytest.approx(log_loss(y[:150], chances), rel=1e-12)


@pytest.mark.parametrize("scale", [1e-8, 1.0, 1e9])
def test_defaults_learn_raw_counts_of_any_size(scale):
    rng = np.random.default_rng(2)
    sizes = rng.normal(size=(20_000, 3))
    log_odds = sizes @ [1.0, -0.7, 0.5] - 1
    y, X = rng.logistic(size=20_000) < log_odds, scale * np.exp(3 * sizes)
    model = OnlineLogisticRegression(bits=14).fit(X[:15_000], y[:15_000])
    best = log_loss(y[15_000:], 1 / (1 + np.exp(-log_odds[15_000:])))
    assert log_loss(y[15_000:], model.predict_proba(X[15_000:])) < best + 0.015


def test_defaults_come_close_to_an_exact_fit(clicks):
    X, y = clicks.drop("click", "views"), clicks["click"]
    online = OnlineLogisticRegression(bits=16).fit(X[:9000], y[:9000])
    exact = LogisticRegression(missing="indicator").fit(X, y)
    losses = [log_loss(y[9000:], each.predict_proba(X[9000:])) for each in (online, exact)]
    # The exact fit has also seen the rows that are scored.
    assert losses[0] < losses[1] + 0.04


def test_down_sampling_is_corrected():
    rng = np.random.default_rng(3)
    group, rates = rng.integers(3, size=300_000), np.array([0.005, 0.02, 0.06])
    y = rng.random(len(group)) < rates[group]
    kept = y | (rng.random(len(y)) < 0.05)
    model = OnlineLogisticRegression(bits=10, categorical=0, negative_rate=0.05)
    model.fit(group[kept, None], y[kept])
    np.testing.assert_allclose(model.predict_proba([[0], [1], [2]])[:, 1], rates, rtol=0.15)
    assert model.progressive_.predicted_over_observed == pytest.approx(1, abs=0.05)
    assert model.progressive_.log_loss == pytest.approx(log_loss(y, rates[group]), rel=0.03)
