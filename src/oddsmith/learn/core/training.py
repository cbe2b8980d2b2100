"""Join the model to the descent."""

from collections.abc import Sequence
from functools import cached_property

from oddsmith.learn.core import checks, model
from oddsmith.learn.core.arithmetic import Vector
from oddsmith.learn.core.checks import Numbers, Table
from oddsmith.learn.core.descent import Settings, Start, Trail, descend, starting_point
from oddsmith.learn.core.diagnosis.findings import Finding, diagnose
from oddsmith.learn.core.diagnosis.survey import ListSurvey, Survey


def train(
    X: Table,
    y: Numbers,
    learning_rate: float = 0.1,
    epochs: int = 1000,
    l2: float = 0.0,
    schedule: str = "linear",
    clip_norm: float | None = 1.0,
    tol: float = 1e-5,
    init: Start = "zeros",
    loss: str = "cross_entropy",
    seed: int = 0,
    verbose: bool = False,
    names: Sequence[str] | None = None,
) -> Run:
    """Fit logistic regression to rows `X` and 0/1 labels `y` by batch gradient descent.

    learning_rate  Each step is this many times the gradient.
    epochs         The most steps to take. Each one reads every row.
    l2             Adds (l2 / 2) w . w to the loss. The bias is never penalised.
    schedule       "linear" lowers the rate evenly towards 0; "constant" keeps it.
    clip_norm      A longer gradient, bias included, is cut to this length. None: no limit.
    tol            Stop once five losses in a row each change by less than this. 0: never.
    init           "zeros", "random" (within 0.1 of 0, drawn from `seed`), "prior" (the bias at
                   the log-odds of the share of 1s), or a pair (weights, bias).
    loss           "cross_entropy" or "squared_error".
    verbose        Print the epoch, loss and rate every 100 epochs.
    names          What the diagnosis calls the columns.
    """
    rows, labels = checks.examples(X, y)

    def loss_and_gradient(point: Vector) -> tuple[float, Vector]:
        *weights, bias = point
        weight_slopes, bias_slope = model.gradient(rows, labels, weights, bias, l2, loss)
        return model.loss(rows, labels, weights, bias, l2, loss), [*weight_slopes, bias_slope]

    settings = Settings(learning_rate, epochs, schedule, clip_norm, tol, verbose)
    survey = ListSurvey(rows, labels, l2, loss, names)
    start = starting_point(init, len(rows[0]), sum(labels) / len(labels), seed)
    return Run(descend(loss_and_gradient, start, settings), settings, survey)


class Run:
    """What training found. `losses` holds the loss before each step, penalty included."""

    def __init__(self, trail: Trail, settings: Settings, survey: Survey) -> None:
        *self.weights, self.bias = trail.point
        self.losses = trail.losses
        self.trail, self.settings, self.survey = trail, settings, survey

    def predict_proba(self, X: Table) -> Vector:
        """The probability of a 1, for each row."""
        return model.predict_proba(X, self.weights, self.bias)

    def predict(self, X: Table, threshold: float = 0.5) -> list[int]:
        return model.predict(X, self.weights, self.bias, threshold)

    @cached_property
    def final_loss(self) -> float:
        """The loss after the last step."""
        return self.survey.loss(self.trail.point)

    @cached_property
    def diagnosis(self) -> list[Finding]:
        """What went wrong and what to change. Empty for a healthy run."""
        return diagnose(self.trail, self.settings, self.survey)

    def __repr__(self) -> str:
        weights = ", ".join(f"{weight:.4g}" for weight in self.weights)
        return (
            f"Run(weights=[{weights}], bias={self.bias:.4g}, "
            f"loss {self.losses[0]:.4g} -> {self.final_loss:.4g} in {len(self.losses)} epochs)"
        )
