import json
import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq
from scipy.special import expit, logsumexp, softmax
from sklearn import metrics as peer
from sklearn.linear_model import LogisticRegression

from oddsmith.encoding.encoder import Encoder
from oddsmith.model.calibration import calibration_intercept, calibration_slope
from oddsmith.model.metrics import against_the_rest, measure
from oddsmith.model.model import Model
from oddsmith.model.ranking import Ranking, compare_auc


def blank_model(n_classes=2, threshold=0.5):
    n_scores = 1 if n_classes == 2 else n_classes
    coef, intercept = np.zeros((n_scores, 0)), np.zeros(n_scores)
    return Model(Encoder(0), np.arange(n_classes), coef, intercept, threshold)


def sample(n_rows=500, decimals=15, seed=0):
    random = np.random.default_rng(seed)
    log_odds = random.normal(-0.5, 1.5, n_rows).round(decimals)
    return log_odds, (random.random(n_rows) < expit(0.7 * log_odds + 0.3)).astype(np.int32)


@pytest.mark.parametrize("name", ["default", "saheart", "titanic"])
def test_auc_its_interval_and_the_paired_test_match_proc(shared, name):
    reference = json.loads((shared / "reference" / f"auc_{name}.json").read_text())
    data = pd.read_csv(shared / "reference" / reference["dataset"])
    is_event = data.eval(reference["response"]).to_numpy(bool)
    scores = {
        each["score"]: data.eval(each["score"]).to_numpy(float) for each in reference["scores"]
    }
    for expected in reference["scores"]:
        auc = Ranking.of(scores[expected["score"]], is_event).auc()
        assert_allclose(auc, [expected["auc"], expected["variance"]], rtol=1e-12)
        assert_allclose(auc.interval(), expected["ci"], rtol=1e-12)
    expected = reference["paired_test"]
    test = compare_auc(*(scores[name] for name in expected["scores"]), is_event)
    assert_allclose([test.z, test.p_value], [expected["z"], expected["p"]], rtol=1e-10)


