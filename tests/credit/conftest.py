from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from export.conftest import database, duckdb, onnx, pmml, postgres, sqlite  # noqa: F401

from oddsmith import Scorecard


class Book(NamedTuple):
    X: pd.DataFrame
    bad: np.ndarray
    dates: pd.Series


def make_book(n_rows, seed):
    """Risk falls with income, has a valley in age, and is high where income is missing."""
    rng = np.random.default_rng(seed)
    income, age = rng.lognormal(8, 0.5, n_rows).round(2), rng.integers(18, 80, n_rows)
    arrears = rng.poisson(0.7, n_rows).astype(float)
    homes = np.array(["owns", "rents", "parents", "it's <b>&", *"pqrstu"], object)
    home = rng.choice(homes, n_rows, p=[0.4, 0.3, 0.15, 0.132, *[0.003] * 6])
    has_phone, no_income, no_file = rng.random((3, n_rows)) < [[0.6], [0.06], [0.05]]
    log_odds = -1.4 - 1.2 * (np.log(income) - 8) + ((age - 55) / 30) ** 2 - 0.5 + no_income
    log_odds += 0.5 * arrears + 0.8 * (home == "rents") - 0.7 * has_phone - 1.5 * no_file
    X = pd.DataFrame(
        {
            "income": np.where(no_income, np.nan, income),
            "age": age,
            "arrears": np.where(no_file, -999, arrears),
            "home": np.where(rng.random(n_rows) < 0.03, None, home),
            "has_phone": has_phone,
            "noise": rng.random(n_rows),
        }
    )
    dates = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 365, n_rows), "D")
    return Book(X, (rng.logistic(size=n_rows) < log_odds).astype(int), pd.Series(dates))


@pytest.fixture(scope="session")
def book():
    return make_book(4000, 0)


@pytest.fixture(scope="session")
def later():
    return make_book(1500, 1)


@pytest.fixture
def card(book):
    return Scorecard(special={"arrears": [-999, -888]}).fit(book.X, book.bad)


def _holds(label, value):
    """Whether a value lies in a bin, going by the printed label alone."""
    if pd.isna(value) or label == "(missing)":
        return pd.isna(value) and label == "(missing)"
    if label.endswith(" (special)"):
        return value == float(label.split()[0])
    if isinstance(value, str | bool):
        return str(value) in label.split(" | ")
    words = label.split()
    low = -np.inf if words[0] == "<" else float(words[-1] if words[0] == ">=" else words[0])
    return low <= value < (np.inf if words[0] == ">=" else float(words[-1])) and value > -888


@pytest.fixture(scope="session")
def by_hand():
    """Look each row up in the printed table, as a clerk would. Gives a frame of `what`."""

    def look_up(table, X, what="points"):
        found = {}
        for name, bins in table.groupby("variable", sort=False):
            rows, worst = list(zip(bins["bin"], bins[what], strict=True)), bins["woe"].idxmin()
            found[name] = [
                next((each for label, each in rows if _holds(label, value)), bins[what][worst])
                for value in X[name].tolist()
            ]
        return pd.DataFrame(found)

    return look_up
