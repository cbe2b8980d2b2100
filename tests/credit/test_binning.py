from itertools import combinations, pairwise
from math import log

import numpy as np
import pandas as pd
import pytest

from oddsmith import InputError, Scorecard
from oddsmith.credit.cuts import quantile_cuts, round_cut
from oddsmith.credit.evidence import Totals
from oddsmith.credit.partition import SHAPES, best_partition

# Most of these fits leave that code undeclared.
pytestmark = pytest.mark.filterwarnings("ignore:'arrears' is -999")


def is_shaped(rates, shape):
    steps = "".join("u" if b > a else "d" if b < a else "=" for a, b in pairwise(rates))
    rising, falling = not steps.strip("u"), not steps.strip("d")
    return {
        "rising": rising,
        "falling": falling,
        "monotone": rising or falling,
        "peak": not steps.lstrip("u").lstrip("d"),
        "valley": not steps.lstrip("d").lstrip("u"),
    }[shape]


def merit(goods, bads, starts, shape, least):
    """The information value of a partition, or minus infinity if it breaks a rule."""
    good, bad = (np.add.reduceat(each, [0, *starts]) for each in (goods, bads))
    p, q = good / goods.sum(), bad / bads.sum()
    padding = np.where(p * q == 0, 0.5 / min(goods.sum(), bads.sum()), 0)
    woe = np.log((p + padding) / (q + padding))
    turns_alike = (np.sign(np.diff(-woe)) == np.sign(np.diff(bad / (good + bad)))).all()
    is_allowed = (
        turns_alike and is_shaped(bad / (good + bad), shape) and (good + bad).min() >= least
    )
    return ((p - q) * woe).sum() if is_allowed else -np.inf


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(8))
def test_the_partition_is_the_best_of_all(shape, seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(3, 60, 10)
    bads = rng.binomial(sizes, rng.beta(1, 3, 10)).astype(float)
    goods, least, most = sizes - bads, rng.choice([0, 25, 60]), int(rng.integers(2, 7))
    every = (each for count in range(most) for each in combinations(range(1, 10), count))
    best = max(merit(goods, bads, starts, shape, least) for starts in every)
    found = best_partition(goods, bads, Totals(goods.sum(), bads.sum()), shape, least, most)
    assert len(found) < most
    assert merit(goods, bads, found, shape, least) == pytest.approx(best, abs=1e-11)


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [(0, 1, 1), (12, 15, 15), (-3.2, 0.4, 0), (3412.58, 3561.2, 3500), (0.61, 0.64, 0.64)],
)
def test_cuts_are_round(low, high, cut):
    assert round_cut(float(low), float(high)) == cut


@pytest.mark.parametrize("low", [1e-300, -1e300, 1.7e9, 0.1, -0.0])
def test_a_cut_parts_neighbouring_floats(low):
    high = float(np.nextafter(low, np.inf))
    assert round_cut(low, high) == high


def test_a_heap_is_cut_off_on_both_sides_and_the_tails_at_the_least_bin():
    values, weights = np.arange(-500.0, 501), np.ones(1001)
    weights[500] = 1000
    cuts = set(quantile_cuts(values, weights, 10, least=37).tolist())
    assert cuts >= {0, 1, -463, 464}


def test_the_table_counts_and_weighs_each_bin(card, book, by_hand):
    table = card.table()
    labels = by_hand(table, book.X, "bin")
    for row in table.itertuples():
        bad = book.bad[labels[row.variable] == row.bin]
        assert (row.count, row.bads, row.goods) == (len(bad), bad.sum(), (1 - bad).sum())
        assert row.bad_rate == pytest.approx(bad.mean())
        shares = row.goods / (1 - book.bad).sum(), row.bads / book.bad.sum()
        assert row.woe == pytest.approx(log(shares[0] / shares[1]))
        assert row.iv == pytest.approx((shares[0] - shares[1]) * row.woe)
    ivs = card.selection().set_index("variable")["iv"]
    assert dict(table.groupby("variable")["iv"].sum()) == pytest.approx(dict(ivs.drop("noise")))


def test_limits_and_directions(book):
    card = Scorecard(max_bins=4, min_bin_share=0.12, special=[-999]).fit(book.X, book.bad)
    table = card.table()
    ordinary = table[~table["bin"].str.contains("missing|special")].groupby("variable")
    assert ordinary.size().max() == 4
    assert ordinary["share"].min().min() >= 0.12
    assert is_shaped(ordinary.get_group("income")["bad_rate"], "falling")
    assert is_shaped(ordinary.get_group("arrears")["bad_rate"], "rising")
    apart = table[table["bin"].str.contains("missing|special")]
    assert list(zip(apart["variable"], apart["bin"], strict=True)) == [
        ("income", "(missing)"),
        ("arrears", "-999 (special)"),
        ("home", "(missing)"),
    ]


