from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from oddsmith.encoding.columns import columns_of
from oddsmith.encoding.learning import learn_encoder
from oddsmith.model.model import Model

CREDIT = Path(__file__).parents[2] / "examples" / "german_credit.csv"


class Case(NamedTuple):
    """A Model with scikit-learn's coefficients, and scikit-learn's probabilities for new rows."""

    model: Model
    rows: pd.DataFrame
    y: pd.Series
    chances: np.ndarray


def fit_case(target, columns=None):
    data = pd.read_csv(CREDIT)
    X, y = data[columns] if columns else data.drop(columns=target), data[target]
    encoder, _ = learn_encoder(columns_of(X), missing="indicator")
    features = encoder.encode(X).matrix.to_array()
    peer = LogisticRegression(C=0.3, solver="newton-cholesky").fit(features[:600], y[:600])
    numbers = features[:600, : encoder.n_numbers]
    model = Model(
        encoder,
        peer.classes_,
        peer.coef_,
        peer.intercept_,
        0.5,
        target,
        numbers.mean(0),
        numbers.std(0),
    )
    return Case(model, data[600:], y[600:], peer.predict_proba(features[600:]))


@pytest.fixture(scope="session")
def risk():
    return fit_case("risk")


@pytest.fixture(scope="session")
def weaker_risk():
    return fit_case("risk", ["age", "purpose"])


@pytest.fixture(scope="session")
def housing():
    """Three classes."""
    return fit_case("housing")
