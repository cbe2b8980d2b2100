"""`train`, for rows that the engine holds."""

from collections.abc import Sequence

from oddsmith.learn.core.descent import Settings, Start, descend, starting_point
from oddsmith.learn.core.training import Run
from oddsmith.learn.fast.survey import ArraySurvey
from oddsmith.rows.rows import Rows
from oddsmith.rows.threads import single_threaded_blas


def train_on_rows(
    rows: Rows,
    settings: Settings,
    l2: float = 0.0,
    init: Start = "zeros",
    loss: str = "cross_entropy",
    seed: int = 0,
    names: Sequence[str] | None = None,
) -> Run:
    survey = ArraySurvey(rows, l2, loss, names)
    start = starting_point(init, len(survey.names), float(rows.targets.labels.mean()), seed)
    with single_threaded_blas():
        return Run(descend(survey.loss_and_gradient, start, settings), settings, survey)
