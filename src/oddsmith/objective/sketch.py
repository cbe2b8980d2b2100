"""A cheap stand-in for the loss's Hessian: a dense block for some coefficients, a diagonal for all.

It is written for columns less their curvature-weighted means. That cuts each slope loose from the
intercept, and removes the one huge eigenvalue that sparse columns share.
"""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.objective.cholesky import RESOLUTION, pin_class_sums
from oddsmith.objective.objective import NotFiniteError, Objective, Point
from oddsmith.rows.design import Moments

# A column joins a sampled block only if the sample should hold this many of its rows.
FEWEST_ROWS = 20


class Plan(NamedTuple):
    n_rows: int
    """How many rows to sample."""
    size: int
    """How many coefficients the block may hold."""
    pooled: bool
    """Whether the classes share one block, scaled by the curvature between them."""
    guarded: bool
    """Whether the sample makes sure of rare columns."""
    cost: float


class Sketch(NamedTuple):
    head: IntArray
    """The flat places of the block's coefficients."""
    block: FloatArray
    diagonal: FloatArray
    """Infinite for a coefficient that is held."""
    means: FloatArray
    reach: FloatArray
    """How far a unit of each coefficient moves the scores of the rows that it bears on."""
    mass: float
    between_classes: FloatArray | None
    """If pooled, the Hessian is about the Kronecker product of this and the rest."""

    def centred_gradient(self, gradient: FloatArray) -> FloatArray:
        return gradient - self.means * gradient[:, -1:]

    def centred_step(self, step: FloatArray) -> FloatArray:
        centred = step.copy()
        centred[:, -1] += np.vecdot(self.means, step)
        return centred

    def plain_step(self, centred: FloatArray) -> FloatArray:
        step = centred.copy()
        step[:, -1] -= np.vecdot(self.means, centred)
        return step


def take_sketch(objective: Objective, point: Point, plan: Plan, wanted: BoolArray) -> Sketch:
    """The block holds the `wanted` coefficients, or as many of the heaviest as the plan allows."""
    rows, penalty = objective
    curvature, between_classes = rows.curvature(point.evaluation), None
    held = np.zeros(wanted.shape, bool) if penalty.held is None else penalty.held
    if plan.pooled:
        between_classes = curvature.between_classes()
        between_classes /= max(between_classes.trace(), 1e-300)
        curvature, wanted = curvature.pooled(), wanted.any(axis=0)[None]
        held = held.all(axis=0)[None]

    has_room = np.count_nonzero(wanted) <= plan.size
    sample = rows.thinned(curvature, plan.n_rows, guarded=plan.guarded and has_room)
    moments = (sample if has_room else curvature).moments()
    if not np.isfinite(moments.squared).all():
        raise NotFiniteError
    masses = np.maximum(moments.plain[:, -1:], 1e-300)
    means = moments.plain / masses * ~held[:, -1:]
    means[:, -1] = 0.0
    diagonal = np.maximum(moments.squared - means * moments.plain, RESOLUTION * moments.squared)
    diagonal[held] = np.inf

    chosen = wanted.copy() if has_room else _heaviest(moments, wanted, plan, sample is curvature)
    chosen[:, -1] = True
    block, head = sample.hessian(chosen), np.flatnonzero(chosen)
    _centre(block, chosen.sum(axis=1), ~held[:, -1])
    if len(chosen) > 1:
        pin_class_sums(block, head % chosen.shape[1], penalty.floating)
    if not (free := ~held.take(head)).all():
        block, head = block[np.ix_(free, free)], head[free]
    mass = float(masses.sum())
    return Sketch(head, block, diagonal, means, moments.reach(), mass, between_classes)


def _heaviest(moments: Moments, wanted: BoolArray, plan: Plan, is_whole: bool) -> BoolArray:
    """The coefficients whose columns are spread over the most curvature."""
    spread = moments.absolute / np.maximum(moments.reach(), 1e-300) * wanted
    fewest = 0.0 if is_whole else FEWEST_ROWS * moments.plain[:, -1].sum() / plan.n_rows
    places = np.flatnonzero(spread > fewest)
    if len(places) > plan.size:
        places = places[np.argpartition(-spread.take(places), plan.size)[: plan.size]]
    chosen = np.zeros(wanted.shape, bool)
    chosen.put(places, True)
    return chosen


def _centre(block: FloatArray, sizes: IntArray, has_intercept: BoolArray) -> None:
    """Take each class's intercept, the last of its coefficients, out of its slopes."""
    floor = RESOLUTION * block.diagonal()
    for end, size in zip(sizes.cumsum()[has_intercept], sizes[has_intercept], strict=True):
        slopes, intercept = slice(end - size, end - 1), end - 1
        means = block[intercept, slopes] / max(block[intercept, intercept], 1e-300)
        block[slopes] -= np.outer(means, block[intercept])
        block[:, slopes] -= np.outer(block[:, intercept], means)
    np.fill_diagonal(block, np.maximum(block.diagonal(), 0.0) + floor)