@pytest.mark.parametrize("decimals", [15, 0])
@pytest.mark.parametrize("weighted", [False, True])
def test_two_classes_match_scikit_learn(decimals, weighted):
    log_odds, y = sample(decimals=decimals)
    weights = np.random.default_rng(1).exponential(size=len(y)) if weighted else None
    found = measure(blank_model(threshold=0.3), log_odds, y, weights)
    chances, predicted = expit(log_odds), expit(log_odds) > 0.3
    for value, function, given in [
        (found.log_loss, peer.log_loss, chances),
        (found.baseline_log_loss, peer.log_loss, np.full(len(y), np.average(y, weights=weights))),
        (found.brier, peer.brier_score_loss, chances),
        (found.auc, peer.roc_auc_score, chances),
        (found.average_precision, peer.average_precision_score, chances),
        (found.accuracy, peer.accuracy_score, predicted),
        (found.precision, peer.precision_score, predicted),
        (found.recall, peer.recall_score, predicted),
        (found.f1, peer.f1_score, predicted),
        (found.confusion_matrix, peer.confusion_matrix, predicted),
    ]:
        assert_allclose(value, function(y, given, sample_weight=weights), rtol=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
def test_many_classes_match_scikit_learn(weighted):
    random = np.random.default_rng(0)
    scores = random.normal(size=(400, 4))
    y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    scores[:, 3] -= 9  # It occurs, but is never predicted.
    weights = random.exponential(size=len(y)) if weighted else None
    found, given = measure(blank_model(4), scores, y, weights), {"sample_weight": weights}
    chances, predicted = softmax(scores, axis=1), scores.argmax(axis=1)
    assert_allclose(found.log_loss, peer.log_loss(y, chances, **given))
    assert_allclose(found.brier, peer.brier_score_loss(y, chances, **given))
    assert_allclose(found.auc, peer.roc_auc_score(y, chances, multi_class="ovr", **given))
    assert_allclose(found.average_precision, peer.average_precision_score(y, chances, **given))
    assert_allclose(
        [found.precision, found.recall, found.f1],
        peer.precision_recall_fscore_support(
            y, predicted, average="macro", zero_division=0, **given
        )[:3],
    )
    assert_allclose(
        [[each.precision, each.recall, each.f1, each.support] for each in found.per_class],
        np.transpose(
            peer.precision_recall_fscore_support(
                y, predicted, average=None, zero_division=np.nan, **given
            )
        ),
    )


def test_whole_weights_equal_repeated_rows():
    log_odds, y = sample(decimals=1)
    rival = log_odds + sample(seed=1)[0]
    counts = np.random.default_rng(2).integers(0, 4, len(y))
    weighted = measure(blank_model(), log_odds, y, counts.astype(float))
    repeated = measure(blank_model(), log_odds.repeat(counts), y.repeat(counts))
    for name in vars(weighted).keys() - {"n_rows", "per_class"}:
        assert_allclose(getattr(weighted, name), getattr(repeated, name), rtol=1e-10, err_msg=name)
    assert compare_auc(log_odds, rival, y == 1, counts.astype(float)).z == pytest.approx(
        compare_auc(log_odds.repeat(counts), rival.repeat(counts), y.repeat(counts) == 1).z
    )


@pytest.mark.parametrize("size", [1e-12, 1e12])
def test_the_size_of_the_weights_changes_no_estimate(size):
    log_odds, y = sample()
    plain = measure(blank_model(), log_odds, y)
    scaled = measure(blank_model(), log_odds, y, np.full(len(y), size))
    for name in "log_loss", "auc", "average_precision", "calibration_slope", "f1":
        assert getattr(scaled, name) == pytest.approx(getattr(plain, name), rel=1e-10)


def test_weighted_ranking_orders_scores_that_differ_in_their_last_bit():
    random = np.random.default_rng(0)
    close = 1 + random.integers(0, 300, 500) * np.finfo(float).eps
    scores = random.permutation(np.concatenate([close, -close, [0.0, -0.0, 5e-324, -5e-324]]))
    ranking = Ranking.of(scores, random.random(len(scores)) < 0.5, np.ones(len(scores)))
    distinct, counts = np.unique(scores, return_counts=True)
    assert_array_equal(ranking.scores[::-1], distinct)
    assert_array_equal((ranking.events + ranking.others)[::-1], counts)


@pytest.mark.parametrize("n_rows", [300, 450_000])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (-1, 0), (1e3, 0), (1e-6, 0), (1, 900)])
def test_calibration_solves_its_two_regressions(n_rows, scale, shift):
    log_odds, y = sample(n_rows)
    fitted = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    slope = fitted.fit(log_odds[:, None], y).coef_.item() / scale
    scores = log_odds * scale + shift
    intercept = brentq(lambda a: expit(scores + a).sum() - y.sum(), -1e4, 1e4, xtol=1e-12)
    ranking = Ranking.of(scores, y == 1)
    assert calibration_slope(ranking) == pytest.approx(slope, rel=1e-7)
    assert calibration_intercept(ranking) == pytest.approx(intercept, rel=1e-7)


def test_extreme_log_odds_keep_their_loss_and_their_order():
    found = measure(blank_model(), np.array([1000.0, 900, -1000, 800]), np.array([1, 1, 1, 0]))
    assert found.log_loss == (1000 + 800) / 4
    assert found.brier == 0.5
    assert found.auc == pytest.approx(2 / 3)


def test_one_class_against_the_rest_is_accurate_in_both_tails():
    scores = np.array([[1000.0, 0, -5], [-2000, -2001, -2002], [1, 1, 1], [0, 50, 50]])
    for place, found in against_the_rest(scores).items():
        rest = logsumexp(np.delete(scores, place, axis=1), axis=1)
        assert_allclose(found, scores[:, place] - rest, atol=1e-12)


@pytest.mark.parametrize(
    ("log_odds", "y", "undefined"),
    [
        ([1, 2, 3], [1, 1, 1], {"auc", "calibration_slope", "calibration_intercept"}),
        ([-2, -1, 1, 2], [0, 0, 1, 1], {"calibration_slope"}),
        ([-1, -1, -1, -1], [0, 0, 1, 1], {"calibration_slope", "precision"}),
    ],
)
def test_what_the_rows_cannot_define_is_none_in_json(log_odds, y, undefined):
    found = measure(blank_model(), np.array(log_odds, float), np.array(y)).to_dict()
    assert {name for name, value in found.items() if value is None} == undefined
    assert json.loads(json.dumps(found, allow_nan=False)) == found


def test_scores_in_the_same_order_do_not_differ():
    log_odds, y = sample()
    test = compare_auc(log_odds, 3 * log_odds + 1, y == 1)
    assert (test.difference, test.z, test.p_value) == (0, 0, 1)
    assert math.isnan(compare_auc(log_odds, log_odds, y > 1).p_value)
