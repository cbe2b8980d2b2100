"""Refits with chosen coefficients held: profile limits, and likelihood-ratio statistics."""

from collections.abc import Sequence

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.inference.estimates import normal_quantile
from oddsmith.inference.fit import Fit

MOST_REFITS = 60
MOST_STEPS = 10
# In standard errors. Past the first, the curvature at the optimum no longer describes a limit.
# Under the second, what a step leaves to correct is about its square.
FAR, NEAR = 0.3, 1e-4


def profile_limits(fit: Fit, level: float) -> FloatArray:
    """Return (coefficients, 2). Those with no finite estimate get NaN."""
    quantile, limits = normal_quantile(level), np.full((fit.likelihood.size, 2), np.nan)
    moves = fit.likelihood.uncentred(fit.root.T)
    for place in range(len(limits)):
        if not (fit.separated and fit.separated.undetermined[place]):
            error = float(np.linalg.norm(moves[:, place]))
            for side, sign in enumerate([-1, 1]):
                axis = sign * moves[:, place] / error
                distance = _distance_directly(fit, axis, quantile) or _distance(
                    fit, place, fit.root @ axis, quantile
                )
                limits[place, side] = fit.coef[place] + sign * error * distance
    return limits


def _distance_directly(fit: Fit, axis: FloatArray, quantile: float) -> float | None:
    """`_distance` with no refits, where the likelihood is nearly quadratic. Otherwise None.

    Each step moves the held coefficient towards its limit and the others towards their best, in
    coordinates in which the curvature at the optimum is the identity.
    """
    if fit.separated:
        return None
    place, allowed = quantile * axis, FAR
    for _ in range(MOST_STEPS):
        try:
            point = fit.point(fit.optimum.coef + fit.root @ place)
        except np.linalg.LinAlgError:
            return None
        gradient, distance = point.gradient @ fit.root, float(place @ axis)
        across = gradient - (gradient @ axis) * axis
        root = np.sqrt(2 * (point.loss - fit.optimum.loss) - across @ across)
        step = (quantile - root) * root / (gradient @ axis)
        size = float(np.hypot(step, np.linalg.norm(across)))
        if not size < allowed:
            return None
        if size < NEAR:
            return float(distance + step)
        place, allowed = place * (1 + step / distance) - across, size / 2
    return None


def _distance(fit: Fit, place: int, path: FloatArray, quantile: float) -> float:
    """How many standard errors along `path` the root of the deviance's rise reaches `quantile`.

    That root is nearly a straight line, so the secant method needs three or four refits.
    """
    best, ceiling = fit.optimum, fit.evaluation.loss + 2 * quantile**2 + 2
    low, high, last, last_root, distance = 0.0, np.inf, 0.0, 0.0, quantile
    for _ in range(MOST_REFITS):
        # On a flat likelihood Wald's guess is wild, and would leave no row with any curvature.
        while fit.loss_at(best.coef + distance * path) > ceiling and distance > 1.01 * low:
            distance = (low + distance) / 2
        held = fit.refit(best.coef + distance * path, [place])
        path = (held.coef - best.coef) / distance
        root = np.sqrt(2 * max(held.loss - best.loss, 0.0))
        low, high = (distance, high) if root < quantile else (low, distance)
        rate = (root - last_root) / (distance - last)
        step = (quantile - root) / rate if rate > 0 else np.inf
        if abs(step) < 1e-8 * distance or high - low < 1e-8 * distance:
            return float(np.clip(distance + step, low, high))
        last, last_root, distance = distance, root, distance + step
        if not low < distance < min(high, 3 * last):
            distance = min((low + high) / 2, 3 * last)
    return np.inf


def ratio_statistic(fit: Fit, zeroed: Sequence[int]) -> float:
    """Twice the rise in the loss when these coefficients are held at zero."""
    start, nothing = fit.optimum.coef.copy(), np.zeros(fit.likelihood.size)
    start[list(zeroed)] = 0.0
    # An intercept of zero in the user's units is met, and surely in range, with no slopes at all.
    holds_intercept = any(place % len(fit.likelihood.places) == 0 for place in zeroed)
    if fit.separated or holds_intercept or fit.loss_at(start) > fit.loss_at(nothing):
        start = nothing
    return 2 * max(fit.refit(start, zeroed).loss - fit.optimum.loss, 0.0)
