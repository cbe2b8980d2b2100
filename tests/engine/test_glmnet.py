"""Paths against R's glmnet."""

import json

import numpy as np
import pandas as pd
import pytest
from oracle import dense, objective
from sklearn.datasets import load_svmlight_file

import oddsmith

NAMES = [
    "a9a",
    "birthwt_weights_offset",
    "german_credit",
    "khan_binary",
    "khan_multinomial",
    "saheart",
    "saheart_limits",
    "saheart_no_intercept",
    "saheart_penalty_factor",
    "sms_spam",
    "vehicle_multinomial",
]


def load(reference, folder):
    """R's model matrix, labels, weights and offset."""
    path = folder / reference["dataset"]
    if reference["read"]["format"] == "libsvm":
        X, y = load_svmlight_file(path, n_features=len(reference["terms"]), zero_based=False)
        return X, (y > 0).astype(int), None, None
    table = pd.read_csv(path, skipinitialspace=True)
    target, _, event = reference["formula"].split(" ~ ")[0].partition(" == ")
    y = table.pop(target)
    y = (y == int(event)).to_numpy(int) if event else pd.factorize(y, sort=True)[0]
    X = pd.get_dummies(table, prefix_sep="")[reference["terms"]].to_numpy(float)
    if reference["weights"]:
        return (
            X,
            y,
            table.eval(reference["weights"]).to_numpy(),
            table.eval(reference["offset"]).to_numpy(),
        )
    return X, y, None, None


@pytest.mark.parametrize("name", NAMES)
def test_every_path(shared, name):
    reference = json.loads((shared / "reference" / f"glmnet_{name}.json").read_text())
    X, y, weights, offset = load(reference, shared / "reference")
    total = len(y) if weights is None else weights.sum()
    for expected in reference["paths"]:
        options, ratio = expected["options"], expected["options"]["alpha"]
        factors = np.array(options.get("penalty.factor", np.ones(X.shape[1])), float)
        factors *= len(factors) / factors.sum()
        path = oddsmith.path(
            X,
            y,
            ratio,
            1 / (total * np.array(expected["lambda"])),
            sample_weight=weights,
            offset=offset,
            standardize=options["standardize"],
            fit_intercept=options["intercept"],
            penalty_factor=factors,
            bounds=(options.get("lower.limits"), options.get("upper.limits")),
            tol=1e-7,
        )
        scales, scaled = 1.0, X
        if options["standardize"]:
            centred = dense(X) - np.average(dense(X), axis=0, weights=weights)
            scales = np.sqrt(np.average(centred**2, axis=0, weights=weights))
            scaled = dense(X) / scales
        for point, C in enumerate(path.Cs):
            coef, intercept = path.coefs[point] * scales, path.intercepts[point]
            value = objective(scaled, y, coef, intercept, C, ratio, weights, offset, factors)
            assert value / total <= expected["objective"][point] + 1e-9
        np.testing.assert_allclose(path.deviance_explained, expected["dev_ratio"], atol=1e-6)

        # The lasso has many answers among collinear columns, or an even number of classes.
        is_multinomial = options["family"] == "multinomial"
        if ratio == 1 and (is_multinomial or name in ("a9a", "sms_spam")):
            continue
        slack = 1e-4 if is_multinomial and not options["standardize"] else 1e-5
        coefs = np.reshape(expected["coef"], path.coefs.shape)
        np.testing.assert_allclose(path.coefs, coefs, atol=slack, rtol=0)
        assert not path.coefs[coefs == 0].any()
