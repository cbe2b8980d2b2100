"""What binning a number and binning a category have in common."""

from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.credit.cuts import quantile_cuts
from oddsmith.credit.evidence import Totals
from oddsmith.credit.partition import best_partition
from oddsmith.credit.rules import Rules

FINE_BINS = 50


class Layout(NamedTuple):
    """A column's bins, but for the missing values'. `counts` is (2, bins): goods, then bads."""

    fields: dict[str, Any]
    labels: list[str]
    counts: FloatArray
    missing: FloatArray
    n_values: int
    n_compared: int
    """How many sets of rows had their own bad rate weighed: bins, or the levels before grouping."""
    warnings: list[str]


def best_cuts(
    values: FloatArray, counts: FloatArray, totals: Totals, rules: Rules, shape: str
) -> list[float]:
    """`values` are distinct and rising, and `counts` has the goods and bads at each."""
    least = rules.min_bin_share * totals.size
    fine = quantile_cuts(values, counts.sum(axis=0), FINE_BINS, least)
    goods, bads = run_sums(counts, values.searchsorted(fine))
    starts = best_partition(goods, bads, totals, shape, least, rules.max_bins)
    return [float(fine[start - 1]) for start in starts]


def run_sums(counts: FloatArray, starts: Any) -> FloatArray:
    """Add up runs of columns: one from the first, and one from each of `starts`."""
    return np.column_stack([run.sum(axis=1) for run in np.split(counts, starts, axis=1)])