def test_a_valley_is_found_on_request(card, book):
    curved = Scorecard(shape={"age": "valley"}).fit(book.X, book.bad)
    plain, asked = (each.selection().set_index("variable").loc["age"] for each in (card, curved))
    assert (plain["trend"], asked["trend"]) == ("falling", "valley")
    assert asked["iv"] > plain["iv"]


def test_rare_levels_stay_together(card):
    assert any(set("pqrstu") <= set(group) for group in card.bins_["home"])


@pytest.mark.parametrize("pure", [0, 1])
def test_a_bin_of_one_class_has_a_finite_weight_of_the_right_sign(book, pure):
    x = np.where(book.X["income"].isna(), 1.0, book.X["income"])
    x[np.flatnonzero(book.bad == pure)[:3]] = np.nan
    woe = Scorecard().fit(pd.DataFrame({"x": x}), book.bad).table()["woe"].iloc[-1]
    assert 0 < woe * (1 - 2 * pure) < 3


def test_a_column_that_separates_perfectly_gives_a_finite_card():
    x = np.arange(400.0)
    card = Scorecard().fit(x[:, None], x >= 320)
    assert (card.predict(x[:, None]) == (x >= 320)).mean() > 0.98
    assert np.isfinite(card.table()["woe"]).all()


def test_fixed_bins_are_used_as_given(book):
    bins = {"noise": [0.5], "age": [30, 45, 60], "home": [["owns", "parents"], "rents"]}
    card = Scorecard(bins=bins).fit(book.X, book.bad)
    labels = card.table().groupby("variable")["bin"].agg(list)
    assert labels["age"] == ["< 30", "30 to < 45", "45 to < 60", ">= 60"]
    assert labels["noise"] == ["< 0.5", ">= 0.5"]
    rest = "it's <b>& | p | q | r | s | t | u"
    assert labels["home"] == ["owns | parents", "rents", rest, "(missing)"]


def test_a_card_refitted_with_its_own_bins_is_the_same(card, book):
    again = Scorecard(special=card.special, bins=card.bins_).fit(book.X, book.bad)
    assert again.points(book.X).tolist() == card.points(book.X).tolist()


def test_a_fixed_bin_with_no_rows_is_the_worst_and_not_neutral(book):
    with pytest.warns(UserWarning, match="No row of 'age' falls in '>= 90'"):
        table = Scorecard(bins={"age": [30, 90]}).fit(book.X, book.bad).table()
    points = table[table["variable"] == "age"]["points"].tolist()
    assert points[2] == points[0] < points[1]


def test_dates_are_cut_at_dates(book):
    opened = pd.Timestamp("2020-01-01") + pd.to_timedelta(book.X["age"] * 10, "D")
    card = Scorecard(bins={"opened": ["2021-01-01"]}).fit(
        pd.DataFrame({"opened": opened}), book.bad
    )
    assert card.table()["bin"].tolist() == ["< 2021-01-01", ">= 2021-01-01"]
    assert card.table()["count"][0] == (opened < "2021-01-01").sum()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"bins": {"age": [30, 25]}}, "bins of 'age' overlap.*25 follows 30"),
        ({"bins": {"age": [30, 30]}}, "overlap"),
        ({"bins": {"age": [(18, 30), (25, 40)]}}, "finite cuts"),
        ({"bins": {"home": [["owns", "rents"], ["rents"]]}}, "overlap.*'rents'"),
        ({"bins": {"agee": [30]}}, "Did you mean 'age'"),
        ({"bins": {"noise": np.linspace(0, 1, 200)}}, "The limit is 100"),
        ({"bins": [30]}, "mapping"),
        ({"shape": "wavy"}, "no shape 'wavy'"),
        ({"shape": {"home": "peak"}}, "'home' is a category"),
        ({"special": {"age": ["old"]}}, "'age' holds numbers"),
        ({"pdo": 0}, "pdo must be"),
        ({"max_bins": 1}, "max_bins must be"),
        ({"min_bin_share": 5}, "min_bin_share must be"),
        ({"bad_rate": 3}, "bad_rate must be"),
        ({"keep": ["nothing"]}, "no column 'nothing'"),
        ({"min_iv": 9}, "No column is left"),
    ],
)
def test_bad_arguments_are_named(book, arguments, words):
    with pytest.raises(InputError, match=words):
        Scorecard(**arguments).fit(book.X, book.bad)
