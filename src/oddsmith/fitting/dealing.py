"""Rules that deal rows into the parts of a cross-validation, one block of rows at a time.

A rule sees only each row's class and its rank within that class, so blocks do not change it.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import IntArray
from oddsmith.rows.design import Targets

Rule = Callable[[IntArray, IntArray], IntArray]
"""From rows' classes and ranks to their parts."""


class InTurn(NamedTuple):
    """Each run of `n_parts` rows of a class goes one to each part, starting from a random one."""

    n_parts: int

    def rule(self, counts: IntArray, first_rows: IntArray) -> Rule:
        return self.parts

    def parts(self, labels: IntArray, ranks: IntArray) -> IntArray:
        mixed = (ranks // self.n_parts).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
        return (ranks + labels + (mixed >> np.uint64(40)).astype(np.int64)) % self.n_parts


class InRuns(NamedTuple):
    """Each class's rows in consecutive runs: the folds of scikit-learn's `StratifiedKFold`."""

    n_parts: int

    def rule(self, counts: IntArray, first_rows: IntArray) -> Rule:
        # A part's share of a class is what it would get if the sorted rows were dealt in turn.
        order, before = np.argsort(first_rows), np.empty_like(counts)
        before[order] = counts[order].cumsum() - counts[order]
        turns = (np.arange(self.n_parts) - before[:, None]) % self.n_parts
        sizes = counts[:, None] // self.n_parts + (turns < counts[:, None] % self.n_parts)
        return partial(_run_of, sizes.cumsum(axis=1))


def _run_of(ends: IntArray, labels: IntArray, ranks: IntArray) -> IntArray:
    parts = np.zeros(len(labels), np.int32)
    for end in ends.T[:-1]:
        parts += ranks >= end[labels]
    return parts


def dealt(targets: Targets, rule: Rule, earlier: IntArray | int = 0) -> IntArray:
    """Each row's part. Zero weights take no turn. `earlier` counts each class's rows so far."""
    labels, n_classes, weights, _ = targets
    piles = labels.astype(np.uint16)
    if weights is not None:
        piles[weights == 0] = n_classes
    sizes = np.bincount(piles, minlength=n_classes + 1)
    shifts = sizes - sizes.cumsum()
    shifts[:-1] += earlier
    ranks = np.empty(len(labels), np.int64)
    ranks[np.argsort(piles, kind="stable")] = np.arange(len(piles)) + shifts.repeat(sizes)
    return rule(labels, ranks)
