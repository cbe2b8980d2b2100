import json
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.calibration import calibration_curve
from sklearn.metrics import auc

from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.terms import Category, Number
from oddsmith.evaluation import compare, evaluate
from oddsmith.model.model import Model
from oddsmith.model.ranking import Ranking
from oddsmith.report import wording
from oddsmith.report.blocks import ratio_bars
from oddsmith.report.curves import curve_charts
from oddsmith.report.notebook import model_html

MARKUP = "</script></title><marquee x='\"'>{{ 7 * 7 }}"
IDENTITY = Model(Encoder(1), np.arange(2), np.ones((1, 1)), np.zeros(1))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.names, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *dict(attributes)}

    def handle_data(self, data):
        self.text += data


def written(result, folder):
    result.report(folder / "report.html")
    return (folder / "report.html").read_text(encoding="utf-8")


def test_the_page_has_every_part_and_loads_nothing(risk, tmp_path):
    html = written(evaluate(risk.model, risk.rows, risk.y), tmp_path)
    page = Page(html)
    for part in "ROC curve", "Precision and recall", "Calibration", "Lift", "read and decided":
        assert part in page.text
    assert "Where checking is 'no account', the odds of risk = good" in page.text
    assert not {"src", "href", "link", "img"} & page.names
    assert not re.search(r"url\(|@import|https?:", html)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_users_text_stays_text(n_classes, tmp_path):
    names, levels = (f"n{MARKUP}", f"c{MARKUP}"), (f"a{MARKUP}", f"b{MARKUP}")
    encoder = Encoder(2, names, (Number(names[0]), Category(names[1], levels)))
    classes = np.array([f"{place}{MARKUP}" for place in range(n_classes)], object)
    coef = np.random.default_rng(0).normal(size=(1 if n_classes == 2 else 3, 3))
    model = Model(encoder, classes, coef, np.zeros(len(coef)), target=MARKUP)
    X, y = (
        pd.DataFrame({names[0]: range(6), names[1]: [*levels, MARKUP] * 2}),
        np.resize(classes, 6),
    )
    results = evaluate(model, X, y), compare(model, model, X, y)
    for html in (
        *(written(each, tmp_path) for each in results),
        *(each._repr_html_() for each in results),
        model_html(model, MARKUP, {MARKUP: MARKUP}),
    ):
        assert "marquee" not in Page(html).names
        assert MARKUP in Page(html).text


def test_a_million_rows_of_a_rare_event_make_a_small_page_with_a_useful_slider(tmp_path):
    random = np.random.default_rng(0)
    log_odds = random.normal(-8, 1, 1_000_000)
    y = random.random(len(log_odds)) < expit(log_odds)
    html = written(evaluate(IDENTITY, log_odds[:, None], y), tmp_path)
    assert len(html) < 120_000
    stops = json.loads(re.search(r'id="stops">(.*?)</script>', html)[1])["texts"]
    flagged = np.array([float(text.rstrip("%")) for text in stops["flagged"]])
    assert np.abs(np.diff(flagged)).max() < 5


@pytest.mark.parametrize(
    ("log_odds", "y"),
    [([1], [1]), ([0, 0], [0, 1]), ([-900, -800], [0, 1]), ([900, -900, 1e100], [0, 1, 0])],
)
def test_odd_rows_still_make_a_page(log_odds, y, tmp_path):
    html = written(evaluate(IDENTITY, np.array(log_odds, float)[:, None], y), tmp_path)
    assert "Where to draw the line" in html
    assert not re.search(r"\b(nan|NaN|None)\b", html)


def test_the_curves_show_what_scikit_learn_computes(risk):
    is_good, chances = (risk.y == "good").to_numpy(), risk.chances[:, 1]
    ranking = Ranking.of(risk.model.log_odds(risk.rows), is_good)
    roc, _, calibration, lift = (each.lines[-1] for each in curve_charts({"": ranking}).values())
    assert auc(roc.x, roc.y) == pytest.approx(ranking.auc().value)
    expected = calibration_curve(is_good, chances, n_bins=10, strategy="quantile")
    np.testing.assert_allclose([calibration.y[::-1], calibration.x[::-1]], expected)
    top_fifth = is_good[np.argsort(-chances)[: len(chances) // 5]]
    assert np.interp(0.2, lift.x, lift.y) == pytest.approx(top_fifth.mean() / is_good.mean())


def test_ratio_bars_share_a_log_scale_and_survive_what_has_no_estimate():
    half, four, unknown = ratio_bars([0.5, 4, np.nan])
    widths = [float(re.search(r'width="([\d.]+)%', bar)[1]) for bar in (half, four)]
    assert widths[1] == 2 * widths[0]
    assert unknown == ""
    endless, bare = ratio_bars([3, 2], [(0, np.inf), (np.nan, np.nan)])
    assert 'x1="3.0%" x2="97.0%"' in endless
    assert "nan" not in bare


@pytest.mark.parametrize(
    ("write", "value", "text"),
    [
        (wording.percent, 0.00004, "0.0040%"),
        (wording.percent, 0.99996, "99.9960%"),
        (wording.significant, 1234567, "1,230,000"),
        (wording.decimal, -1e-9, "0.000"),
        (wording.ratio, 1.0004, "1.00040"),
        (wording.count, 0.125, "0.125"),
    ],
)
def test_a_number_is_never_rounded_into_another_meaning(write, value, text):
    assert write(value) == text
