"""Lesson 5: rates, schedules and starts."""

from collections.abc import Iterator

from oddsmith.learn.core.diagnosis.curvature import safe_rate
from oddsmith.learn.core.diagnosis.findings import count_rises
from oddsmith.learn.core.training import Run
from oddsmith.learn.lessons.common import kinds, loss_curve
from oddsmith.learn.lessons.data import Data, clouds
from oddsmith.learn.page.blocks import Block, Chart, Table


def run(
    learning_rate: float = 1.5, epochs: int = 100, l2: float = 0.0, data: Data | None = None
) -> Iterator[Block]:
    data = data.standardised() if data else clouds(0.5, 90, 60)
    limit = safe_rate(data.train(learning_rate, 1, l2=l2).survey)
    yield (
        "If the loss never bends more sharply than L, no step at a rate below 2/L can raise it. "
        "For cross-entropy, L is a quarter of the largest eigenvalue of the mean of x x' (with a 1 "
        "in x for the bias), plus l2. Higher rates may work, but nothing promises it."
    )
    yield (
        f"The data is {data.about}, and 2/L = {limit:.3g}. Overlapping classes make the honest "
        "test: on separable data one wild step can land far out on the right side, and look like "
        f"success. Each run has {epochs} epochs and no clipping. A rise is an epoch in which the "
        "loss went up."
    )
    yield from _ladder(data, learning_rate, limit, epochs, l2)
    yield from _schedules(data, [0.1, 3 * limit], epochs, l2)
    yield from _starts(data, learning_rate, epochs, l2)
    yield "Try next: raise --learning-rate past 2/L in small steps, until the loss starts to rise."


def _ladder(data: Data, chosen: float, limit: float, epochs: int, l2: float) -> Iterator[Block]:
    rates = sorted({0.001, 0.1, 1.5, chosen, 0.99 * limit, 3 * limit, 10 * limit})
    runs = {rate: data.train(rate, epochs, l2=l2) for rate in rates}
    yield Table(
        ["rate", "rate / (2/L)", "final loss", "rises", "diagnosis"],
        [
            [
                f"{rate:.3g}",
                f"{rate / limit:.2g}",
                run.final_loss,
                count_rises(run.losses),
                kinds(run),
            ]
            for rate, run in runs.items()
        ],
    )
    shown = sorted({0.001, 0.1, chosen, 10 * limit}, reverse=True)
    survey = runs[chosen].survey
    best = survey.loss(survey.optimum.point)
    curves = [loss_curve(f"rate {rate:.3g}", runs[rate], above=best) for rate in shown]
    title = f"How far the loss is above its best, {best:.4f}"
    yield Chart(title, "epoch", "gap, down to 1e-6", curves, log_y=True)
    bounded = (
        "With no penalty the weights cannot explode: |p - y| is at most 1, so a step is never "
        "longer than the rate times the longest row. If you meet NaN, look for a log(0)."
        if l2 == 0
        else "With a penalty the weights do blow up once rate * l2 passes 2."
    )
    yield (
        "A rate of 1.5 is often said to end in NaN. Here it ends at a loss of "
        f"{runs[1.5].final_loss:.4g}. {bounded}"
    )


def _schedules(data: Data, rates: list[float], epochs: int, l2: float) -> Iterator[Block]:
    fading = sum(1 / (1 + t) for t in range(epochs))
    yield (
        "A decaying rate can rescue one that starts too high, and handicaps one that was "
        f"already low. Over {epochs} epochs the linear schedule adds up to {(epochs + 1) / 2:g} "
        f"full steps, and rate / (1 + t) to {fading:.1f}. The final losses:"
    )
    yield Table(
        ["starting rate", "constant", "rate * (1 - t / epochs)", "rate / (1 + t)"],
        [
            [
                f"{rate:.3g}",
                data.train(rate, epochs, l2=l2).final_loss,
                data.train(rate, epochs, l2=l2, schedule="linear").final_loss,
                _harmonic(data, rate, epochs, l2).final_loss,
            ]
            for rate in rates
        ],
    )


def _harmonic(data: Data, rate: float, epochs: int, l2: float) -> Run:
    result = data.train(rate, 1, l2=l2)
    for t in range(1, epochs):
        result = data.train(rate / (1 + t), 1, l2=l2, init=(result.weights, result.bias))
    return result


def _starts(data: Data, rate: float, epochs: int, l2: float) -> Iterator[Block]:
    runs = {
        init: data.train(rate, epochs, l2=l2, init=init) for init in ("zeros", "random", "prior")
    }
    yield (
        "Zero weights are often said to be unable to learn. That is true of a network's hidden "
        "units, which would all get the same gradient. Here each weight has its own column, and "
        f"the loss is convex, so no start is a trap. At rate {rate:g}:"
    )
    yield Table(
        ["start", "first loss", "final loss"],
        [[init, f"{run.losses[0]:.6g}", f"{run.final_loss:.6g}"] for init, run in runs.items()],
    )
    finals = [run.final_loss for run in runs.values()]
    if max(finals) - min(finals) > 1e-4:
        yield "The three differ because they have not settled at this rate in this many epochs."
