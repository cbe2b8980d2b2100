import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.optimize import minimize
from scipy.special import logit
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import oddsmith
from oddsmith import InputError, Scorecard, UnseenCategoryWarning

# Most of these fits leave that code undeclared.
pytestmark = pytest.mark.filterwarnings("ignore:'arrears' is -999")


def test_points_are_the_sum_of_the_printed_points(card, later, by_hand):
    assert card.table()["points"].dtype.kind == card.points(later.X).dtype.kind == "i"
    assert card.points(later.X).tolist() == by_hand(card.table(), later.X).sum(axis=1).tolist()


@pytest.mark.parametrize(("score", "odds", "pdo"), [(600, 50, 20), (200, 1, 75)])
def test_the_scale_holds_to_rounding(book, score, odds, pdo):
    card = Scorecard(score, odds, pdo).fit(book.X, book.bad)
    good, bad = card.predict_proba(book.X).T
    exact = score + pdo * np.log2(good / bad / odds)
    assert np.abs(card.points(book.X) - exact).max() <= len(card.bins_) / 2
    assert len(np.unique(bad)) > len(np.unique(card.points(book.X)))


def test_the_weights_are_the_optimum_under_the_sign_constraint(book, by_hand):
    # Alone, `echo` looks like income. Beside income, more of it means more risk.
    rng = np.random.default_rng(0)
    echo = np.log(book.X["income"].fillna(3000)) + rng.normal(0.35 * book.bad - 0.2, 0.6) * 0.5
    X = book.X[["income", "home", "age"]].assign(echo=echo)
    card = Scorecard(max_correlation=1, min_iv=0).fit(X, book.bad)
    assert card.dropped_["echo"].startswith("wrong sign")
    woe = by_hand(card.table(dropped=True), X, "woe").assign(one=1.0).to_numpy()

    def objective(coef):
        scores = woe @ coef
        loss = np.logaddexp(0, scores).sum() - book.bad @ scores + coef[:-1] @ coef[:-1] / 2
        return loss, woe.T @ (1 / (1 + np.exp(-scores)) - book.bad) + np.append(coef[:-1], 0)

    bounds = [(None, 0)] * 4 + [(None, None)]
    best = minimize(objective, np.zeros(5), jac=True, bounds=bounds, tol=1e-15).x
    assert card.decision_function(X) == pytest.approx(woe @ best, abs=1e-5)
    for _, bins in card.table().groupby("variable"):
        assert bins.sort_values("woe")["points"].is_monotonic_increasing


def test_standard_errors_and_inflation_agree_with_statsmodels(book, by_hand):
    from statsmodels.discrete.discrete_model import Logit

    card = Scorecard(C=np.inf, special=[-999]).fit(book.X, book.bad)
    woe = by_hand(card.table(), book.X, "woe")
    reference = Logit(book.bad, woe.assign(one=1.0)).fit(disp=False)
    ours = card.selection().set_index("variable").loc[woe.columns]
    assert ours["coefficient"].tolist() == pytest.approx(reference.params[:-1].tolist(), abs=1e-6)
    assert ours["std_error"].tolist() == pytest.approx(reference.bse[:-1].tolist(), abs=1e-6)
    assert ours["vif"].tolist() == pytest.approx(np.linalg.inv(woe.corr()).diagonal())


def test_each_dropped_column_has_its_cause(book, tmp_path):
    rng = np.random.default_rng(0)
    X = book.X.assign(
        tenfold=10 * book.X["income"],
        same=1,
        empty=None,
        branch=rng.integers(0, 60, len(book.X)).astype(str),
        name=[f"applicant {row}" for row in range(len(book.X))],
    )
    card = Scorecard().fit(X, book.bad)
    causes = {name: why.split(":")[0] for name, why in card.dropped_.items()}
    assert causes == {
        "noise": "weak",
        "tenfold": "redundant",
        "same": "constant",
        "empty": "empty",
        "branch": "weak",
        "name": "weak",
    }
    assert "'income'" in card.dropped_["tenfold"]
    assert "chance alone" in card.dropped_["branch"]
    assert card.points(X[list(card.bins_)]).tolist() == card.points(X).tolist()
    card.save(tmp_path / "card.json")
    assert "applicant 1" not in (tmp_path / "card.json").read_text()
    assert "noise" in Scorecard(keep=["noise"]).fit(X, book.bad).bins_


def test_unseen_values_score_as_the_worst_bin_and_are_counted(card, later, by_hand):
    X = later.X[:6].astype({"age": float})
    X.loc[0, "home"], X.loc[1, "age"], X.loc[2, "arrears"] = "boat", np.nan, -888
    with pytest.warns(UnseenCategoryWarning, match="3 of the rows.*'age', 'arrears' and 'home'"):
        points = card.points(X)
    assert points.tolist() == by_hand(card.table(), X).sum(axis=1).tolist()


