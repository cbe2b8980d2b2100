"""Formulas typed from R habit, against what R 4 gives for them. See from_r.R."""

import json
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, ndtri

import oddsmith

CASES = json.loads(Path(__file__).with_name("from_r.json").read_text())


@pytest.mark.parametrize("r", CASES, ids=lambda r: r["formula"].partition("~ ")[2][:40])
def test_formula(credit_file, r):
    data = pd.read_csv(credit_file)
    data.loc[[2, 49, 399], "age"] = np.nan
    data["year"] = 1980 + data.months / 2
    with pytest.warns(oddsmith.CollinearityWarning) if r["n_aliased"] else nullcontext():
        fit = oddsmith.logit(r["formula"], data)
    close = partial(assert_allclose, rtol=1e-8)
    assert len(fit.aliased) == r["n_aliased"]
    close(fit.coef, r["coef"])
    close(fit.table().se, r["se"])
    close([fit.deviance, fit.null_deviance], [r["deviance"], r["null_deviance"]])
    close(fit.leverage()[:3], r["leverage"])
    close(fit.cooks_distance()[:3], r["cook"])
    close(fit.residuals()[:3], r["residuals"])

    tests = fit.drop1()
    assert tests.df.tolist() == np.ravel(r["drop1_df"]).tolist()
    close(tests.statistic, r["drop1_statistic"], atol=1e-8)

    # Two of these lie outside the range of the data.
    new = data.iloc[[0, 1, 3]].assign(months=[2, 30, 80])
    margins = np.outer(r["link_se"], [0, -1, 1]) * ndtri(0.975)
    close(fit.predict(new, interval=True), expit(np.array(r["link"])[:, None] + margins))
