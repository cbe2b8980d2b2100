import io

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression as Peer

import oddsmith


def test_an_exact_fit_uses_the_same_features(X, y):
    options = {"bits": 12, "interactions": [("site", "price")]}
    exact = oddsmith.LogisticRegression(C=0.3, **options).fit(X, y)
    encoder = oddsmith.OnlineLogisticRegression(**options).fit(X, y).model_.encoder
    assert exact.model_.encoder == encoder
    features = encoder.encode(X).matrix.sparse.merged().to_scipy()
    peer = Peer(C=0.3, solver="newton-cg", tol=1e-10).fit(features, y)
    np.testing.assert_allclose(exact.predict_proba(X), peer.predict_proba(features), atol=1e-3)
    with pytest.raises(oddsmith.InputError, match="'standardize' cannot apply"):
        oddsmith.LogisticRegression(bits=12, standardize=True).fit(X, y)


def test_the_scorer_takes_more_than_two_classes(X):
    X, y = X[:200].drop("site"), X[:200]["site"].fill_null("none")
    model = oddsmith.LogisticRegression(bits=8).fit(X, y)
    scores = [list(each.values()) for each in map(model.scorer(), X.to_dicts())]
    np.testing.assert_allclose(scores, model.predict_proba(X), atol=1e-12)


def test_fit_hashes_a_file(cli, clicks, X, y, tmp_path):
    data, model = tmp_path / "clicks.csv", tmp_path / "model.json"
    clicks[: len(y)].with_columns(pl.col("site").str.to_titlecase()).write_csv(data)
    options = "--bits", 12, "--interactions", "site:price", "-C", 0.3
    assert cli("fit", data, "--target", "click", *options, "-o", model).code == 0
    clicks[: len(y)].with_columns(pl.col("site").str.to_uppercase()).write_csv(data)
    scored = pl.read_csv(io.StringIO(cli("predict", model, data).out))
    exact = oddsmith.LogisticRegression(C=0.3, bits=12, interactions=["site:price"]).fit(X, y)
    np.testing.assert_allclose(scored["probability"], exact.predict_proba(X)[:, 1], atol=1e-3)
