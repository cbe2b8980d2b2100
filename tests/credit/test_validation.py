import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import oddsmith
from oddsmith import InputError, Scorecard


def test_the_figures_agree_with_their_definitions(card, later):
    found, bad = card.backtest(later.X, later.bad), later.bad == 1
    risks, points = card.predict_proba(later.X)[:, 1], card.points(later.X)
    assert found.gini == pytest.approx(2 * roc_auc_score(bad, risks) - 1)
    assert found.ks == pytest.approx(ks_2samp(risks[bad], risks[~bad]).statistic)
    assert (found.bad_rate, found.predicted_bad_rate) == pytest.approx((bad.mean(), risks.mean()))
    assert found.cutoffs()["cutoff"].tolist() == np.unique(points).tolist()
    for row in found.cutoffs().itertuples():
        approved = points >= row.cutoff
        assert (row.approval_rate, row.bad_rate, row.bads_declined) == pytest.approx(
            (approved.mean(), bad[approved].mean(), 1 - approved[bad].mean())
        )
    assert len(found.gains()) == 10
    for row in found.gains()[1:-1].itertuples():
        low, high = map(int, row.band.split(" to "))
        inside = (low <= points) & (points <= high)
        assert (row.count, row.bads) == (inside.sum(), bad[inside].sum())
        assert row.predicted_bad_rate == pytest.approx(risks[inside].mean())
        assert row.bads_so_far == pytest.approx((points[bad] <= high).mean())


def test_folds_redo_the_binning_so_that_noise_earns_nothing():
    rng = np.random.default_rng(0)
    X, y = rng.random((600, 25)), rng.random(600) < 0.3
    card = Scorecard(shape="peak").fit(X, y)
    assert card.backtest(X, y).gini > 0.4
    low, high = card.validate(X, y).gini_ci
    assert low < 0 < high


def test_folds_estimate_the_gini_of_new_rows(card, book, later):
    found = card.validate(book.X, book.bad, folds=3)
    assert len(found.fold_ginis) == 3
    assert found.gains()["count"].sum() == 4000
    assert found.gini == pytest.approx(card.backtest(later.X, later.bad).gini, abs=0.06)


@pytest.mark.parametrize("spelled", [lambda dates: dates, lambda dates: dates.astype(str)])
def test_out_of_time_is_an_earlier_card_on_the_later_rows(card, book, spelled):
    early = (book.dates < "2023-09-01").to_numpy()
    older = clone(card).fit(book.X[early], book.bad[early])
    expected = older.backtest(book.X[~early], book.bad[~early])
    dated = book.X.assign(applied=spelled(book.dates))
    for X, date in (dated, "applied"), (book.X, dated["applied"]):
        found = card.validate(X, book.bad, date=date, since="2023-09-01")
        assert found.gini == expected.gini
        assert found.gains().equals(expected.gains())
        assert "from 2023-09-01 on" in found.method
    assert card.validate(dated, book.bad, date="applied").metrics.n_rows == pytest.approx(
        800, abs=20
    )


def test_a_recalibrated_card_is_validated_for_its_population(card, book):
    plain = card.validate(book.X, book.bad)
    moved = card.recalibrate(0.03).validate(book.X, book.bad)
    assert (moved.bad_rate, moved.gini) == pytest.approx((0.03, plain.gini))
    assert moved.gini_ci == pytest.approx(plain.gini_ci)
    assert moved.predicted_bad_rate == pytest.approx(0.03, rel=0.05)
    population = np.where(book.bad, 0.03 / book.bad.mean(), 0.97 / (1 - book.bad.mean()))
    assert card.monitor(book.X, population).table()["psi"].max() < 1e-12


def test_bad_requests_are_named(card, book):
    for options, words in [
        ({"folds": 1}, "from 2 to 10"),
        ({"since": "2023-01-01"}, "needs `date`"),
        ({"date": book.dates, "folds": 3}, "not both"),
        ({"date": "age"}, "gives points for 'age'"),
        ({"date": book.dates, "since": "2030-01-01"}, "from 2030-01-01 on have too few"),
        ({"date": book.dates, "since": "soon"}, "such as 2024-01-31, not 'soon'"),
        ({"date": book.dates.where(book.X.index != 5)}, "date is missing at row 5"),
        ({"date": book.dates[:9]}, "9 dates"),
    ]:
        with pytest.raises(InputError, match=words):
            card.validate(book.X, book.bad, **options)


def psi(old, new):
    old, new = (pd.Series(each).value_counts(normalize=True) for each in (old, new))
    return ((new - old) * np.log(new / old)).sum(skipna=False)


def test_stability_comes_from_the_saved_card_alone(card, book, later, by_hand, tmp_path):
    card.save(tmp_path / "card.json")
    X = later.X.assign(income=later.X["income"] * 0.7)
    found = oddsmith.load(tmp_path / "card.json").monitor(X)
    table = found.table().set_index("variable")
    old, new = (by_hand(card.table(), each, "bin") for each in (book.X, X))
    for name in old:
        assert table.loc[name, "psi"] == pytest.approx(psi(old[name], new[name]))
    bands = found.bins().query("variable == '(score)'")["bin"]
    cuts = [int(label.removeprefix(">= ").split()[0]) for label in bands[1:]]
    assert found.psi == pytest.approx(
        psi(*(np.digitize(card.points(x), cuts) for x in (book.X, X)))
    )
    assert table.loc["(score)", "mean_points"] == pytest.approx(card.points(X).mean())
    assert table["verdict"][["income", "age"]].tolist() == ["shifted", "stable"]


def test_unseen_values_and_empty_bins_give_a_finite_shift(card, later):
    row = card.monitor(later.X.assign(home="boat")).table().set_index("variable").loc["home"]
    assert row["unseen"] == 1500
    assert 0.25 < row["psi"] < np.inf


@pytest.mark.parametrize(
    ("period", "labels"),
    [
        (None, lambda dates: dates.dt.strftime("%Y-%m")),
        ("quarter", lambda dates: "2023-Q" + dates.dt.quarter.astype(str)),
        ("week", lambda dates: dates.dt.to_period("W").dt.start_time.dt.strftime("%Y-%m-%d")),
    ],
)
def test_each_period_is_measured_alone(card, later, period, labels):
    found = card.monitor(later.X.assign(day=later.dates), date="day", period=period).by_period()
    names = labels(later.dates)
    assert found["period"].unique().tolist() == sorted(set(names))
    alone = card.monitor(later.X[names == names[0]]).table()
    assert found[found["period"] == names[0]]["psi"].tolist() == pytest.approx(
        alone["psi"].tolist()
    )


def test_labels_are_periods_and_rows_with_no_date_are_kept(card, later):
    found = card.monitor(later.X, date=["spring", "autumn", None] * 500).by_period()
    assert found["period"].unique().tolist() == ["autumn", "spring", "(no date)"]
    with pytest.raises(InputError, match="202401 is neither"):
        card.monitor(later.X, date=[202401] * 1500, period="month")


def test_a_small_sample_is_not_called_a_shift(card, later):
    small = card.monitor(later.X[:30])
    assert (small.psi > 0.1, small.verdict) == (True, "few rows")


def test_folds_refuse_a_few_heavy_rows():
    X, y, weights = [[0], [0], [1], [1]], [0, 1, 0, 1], [900, 10, 500, 200]
    with pytest.raises(InputError, match="one row for each applicant"):
        Scorecard().fit(X, y, weights).validate(X, y, weights)
