"""Find one column's bins, or take the user's, and weigh the evidence in each."""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.credit.applicants import Applicants
from oddsmith.credit.groups import lay_out_groups
from oddsmith.credit.ranges import lay_out_ranges
from oddsmith.credit.record import Study
from oddsmith.credit.rules import Rules
from oddsmith.encoding.bins import MOST_BINS, Bins
from oddsmith.encoding.factors import Factor
from oddsmith.errors import InputError, listing

MISSING = "(missing)"


class Binned(NamedTuple):
    """The term has no points yet."""

    term: Bins
    study: Study
    warnings: list[str]


def bin_column(name: str, applicants: Applicants, rules: Rules) -> Binned:
    values, totals = applicants.values[name], applicants.totals
    if isinstance(values, Factor):
        layout = lay_out_groups(name, values, applicants, rules)
    else:
        layout = lay_out_ranges(name, values, applicants, rules)
    has_missing = bool(layout.missing.any())
    labels = [*layout.labels, *[MISSING] * has_missing]
    if len(labels) > MOST_BINS:
        raise InputError(f"{name!r} would have {len(labels):,} bins. The limit is {MOST_BINS}.")
    goods, bads = np.column_stack([layout.counts, layout.missing])[:, : len(labels)]
    woe, is_empty = totals.woe(goods, bads), goods + bads == 0
    woe[is_empty] = woe[~is_empty].min()
    term = Bins(
        name,
        tuple(woe.tolist()),
        (0,) * len(woe),
        rules.reason_of(name),
        has_missing=has_missing,
        **layout.fields,
    )
    trend = "category" if isinstance(values, Factor) else _trend(woe[: len(term.cuts) + 1])
    iv = float(totals.information(goods, bads).sum())
    study = Study(name, labels, goods.tolist(), bads.tolist(), woe.tolist(), iv, trend)
    if np.count_nonzero(~is_empty) == 1:
        study.dropped = _why_one_bin(layout.n_values, rules)
    elif rules.min_iv and not rules.keeps(name):
        study.dropped = _why_weak(iv, totals.chance(layout.n_compared + has_missing), rules)
    warnings = list(layout.warnings)
    if is_empty.any() and rules.bins_of(name):
        empty = listing(np.array(labels)[is_empty])
        warnings.append(f"No row of {name!r} falls in {empty}. It scores as the worst bin.")
    return Binned(term, study, warnings)


def _why_one_bin(n_values: int, rules: Rules) -> str:
    if n_values < 2:
        return "constant: the same in every row" if n_values else "empty: missing in every row"
    return (
        f"weak: no split into bins of at least {100 * rules.min_bin_share:g}% of the rows "
        "has the allowed shape and tells good from bad"
    )


def _why_weak(iv: float, chance: float, rules: Rules) -> str | None:
    if iv < rules.min_iv:
        return f"weak: its information value is under {rules.min_iv:g}"
    if iv < chance:
        return f"weak: with so many values, chance alone gives an information value of {chance:.3f}"
    return None


def _trend(woe: FloatArray) -> str:
    """Of the bad rate."""
    steps = np.sign(-np.diff(woe))
    legs = steps[steps != 0]
    course = tuple(legs[np.diff(legs, prepend=0) != 0].tolist())
    names = {(): "flat", (1,): "rising", (-1,): "falling", (1, -1): "peak", (-1, 1): "valley"}
    return names.get(course, "uneven")
