"""A category's bins: groups of levels."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.credit.applicants import Applicants
from oddsmith.credit.evidence import Totals
from oddsmith.credit.layout import Layout, best_cuts
from oddsmith.credit.rules import Rules, listed
from oddsmith.encoding.factors import Factor, level_text
from oddsmith.errors import InputError, listing

_MOST_RARE_NAMED = 30


def lay_out_groups(name: str, factor: Factor, applicants: Applicants, rules: Rules) -> Layout:
    if isinstance(rules.shape, Mapping) and name in rules.shape:
        raise InputError(f"{name!r} is a category. It has no order, and so no shape.")
    levels, missing = _level_counts(factor, applicants)
    codes = set(map(level_text, rules.special_of(name)))
    special = [level for level in levels if level in codes]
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
    absent = [level for group in groups for level in group if level not in levels]
    return Layout(
        {"groups": tuple(map(tuple, groups))},
        [*labels, *(f"{level} (special)" for level in special)],
        _group_counts(groups, levels),
        missing,
        len(levels),
        len(levels) - len(rare) + bool(rare),
        [f"The groups of {name!r} name {listing(absent)}, which no row has."] if absent else [],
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
    order = np.lexsort((-totals.woe(*counts), counts[1] / counts.sum(axis=0)))
    ranks = np.arange(len(units), dtype=np.float64)
    cuts = best_cuts(ranks, counts[:, order], totals, rules, "rising")
    runs = np.split(order, ranks.searchsorted(cuts))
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
