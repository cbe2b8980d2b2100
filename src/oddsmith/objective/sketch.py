"""A cheap stand-in for the loss's Hessian: a dense block for some coefficients, a diagonal for all.

It is written for columns less their curvature-weighted means. That cuts each slope loose from the
intercept, and removes the one huge eigenvalue that sparse columns share. Classes that
pool their block still get their own means, since each one's curvature lies around its own rows.
"""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.objective.cholesky import RESOLUTION, pin_class_sums
from oddsmith.objective.common_factors import Factors, find_factors
from oddsmith.objective.objective import NotFiniteError, Objective, Point
from oddsmith.objective.penalty import Penalty
from oddsmith.objective.planning import Plan
from oddsmith.rows.design import Moments

# A column joins a sampled block only if the sample should hold this many of its rows.
FEWEST_ROWS = 12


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
    fields: IntArray
    """One-hot fields, which a block that lacks some of their columns would misjudge."""
    factors: Factors | None

    def centred_gradient(self, gradient: FloatArray) -> FloatArray:
        centred = gradient - self.means * gradient[:, -1:]
        if (shares := self._class_shares) is not None:
            centred += np.outer(shares, gradient[:, -1] @ self.means)
        return centred

    def centred_step(self, step: FloatArray) -> FloatArray:
        centred = step.copy()
        centred[:, -1] += np.vecdot(self.means, step)
        return centred

    def plain_step(self, centred: FloatArray) -> FloatArray:
        step = centred.copy()
        step[:, -1] -= np.vecdot(self.means, centred)
        if (shares := self._class_shares) is not None:
            step[:, -1] += self.means @ (shares @ centred)
        return step

    @property
    def _class_shares(self) -> FloatArray | None:
        """Pooled classes' own means apply to slopes less their average, which moves no score."""
        between = self.between_classes
        return None if between is None or len(self.means) == 1 else between.diagonal()


def take_sketch(
    objective: Objective, point: Point, plan: Plan, wanted: BoolArray, *, guarded: bool
) -> Sketch:
    """The block holds the `wanted` coefficients, or as many of the heaviest as the plan allows."""
    rows, penalty = objective
    held = np.zeros(wanted.shape, bool) if penalty.held is None else penalty.held
    if plan.pooled:
        wanted, held = np.atleast_2d(wanted.any(axis=0), held.all(axis=0))
    has_room = plan.has_room
    sample = rows.curvature(point.evaluation, plan.n_rows, guarded=guarded and has_room)
    whole = sample if has_room or sample.rows is None else rows.curvature(point.evaluation)
    between_classes, by_class = None, sample
    if plan.pooled:
        between_classes = whole.between_classes()
        between_classes /= max(between_classes.trace(), 1e-300)
        sample, whole = sample.pooled(), whole.pooled()

    # A diagonal that followed the sure rows down to zero would send their columns far astray.
    moments = (whole if has_room else rows.lifted(whole, 0.03)).moments()
    if not np.isfinite(moments.squared).all():
        raise NotFiniteError
    masses = np.maximum(moments.plain[:, -1:], 1e-300)
    means: FloatArray = moments.plain / masses * ~held[:, -1:]
    means[:, -1] = 0.0
    diagonal = np.maximum(moments.squared - means * moments.plain, RESOLUTION * moments.squared)
    diagonal[held] = np.inf

    chosen = wanted.copy() if has_room else _heaviest(moments, wanted, plan, sample.rows is None)
    factors = None
    if plan.n_factors:
        n_dense = rows.costs.n_dense
        chosen[:, :n_dense] = False
        factors = find_factors(
            sample, diagonal[0, :n_dense], plan.n_factors, centred=not held[0, -1]
        )
    chosen[:, -1] = True
    block, head = sample.hessian(chosen, thinly=plan.thinly), np.flatnonzero(chosen)
    if plan.centring_rows and point.coef[:, :-1].any() and not held[0, -1]:
        means = _class_means(rows.class_sums(point.evaluation, plan.centring_rows), means)
        _take_out_classes(block, by_class.sums()[:, head], means[:, head])
    _centre(block, chosen.sum(axis=1), ~held[:, -1])
    if len(chosen) > 1:
        pin_class_sums(block, head % chosen.shape[1], penalty.floating, len(chosen))
    if not (free := ~held.take(head)).all():
        block, head = block[np.ix_(free, free)], head[free]
    mass = float(masses.sum())
    fields = np.empty((0, 2), np.intp) if has_room or len(held) > 1 else rows.fields(moments)
    return Sketch(
        head, block, diagonal, means, moments.reach(), mass, between_classes, fields, factors
    )


def unpooled(sketch: Sketch, wanted: BoolArray, penalty: Penalty) -> Sketch:
    """Multiply a pooled sketch out, for the wanted coefficients of the columns in its block."""
    between = sketch.between_classes
    if between is None:
        return sketch
    held = np.zeros(wanted.shape, bool) if penalty.held is None else penalty.held
    classes, places = np.nonzero((wanted & ~held)[:, sketch.head])
    columns = sketch.head[places]
    block = sketch.block[places].take(places, axis=1) * between[classes].take(classes, axis=1)
    pin_class_sums(block, columns, penalty.floating, len(between))
    return sketch._replace(
        head=classes * wanted.shape[1] + columns,
        block=block,
        diagonal=np.where(held, np.inf, between.diagonal()[:, None] * sketch.diagonal),
        between_classes=None,
    )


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


def _class_means(sums: FloatArray, pooled: FloatArray) -> FloatArray:
    """A class with next to no curvature keeps the pooled means."""
    floor = 1e-6 * sums[:, -1].mean() + 1e-290
    means = (sums + floor * pooled) / (sums[:, -1:] + floor)
    means[:, -1] = 0.0
    return means


def _take_out_classes(block: FloatArray, sums: FloatArray, means: FloatArray) -> None:
    """Turn a pooled block into that of the rows less each class's means."""
    half = means.T @ (sums - sums[:, -1:] * means / 2)
    block -= half + half.T


def _centre(block: FloatArray, sizes: IntArray, has_intercept: BoolArray) -> None:
    """Take each class's intercept, the last of its coefficients, out of its slopes."""
    floor = RESOLUTION * block.diagonal()
    for end, size in zip(sizes.cumsum()[has_intercept], sizes[has_intercept], strict=True):
        slopes, intercept = slice(end - size, end - 1), end - 1
        means = block[intercept, slopes] / max(block[intercept, intercept], 1e-300)
        block[slopes] -= np.outer(means, block[intercept])
        if len(sizes) > 1:
            block[:, slopes] -= np.outer(block[:, intercept], means)
        else:
            block[intercept, slopes] = 0.0
    np.fill_diagonal(block, np.maximum(block.diagonal(), 0.0) + floor)
