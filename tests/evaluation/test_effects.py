import math
import subprocess
import sys

import numpy as np
import pytest

from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.expressions import Column
from oddsmith.encoding.parts import Value
from oddsmith.encoding.products import Product
from oddsmith.encoding.reading import Reading
from oddsmith.encoding.terms import Category, MissingFlag, Number
from oddsmith.model.model import Model
from oddsmith.report.effects import effects

ODDS = "the odds of churn = yes"


def model_of(terms, coef, *, means=None, spreads=None, readings=None):
    names = tuple(dict.fromkeys(column for term in terms for column in term.columns))
    summaries = [None if each is None else np.array(each, float) for each in (means, spreads)]
    encoder = Encoder(len(names), names, tuple(terms), readings or {})
    classes = np.array(["no", "yes"], object)
    return Model(encoder, classes, np.array([coef], float), np.zeros(1), 0.5, "churn", *summaries)


def readings(model):
    return [each.reading for each in effects(model)]


def test_numbers_are_ranked_and_read_per_standard_deviation():
    coef = [math.log(1.02), math.log(0.5) / 20_000]
    model = model_of([Number("age"), Number("pay")], coef, means=[40, 5e4], spreads=[10, 20_000])
    assert readings(model) == [
        f"Each 10,000 more in pay lowers {ODDS} by 29%; one standard deviation (20,000) lowers "
        "them by 50%.",
        f"Each 1 more in age raises {ODDS} by 2%; one standard deviation (10) raises them by 22%.",
    ]
    assert [each.odds_ratio for each in effects(model)] == pytest.approx([0.5, 1.02**10])


def test_without_spreads_numbers_are_read_per_unit():
    model = model_of([Number("a"), Number("b"), Number("c")], [math.log(3), 0, -1000])
    assert readings(model) == [
        f"Each 1 more in c divides {ODDS} by inf.",
        f"Each 1 more in a multiplies {ODDS} by 3.",
    ]


def test_dates_flags_and_missing_values_have_words_of_their_own():
    model = model_of(
        [Number("joined", 0.0), Number("member"), MissingFlag("joined")],
        [math.log(2) / 365.25, math.log(0.4), math.log(1.5)],
        means=[19_000, 0.2],
        spreads=[730.5, 0.4],
        readings={"joined": Reading("date"), "member": Reading("boolean")},
    )
    assert readings(model) == [
        f"Each year later in joined multiplies {ODDS} by 2; one standard deviation (2 years) "
        "multiplies them by 4.",
        f"Where member is true, {ODDS} are 60% lower than for false.",
        f"Where joined is missing, {ODDS} are 50% higher than for an average value.",
    ]


@pytest.mark.parametrize(
    ("levels", "baseline", "ratios", "first"),
    [
        ("abc", True, [5, 2], "'b', {} are 5 times those for 'a'"),
        ("abc", False, [40, 5, 5], "'a', {} are 4 times those for the average level"),
        ("abc", False, [1, 1, 0.04], "'c', {} are 1/25 of those for the 2 neutral levels"),
        (["a", None], False, [0.5, 2], "missing, {} are 4 times those for 'a'"),
    ],
)
def test_a_level_is_read_against_a_named_reference(levels, baseline, ratios, first):
    model = model_of([Category("plan", tuple(levels), baseline)], np.log(ratios))
    assert readings(model)[0] == f"Where plan is {first.format(ODDS)}."


def test_a_long_category_leaves_room_for_other_columns():
    terms = [Number("a"), Number("b"), Category("town", tuple("ABCDEFGH"), baseline=True)]
    found = effects(model_of(terms, [0.1, 0.2, 1, 2, 3, 4, 5, 6, 7]), most=5)
    assert [each.feature for each in found] == ["town=H", "town=G", "town=F", "b", "a"]


def test_the_levels_of_a_very_long_category_rank_lower():
    terms = [Number("a"), Category("ticket", tuple(map(str, range(300))), baseline=True)]
    first, second = effects(model_of(terms, [1, 3, *[0] * 298]))
    assert (first.feature, second.feature) == ("a", "ticket=1")
    assert second.odds_ratio == pytest.approx(math.exp(3))


def test_features_can_be_left_out_of_the_ranking():
    model = model_of([Number("a"), Number("b"), Number("c")], [1, 3, 2])
    found = effects(model, 2, among=np.array([True, False, True]))
    assert [each.feature for each in found] == ["c", "a"]


def test_a_formula_term_goes_by_its_name_and_qualifies_its_columns():
    both = Product((Value("a", Column("a")), Value("b", Column("b"))))
    model = model_of([Number("a"), Number("b"), Number("c"), both], [0.2, 0, 0.1, math.log(3)])
    product, inside, apart = readings(model)
    assert product.startswith(f"Each 1 more in a:b multiplies {ODDS} by 3.")
    assert "Other terms" in inside
    assert "Other terms" not in apart


def test_with_many_classes_an_effect_is_what_predictions_show(housing):
    model, row = housing.model, housing.rows[:1]
    effect = next(e for e in effects(model) if (e.feature, e.outcome) == ("age", "housing = rents"))
    spread = model.spreads[model.encoder.feature_names.index("age")]
    moved = (model.log_odds(row.assign(age=row.age + spread)) - model.log_odds(row))[0]
    assert effect.odds_ratio == pytest.approx(math.exp(moved[2] - moved.mean()))


def test_the_strongest_of_millions_of_features_are_found_without_naming_the_rest():
    coef = np.zeros((1, 3_000_000))
    coef[0, [7, 2_999_999, 12]] = 1, -3, 2
    model = Model(Encoder(coef.size), np.arange(2), coef, np.zeros(1))
    assert [each.feature for each in effects(model, 2)] == ["x2999999", "x12"]
    assert "all_terms" not in vars(model.encoder)


def test_evaluation_and_effects_load_no_heavy_library():
    code = "import sys, oddsmith.evaluation, oddsmith.report.effects; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "scipy", "numba", "matplotlib", "jinja2", "polars"} & set(loaded)
