from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit


@pytest.fixture(scope="session")
def credit_file():
    return Path(__file__).parents[2] / "examples" / "german_credit.csv"


@pytest.fixture
def study():
    """400 simulated patients, with an outcome `y` that depends on most of their columns."""
    rng = np.random.default_rng(5)
    n = 400
    frame = pd.DataFrame(
        {
            "age": rng.normal(50, 10, n).round(1),
            "dose": rng.gamma(4, 1, n),
            "smoke": rng.integers(0, 2, n),
            "site": rng.choice(["north", "east", "south"], n),
            "ward": rng.integers(0, 40, n),
        }
    )
    log_odds = 0.05 * (frame.age - 50) + 0.8 * frame.smoke - 0.7 * (frame.site == "south")
    frame["y"] = (rng.random(n) < expit(log_odds - 0.3 * np.log(frame.dose))).astype(int)
    frame["grade"] = np.where(frame.y == 0, "a", rng.choice(["b", "c"], n))
    return frame
