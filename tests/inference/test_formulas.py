import re

import formulaic
import numpy as np
import pandas as pd
import patsy
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from numpy.testing import assert_allclose

from oddsmith import CollinearityWarning, InputError, logit
from oddsmith.inference.formula.syntax import parse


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
        ("y ~ age + (]", "brackets"),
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


@pytest.mark.parametrize(
    "right",
    [
        "(a + b + c)**2 - a:b",
        "a * b * c - a:b:c - 1",
        "a / b / c",
        "a / (b + c)",
        "(a + b) / c",
        "a:b * c",
        "a * b / c",
        "a + b:(c + a) + 0",
        "0 + a + 1",
        "a - 0",
        "a - 1 + b - a",
    ],
)
def test_operators_expand_as_in_patsy(right):
    formula = parse(f"y ~ {right}", list("yabc"))
    found = {frozenset(atom.key for atom in term) for term in formula.terms}
    terms = patsy.ModelDesc.from_formula(right).rhs_termlist
    expected = {frozenset(factor.code for factor in term.factors) for term in terms}
    assert found | ({frozenset()} if formula.has_intercept else set()) == expected


@pytest.mark.parametrize("name", ["age (years)", "age in years", "old?"])
def test_a_bare_awkward_name_is_shown_in_backticks(study, name):
    with pytest.raises(InputError, match=re.escape(f"backticks: `{name}`")):
        logit(f"y ~ dose + {name}", study.rename(columns={"age": name}))


def test_dot_refuses_a_column_of_names(study):
    with pytest.raises(InputError, match="'name' has a different value in nearly every row"):
        logit("y ~ .", study[["y", "age"]].assign(name=[f"person {n}" for n in range(400)]))


def test_types_that_narwhals_does_not_name_are_read_as_their_plain_twins(study):
    days = np.where(np.arange(400) < 5, np.nan, (study.age * 9).round())
    dates = pd.Series(pd.to_datetime(days, unit="D"))
    whole = pa.array(pd.array(days, "Int64"))
    expected = logit("y ~ x", study.assign(x=days)).coef
    for data, unit in [
        (study.assign(x=dates.dt.date), 1),
        (pa.table({"y": study.y, "x": pa.array(dates).cast(pa.date64())}), 1),
        (pa.table({"y": study.y, "x": pc.add(pc.multiply(whole, 2**50), 1)}), 2**50),
        (pl.DataFrame({"y": study.y, "x": pl.Series(whole).cast(pl.Int128)}), 1),
    ]:
        assert_allclose(logit("y ~ x", data).coef * [1, unit], expected)
