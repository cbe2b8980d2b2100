import csv
import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from scipy.stats import chi2

import oddsmith
from oddsmith import InputError, logit
from oddsmith.encoding.expressions import FUNCTIONS, Call, Column, evaluate
from oddsmith.inference import slopes
from oddsmith.inference.held import frame_of, frame_source

CURVED = " ~ age * site + I(age^2 / 100) + ns(dose, 2):smoke + smoke + log(dose)"


def averaged(fit, data, changes):
    """Mean predictions at any coefficients, from the features alone."""
    features = fit.model_.encoder.encode(data.assign(**changes)).matrix.to_array()
    features = np.column_stack([features, np.ones(len(data))])[:, fit._estimates.places]

    def at(coef):
        scores = features @ coef.reshape(-1, features.shape[1]).T
        risks = softmax(np.column_stack([np.zeros(len(data)), scores]), axis=1).mean(axis=0)
        return risks[len(risks) == 2 :]

    return at


def by_differences(fit, quantity):
    """A quantity and its delta-method error, with numerical derivatives."""
    steps = np.diag(1e-5 * np.sqrt(fit.covariance.diagonal()))
    rates = np.array(
        [(quantity(fit.coef + s) - quantity(fit.coef - s)) / 2 / s.max() for s in steps]
    )
    return np.column_stack(
        [quantity(fit.coef), np.sqrt((rates.T @ fit.covariance @ rates).diagonal())]
    )


@pytest.mark.parametrize("target", ["y", "grade"])
@pytest.mark.parametrize(
    ("variable", "contrast", "high", "low", "step"),
    [
        ("age", "slope", lambda d: d.age + 1e-3, lambda d: d.age - 1e-3, 2e-3),
        ("dose", "slope", lambda d: d.dose + 1e-3, lambda d: d.dose - 1e-3, 2e-3),
        ("smoke", "1 vs 0", 1, 0, 1),
        ("site", "south vs east", "south", "east", 1),
    ],
)
def test_effects_pass_through_every_term(study, target, variable, contrast, high, low, step):
    fit = logit(target + CURVED, study, cov="HC0")
    above, below = (averaged(fit, study, {variable: value}) for value in (high, low))
    expected = by_differences(fit, lambda coef: (above(coef) - below(coef)) / step)
    effects = fit.marginal_effects().query("variable == @variable and contrast == @contrast")
    assert_allclose(effects[["effect", "se"]], expected, rtol=1e-4)


@pytest.mark.parametrize("function", sorted(slopes._PARTIALS))
def test_each_derivative(function):
    others = [Call("sqrt", (Column("x"),)), 0.2][: FUNCTIONS[function][1] - 1]
    expression = Call(function, (Column("x"), *others))
    at, above, below = (
        frame_source(frame_of(pd.DataFrame({"x": np.array([0.3, 1.2, 5.0]) + step})))
        for step in (0, 1e-6, -1e-6)
    )
    expected = (evaluate(expression, above) - evaluate(expression, below)) / 2e-6
    assert_allclose(slopes._slope(expression, "x", at), expected, rtol=1e-5)


def test_a_step_is_not_reported_as_no_effect(study):
    fit = logit("y ~ I(age > 50)", study)
    (effect,) = fit.marginal_effects().itertuples()
    raised = fit.predict(study.assign(age=study.age + 1)) - fit.predict()
    assert (effect.contrast, effect.effect) == ("+1", pytest.approx(raised.mean()))


def test_risks_of_one_factor_are_those_of_its_table(study):
    fit = logit("y ~ smoke", study)
    risks, sizes = study.groupby("smoke").y.agg(["mean", "size"]).to_numpy().T
    variances = risks * (1 - risks) / sizes
    assert_allclose(fit.adjusted_risks("smoke")[["risk", "se"]].T, [risks, np.sqrt(variances)])
    difference = fit.risk_differences("smoke").loc[0, ["risk_difference", "se"]]
    assert difference.tolist() == pytest.approx([risks[1] - risks[0], np.sqrt(variances.sum())])
    margins = np.array([0, -1, 1]) * 1.959963984540054 * np.sqrt((variances / risks**2).sum())
    ratio = fit.risk_ratios("smoke")[["risk_ratio", "ci_low", "ci_high"]]
    assert_allclose(ratio, [risks[1] / risks[0] * np.exp(margins)])


def test_adjusted_risks_at_chosen_values(study):
    fit = logit("y" + CURVED, study)
    expected = [by_differences(fit, averaged(fit, study, {"age": age}))[0] for age in (40, 60)]
    assert_allclose(fit.adjusted_risks("age", at=[40, 60])[["risk", "se"]], expected, rtol=1e-6)
    for arguments, message in [
        (["age"], "at="),
        (["sight"], "Did you mean 'site'"),
        (["site", ["west"]], "no 'site' level 'west'"),
    ]:
        with pytest.raises(InputError, match=message):
            fit.adjusted_risks(*arguments)


