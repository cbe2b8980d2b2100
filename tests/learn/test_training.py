import math

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

from oddsmith import InputError, learn
from oddsmith.learn.lessons.data import clouds, irises

LINE = [[1], [2], [-1], [-2]], [1, 1, 0, 0]
OVERLAP = clouds(0.5, 25, 15)


def test_four_points():
    run = learn.train(*LINE, learning_rate=0.5, schedule="constant", l2=0.01, epochs=500)
    high, low = run.predict_proba([[3], [-3]])
    assert high > 0.8
    assert low < 0.2


def test_the_irises_are_fishers_and_are_all_classified():
    data = irises()
    assert data.rows == load_iris().data[[*range(10), *range(50, 60)]].tolist()
    rows, _, _ = learn.standardize(data.X)
    run = learn.train(rows, data.y)
    assert run.losses[0] == pytest.approx(math.log(2))
    assert learn.confusion_matrix(data.y, run.predict(rows)) == [[10, 0], [0, 10]]
    assert [finding.kind for finding in run.diagnosis] == ["separable"]


def test_distant_clouds():
    data = clouds(2, 200, 200)
    assert learn.accuracy(data.y, learn.train(data.X, data.y, epochs=50).predict(data.X)) >= 0.95


@pytest.mark.parametrize("schedule", ["linear", "constant"])
@pytest.mark.parametrize("clip_norm", [None, 0.2])
def test_each_step_follows_the_formula(schedule, clip_norm):
    X, y = np.column_stack([OVERLAP.X, np.ones(40)]), np.array(OVERLAP.y)
    point, penalty, losses = np.array([1.0, -1.0, 2.0]), np.array([0.1, 0.1, 0.0]), []
    for t in range(20):
        z = X @ point
        losses.append(np.mean(np.logaddexp(0, z) - y * z) + penalty @ point**2 / 2)
        slopes = X.T @ (expit(z) - y) / 40 + penalty * point
        slopes *= min(1, (clip_norm or np.inf) / np.linalg.norm(slopes))
        point -= 0.5 * (1 - t / 20 if schedule == "linear" else 1) * slopes
    run = learn.train(OVERLAP.X, y, 0.5, 20, 0.1, schedule, clip_norm, tol=0, init=([1, -1], 2))
    assert [*run.weights, run.bias] == pytest.approx(point, abs=1e-13)
    assert run.losses == pytest.approx(losses, abs=1e-13)


def test_descent_reaches_scikit_learns_optimum():
    run = learn.train(OVERLAP.X, OVERLAP.y, 2, 200, l2=0.05, schedule="constant", tol=0)
    peer = LogisticRegression(C=1 / (40 * 0.05), solver="newton-cholesky", tol=1e-12)
    peer.fit(OVERLAP.X, OVERLAP.y)
    assert [*run.weights, run.bias] == pytest.approx([*peer.coef_[0], *peer.intercept_], abs=1e-9)


def test_it_stops_at_the_first_five_small_changes_in_a_row():
    settings = {"learning_rate": 1, "epochs": 60, "schedule": "constant"}
    every = learn.train(OVERLAP.X, OVERLAP.y, tol=0, **settings).losses
    small = np.abs(np.diff(every)) < 1e-3
    end = next(t for t in range(5, 60) if small[t - 5 : t].all())
    assert len(every) == 60
    assert learn.train(OVERLAP.X, OVERLAP.y, tol=1e-3, **settings).losses == every[: end + 1]


def test_starts():
    def start(**settings):
        run = learn.train(OVERLAP.X, OVERLAP.y, learning_rate=1e-300, epochs=1, **settings)
        return [*run.weights, run.bias]

    assert start() == pytest.approx([0, 0, 0])
    assert start(init="prior") == pytest.approx([0, 0, math.log(15 / 25)])
    assert start(init=([1, 2], 3)) == [1, 2, 3]
    assert start(init="random") == start(init="random") != start(init="random", seed=1)
    assert all(0 < abs(value) <= 0.1 for value in start(init="random"))


def test_verbose_prints_every_hundredth_epoch(capsys):
    run = learn.train(*LINE, epochs=250, tol=0, verbose=True)
    words = [line.split() for line in capsys.readouterr().out.splitlines()]
    expected = [[t, run.losses[t], 0.1 * (1 - t / 250)] for t in (0, 100, 200)]
    assert np.array(words)[:, 1::2].astype(float) == pytest.approx(np.array(expected), abs=1e-6)


def test_a_run_keeps_its_own_copy_of_the_data():
    X, y, weights = [[1.0], [2.0], [-1.0], [-2.0]], [1, 1, 0, 0], [0.5]
    run = learn.train(X, y, learning_rate=1, init=(weights, 0))
    assert (X, y, weights) == (*LINE, [0.5])
    X[0][0] = -5.0
    assert [finding.kind for finding in run.diagnosis] == ["separable"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learning_rate": 0}, "learning_rate is 0, but must be above 0"),
        ({"learning_rate": math.nan}, "learning_rate is NaN"),
        ({"epochs": 0}, "epochs is 0"),
        ({"epochs": 2.5}, "whole number"),
        ({"l2": -1}, "l2 is -1"),
        ({"tol": -1}, "tol is -1"),
        ({"clip_norm": 0}, "clip_norm is 0"),
        ({"schedule": "liner"}, "Did you mean 'linear'"),
        ({"loss": "hinge"}, "no loss 'hinge'"),
        ({"init": "ones"}, "no init 'ones'"),
        ({"init": ([1, 2], 0)}, "each column: 1, not 2"),
        ({"init": [1, 2, 3]}, "a pair"),
        ({"seed": None}, "seed is None"),
        ({"names": ["a", "b"]}, "one name for each column"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        learn.train(*LINE, **settings)


def test_new_rows_must_have_the_training_width():
    with pytest.raises(InputError, match="length 2, but 1 was expected"):
        learn.train(*LINE, epochs=1).predict_proba([[1, 2]])