def expected_reasons(card, X, by_hand, texts):
    table = card.table()
    lost = table.groupby("variable", sort=False)["points"].max() - by_hand(table, X)
    lost = lost.T.groupby(lambda name: texts.get(name, name), sort=False).sum().T
    for _, row in lost.iterrows():
        yield row[row > 0].sort_values(ascending=False, kind="stable").index.tolist()


@pytest.mark.parametrize("texts", [{}, {"income": "Means", "home": "Means", "age": "Too young"}])
@pytest.mark.parametrize("top", [2, 7])
def test_reasons_are_the_largest_losses(book, later, by_hand, texts, top):
    # So few points to a doubling make ties common.
    card, X = Scorecard(pdo=3, special=[-999]).fit(book.X, book.bad), later.X[100:400]
    reasons = card.set_reasons(texts).reasons(X, top)
    expected = expected_reasons(card, X, by_hand, texts)
    assert reasons.to_numpy().tolist() == [[*each, *[None] * top][:top] for each in expected]
    assert reasons.index.equals(X.index)
    assert clone(card).fit(book.X, book.bad).reasons(X, top).equals(reasons)


def test_recalibrating_undoes_undersampling(card, book):
    before, reasons = card.points(book.X), card.reasons(book.X)
    log_odds = card.decision_function(book.X)
    card.recalibrate(0.3).recalibrate(0.02)
    shift = logit(0.02) - logit(book.bad.mean())
    assert card.decision_function(book.X) == pytest.approx(log_odds + shift)
    assert set(card.points(book.X) - before) == {round(-20 * shift / np.log(2))}
    assert card.reasons(book.X).equals(reasons)
    assert clone(card).fit(book.X, book.bad).table().equals(card.table())


def test_recalibrating_on_a_sample_meets_its_bad_rate(card, later):
    card.recalibrate(0.04, later.X)
    assert card.predict_proba(later.X)[:, 1].mean() == pytest.approx(0.04, rel=1e-8)


def test_weights_count_as_rows(book):
    weights = np.random.default_rng(0).integers(0, 4, len(book.bad))
    rows = np.repeat(np.arange(len(weights)), weights)
    weighted = Scorecard().fit(book.X, book.bad, weights).table()
    pd.testing.assert_frame_equal(
        weighted, Scorecard().fit(book.X.iloc[rows], book.bad[rows]).table()
    )


@pytest.mark.parametrize("scale", [1e-12, 1 / 4000])
def test_tiny_weights_give_the_same_card(book, scale):
    plain = Scorecard().fit(book.X, book.bad)
    scaled = Scorecard().fit(book.X, book.bad, np.full(len(book.bad), scale))
    assert scaled.points(book.X).tolist() == plain.points(book.X).tolist()


@pytest.mark.parametrize(
    ("good", "bad", "event"),
    [("good", "bad", None), ("No", "Yes", None), ("paid", "charged off", None), (1, 0, 0)],
)
def test_the_bad_outcome_is_found_and_the_classes_stay_sorted(book, good, bad, event):
    y = np.where(book.bad, bad, good)
    card, plain = Scorecard(event=event).fit(book.X, y), Scorecard().fit(book.X, book.bad)
    assert (card.event_, card.classes_.tolist()) == (bad, sorted([good, bad]))
    assert card.points(book.X).tolist() == plain.points(book.X).tolist()
    risks = card.predict_proba(book.X)[:, card.classes_.tolist().index(bad)]
    assert risks == pytest.approx(plain.predict_proba(book.X)[:, 1])
    assert (card.predict(book.X) == bad).tolist() == (risks > 0.5).tolist()
    assert cross_val_score(card, book.X, y, scoring="roc_auc", cv=2).min() > 0.7


def test_every_kind_of_table_gives_the_same_card(card, book):
    frame = pl.from_pandas(book.X)
    for X in frame, frame.to_arrow(), book.X.astype({"home": "category", "age": "Int64"}):
        assert clone(card).fit(X, book.bad).points(X).tolist() == card.points(book.X).tolist()
    assert card.points(book.X.iloc[:, ::-1]).tolist() == card.points(book.X).tolist()


def test_an_array_is_scored_by_position(book):
    frame = book.X[["noise", "income", "age"]]
    named, bare = (Scorecard().fit(X, book.bad) for X in (frame, frame.to_numpy()))
    for each in named, bare:
        assert each.n_features_in_ == 3
        assert each.points(frame.to_numpy()).tolist() == named.points(frame).tolist()
    assert oddsmith.evaluate(bare, frame.to_numpy(), book.bad).auc > 0.6


