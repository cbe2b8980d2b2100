"""The inverse of a sketch plus the ridge penalty."""

from typing import Any

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.objective.cholesky import Cholesky
from oddsmith.objective.common_factors import FactorInverse
from oddsmith.objective.penalty import Penalty
from oddsmith.objective.sketch import Sketch

# The ridge is slight where every pivot is this many times larger.
SLIGHT = 10


class Preconditioner:
    """A pooled sketch splits into one copy per eigenvector of the curvature between classes."""

    def __init__(self, sketch: Sketch, penalty: Penalty) -> None:
        self._sketch, self._held, self._contrasts = sketch, penalty.held, None
        scales: FloatArray = np.ones(1)
        l2 = np.broadcast_to(penalty.l2, sketch.diagonal.shape).ravel()
        if sketch.between_classes is not None:
            scales, self._contrasts = _contrasts(sketch.between_classes)
        self._tail = 1 / (scales[:, None] * sketch.diagonal.ravel() + l2 + 1e-290)
        self._inverses: list[tuple[Any, FloatArray | float, Cholesky | FactorInverse]] = []
        if len(sketch.head):
            self._add_blocks(scales, l2[sketch.head])
        if sketch.factors:
            dense = slice(len(sketch.factors.rest))
            for members in _octaves(scales):
                inverse = FactorInverse(sketch.factors, float(scales[members].mean()), l2[dense])
                self._inverses.append(((members, dense), 1.0, inverse))
        self._fields = [
            (span, penalty.l2[span] / penalty.l2[span].sum(), penalty.l2[span].sum())
            for span in map(slice, *sketch.fields.T)
            if penalty.l2[span].any() and penalty.held is None
        ]

    def _add_blocks(self, scales: FloatArray, l2: FloatArray) -> None:
        """From the smallest scales up. Once the ridge is slight, one factor serves all the rest."""
        head, octaves = self._sketch.head, _octaves(scales)
        for place, members in enumerate(octaves):
            scale = scales[members].mean()
            inverse = Cholesky(scale * self._sketch.block, l2)
            if len(scales) > 1 and (inverse.upper.diagonal() ** 2 > SLIGHT * l2).all():
                rest = np.concatenate(octaves[place:])[:, None]
                self._inverses.append(((rest, head), scale / scales[rest], inverse))
                return
            self._inverses.append(((members[:, None], head), 1.0, inverse))

    def solve(self, gradient: FloatArray) -> FloatArray:
        """Only the penalty resists moving a field's levels up and the intercept down together.

        The sketch takes that move to be far stiffer than it is, so it is solved for exactly.
        """
        if not self._fields:
            return self._solve_sketch(gradient)
        gradient, moves = gradient.copy(), []
        for span, shares, stiffness in self._fields:
            pull = gradient[:, span].sum(axis=1) - gradient[:, -1]
            gradient[:, span] -= pull[:, None] * shares
            moves.append(pull / stiffness)
        step = self._solve_sketch(gradient)
        for (span, shares, _), move in zip(self._fields, moves, strict=True):
            move -= step[:, span] @ shares
            step[:, span] += move[:, None]
            step[:, -1] -= move
        return step

    def _solve_sketch(self, gradient: FloatArray) -> FloatArray:
        centred = self._sketch.centred_gradient(gradient)
        parts = centred.reshape(1, -1) if self._contrasts is None else self._contrasts.T @ centred
        solved = parts * self._tail
        for places, shares, inverse in self._inverses:
            solved[places] = shares * inverse.solve(parts[places].T).T
        if self._contrasts is None:
            return self._sketch.plain_step(solved.reshape(gradient.shape))
        step = self._sketch.plain_step(self._contrasts @ solved)
        return step if self._held is None else np.where(self._held, 0.0, step)


def _octaves(scales: FloatArray) -> list[IntArray]:
    """Rising groups of scales, each within a factor of two, which can share a factorisation."""
    octaves = np.floor(np.log2(scales / scales.max()) + 0.999)
    return [np.flatnonzero(octaves == octave) for octave in np.unique(octaves)]


def _contrasts(between_classes: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Eigenvalues and vectors, less the direction that moves all classes alike."""
    # The matrix has trace 1, so this lifts that direction to the top.
    scales, vectors = np.linalg.eigh(between_classes + 2 / len(between_classes))
    return scales[:-1].clip(1e-12), vectors[:, :-1]
