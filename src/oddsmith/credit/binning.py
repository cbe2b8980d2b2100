"""Find one column's bins, or take the user's, and weigh the evidence in each."""

import math
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.credit.applicants import Applicants
from oddsmith.credit.cuts import quantile_cuts
from oddsmith.credit.dates import day_text, days_of
from oddsmith.credit.evidence import Totals
from oddsmith.credit.partition import best_partition
from oddsmith.credit.record import Study
from oddsmith.credit.rules import Rules, listed
from oddsmith.encoding.bins import MOST_BINS, Bins
from oddsmith.encoding.factors import Factor, level_text
from oddsmith.errors import InputError, listing
from oddsmith.model.ranking import Ranking

FINE_BINS = 50
MISSING = "(missing)"
_MOST_RARE_NAMED = 5


class Binned(NamedTuple):
    """The term has no points yet."""

    term: Bins
    study: Study
    warnings: list[str]


class _Layout(NamedTuple):
    """A column's bins, but for the missing values'. `counts` is (2, bins): goods, then bads."""

    fields: dict[str, Any]
    labels: list[str]
    counts: FloatArray
    missing: FloatArray
    n_values: int
    n_compared: int
    """How many sets of rows had their own bad rate weighed: bins, or the levels before grouping."""
    absent: list[str]


def bin_column(name: str, applicants: Applicants, rules: Rules) -> Binned:
    values, totals = applicants.values[name], applicants.totals
    if isinstance(values, Factor):
        layout = _group(name, values, applicants, rules)
    else:
        layout = _cut(name, values, applicants, rules)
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
    warnings = []
    if layout.absent:
        warnings.append(f"The groups of {name!r} name {listing(layout.absent)}, which no row has.")
    if is_empty.any() and rules.bins_of(name):
        empty = listing(np.array(labels)[is_empty])
        warnings.append(f"No row of {name!r} falls in {empty}. It scores as the worst bin.")
    return Binned(term, study, warnings)


