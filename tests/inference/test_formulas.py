import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from oddsmith import CollinearityWarning, InputError, logit


@pytest.mark.parametrize(
    "right",
    [
        "bs(age, df=5, include_intercept=True) - 1",
        "cr(age, df=4, constraints='center') + cc(dose, df=3, constraints='center')",
        "0 + cr(age, knots=[45, 55])",
        "np.log(dose) * C(site, contr.treatment('north')) + {age ** 2}",
        "C(site, Diff) + C(ward % 3, Poly) + center(age) + standardize(dose)",
        "np.where(age > 50, age, 0) + np.clip(dose, 2, 5) + I(dose - dose.mean()) + Q('smoke')",
    ],
)
def test_features_are_formulaics(study, right):
    features = formulaic.model_matrix(right, study).to_numpy(float)
    plain = pd.DataFrame(features).add_prefix("x").assign(y=study.y)
    assert_allclose(logit(f"y ~ {right}", study).coef, logit("y ~ 0 + .", plain).coef, rtol=1e-8)


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas, pa.table])
def test_tables_come_back_in_the_library_of_the_data(study, convert):
    study.loc[:4, "site"], study.loc[3:9, "age"] = None, np.nan
    data = convert(study)
    fit = logit("y ~ age * site + C(smoke)", data, cluster="ward")
    assert (fit.n, fit.n_dropped) == (390, 10)
    expected = logit("y ~ age * site + C(smoke)", study[10:], cluster="ward")
    assert_allclose(fit.table()["se"], expected.table().se)
    for table in fit.table(), fit.marginal_effects(), fit.predict(data, interval=True):
        assert type(table) is type(data)
    assert np.isnan(fit.predict(data)).tolist() == [True] * 10 + [False] * 390


def test_levels_are_sorted_unless_their_order_is_declared(study):
    assert logit("y ~ site", study).terms[1:] == ["site[T.north]", "site[T.south]"]
    order = ["unused", "south", "north", "east"]
    declared = study.assign(site=pd.Categorical(study.site, order))
    enum = pl.from_pandas(study).cast({"site": pl.Enum(order)})
    for data in declared, enum:
        assert logit("y ~ site", data).terms[1:] == ["site[T.north]", "site[T.east]"]


def test_awkward_names(study):
    names = {"age": "age (years)", "dose": "dose.mg", "smoke": "class", "y": "is ~ ill"}
    formula = "`is ~ ill` ~ `age (years)` + log(`age (years)`) + I(dose.mg^2) + I(class == 1)"
    expected = logit("y ~ age + log(age) + I(dose * dose) + smoke", study)
    assert_allclose(logit(formula, study.rename(columns=names)).coef, expected.coef)


def test_dot_leaves_out_the_columns_with_another_role(study):
    data = study[["y", "age", "dose", "ward", "smoke"]].assign(w=2.0, n=1, shift=0.1)
    fit = logit(
        "y ~ . - smoke + offset(log(dose))",
        data,
        weights="w",
        trials="n",
        offset="shift",
        cluster="ward",
    )
    assert fit.terms == ["Intercept", "age"]


def test_a_slope_for_each_level_survives_another_interaction(study):
    """R takes `age:dose` to contain `age`, and leaves the first site without a slope."""
    assert "age:site[east]" in logit("y ~ age:dose + age:site", study).terms


def test_later_collinear_columns_are_dropped_and_named(study):
    study["south"] = (study.site == "south") * 1.0
    study["constant"] = 7.0
    with pytest.warns(CollinearityWarning, match="'south' and 'constant'"):
        fit = logit("y ~ site + south + constant + age", study)
    assert fit.aliased == ["south", "constant"]
    assert "collinear" in fit.summary()
    assert_allclose(fit.coef, logit("y ~ site + age", study).coef)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ age + smokes", r"Did you mean 'smoke'\?\n  y ~ age \+ smokes\n {12}\^{6}$"),
        ("y ~ . - wart", "Did you mean 'ward'"),
        ("yy ~ log(age)", "Did you mean 'y'"),
        ("y ~ age + * dose", r"broken.*\n.*\n {10}\^$"),
        ("y ~ age + log(dose", r"closing \) is missing.\n.*\n {12}\^$"),
        ("y ~ age + `dose", "never closed"),
        ("age + dose", "one ~"),
        ("y ~ age^2", r"I\(age\^2\)"),
        ("y ~ 2:age", r"inside I\(\)"),
        ("y ~ age + (1 | ward)", "Random effects"),
        ("y ~ y + age", "also be a predictor"),
        ("y + smoke ~ age", "cbind"),
        ("y ~ age:offset(dose)", "interaction"),
        ("y ~ log(site)", "holds text"),
        ("y ~ I(site == 'nort')", "Did you mean 'north'"),
        ("y ~ I(site > 'a')", "only with =="),
        ("y ~ C(site, Treatment('west'))", "no level 'west'"),
        ("y ~ factor(site, levels=c('east', 'north'))", "leaves out 'south'"),
        ("y ~ relevel(factor(smoke), ref=1)", "position"),
        ("y ~ C(age > 0)", "always"),
        ("y ~ ns(age, dof=3)", "dof"),
        ("y ~ ns(smoke, 4)", "knots"),
        ("y ~ poly(smoke, 2)", "distinct"),
        ("y ~ log(smoke)", "no finite value at row"),
        ("y ~ I(__import__('os').getcwd())", "cannot be used"),
        ("y ~ I([a for a in age])", "cannot"),
        ("y ~ I(" + "-" * 200 + "age)", "nested"),
        ("y ~ I(" + "age + " * 2000 + "1)", "nested"),
        ("y ~ (.)^30", "expands"),
        ("y ~ C(dose):C(ward)", "limit"),
        ("y ~ 0", "no coefficient"),
    ],
    ids=lambda value: value[:30],
)
def test_mistakes_are_named(study, formula, message):
    with pytest.raises(InputError, match=message):
        logit(formula, study)


def test_a_fault_is_placed_by_its_row_in_the_data(study):
    study.loc[:9, "age"], study.loc[25, "dose"] = np.nan, -1.0
    with pytest.raises(InputError, match=r"log\(dose\).* row 25, where 'dose' is -1"):
        logit("y ~ age + log(dose)", study)
    study.loc[30, "age"] = np.inf
    with pytest.raises(InputError, match="'age' is inf at row 30"):
        logit("y ~ age", study)
