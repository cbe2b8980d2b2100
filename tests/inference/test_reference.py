"""Every glm, Firth and multinomial result from R, with the formula typed as it was in R."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import oddsmith

GLM = [
    *(f"birthwt_{kind}" for kind in ("factor", "interaction", "numeric", "offset", "weights")),
    *("birthwt_fractional_weights", "default", "esoph_grouped", "german_credit"),
    *("menarche_grouped", "ohio_cluster", "saheart", "titanic"),
]
close = partial(assert_allclose, rtol=1e-8)


def as_in_r(name):
    return "(Intercept)" if name == "Intercept" else name.replace("[T.", "").replace("]", "")


def load(shared, name):
    """R's results, and a function that fits the same model."""
    r = json.loads((shared / "reference" / f"{name}.json").read_text())
    data = pd.read_csv(shared / "reference" / r["dataset"])
    formula = r["formula"] + (f" + offset({r['offset']})" if r.get("offset") else "")
    weights = data.eval(r["weights"]) if r.get("weights") else None
    return r, partial(oddsmith.logit, formula, data, weights=weights)


@pytest.mark.parametrize("name", GLM)
def test_glm(shared, name):
    r, logit = load(shared, f"glm_{name}")
    fit = logit()
    table = fit.table()
    assert list(map(as_in_r, table.term)) == r["terms"]
    assert (fit.n, fit.n_dropped, fit.df_residual) == (r["n"], r["n_dropped"], r["df_residual"])
    for column in "coef", "se", "z":
        close(table[column], r[column])
    assert_allclose(table.p, r["p"], rtol=1e-6)
    close(table[["ci_low", "ci_high"]], r["ci_wald"])
    close(fit.predict()[:20], r["fitted_head"])
    close(np.square(fit.residuals("pearson")).sum(), r["pearson_chi2"])
    close(np.square(fit.residuals()).sum(), r["deviance"])
    for statistic in "deviance", "null_deviance", "loglik", "aic", "bic":
        if r[statistic] is not None:
            assert_allclose(getattr(fit, statistic), r[statistic], rtol=1e-12)
    if r.get("vcov"):
        close(fit.covariance, r["vcov"])
    close(fit.table(ci="profile")[["ci_low", "ci_high"]], r["ci_profile"], rtol=1e-6)
    for kind, errors in r["robust_se"].items():
        close(logit(cov=kind).table().se, errors)


@pytest.mark.parametrize("name", ["ohio_cluster", "titanic"])
def test_clustered_errors(shared, name):
    r, logit = load(shared, f"glm_{name}")
    close(logit(cluster=r["cluster_se"]["column"]).table().se, r["cluster_se"]["HC1_cadjust"])


@pytest.mark.parametrize("name", ["birthwt_numeric", "default", "ohio_cluster", "saheart"])
def test_marginal_effects(shared, name):
    r, logit = load(shared, f"glm_{name}")
    effects = logit().marginal_effects()
    close(effects.effect, r["ame"]["discrete"]["effect"])
    close(effects.se, r["ame"]["discrete"]["se"])


@pytest.mark.parametrize("name", ["birthwt", "sex2"])
def test_firth(shared, name):
    r, logit = load(shared, f"firth_{name}")
    fit = logit(firth=True)
    table = fit.table()
    close(table.coef, r["coef"])
    close(table.se, r["se_logistf"])
    close(table[["ci_low", "ci_high"]], r["ci_profile"], rtol=1e-6)
    close(table.p, r["p_profile"], rtol=1e-6)
    close(fit.predict()[:20], r["fitted_head"])
    close(fit.penalized_loglik, r["penalized_loglik"])
    close(fit.overall_test.statistic, 2 * (r["penalized_loglik"] - r["penalized_loglik_null"]))


@pytest.mark.parametrize("name", ["birthwt", "vehicle"])
def test_multinomial(shared, name):
    r, logit = load(shared, f"multinom_{name}")
    fit = logit()
    table = fit.table()
    assert table["class"].unique().tolist() == list(map(str, r["classes"][1:]))
    close(table.coef, np.ravel(r["coef_newton"]))
    close(table.se, np.ravel(r["se_newton"]))
    assert_allclose(fit.predict()[:20], r["fitted_head"], atol=1e-5)
    for statistic in "deviance", "loglik", "aic", "bic":
        close(getattr(fit, statistic), r[statistic])
