"""A click log with the shape of Criteo's: 13 skewed counts and 26 Zipf categories, with blanks."""

import numpy as np
import polars as pl

COUNTS = [f"I{number}" for number in range(1, 14)]
CATEGORIES = [f"C{number}" for number in range(1, 27)]
LEVELS = np.geomspace(4, 5e6, len(CATEGORIES)).astype(int)


def click_log(n_rows, seed=0):
    """Half of the counts act through their logarithm, and half in proportion up to a cap."""
    rng = np.random.default_rng(seed)
    columns, log_odds, activity = {}, np.zeros(n_rows), rng.normal(size=n_rows)
    for place, name in enumerate(COUNTS):
        size = 0.5 * activity + rng.normal(size=n_rows)
        counts = np.exp(rng.uniform(0, 6) + rng.uniform(0.8, 2) * size).astype(np.int64)
        effect = np.log1p(counts) if place % 2 else np.minimum(counts, np.quantile(counts, 0.9))
        blank = rng.random(n_rows) < rng.choice([0, 0.05, 0.4])
        log_odds += rng.normal(0, 0.25) * np.where(blank, 0, effect - effect.mean()) / effect.std()
        columns[name] = pl.Series(counts).set(pl.Series(blank), None)
    for name, levels in zip(CATEGORIES, rng.permutation(LEVELS), strict=True):
        codes = (levels ** (rng.random(n_rows) ** 1.5)).astype(np.int64) - 1
        blank = rng.random(n_rows) < rng.choice([0, 0, 0.03, 0.4])
        log_odds += np.where(blank, 0, rng.normal(0, 0.2, levels)[codes])
        digits = np.frombuffer(rng.bytes(4 * levels).hex().encode(), "S8")
        columns[name] = pl.Series(digits[codes]).cast(pl.String).set(pl.Series(blank), None)
    chance = 1 / (1 + np.exp(1.4 + log_odds.mean() - log_odds))
    return pl.DataFrame({"Label": (rng.random(n_rows) < chance).astype(np.int8), **columns})


def write_vw(frame, path):
    """The same features in Vowpal Wabbit's format, with the counts as they stand."""

    def words(names, joint):
        return [pl.format(f"{name}{joint}{{}}", name) for name in names]

    label = pl.col("Label") * 2 - 1
    parts = label, pl.lit("|i"), *words(COUNTS, ":"), pl.lit("|c"), *words(CATEGORIES, "=")
    lines = frame.select(pl.concat_str(parts, separator=" ", ignore_nulls=True))
    lines.write_csv(path, include_header=False, quote_style="never")
