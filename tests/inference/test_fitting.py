import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog, minimize
from scipy.special import expit, log_softmax, ndtri

from oddsmith import InputError, SeparationWarning, logit


@pytest.mark.parametrize(
    ("labels", "event", "stated", "sign"),
    [
        ([False, True], None, "y = True", 1),
        (["dead", "alive"], None, "y = dead", -1),
        (["dead", "alive"], "alive", "y = alive", 1),
        ([-1, 1], None, "y = 1", 1),
        ([0, 1], 0, "y = 0", -1),
    ],
)
def test_the_summary_states_the_event(study, labels, event, stated, sign):
    fit = logit("y ~ age", study.assign(y=np.array(labels)[study.y]), event=event)
    assert f"Event    {stated}, in " in fit.summary()
    assert_allclose(fit.coef, sign * logit("y ~ age", study).coef)


def test_counts_equal_the_expanded_rows(study):
    grouped = study.groupby(["site", "smoke"]).y.agg(cases="sum", total="size", share="mean")
    grouped = grouped.reset_index()
    right = " ~ site + smoke"
    for firth in False, True:
        expected = logit("y" + right, study, firth=firth)
        for fit in (
            logit("cases" + right, grouped, trials="total", firth=firth),
            logit("cbind(cases, total - cases)" + right, grouped, firth=firth),
            logit("share" + right, grouped, weights=grouped.total, firth=firth),
        ):
            for method in "table", "marginal_effects", "drop1":
                ours, theirs = (
                    getattr(f, method)().select_dtypes("number") for f in (fit, expected)
                )
                assert_allclose(ours, theirs, rtol=1e-7)
            assert fit.n == 6
            assert fit.pseudo_r2 == pytest.approx(expected.pseudo_r2)


@pytest.mark.parametrize("target", ["y", "grade"])
def test_whole_weights_equal_repeated_rows(study, target):
    weights = study.ward % 3
    fit = logit(f"{target} ~ age + site", study, weights=weights)
    repeated = logit(f"{target} ~ age + site", study.loc[study.index.repeat(weights)])
    assert_allclose(fit.covariance, repeated.covariance)
    assert_allclose(fit.marginal_effects().se, repeated.marginal_effects().se)
    assert fit.loglik == pytest.approx(repeated.loglik)
    assert (fit.n, fit.n_dropped) == ((weights > 0).sum(), 0)


def test_a_timestamp_costs_no_digits(study):
    study["age"] = (study.age * 10).round()
    shifted = study.assign(age=study.age + 1.7e9)
    for firth in False, True:
        near, far = (logit("y ~ age + smoke", data, firth=firth) for data in (study, shifted))
        columns = ["coef", "se", "ci_low", "ci_high"]
        assert_allclose(far.table("profile")[columns][1:], near.table("profile")[columns][1:])
        # So far from the data, the intercept's limits are those of the slope, scaled.
        assert_allclose(
            far.table("profile").loc[0, ["ci_high", "ci_low"]].tolist(),
            -1.7e9 * near.table("profile").loc[1, ["ci_low", "ci_high"]].to_numpy(float),
            rtol=1e-5,
        )
        assert_allclose(far.predict(interval=True), near.predict(interval=True), rtol=1e-7)
        assert_allclose(far.marginal_effects().se, near.marginal_effects().se, rtol=1e-6)


def test_raw_powers_of_a_year_are_as_good_as_orthogonal_ones(study):
    study["year"] = 1940 + study.age.round()
    raw = logit("y ~ year + I(year^2) + I(year^3)", study)
    assert raw.table().z.iloc[-1] == pytest.approx(
        logit("y ~ poly(year, 3)", study).table().z.iloc[-1], rel=1e-7
    )


def test_the_frame_can_change_after_the_fit(study):
    fit = logit("y ~ age + dose + site", study)
    before = fit.marginal_effects()
    study.loc[:, ["age", "dose"]] = 0.0
    study.loc[:, "site"] = "east"
    assert fit.marginal_effects().equals(before)


def test_rows_beyond_the_small_path_agree_with_their_counts(study):
    copies = study.loc[study.index.repeat(50)]
    fit = logit("y ~ age * site + log(dose)", copies)
    weighted = logit("y ~ age * site + log(dose)", study, weights=np.full(400, 50))
    assert_allclose(fit.coef, weighted.coef, rtol=1e-9)
    assert_allclose(fit.covariance, weighted.covariance, rtol=1e-8)