@pytest.mark.parametrize("options", [{}, {"firth": True}, {"cluster": "ward"}])
def test_crude_ratios_come_from_the_same_rows(study, options):
    study.loc[:49, "age"] = np.nan
    fit = logit("y ~ age + site", study, **options)
    table, columns = fit.crude_and_adjusted(), ["odds_ratio", "odds_ratio_low", "p"]
    alone = [logit(f"y ~ {term}", study[50:], **options).table()[1:] for term in ("age", "site")]
    assert_allclose(table[[f"crude_{name}" for name in columns]], pd.concat(alone)[columns])
    assert_allclose(table[[f"adjusted_{name}" for name in columns]], fit.table()[columns][1:])


@pytest.mark.parametrize("target", ["y", "grade"])
def test_nested_fits(study, target):
    small, large = (logit(f"{target} ~ {x}", study) for x in ("age", "ns(age, 3) + site"))
    rise, df = small.deviance - large.deviance, len(large.terms) - len(small.terms)
    assert (
        large.lr_test(small) == small.lr_test(large) == pytest.approx((rise, df, chi2.sf(rise, df)))
    )
    without_site = logit(f"{target} ~ ns(age, 3)", study)
    assert large.drop1().statistic[1] == pytest.approx(without_site.deviance - large.deviance)


def test_fits_that_cannot_be_compared_are_refused(study):
    small = logit("y ~ age", study)
    gaps = study.assign(dose=study.dose.where(study.index > 5))
    for other, message in [
        (logit("y ~ age + dose", gaps), r"different rows \(400 and 394\).*missing"),
        (logit("smoke ~ age + dose", study), "targets"),
        (logit("y ~ dose + site", study), "not nested"),
        (logit("y ~ age + site + offset(dose / 9)", study), "not nested"),
        (logit("y ~ age + dose", study, cluster="ward"), "wald_test"),
        (logit("y ~ age + dose", study, firth=True), "penalties"),
    ]:
        with pytest.raises(InputError, match=message):
            small.lr_test(other)


def test_wald_tests(study):
    fit = logit("y ~ age * smoke + site", study, cov="HC3")
    lines = np.array([[0, 0, 0, 1, -1, 0], [0, 2, -1, 0, 0, 1.0]])
    gaps = lines @ fit.coef - [0, 0.5]
    statistic = gaps @ np.linalg.solve(lines @ fit.covariance @ lines.T, gaps)
    expected = pytest.approx((statistic, 2, chi2.sf(statistic, 2)))
    assert (
        fit.wald_test("site[T.north] = site[T.south], 2*age + age:smoke = smoke + .5") == expected
    )
    assert fit.wald_test(lines, [0, 0.5]) == expected
    assert fit.wald_test("age").p == pytest.approx(fit.table().p[1])
    both = fit.wald_test("site[T.north] = site[T.south] = 0")
    assert fit.drop1("wald").statistic[0] == pytest.approx(both.statistic)
    for text, message in ("aeg = 0", "'age'"), ("age, 2*age", "follows"), ("age =", "breaks off"):
        with pytest.raises(InputError, match=message):
            fit.wald_test(text)
    for refused in fit.drop1, lambda: fit.table("profile"):
        with pytest.raises(InputError, match="robust"):
            refused()


def test_variance_inflation(study):
    study["related"] = study.age + 4 * study.dose + 9 * (study.site == "east")
    fit = logit("y ~ age + related + site", study)
    covariance = fit.covariance[1:, 1:]
    det = np.linalg.det
    expected = [
        det(covariance[np.ix_(own, own)]) * det(covariance[np.ix_(rest, rest)]) / det(covariance)
        for own, rest in [([0], [1, 2, 3]), ([1], [0, 2, 3]), ([2, 3], [0, 1])]
    ]
    assert_allclose(fit.vif().vif, expected)
    assert fit.events_per_parameter == study.y.value_counts().min() / 4


def test_multinomial_intervals_of_one_factor(study):
    predicted = logit("grade ~ site", study).predict(
        pd.DataFrame({"site": ["east"]}), interval=True
    )
    east = study.grade[study.site == "east"]
    for grade, size in east.value_counts().items():
        others = len(east) - size
        margins = np.array([0, -1, 1]) * 1.959963984540054 * np.sqrt(1 / size + 1 / others)
        assert_allclose(
            predicted.filter(regex=f"_{grade}$"), [expit(np.log(size / others) + margins)]
        )


