"""A number's bins: ranges between cuts, and special codes."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.credit.applicants import Applicants
from oddsmith.credit.dates import day_text, days_of
from oddsmith.credit.layout import Layout, best_cuts, run_sums
from oddsmith.credit.rules import Rules
from oddsmith.encoding.factors import level_text
from oddsmith.errors import InputError
from oddsmith.model.ranking import Ranking


def lay_out_ranges(name: str, numbers: FloatArray, applicants: Applicants, rules: Rules) -> Layout:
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
        cuts = best_cuts(values, counts, applicants.totals, rules, rules.shape_of(name))
    unmet = tuple(code for code in codes if code not in special)
    labels = _range_labels(list(map(day_text if is_date else _number_text, cuts)))
    return Layout(
        {"cuts": tuple(cuts), "special": tuple(special), "unmet": unmet},
        [*labels, *(f"{level_text(code)} (special)" for code in special)],
        np.hstack([run_sums(counts, values.searchsorted(cuts)), special_counts]),
        missing,
        n_values,
        len(labels) + len(special),
        [] if fixed is not None else _likely_codes(name, values, counts),
    )


def _likely_codes(name: str, values: FloatArray, counts: FloatArray) -> list[str]:
    """Warn of a value such as -999 or 9999 that lies far from all the others."""
    if len(values) < 4:
        return []
    found = []
    for end, beside, other_end in (0, 1, -2), (-1, -2, 1):
        text, span = level_text(values[end]), abs(values[other_end] - values[beside])
        is_apart = abs(values[end] - values[beside]) > span or values[end] < 0 <= values[beside]
        if is_apart and re.fullmatch(r"-?9+[6-9]", text):
            found.append(
                f"{name!r} is {text} in {counts[:, end].sum():,.0f} of the cases, far from its "
                f"other values. If that is a code, declare it: `special`, or --special {text}."
            )
    return found


def _number_text(number: float) -> str:
    return level_text(number) if abs(number) < 1e16 else repr(number)


def _range_labels(cuts: list[str]) -> list[str]:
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
    cuts: list[float] = []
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
