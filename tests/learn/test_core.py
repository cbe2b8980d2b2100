import ast
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, log_expit
from sklearn import metrics

from oddsmith import InputError, learn


def test_exp_and_log_agree_with_math():
    chance = np.random.default_rng(0)
    for x in [*chance.uniform(-708, 709.7, 2000), *chance.normal(size=2000), 0, 709.78]:
        assert learn.exp(x) == pytest.approx(math.exp(x), rel=1e-14, abs=0)
    near_one = 1 + chance.normal(size=500) * 1e-9
    for x in [*np.exp(chance.uniform(-740, 709, 2000)), *chance.uniform(0.4, 3, 2000), *near_one]:
        assert learn.log(x) == pytest.approx(math.log(x), rel=1e-14, abs=0)


def test_exp_and_log_at_their_limits():
    assert (learn.exp(-1e300), learn.exp(-math.inf), learn.exp(math.inf)) == (0, 0, math.inf)
    assert (learn.log(1), learn.log(math.inf)) == (0, math.inf)
    for x in (710, 1e300, 1.7e308):
        with pytest.raises(OverflowError):
            learn.exp(x)
    for x in (0, -1, math.nan):
        with pytest.raises(InputError, match="above 0"):
            learn.log(x)


def test_dot():
    assert learn.dot([1, 2, 3], [4, 5, 6]) == 32
    with pytest.raises(InputError, match="2 and 3"):
        learn.dot([1, 2], [4, 5, 6])


@pytest.mark.parametrize("z", [-1000, -700, -40, -1e-9, 0, 0.5, 37, 700, 1000])
def test_sigmoid_and_cross_entropy_hold_in_both_tails(z):
    assert learn.sigmoid(z) == pytest.approx(expit(z), rel=1e-14, abs=0)
    assert learn.cross_entropy(z, 1) == pytest.approx(-log_expit(z), rel=1e-14, abs=0)
    assert learn.cross_entropy(z, 0) == pytest.approx(-log_expit(-z), rel=1e-14, abs=0)


@pytest.mark.parametrize("z", [math.nan, math.inf, -math.inf])
def test_sigmoid_refuses_what_is_not_finite(z):
    with pytest.raises(InputError, match="finite"):
        learn.sigmoid(z)


@pytest.fixture
def table():
    chance = np.random.default_rng(1)
    return chance.normal(size=(30, 3)), chance.integers(0, 2, 30)


def test_losses_agree_with_scikit_learn(table):
    X, y = table
    weights, bias = [0.5, -1.0, 2.0], 0.3
    p = expit(X @ weights + bias)
    assert learn.predict_proba(X, weights, bias) == pytest.approx(p)
    assert learn.loss(X, y, weights, bias, l2=2) == pytest.approx(metrics.log_loss(y, p) + 5.25)
    squared = learn.loss(X, y, weights, bias, kind="squared_error")
    assert squared == pytest.approx(metrics.brier_score_loss(y, p))


@pytest.mark.parametrize("kind", ["cross_entropy", "squared_error"])
def test_gradient_matches_finite_differences(table, kind):
    def loss(point):
        return learn.loss(*table, point[:-1], point[-1], l2=0.3, kind=kind)

    point = np.array([0.5, -1.0, 2.0, 0.7])
    expected = [(loss(point + nudge) - loss(point - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(4)]
    slopes, bias_slope = learn.gradient(*table, point[:-1], point[-1], l2=0.3, kind=kind)
    assert [*slopes, bias_slope] == pytest.approx(expected, abs=1e-8)


def test_standardize_and_reuse_the_training_statistics(table):
    X = np.column_stack([table[0] * [1, 1e6, 1e-6] + [1e4, 0, 0], np.full(30, 0.1)])
    rows, means, deviations = learn.standardize(X)
    assert means == pytest.approx(X.mean(axis=0))
    assert deviations == pytest.approx([*X.std(axis=0)[:3], 0], rel=1e-9, abs=0)
    assert np.mean(rows, axis=0) == pytest.approx([0] * 4, abs=1e-9)
    assert np.std(rows, axis=0) == pytest.approx([1, 1, 1, 0])
    assert learn.rescale(X[:2], means, deviations) == rows[:2]


def test_predict_uses_the_threshold():
    X = [[-1], [0], [1]]
    assert learn.predict(X, [1], 0) == [0, 1, 1]
    assert learn.predict(X, [1], 0, threshold=0.7) == [0, 0, 1]
    with pytest.raises(InputError, match="threshold is 50, but must be at most 1"):
        learn.predict(X, [1], 0, threshold=50)


def test_metrics_agree_with_scikit_learn(table):
    truths, guesses = table[1], table[0][:, 0] > 0.5
    expected = metrics.confusion_matrix(truths, guesses).tolist()
    assert learn.confusion_matrix(truths, guesses) == expected
    assert learn.accuracy(truths, guesses) == pytest.approx(metrics.accuracy_score(truths, guesses))
    assert learn.f1(truths, guesses) == pytest.approx(metrics.f1_score(truths, guesses))
    assert learn.f1([0, 0], [0, 0]) == 0
    with pytest.raises(InputError, match="2 labels, but y_pred has 1"):
        learn.accuracy([0, 1], [0])


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1, 2], [3]], [0, 1], "Row 1 of X has length 1, but row 0 has length 2"),
        ([[1, 2], [3, "4"]], [0, 1], "row 1, column 1 is '4'"),
        ([[1, None], [3, 4]], [0, 1], "row 0, column 1 is None"),
        ([[1, 2], [math.nan, 4]], [0, 1], "row 1, column 0 is NaN"),
        ([[1, 2], [math.inf, 4]], [0, 1], "row 1, column 0 is inf"),
        ([[1], [10**400]], [0, 1], "row 1, column 0 is too large"),
        ([1, 2], [0, 1], "Row 0 of X is 1, which is not a list"),
        ([{0: 5}, {0: 6}], [0, 1], "Row 0 of X .* not a list"),
        (pd.DataFrame([[1, 2], [3, 4]]), [0, 1], "data frame"),
        (pl.DataFrame({"a": [1, 2], "b": [3, 4]}), [0, 1], "data frame"),
        ([], [], "no rows"),
        ([[], []], [0, 1], "no columns"),
        ([[1], [2]], [0, 2], "row 1.* is 2, not 0 or 1"),
        ([[1], [2]], ["yes", "no"], "row 0.* is 'yes'"),
        ([[1], [2]], [0, 1, 1], "2 rows, but y has 3"),
        ([[1], [2]], [1, 1], "both classes"),
    ],
)
def test_bad_data_is_refused_with_its_place(X, y, message):
    with pytest.raises(InputError, match=message):
        learn.train(X, y)


def test_the_core_imports_only_the_standard_library():
    for path in (Path(learn.__file__).parent / "core").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                name = getattr(node, "module", node.names[0].name)
                ours = name.startswith(("oddsmith.learn.core", "oddsmith.errors"))
                assert ours or name.split(".")[0] in sys.stdlib_module_names, (path, name)


def test_training_diagnosis_and_a_lesson_run_with_no_package_installed():
    script = (
        f"import sys; sys.path.insert(0, {str(Path(learn.__file__).parents[2])!r})\n"
        "import oddsmith\n"
        "print(oddsmith.learn.train([[1], [-1]], [1, 0]).diagnosis[0].kind)\n"
        "print(oddsmith.learn.lesson('descent', epochs=5).title)"
    )
    output = subprocess.check_output([sys.executable, "-S", "-c", script], text=True)
    assert output.startswith("separable\n2. ")