@pytest.mark.parametrize("flag", ["rare", "I(1 - rare)", "C(rare, ref=1)"])
def test_quasi_separation_leaves_the_other_terms_valid(study, flag):
    study["rare"] = ((study.y == 1) & (study.ward < 3)) * 1
    with pytest.warns(SeparationWarning, match=r"separation: .*rare.*Firth"):
        fit = logit(f"y ~ age + smoke + {flag}", study)
    table, limit = fit.table("profile"), logit("y ~ age + smoke", study[study.rare == 0])
    assert np.isinf(table.coef[3])
    assert table.loc[3, ["se", "z", "p", "ci_low", "ci_high"]].isna().all()
    finite = slice(0 if flag == "rare" else 1, 3)
    columns = ["coef", "se", "p", "ci_low", "ci_high"]
    assert_allclose(table[columns][finite], limit.table("profile")[columns][finite], rtol=1e-6)
    assert len(fit.separated) == 1 + (flag != "rare")
    assert fit.deviance == pytest.approx(limit.deviance)
    with pytest.raises(InputError, match="separation"):
        fit.wald_test([0, 0, 0, 1])


def test_complete_separation_gives_no_p_values(study):
    study["y"] = study.age + 3 * study.dose > 60
    with pytest.warns(SeparationWarning, match="'age' and 'dose'"):
        fit = logit("y ~ age + dose + smoke", study)
    assert fit.table("profile")[["p", "ci_low"]].isna().all(axis=None)
    assert "separation" in fit.summary()
    assert (fit.predict() > 0.5).tolist() == study.y.tolist()
    assert fit.predict(interval=True).ci_low.isna().all()


@pytest.mark.filterwarnings("ignore::oddsmith.SeparationWarning")
@pytest.mark.parametrize("seed", range(12))
def test_small_samples_are_separated_exactly_when_a_linear_programme_says(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.normal(0, 10, 30).round(), "b": np.arange(30) % 4 == 0})
    data["y"] = rng.logistic(size=30) < 0.5 * data.x + 2 * data.b - 1
    margins = np.column_stack([np.ones(30), data.x, data.b]) * (2 * data[["y"]].to_numpy() - 1)
    gain = -linprog(-margins.sum(axis=0), -margins, np.zeros(30), bounds=(-1, 1)).fun
    fit = logit("y ~ x + b", data)
    assert bool(fit.separated) == (gain > 1e-7)
    # The likelihood is nearly flat, and far from the parabola that Wald's interval assumes.
    if not fit.separated:
        for limit in fit.table("profile").loc[2, ["ci_low", "ci_high"]]:
            held = minimize(
                lambda c, b: 2 * np.logaddexp(0, -margins @ [*c, b]).sum(), [0, 0], limit
            )
            assert held.fun - fit.deviance == pytest.approx(ndtri(0.975) ** 2, rel=1e-5)


def test_a_strong_effect_is_not_separation():
    x = np.arange(200.0)
    y = x >= 100
    y[[99, 100]] = y[[100, 99]]
    assert np.isfinite(logit("y ~ x", pd.DataFrame({"x": x, "y": y})).table().p).all()


def test_multinomial_separation_names_the_class(study):
    study.loc[(study.site == "south") & (study.grade == "c"), "grade"] = "b"
    with pytest.warns(SeparationWarning, match=r"c:site\[T.south\]"):
        fit = logit("grade ~ site + age", study)
    assert fit.separated == ["c:site[T.south]"]


def test_firth_adds_a_half_to_each_cell_of_a_table():
    cells = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [9, 4, 0, 6]})
    fit = logit("y ~ x", cells, weights="n", firth=True)
    assert_allclose(fit.coef, np.log([4.5 / 9.5, 6.5 / 0.5 * 9.5 / 4.5]))


def test_firth_limits_on_completely_separated_rows():
    x = np.arange(8.0)
    features, y = np.column_stack([np.ones(8), x]), x > 3

    def loss(coef):
        p = expit(log_odds := features @ coef)
        information = features.T * (p * expit(-log_odds)) @ features
        return (np.logaddexp(0, log_odds) - y * log_odds).sum() - np.linalg.slogdet(information)[
            1
        ] / 2

    fit = logit("y ~ x", pd.DataFrame({"x": x, "y": y}), firth=True)
    assert_allclose(fit.coef, minimize(loss, [0, 0], tol=1e-10).x, rtol=1e-5)
    for slope in fit.table().loc[1, ["ci_low", "ci_high"]]:
        least = min(loss([intercept, slope]) for intercept in np.arange(-40, 5, 0.01))
        assert 2 * (least - loss(fit.coef)) == pytest.approx(ndtri(0.975) ** 2, abs=1e-3)


