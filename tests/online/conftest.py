import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def clicks():
    """12,000 rows, so that a file of them runs on past the rows that settle its types."""
    rng, n = np.random.default_rng(0), 12_000
    site, ad = rng.integers(6, size=n), rng.zipf(1.3, n) % 500
    views, price = np.exp(rng.normal(3, 3, n)).astype(int), rng.normal(size=n)
    log_odds = -2 + rng.normal(size=500)[ad] + 0.3 * np.log1p(views) + price * (site % 2)
    return pl.DataFrame(
        {
            "click": (rng.logistic(size=n) < log_odds).astype(int),
            "site": pl.Series([f"site {each}" for each in site]).scatter(range(3, n, 17), None),
            "ad": [f"{each:x}z" for each in ad],
            "views": pl.Series(views).scatter(range(0, n, 11), None),
            "price": price,
            "mobile": rng.random(n) < 0.4,
        }
    )


@pytest.fixture
def X(clicks):
    return clicks[:1500].drop("click")


@pytest.fixture
def y(clicks):
    return clicks[:1500]["click"].to_numpy()
