"""Write the simulated files that the guides use: `python examples/simulate.py`."""

from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent


def customers(n_rows, chance):
    """As a billing system exports them: with currency signs, gaps, stray spellings and a leak."""
    months, fee = chance.integers(1, 72, n_rows), chance.uniform(18, 120, n_rows)
    contract = chance.choice(["Monthly", "One year", "Two years"], n_rows, p=[0.55, 0.2, 0.25])
    calls = chance.poisson(1.3, n_rows)
    log_odds = -2 - 0.035 * months + 0.012 * fee + 1.3 * (contract == "Monthly") + 0.3 * calls
    has_left = chance.logistic(size=n_rows) < log_odds
    is_stray = (contract == "Monthly") & (chance.random(n_rows) < 0.03)
    return pd.DataFrame(
        {
            "Customer ID": [f"C-{number}" for number in chance.permutation(n_rows) + 1000],
            "Months": months,
            "Contract": np.where(is_stray, "monthly", contract),
            "Fee": [f"${each:.2f}" for each in fee],
            "Support calls": np.where(chance.random(n_rows) < 0.03, "n/a", calls.astype(str)),
            "Exit reason": np.where(has_left, chance.choice(["price", "moved"], n_rows), ""),
            "Churned": np.where(has_left, "Yes", "No"),
        }
    )


def cohort(n_rows, chance):
    """Surgical patients. Older ones are offered keyhole surgery less often, which confounds it."""
    age, bmi = chance.normal(62, 12, n_rows).round(), chance.normal(27, 4, n_rows).round(1)
    smoking = chance.choice(["never", "former", "current"], n_rows, p=[0.5, 0.3, 0.2])
    is_keyhole = chance.logistic(size=n_rows) > 0.08 * (age - 62)
    log_odds = -1.6 + 0.05 * (age - 62) + 0.06 * (bmi - 27) - 0.5 * is_keyhole
    log_odds += 0.2 * (smoking == "former") + 0.8 * (smoking == "current")
    return pd.DataFrame(
        {
            "age": age.astype(int),
            "bmi": np.where(chance.random(n_rows) < 0.02, np.nan, bmi),
            "smoking": smoking,
            "surgery": np.where(is_keyhole, "keyhole", "open"),
            "infection": np.where(chance.logistic(size=n_rows) < log_odds, "yes", "no"),
        }
    )


def clicks(n_rows, chance):
    """Each advert suits some sites better than others."""
    site, ad = chance.integers(0, 6, n_rows), chance.integers(0, 12, n_rows)
    views = chance.lognormal(2, 1.5, n_rows).astype(int)
    log_odds = -3.5 + chance.normal(0, 1, (6, 12))[site, ad] + 0.3 * np.log1p(views)
    sites = np.array(["news", "games", "shop", "mail", "sport", "video"])
    clicked = (chance.logistic(size=n_rows) < log_odds).astype(int)
    return pd.DataFrame({"site": sites[site], "ad": ad + 100, "views": views, "clicked": clicked})


if __name__ == "__main__":
    chance = np.random.default_rng(0)
    table = customers(2000, chance).to_csv(index=False)
    (HERE / "churn.csv").write_text(f"Customers at the end of the quarter\n\n{table}")
    cohort(1200, chance).to_csv(HERE / "cohort.csv", index=False)
    log = clicks(30_000, chance)
    for name, rows in ("monday", log[:20_000]), ("tuesday", log[20_000:]):
        packing = {"method": "gzip", "mtime": 0}
        rows.to_csv(HERE / f"clicks_{name}.csv.gz", index=False, compression=packing)