def test_multinomial_profile_limits(study):
    fit = logit("grade ~ dose", study)
    table, own = fit.table("profile"), pd.get_dummies(study.grade).to_numpy()

    def deviance(others, place, value):
        coef = np.insert(others, place, value).reshape(2, 2)
        scores = np.column_stack([np.zeros(400), coef[:, 0] + np.outer(study.dose, coef[:, 1])])
        return -2 * log_softmax(scores, axis=1)[own].sum()

    for place, limit in enumerate(table.ci_high):
        held = minimize(deviance, np.delete(fit.coef, place), (place, limit))
        assert held.fun - fit.deviance == pytest.approx(ndtri(0.975) ** 2, rel=1e-6)


def test_multinomial_baseline_can_be_chosen(study):
    first, other = (logit(f"{y} ~ age", study) for y in ("grade", "C(grade, ref='b')"))
    assert other.terms[:2] == ["a:Intercept", "a:age"]
    assert_allclose(other.coef[:2], -first.coef[:2])
    assert "baseline b" in other.summary()


@pytest.mark.parametrize("cluster", [False, True])
def test_multinomial_sandwich(study, cluster):
    fit = logit("grade ~ age", study, cov="HC1", cluster="ward" if cluster else None)
    errors = (pd.get_dummies(study.grade) - fit.predict()).to_numpy(float)
    scores = np.column_stack([errors[:, k] * x for k in (1, 2) for x in (1, study.age)])
    scale = 400 / 396
    if cluster:
        scores = pd.DataFrame(scores).groupby(study.ward).sum().to_numpy()
        scale = 40 / 39 * 399 / 396
    bread = logit("grade ~ age", study).covariance
    assert_allclose(fit.covariance, scale * bread @ scores.T @ scores @ bread)


def test_intervals_cover_95_percent():
    rng = np.random.default_rng(1)
    n, runs, truth = 300, 200, np.array([-0.5, 0.7, 0.6])
    data = pd.DataFrame({"x": rng.normal(size=n), "g": rng.integers(0, 2, n)})
    risks = [expit(truth[0] + truth[1] * data.x + truth[2] * g) for g in (data.g, 0, 1)]
    effects = [truth[1] * (risks[0] * (1 - risks[0])).mean(), (risks[2] - risks[1]).mean()]
    hits = []
    for _ in range(runs):
        fit = logit("y ~ x + g", data.assign(y=rng.random(n) < risks[0]))
        for table, true in (fit.table(), truth), (fit.marginal_effects(), effects):
            hits += list((table.ci_low < true) & (true < table.ci_high))
    assert np.mean(hits) == pytest.approx(0.95, abs=0.02)
    assert_allclose(np.reshape(hits, (runs, -1)).mean(axis=0), 0.95, atol=0.045)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ age", {"cov": "HC2"}, "no `cov` option"),
        ("y ~ age", {"cov": "HC3", "cluster": "ward"}, "does not go with"),
        ("y ~ age", {"firth": True, "cov": "HC0"}, "does not go with"),
        ("y ~ age", {"cluster": np.zeros(400)}, "two clusters"),
        ("y ~ age", {"weights": "doze"}, "Did you mean 'dose'"),
        ("y ~ age", {"weights": "site"}, "holds text"),
        ("y ~ age", {"weights": np.ones(3)}, "400 rows"),
        ("y ~ age", {"weights": -np.ones(400)}, "-1 at row 0"),
        ("y ~ age", {"weights": np.zeros(400)}, "No row is left"),
        ("y ~ age", {"weights": pd.Series(np.arange(400.0))[::-1]}, "another order"),
        ("y ~ age", {"event": 2}, "no class '2'"),
        ("y ~ age", {"trials": np.ones(400), "event": 1}, "`event` does not go"),
        ("ward ~ age", {"trials": "smoke"}, "out of"),
        ("cbind(y, smoke) ~ age", {"trials": "ward"}, "not both"),
        ("dose ~ age", {}, "A target holds classes"),
        ("age > 0 ~ dose", {}, "only one class"),
        ("grade ~ age", {"firth": True}, "two classes"),
        ("grade ~ age", {"cov": "HC3"}, "two classes"),
        ("grade ~ age", {"offset": "dose"}, "two classes"),
        ("grade ~ age", {"event": "b"}, "grade == 'b'"),
    ],
)
def test_options_that_cannot_work_are_refused(study, formula, options, message):
    with pytest.raises(InputError, match=message):
        logit(formula, study, **options)