@pytest.mark.parametrize("right", ["site", "age:site", "C(site, Sum)"])
def test_an_unseen_level_is_refused(study, right):
    fit = logit(f"y ~ {right}", study)
    study.loc[0, "site"], study.loc[7, "site"] = None, "west"
    with pytest.raises(InputError, match="'site' holds 'west' at row 7"):
        fit.predict(study)
    with pytest.raises(InputError, match="lacks 'site'"):
        fit.predict(study[["age"]])


def test_an_offset_cannot_be_forgotten(study):
    shift = study.dose.to_numpy() / 4
    fit = logit("y ~ age", study, offset=shift)
    expected = expit(fit.coef[0] + fit.coef[1] * study.age + shift)
    assert_allclose(fit.predict(study, offset=shift), expected)
    for score in fit.predict, fit.model_.log_odds:
        with pytest.raises(InputError, match="lacks 'offset'"):
            score(study)
    with pytest.raises(InputError, match="only for a model"):
        logit("y ~ age", study).predict(study, offset=shift)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y" + CURVED, {"cluster": "ward", "offset": "dose"}),
        ("grade ~ poly(age, 2) + I(site == 'east')", {}),
        ("y ~ age + site", {"firth": True}),
        ("y ~ 1", {}),
    ],
)
def test_a_saved_result_keeps_its_summary_and_predictions(study, tmp_path, formula, options):
    fit = logit(formula, study, **options)
    fit.save(path := tmp_path / "model.json")
    for copy in oddsmith.load(path), pickle.loads(pickle.dumps(fit)):
        assert copy.summary() == fit.summary()
        assert copy.table().equals(fit.table())
        assert_array_equal(copy.predict(study, interval=True), fit.predict(study, interval=True))
    assert path.read_text().count("\n") < len(study) + len(fit.terms) ** 2
    with pytest.raises(InputError, match="needs the rows"):
        oddsmith.load(path).residuals()


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file["encoder"]["terms"][0]["parts"][0]["of"].update(function="eval"),
        lambda file: file["encoder"]["terms"][0]["parts"][0].update(of="__import__('os')"),
        lambda file: file["details"].update(library="os"),
        lambda file: file["details"]["estimates"].update(places=[0, 9]),
        lambda file: file["details"]["estimates"].update(centred_covariance=[[1.0], [1.0, 2.0]]),
    ],
)
def test_a_damaged_file_is_refused(study, tmp_path, damage):
    logit("y ~ log(dose)", study).save(path := tmp_path / "model.json")
    damage(contents := json.loads(path.read_text()))
    path.write_text(json.dumps(contents))
    with pytest.raises(InputError, match="not a whole oddsmith model"):
        oddsmith.load(path)


def test_names_stay_text_in_every_output(study):
    level = "<script>|$5_%$\x1b"
    data = study.assign(site=study.site.replace("south", "z" + level)).rename(columns={"age": "=a"})
    fit = logit("y ~ `=a` + site", data)
    assert "<script>" not in fit.summary()._repr_html_()
    assert "\x1b" not in fit.summary()
    assert r"z\<script>\|\$5\_%\$" in fit.to_markdown()
    assert r"z\textless{}script\textgreater{}\textbar{}\$5\_\%\$" in fit.to_latex()
    rows = list(csv.DictReader(fit.to_csv().split("\n")))
    assert rows[1]["term"] == "'=a"
    assert [float(row["coef"]) for row in rows] == fit.coef.tolist()
    assert fit.plot()._repr_png_().startswith(b"\x89PNG")


def test_plots_show_the_tables(study):
    fit = logit("y ~ age + site", study)
    figure, table = fit.plot(), fit.table()[1:]
    assert_allclose(figure.axes[0].lines[1].get_xdata(), table.odds_ratio)
    captions = {"age", "site (north vs east)", "site (south vs east)"}
    assert captions <= {text.get_text() for text in figure.findobj(Text)}
    ages, risks = fit.plot_risk("age").axes[0].lines[0].get_data()
    assert risks[9] == pytest.approx(fit.predict(study.assign(age=ages[9])).mean())
    points = fit.plot_risk("site").axes[0].lines[0].get_ydata()
    assert_allclose(points, fit.adjusted_risks("site").risk)


def test_a_paper_is_told_each_baseline_and_where_rows_were_lost(study):
    study.loc[:4, "site"], study.loc[3:9, "age"] = None, np.nan
    fit = logit('y ~ age * C(site, ref="north")', study)
    assert re.search(r"Missing +age \(7\), site \(5\)\nBaselines +site = north\n", fit.summary())
    table = fit.to_markdown(fit.crude_and_adjusted(level=0.9), level=0.9)
    assert "| 90% CI |" in table and "| site (east vs north) |" in table
    assert r"age $\times$ site (south vs north) &" in fit.to_latex()
