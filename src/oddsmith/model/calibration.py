"""Whether the probabilities can be taken at face value: calibration slope and intercept."""

import math

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.model.ranking import Ranking
from oddsmith.rows.threads import chunks, over_ranges

_BLOCK = 8192
_COARSE_GROUPS = 4096
_MOST_STEPS = 200
# Newton's next error is about the square of its last step.
_LAST_STEP = 1e-5


def calibration_slope(ranking: Ranking) -> float:
    """The coefficient of the log-odds when the outcome is regressed on them. The ideal is 1.

    Below 1 the model is too sure of itself. It is NaN where the scores separate the classes.
    """
    if not _overlap(ranking):
        return math.nan
    weights = ranking.events + ranking.others
    centre = ranking.scores @ weights / weights.sum()
    centred = Ranking(ranking.scores - centre, ranking.events, ranking.others)
    flat = np.array([math.log(ranking.n_events / ranking.n_others), 0.0])
    return float(_fit_line(centred, flat, n_free=2)[1])


def calibration_intercept(ranking: Ranking) -> float:
    """The shift in log-odds that makes expected events equal observed ones. The ideal is 0.

    Above 0 the model predicts too few events. The slope is held at 1.
    """
    if not ranking.has_both:
        return math.nan
    return float(_fit_line(ranking, np.array([0.0, 1.0]), n_free=1)[0])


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


def _fit_line(ranking: Ranking, line: FloatArray, n_free: int) -> FloatArray:
    """Fit the first `n_free` of (intercept, slope) by Newton's method with step halving."""
    if len(ranking.scores) > 4 * _COARSE_GROUPS and _overlap(coarse := _coarsened(ranking)):
        line = _fit_line(coarse, line, n_free)
    widest = max(abs(ranking.scores[0]), abs(ranking.scores[-1]))
    loss, gradient, hessian = _sums(ranking, line)
    for _ in range(_MOST_STEPS):
        step = np.zeros(2)
        # The floor keeps a step finite where every probability has rounded to 0 or 1.
        floor = np.abs(gradient[0]) * 1e-12 + 1e-300
        free = hessian[:n_free, :n_free] + floor * np.diag([1.0, widest**2][:n_free])
        step[:n_free] = np.linalg.solve(free, -gradient[:n_free])
        if abs(step[0]) + abs(step[1]) * widest < _LAST_STEP:
            return line + step
        while (trial := _sums(ranking, line + step))[0] > loss * (1 + 1e-13):
            step /= 2
        line = line + step
        loss, gradient, hessian = trial
    return np.full(2, math.nan)


def _coarsened(ranking: Ranking) -> Ranking:
    """Merge neighbouring scores, for a start that leaves a pass or two over the rest."""
    firsts = np.linspace(0, len(ranking.scores), _COARSE_GROUPS, endpoint=False).astype(np.intp)
    columns = ranking.scores, ranking.events, ranking.others
    scores, events, others = (np.add.reduceat(column, firsts) for column in columns)
    return Ranking(scores / np.diff(firsts, append=len(ranking.scores)), events, others)


def _sums(ranking: Ranking, line: FloatArray) -> tuple[float, FloatArray, FloatArray]:
    """A line's loss, gradient and Hessian."""

    def of_range(begin: int, end: int) -> FloatArray:
        return np.sum([_block_sums(ranking, line, each) for each in chunks(begin, end, _BLOCK)], 0)

    count = len(ranking.scores)
    total = np.sum(over_ranges(of_range, count, count), axis=0)
    return total[0], total[1:3], np.array([total[3:5], total[4:6]])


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
