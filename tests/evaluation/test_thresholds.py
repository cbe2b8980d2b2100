import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import confusion_matrix

from oddsmith.errors import InputError
from oddsmith.model.ranking import Ranking
from oddsmith.model.thresholds import Rule, choose_threshold, confusion_at

SCORES = st.sampled_from([-900, -800, -3, -1, -0.5, 0, 0.25, 1, 1 + 1e-9, 2, 50, 60])
ROWS = st.lists(st.tuples(SCORES, st.booleans(), st.integers(0, 3)), max_size=25)


def merit(rule, flagged, y, weights):
    found, mistaken, missed = (
        weights @ (flagged & y),
        weights @ (flagged & ~y),
        weights @ (~flagged & y),
    )
    precision, recall = found / max(found + mistaken, 1), found / (found + missed)
    if rule.recall:
        return precision if recall >= rule.recall else -1
    if rule.precision:
        return recall if precision >= rule.precision else -1
    if rule.costs:
        return -np.dot(rule.costs, [mistaken, missed])
    return 2 * found / (2 * found + mistaken + missed)


@pytest.mark.parametrize(
    "rule", [Rule(), Rule(recall=0.8), Rule(precision=0.6), Rule(costs=(1, 5))]
)
@given(rows=ROWS)
def test_no_threshold_beats_the_chosen_one(rule, rows):
    scores, y, weights = map(np.array, zip((0.5, True, 1), (-2.0, False, 1), *rows, strict=True))
    chances, ranking = expit(scores), Ranking.of(scores, y, weights.astype(float))
    best = max(merit(rule, chances > each, y, weights) for each in [0, *chances])
    if best == -1 and not rule.costs:
        with pytest.raises(InputError, match="No threshold gives"):
            choose_threshold(ranking, rule)
    else:
        threshold = choose_threshold(ranking, rule)
        assert 0 <= threshold <= 1
        assert merit(rule, chances > threshold, y, weights) == pytest.approx(best)


def test_a_threshold_has_no_more_digits_than_it_needs():
    chances = np.array([0.9, 0.31266, 0.31177, 0.1])
    ranking = Ranking.of(np.log(chances / (1 - chances)), np.array([True, True, False, False]))
    assert choose_threshold(ranking, Rule()) == 0.312


def test_confusion_at_many_thresholds_matches_scikit_learn():
    random = np.random.default_rng(0)
    scores, y = random.integers(-3, 4, 200).astype(float), random.random(200) < 0.4
    thresholds = np.array([0, 0.2, 0.5, 0.9, 1])
    found = confusion_at(Ranking.of(scores, y), thresholds).counts
    assert found.tolist() == [confusion_matrix(y, expit(scores) > t).tolist() for t in thresholds]


@pytest.mark.parametrize(
    "given",
    [
        {"recall": 80},
        {"precision": 0},
        {"recall": float("nan")},
        {"costs": (1, 0)},
        {"costs": 5},
        {"recall": 0.5, "precision": 0.5},
    ],
)
def test_a_senseless_rule_is_refused(given):
    with pytest.raises(InputError, match=next(iter(given))):
        Rule(**given)
