"""Whether the probabilities can be taken at face value: calibration slope and intercept."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.model.blockwise import over_blocks
from oddsmith.model.ranking import Ranking

_COARSE_GROUPS = 4096
_MANY = 4 * _COARSE_GROUPS
_MOST_PASSES = 120
# Newton's next error is about the square of its last step.
_LAST_STEP = 1e-5


class _Sums(NamedTuple):
    loss: float
    gradient: FloatArray
    hessian: FloatArray


@np.errstate(all="ignore")
def calibration_slope(ranking: Ranking) -> float:
    """The coefficient of the log-odds when the outcome is regressed on them. The ideal is 1.

    Below 1 the model is too sure of itself. It is NaN where the scores separate the classes,
    or lie so many orders of magnitude apart that the regression cannot be solved.
    """
    if not _overlap(ranking):
        return math.nan
    # The median, because one wild score would drag a mean far enough to round the rest away.
    centre = ranking.scores[len(ranking.scores) // 2]
    centred = Ranking(ranking.scores - centre, ranking.events, ranking.others)
    flat = math.log(ranking.n_events / ranking.n_others), 0.0
    return float(_fit_line(centred, np.array([flat, (centre, 1.0)]))[1])


@np.errstate(all="ignore")
def calibration_intercept(ranking: Ranking) -> float:
    """The shift in log-odds that makes expected events equal observed ones. The ideal is 0.

    Above 0 the model predicts too few events. The slope is held at 1.
    """
    if not ranking.has_both:
        return math.nan
    shift = calibration_intercept(_coarsened(ranking)) if len(ranking.scores) > _MANY else 0.0
    shift = 0.0 if math.isnan(shift) else shift
    # Newton's method, with a growing limit on its steps and a bracket to fall back on.
    low, high = -math.inf, math.inf
    for reach in 2.0 ** np.arange(_MOST_PASSES):
        sums = _sums(ranking, np.array([shift, 1.0]))
        excess = sums.gradient[0]
        step = np.clip(-excess / sums.hessian[0, 0], -reach, reach) if excess else 0.0
        if abs(step) < _LAST_STEP or high - low < _LAST_STEP:
            return float(np.clip(shift + step, low, high))
        low, high = (low, shift) if excess > 0 else (shift, high)
        is_steady = low < shift + step < high and abs(step) < (high - low) / 2
        shift = shift + step if is_steady else (low + high) / 2
    return math.nan


def _overlap(ranking: Ranking) -> bool:
    """Whether some event scores above another row, and some other row above an event."""
    events, others = ranking.events > 0, ranking.others > 0
    last = len(events) - 1
    return bool(
        events.any()
        and others.any()
        and events.argmax() < last - others[::-1].argmax()
        and others.argmax() < last - events[::-1].argmax()
    )


def _fit_line(ranking: Ranking, starts: FloatArray) -> FloatArray:
    """Fit (intercept, slope) by Newton's method with step halving, from the best start."""
    if len(ranking.scores) > _MANY and _overlap(coarse := _coarsened(ranking)):
        rough = _fit_line(coarse, starts)
        starts = rough[None] if np.isfinite(rough).all() else starts
    widest = max(abs(ranking.scores[0]), abs(ranking.scores[-1]))
    line, sums = min(((start, _sums(ranking, start)) for start in starts), key=lambda x: x[1].loss)
    stride = 1.0
    for _ in range(_MOST_PASSES):
        # The floor keeps the step finite where all but one probability has rounded to 0 or 1.
        floor = np.diag(1e-12 * sums.hessian.diagonal() + 1e-300)
        step = np.linalg.solve(sums.hessian + floor, -sums.gradient)
        if (np.abs(step) <= _LAST_STEP * np.array([1, max(abs(line[1]), 1 / widest)])).all():
            return line + step
        trial = _sums(ranking, line + stride * step)
        if trial.loss <= sums.loss * (1 + 1e-13):
            line, sums, stride = line + stride * step, trial, 1.0
        else:
            stride /= 2
    return np.full(2, math.nan)


def _coarsened(ranking: Ranking) -> Ranking:
    """Merge neighbouring scores, for a start that leaves a pass or two over the rest."""
    firsts = np.linspace(0, len(ranking.scores), _COARSE_GROUPS, endpoint=False).astype(np.intp)
    columns = ranking.scores, ranking.events, ranking.others
    scores, events, others = (np.add.reduceat(column, firsts) for column in columns)
    return Ranking(scores / np.diff(firsts, append=len(ranking.scores)), events, others)


def _sums(ranking: Ranking, line: FloatArray) -> _Sums:
    # This width keeps a block under 10,000 rows, above which OpenBLAS starts threads of its own.
    blocks = over_blocks(partial(_block_sums, ranking, line), len(ranking.scores), width=4)
    total = np.sum(blocks, axis=0)
    return _Sums(total[0], total[1:3], np.array([total[3:5], total[4:6]]))


def _block_sums(ranking: Ranking, line: FloatArray, block: slice) -> list[float]:
    scores, events, others = ranking.scores[block], ranking.events[block], ranking.others[block]
    log_odds = line[0] + line[1] * scores
    weights, size = events + others, np.abs(log_odds)
    smaller_odds = np.exp(-size)
    likelier = 1.0 / (1.0 + smaller_odds)
    # Working from the less likely class keeps both tails accurate.
    expected_surprises = weights * smaller_odds * likelier
    surprises = np.where(np.signbit(log_odds), events, others)
    residuals = np.copysign(1.0, log_odds) * (surprises - expected_surprises)
    curvatures = expected_surprises * likelier
    leaning = curvatures * scores
    loss = surprises @ size + weights @ np.log1p(smaller_odds)
    gradient = residuals.sum(), residuals @ scores
    return [loss, *gradient, curvatures.sum(), leaning.sum(), leaning @ scores]
