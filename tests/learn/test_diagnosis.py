import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from oddsmith import learn
from oddsmith.learn.core.diagnosis.curvature import safe_rate

PLAIN = {"schedule": "constant", "clip_norm": None, "epochs": 60}


def sample(seed=0, rows=60, columns=2, bias=0.0):
    chance = np.random.default_rng(seed)
    X = chance.normal(size=(rows, columns))
    return X, (chance.random(rows) < expit(X[:, 0] - 0.5 * X[:, -1] + bias)).astype(int)


def gram(X):
    X = np.column_stack([X, np.ones(len(X))])
    return X.T @ X / len(X)


def two_over_l(X, l2=0.0):
    return 2 / (np.linalg.eigvalsh(gram(X))[-1] / 4 + l2)


def plain_python(X, y, **settings):
    return learn.train(X, y, **settings).diagnosis


def estimator(X, y, **settings):
    return learn.GradientDescent(**settings).fit(X, y).diagnosis_


@pytest.fixture(params=[plain_python, estimator])
def diagnose(request):
    """Train, and return each finding's evidence by its kind."""
    return lambda X, y, **settings: {
        finding.kind: finding.evidence for finding in request.param(X, y, **settings)
    }


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"l2": 0.1, "init": "random"},
        {"init": "prior", "learning_rate": 1},
        {"loss": "squared_error", "learning_rate": 2},
        {"loss": "squared_error", "learning_rate": 1, "l2": 0.2},
        {"learning_rate": 3, "tol": 0, "schedule": "constant", "epochs": 150},
    ],
)
def test_healthy_runs_have_no_findings(diagnose, settings):
    assert diagnose(*sample(), **settings) == {}


def test_runs_with_little_or_nothing_to_learn_are_healthy(diagnose):
    X, y = sample()
    assert diagnose(X, np.random.default_rng(5).permutation(y)) == {}
    assert diagnose([[1], [1], [-1], [-1]], [0, 1, 0, 1]) == {}
    assert diagnose(np.column_stack([X, X[:, 0], np.ones(60)]), y) == {}


def test_stalled_reports_the_true_optimum(diagnose):
    X, y = sample()
    found = diagnose(X, y, learning_rate=0.001, epochs=20)
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(X, y)
    assert list(found) == ["stalled"]
    assert found["stalled"]["best_loss"] == pytest.approx(log_loss(y, peer.predict_proba(X)))
    assert 0.9 < found["stalled"]["remaining"] < 1


def test_a_confidently_wrong_start_stalls_squared_error(diagnose):
    assert "stalled" in diagnose(*sample(), loss="squared_error", init=([-40, 20], 0), epochs=50)


def test_oscillating_and_diverged_give_the_safe_rate(diagnose):
    X, y = sample()
    limit = two_over_l(X, l2=0.01)
    found = diagnose(X, y, learning_rate=2 * limit, l2=0.01, **PLAIN)
    assert found["oscillating"]["safe_rate"] == pytest.approx(limit)
    found = diagnose(X, y, learning_rate=10 * limit, l2=0.01, **PLAIN)
    assert found["diverged"]["safe_rate"] == pytest.approx(limit)


def test_weights_that_blow_up_stop_the_run_before_they_overflow(diagnose):
    found = diagnose(*sample(), learning_rate=10, l2=10, clip_norm=None)
    assert list(found) == ["diverged"]
    assert 1e100 < found["diverged"]["final_loss"] < np.inf


@pytest.mark.parametrize("loss", ["cross_entropy", "squared_error"])
@pytest.mark.parametrize("columns", [3, 70])
def test_no_rate_below_the_safe_one_raises_the_loss(loss, columns):
    X, y = sample(rows=20, columns=columns)
    X = X * np.linspace(0.5, 4, columns) + 1
    limit = safe_rate(learn.train(X, y, epochs=1, loss=loss, l2=0.1).survey)
    run = learn.train(X, y, 0.999 * limit, loss=loss, l2=0.1, init="random", tol=0, **PLAIN)
    assert np.diff(run.losses).max() < 1e-12


def test_unscaled_names_the_columns_and_both_condition_numbers(diagnose):
    X, y = sample(columns=4)
    X = X * [1, 300, 0.01, 1] + [0, 0, 0, 50]
    found = diagnose(X, y, epochs=20)["unscaled"]
    assert len(found["columns"]) == 3
    assert {name[-1] for name in found["columns"]} == {"1", "2", "3"}
    assert found["condition_before"] == pytest.approx(np.linalg.cond(gram(X)), rel=1e-5)
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    assert found["condition_after"] == pytest.approx(np.linalg.cond(gram(scaled)))


@pytest.mark.parametrize(("scale", "shift"), [(1e5, 1.7e9), (1e99, 0), (1e-8, 0)])
def test_extreme_columns_are_unscaled(diagnose, scale, shift):
    X, y = sample()
    found = diagnose(X * [scale, 1] + [shift, 0], y, epochs=20)
    assert found["unscaled"]["condition_before"] == 1e15
    assert "separable" not in found


def test_clipping(diagnose):
    assert diagnose(*sample(), clip_norm=0.01, epochs=30)["clipping"]["clipped"] == 30


def test_one_class_needs_a_stall(diagnose):
    X, y = sample(rows=100, bias=-3)
    assert diagnose(X, y, init="prior", epochs=5)["one_class"]["predicted"] == 0
    assert diagnose(X, y, init="prior", learning_rate=0.5, l2=1) == {}


def test_separable_only_without_a_penalty(diagnose):
    X, _ = sample()
    assert "separable" in diagnose(X, X[:, 0] > X[:, 1], epochs=5)
    assert diagnose(X, X[:, 0] > X[:, 1], learning_rate=1, l2=0.1) == {}


def test_separable_names_the_columns_that_decide_only_some_rows(diagnose):
    X, y = sample()
    flag = (y == 1) & (np.arange(60) < 10)
    found = diagnose(np.column_stack([X[:, 0], flag, X[:, 1]]), y, epochs=1)
    assert found["separable"]["columns"] == ["column 1"]


def test_separable_agrees_with_a_linear_programme(diagnose):
    """Columns of few values give ties, so that many of these are only quasi-separated."""
    chance, verdicts = np.random.default_rng(0), []
    for _ in range(30):
        X = chance.integers(0, 3, (14, 3))
        y = np.r_[0, 1, chance.random(12) < expit(3 * X[2:, 0] - 3)]
        signed = np.column_stack([X, np.ones(14)]) * (2 * y - 1)[:, None]
        gain = -linprog(-signed.sum(axis=0), -signed, np.zeros(14), bounds=(-1, 1)).fun
        verdicts.append(gain > 1e-6)
        assert ("separable" in diagnose(X, y, epochs=1)) == verdicts[-1]
    assert 5 < sum(verdicts) < 25


def test_a_finding_reads_as_kind_evidence_and_cure():
    X, y = sample()
    finding = learn.train(X * [1, 1000], y, epochs=5, names=["age", "income"]).diagnosis[0]
    assert str(finding).startswith("unscaled: Far from mean 0 and deviation 1: 'income'.")
    assert finding.advice.startswith("Standardise")
