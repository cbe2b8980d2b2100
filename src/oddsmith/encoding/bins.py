"""A scorecard's column: its bins, each with a weight of evidence and whole points."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.encoding.factors import Factor
from oddsmith.encoding.levels import level_places
from oddsmith.encoding.protocol import BaseTerm, ColumnTerm, RowError, Source

MOST_BINS = 100
MOST_POINTS = 10**6
# Lenders in the United States give up to four principal reasons for a refusal.
USUAL_REASONS = 4
UNSEEN_RULE = "as the column's worst bin"


class Bins(ColumnTerm, tag="bins", frozen=True, dict=True):
    """The one feature is the weight of evidence of the row's bin.

    The bins are the `groups` of levels, or else the ranges that `cuts` divide and then the
    `special` codes. One for missing values comes last if `has_missing`. A value with no bin
    counts as unseen, and scores as the worst.
    """

    woe: tuple[float, ...]
    points: tuple[int, ...]
    reason: str
    """What an applicant who loses points here is told."""
    groups: tuple[tuple[str, ...], ...] | None = None
    cuts: tuple[float, ...] = ()
    """Each belongs to the range above it."""
    special: tuple[float, ...] = ()
    unmet: tuple[float, ...] = ()
    """Special codes that training never met. They have no bin."""
    has_missing: bool = False

    def __post_init__(self) -> None:
        codes = self.special + self.unmet
        n_bins = len(self.cuts) + 1 + len(self.special) if self.groups is None else len(self.groups)
        if not 0 < len(self.woe) == len(self.points) == n_bins + self.has_missing <= MOST_BINS:
            raise ValueError(f"{self.column!r} needs `woe` and `points` for 1 to {MOST_BINS} bins")
        if max(map(abs, self.points)) > MOST_POINTS:
            raise ValueError(f"a bin of {self.column!r} has over {MOST_POINTS:,} points")
        if any(low >= high for low, high in pairwise(self.cuts)) or len(set(codes)) < len(codes):
            raise ValueError(f"the bins of {self.column!r} overlap")
        if self.groups is not None:
            if self.cuts or codes:
                raise ValueError(f"{self.column!r} has both groups and number bins")
            if len(self.level_bins) < sum(map(len, self.groups)):
                raise ValueError(f"the groups of {self.column!r} overlap")

    @property
    def n_features(self) -> int:
        return 1

    @property
    def is_dense(self) -> bool:
        return True

    def known_levels(self) -> dict[str, list[str]]:
        return {} if self.groups is None else {self.column: list(self.level_bins)}

    def feature_name(self, feature: int) -> str:
        return self.column

    @cached_property
    def level_bins(self) -> dict[Any, int]:
        return {level: place for place, group in enumerate(self.groups or ()) for level in group}

    @property
    def code_bins(self) -> dict[float, int]:
        own = {code: place for place, code in enumerate(self.special, len(self.cuts) + 1)}
        return own | dict.fromkeys(self.unmet, -1)

    @property
    def missing_bin(self) -> int:
        return len(self.woe) - 1 if self.has_missing else -1

    def by_bin(self, values: Sequence[float]) -> FloatArray:
        """One value per bin, and then the worst bin's again, where the place -1 finds it."""
        return np.array([*values, values[int(np.argmin(self.woe))]])

    def encode(self, source: Source) -> FloatArray:
        return self.by_bin(self.woe).take(self.places_in(source))[:, None]

    def places_in(self, source: Source) -> IntArray:
        read = source.numbers if self.groups is None else source.factor
        places = self.places(read(self.column))
        if (unseen := places < 0).any():
            source.unseen[self.column] = unseen
        return places

    def places(self, values: FloatArray | Factor) -> IntArray:
        """Each row's bin, or -1."""
        if isinstance(values, Factor):
            return level_places(values, {None: self.missing_bin, **self.level_bins})
        places = np.zeros(len(values), np.int8)
        # With few cuts, comparing in SIMD lanes is several times faster than a binary search.
        for cut in self.cuts:
            places += (values >= cut).view(np.int8)
        for code, place in self.code_bins.items():
            np.putmask(places, values == code, place)
        if not np.isfinite(values).all():
            refuse_infinite(values, self.column)
            np.putmask(places, np.isnan(values), self.missing_bin)
        return places


def refuse_infinite(values: FloatArray, column: str) -> None:
    if (infinite := np.isinf(values)).any():
        advice = ". Make it missing, or give it a special code."
        raise RowError(f"{column!r} is infinite", int(infinite.argmax()), advice)


def card_terms(terms: Sequence[BaseTerm] | None) -> list[Bins]:
    """An Encoder's terms if they make a scorecard, and otherwise none."""
    bins = [term for term in terms or () if isinstance(term, Bins)]
    return bins if len(bins) == len(terms or ()) else []


def reason_columns(terms: Sequence[Bins]) -> dict[str, list[int]]:
    """Each reason in column order, with the places of the terms whose lost points it sums."""
    reasons: dict[str, list[int]] = {}
    for place, term in enumerate(terms):
        reasons.setdefault(term.reason, []).append(place)
    return reasons