def test_it_is_saved_and_evaluated_like_any_model(card, later, tmp_path):
    card.set_reasons({"age": "Too young"}).recalibrate(0.1).save(tmp_path / "card.json")
    for twin in oddsmith.load(tmp_path / "card.json"), pickle.loads(pickle.dumps(card)):
        assert twin.get_params() == card.get_params()
        assert twin.table().equals(card.table())
        assert twin.reasons(later.X).equals(card.reasons(later.X))
        assert (twin.predict_proba(later.X) == card.predict_proba(later.X)).all()
    assert card.model_.log_odds(later.X) == pytest.approx(card.decision_function(later.X))
    evaluation = oddsmith.evaluate(card, later.X, later.bad)
    assert evaluation.auc == pytest.approx(
        roc_auc_score(later.bad, card.decision_function(later.X))
    )
    evaluation.report(tmp_path / "report.html")
    assert "Where income is in its worst bin" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file["encoder"]["terms"][0]["points"].pop(),
        lambda file: file["encoder"]["terms"][0]["cuts"].reverse(),
        lambda file: file["encoder"]["terms"][3]["groups"][0].append("rents"),
        lambda file: file["details"]["studies"].pop(0),
        lambda file: file["details"]["scores"]["cuts"].pop(),
        lambda file: file["details"]["arguments"].update(pdo=0),
        lambda file: file["details"]["arguments"].update(colour=1),
        lambda file: file["details"].clear(),
    ],
)
def test_a_damaged_file_is_refused(card, tmp_path, damage):
    path = tmp_path / "card.json"
    card.save(path)
    damage(contents := json.loads(path.read_text()))
    path.write_text(json.dumps(contents))
    with pytest.raises(InputError, match="not a whole oddsmith model file"):
        oddsmith.load(path)


def test_bad_data_is_named(card, book):
    with pytest.raises(InputError, match=r"binary target.*3 classes"):
        Scorecard().fit(book.X, np.arange(4000) % 3)
    with pytest.raises(InputError, match="only one class"):
        Scorecard().fit(book.X, np.zeros(4000))
    with pytest.raises(InputError, match="too few bad cases: 4 labelled 'True'"):
        Scorecard().fit(book.X, np.arange(4000) < 4)
    infinite = book.X.assign(income=np.where(np.arange(4000) == 7, np.inf, book.X["income"]))
    for call in lambda: Scorecard().fit(infinite, book.bad), lambda: card.points(infinite):
        with pytest.raises(InputError, match="'income' is infinite at row 7"):
            call()
    with pytest.raises(InputError, match="lacks 'age'"):
        card.points(book.X.drop(columns="age"))
    with pytest.raises(InputError, match="top must be"):
        card.reasons(book.X, top=0)


def test_no_column_stays_with_the_same_points_in_every_bin():
    # Within each grade, the two branches have almost the same bad rate.
    X = pd.DataFrame({"grade": list("aaaabbbb"), "branch": list("xxyyxxyy")})
    card = Scorecard().fit(X, [0, 1] * 4, [9000, 1000, 4500, 505, 3500, 1500, 7000, 3030])
    assert card.dropped_["branch"].endswith("moves the odds by under 3%")
    assert card.selection()["coefficient"][0] == pytest.approx(-1, abs=1e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks_pass_once_their_tiny_samples_of_noise_are_allowed():
    check_estimator(Scorecard(min_cases=1, min_iv=0))


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas, pa.table])
def test_tables_come_back_in_the_library_of_the_data(card, book, convert, tmp_path):
    X = convert(book.X)
    clone(card).fit(X, book.bad).save(tmp_path / "card.json")
    twin = oddsmith.load(tmp_path / "card.json")
    tables = twin.table(), twin.selection(), twin.monitor(X).table(), twin.reasons(X, 9)
    assert {type(each) for each in (*tables, twin.backtest(X, book.bad).gains())} == {type(X)}
    assert pa.table(tables[-1]).to_pylist() == pa.table(card.reasons(book.X, 9)).to_pylist()


@pytest.mark.parametrize("code", [-999, 9998])
def test_a_code_that_was_not_declared_is_pointed_out(book, code):
    X = book.X[["age"]].assign(age=np.where(np.arange(4000) < 70, code, book.X["age"]))
    with pytest.warns(UserWarning, match=f"'age' is {code} in 70 of the cases"):
        Scorecard().fit(X, book.bad)
    Scorecard(special=[code]).fit(X, book.bad)