def _why_one_bin(n_values: int, rules: Rules) -> str:
    if n_values < 2:
        return "constant: the same in every row" if n_values else "empty: missing in every row"
    return (
        f"weak: no split into bins of at least {100 * rules.min_bin_share:g}% of the rows "
        "tells good from bad"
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


def _least(totals: Totals, rules: Rules) -> float:
    return rules.min_bin_share * totals.size


def _best_starts(counts: FloatArray, totals: Totals, rules: Rules, shape: str) -> list[int]:
    return best_partition(
        counts[0], counts[1], totals, shape, _least(totals, rules), rules.max_bins
    )


def _sums(counts: FloatArray, starts: Any) -> FloatArray:
    """Add up runs of columns: one from the first, and one from each of `starts`."""
    return np.column_stack([run.sum(axis=1) for run in np.split(counts, starts, axis=1)])


def _cut(name: str, numbers: FloatArray, applicants: Applicants, rules: Rules) -> _Layout:
    values, counts, missing = _distinct(numbers, applicants)
    n_values, codes = len(values), _number_codes(name, rules)
    is_special = np.isin(values, codes)
    special, special_counts = values[is_special].tolist(), counts[:, is_special]
    if special:
        values, counts = values[~is_special], counts.compress(~is_special, axis=1)
    is_date = name in applicants.readings and applicants.readings[name].kind == "date"
    if (fixed := rules.bins_of(name)) is not None:
        cuts = _checked_cuts(name, fixed, is_date)
    else:
        fine = quantile_cuts(
            values, counts.sum(axis=0), FINE_BINS, _least(applicants.totals, rules)
        )
        fine_counts = _sums(counts, values.searchsorted(fine))
        starts = _best_starts(fine_counts, applicants.totals, rules, rules.shape_of(name))
        cuts = [float(fine[start - 1]) for start in starts]
    unmet = tuple(code for code in codes if code not in special)
    labels = range_labels(list(map(day_text if is_date else level_text, cuts)))
    return _Layout(
        {"cuts": tuple(cuts), "special": tuple(special), "unmet": unmet},
        [*labels, *(f"{level_text(code)} (special)" for code in special)],
        np.hstack([_sums(counts, values.searchsorted(cuts)), special_counts]),
        missing,
        n_values,
        len(labels) + len(special),
        [],
    )


def range_labels(cuts: list[str]) -> list[str]:
    if not cuts:
        return ["any value"]
    between = (f"{low} to < {high}" for low, high in pairwise(cuts))
    return [f"< {cuts[0]}", *between, f">= {cuts[-1]}"]


def _distinct(
    numbers: FloatArray, applicants: Applicants
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The values in rising order, the goods and bads at each, and those of the missing values."""
    # Ranked from the highest down, with the largest float standing in for what is missing.
    blank = np.finfo(float).max
    ranking = Ranking.of(np.fmin(numbers, blank), applicants.is_bad, applicants.weights)
    values, counts = ranking.scores[::-1], np.array([ranking.others[::-1], ranking.events[::-1]])
    n_known = len(values) - (values[-1] == blank)
    return values[:n_known].copy(), counts[:, :n_known], counts[:, n_known:].sum(axis=1)


def _number_codes(name: str, rules: Rules) -> list[float]:
    """A code for all columns may be text, which then applies to text columns only."""
    codes = set()
    for code in rules.special_of(name):
        if (number := _finite(code)) is not None:
            codes.add(number)
        elif isinstance(rules.special, Mapping) or not isinstance(code, str):
            raise InputError(f"{name!r} holds numbers, so {code!r} cannot be its special code.")
    return sorted(codes)


def _finite(value: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(value)):
            return number
    return None


def _checked_cuts(name: str, given: list[Any], is_date: bool) -> list[float]:
    cuts = []
    for each in given:
        cut = _finite(each)
        if cut is None and is_date:
            cut = float(days_of([each], f"A cut of {name!r}")[0])
        if cut is None:
            raise InputError(
                f"{name!r} holds numbers, so its bins are given by finite cuts such as 25, 40, "
                f"not by {each!r}. To group its values as codes, declare it categorical."
            )
        if cuts and cut <= cuts[-1]:
            raise InputError(
                f"The bins of {name!r} overlap: its cuts must rise, but {level_text(each)} "
                f"follows {level_text(given[len(cuts) - 1])}."
            )
        cuts.append(cut)
    return cuts


def _group(name: str, factor: Factor, applicants: Applicants, rules: Rules) -> _Layout:
    if isinstance(rules.shape, Mapping) and name in rules.shape:
        raise InputError(f"{name!r} is a category. It has no order, and so no shape.")
    levels, missing = _level_counts(factor, applicants)
    special = [level for level in levels if level in set(map(level_text, rules.special_of(name)))]
    ordinary = {level: each for level, each in levels.items() if level not in special}
    rare: list[str] = []
    if (fixed := rules.bins_of(name)) is not None:
        groups = _checked_groups(name, fixed, special)
        named = {level for group in groups for level in group}
        groups += filter(None, [[level for level in ordinary if level not in named]])
    else:
        least = _least_for_a_level(applicants.totals)
        rare = [level for level, (goods, bads) in ordinary.items() if goods + bads < least]
        groups = _best_groups(ordinary, rare, applicants.totals, rules)
    unnamed = set(rare if len(rare) > _MOST_RARE_NAMED else ())
    labels = [_group_label(group, unnamed) for group in groups]
    groups += [[level] for level in special]
    return _Layout(
        {"groups": tuple(map(tuple, groups))},
        [*labels, *(f"{level} (special)" for level in special)],
        _group_counts(groups, levels),
        missing,
        len(levels),
        len(levels) - len(rare) + bool(rare),
        [level for group in groups for level in group if level not in levels],
    )


def _level_counts(
    factor: Factor, applicants: Applicants
) -> tuple[dict[str, tuple[float, float]], FloatArray]:
    cells = 2 * (factor.codes.astype(np.intp) + 1) + applicants.is_bad
    counts = np.bincount(cells, applicants.weights, 2 * len(factor.values) + 2).astype(np.float64)
    levels: dict[str, tuple[float, float]] = {}
    for value, (goods, bads) in zip(factor.values, counts[2:].reshape(-1, 2).tolist(), strict=True):
        if goods + bads:
            before = levels.get(level := level_text(value), (0.0, 0.0))
            levels[level] = before[0] + goods, before[1] + bads
    return levels, counts[:2]


def _least_for_a_level(totals: Totals) -> float:
    """1% of the rows, but at least 10, and no more than hold 50 cases of the rarer class.

    Levels with n such cases each have an information value of 1 / n by chance alone.
    """
    ample = 50 * totals.row * totals.size / min(totals.goods, totals.bads)
    return max(10 * totals.row, min(0.01 * totals.size, ample)) * (1 - 1e-12)


def _best_groups(
    levels: Mapping[str, tuple[float, float]], rare: list[str], totals: Totals, rules: Rules
) -> list[list[str]]:
    """Ranked by risk, with the rare levels as one, a category is cut like a number."""
    pooled = set(rare)
    units = [[level] for level in levels if level not in pooled] + [rare] * bool(rare)
    if not units:
        return []
    counts = _group_counts(units, levels)
    sizes = counts.sum(axis=0)
    order = np.lexsort((-totals.woe(*counts), counts[1] / sizes))
    fine = quantile_cuts(
        np.arange(len(units), dtype=np.float64), sizes[order], FINE_BINS, _least(totals, rules)
    )
    fine_starts = np.ceil(fine).astype(np.intp)
    starts = _best_starts(_sums(counts[:, order], fine_starts), totals, rules, "rising")
    runs = np.split(order, [fine_starts[start - 1] for start in starts])
    return [[level for unit in np.sort(run) for level in units[unit]] for run in runs]


def _group_counts(groups: list[list[str]], levels: Mapping[str, tuple[float, float]]) -> FloatArray:
    sums = [np.sum([levels.get(level, (0.0, 0.0)) for level in group], axis=0) for group in groups]
    return np.reshape(sums, (-1, 2)).T


def _checked_groups(name: str, given: list[Any], special: list[str]) -> list[list[str]]:
    groups = [list(map(level_text, listed(group))) for group in given]
    if not all(groups):
        raise InputError(f"A group of {name!r} is empty. Missing values get their own bin unasked.")
    uses = Counter(level for group in [*groups, special] for level in group)
    if repeated := [level for level, count in uses.items() if count > 1]:
        raise InputError(f"The bins of {name!r} overlap: more than one holds {listing(repeated)}.")
    return groups


def _group_label(group: list[str], unnamed: set[str]) -> str:
    named = [level or '""' for level in group if level not in unnamed]
    n_rare = len(group) - len(named)
    return " | ".join([*named, *[f"({n_rare:,} rare values)"] * bool(n_rare)])
