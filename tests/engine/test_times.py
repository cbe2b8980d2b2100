"""However a column holds times, it counts days since 1970."""

import numpy as np
import pandas as pd
import pytest
from oracle import ridge_gap

from oddsmith import InputError, LogisticRegression

MONTHS = np.arange("1969-01", "1972-01", dtype="datetime64[M]")
DAYS = MONTHS.astype("datetime64[D]").astype(float)[:, None]
Y = 1 * (np.arange(36) % 5 < np.arange(36) / 9)


@pytest.mark.parametrize(
    "convert",
    [
        lambda months: pd.DataFrame({"x": pd.DatetimeIndex(months).to_period("M")}),
        lambda months: months[:, None],
        lambda months: months.astype("datetime64[ns]")[:, None],
        lambda months: (months - np.datetime64(0, "s"))[:, None],
    ],
    ids=["periods", "months", "nanoseconds", "durations"],
)
def test_times_are_days_and_a_gap_is_missing(convert):
    assert ridge_gap(LogisticRegression().fit(convert(MONTHS), Y), DAYS, Y) < 1e-8
    with pytest.raises(InputError, match="NaN at row 35"):
        LogisticRegression().fit(convert(np.append(MONTHS[1:], np.datetime64("NaT", "M"))), Y)
