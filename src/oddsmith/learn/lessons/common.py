"""Blocks that several lessons show."""

from collections.abc import Callable, Iterator
from math import hypot
from timeit import repeat

from oddsmith.learn.core.training import Run
from oddsmith.learn.lessons.data import Data
from oddsmith.learn.page.blocks import Block, Chart, Series


def powers_of_ten(epochs: int) -> list[int]:
    """1, 10, 100 and so on, ending with `epochs`."""
    return sorted({10**power for power in range(len(str(epochs)))} | {epochs})


def evenly(epochs: int, count: int = 30) -> list[int]:
    return sorted({max(1, round(epochs * step / count)) for step in range(1, count + 1)})


def milliseconds(work: Callable[[], object], tries: int = 5) -> float:
    """The quickest of several calls: the first may load code, and any may be interrupted."""
    return 1000 * min(repeat(work, number=1, repeat=tries))


def weight_length(run: Run) -> float:
    return hypot(*run.weights)


def loss_curve(name: str, run: Run, above: float = 0.0) -> Series:
    """The loss at the start and after each step, less `above`."""
    # The floor keeps the curve on a log scale.
    losses = [max(loss - above, 1e-6) for loss in [*run.losses, run.final_loss]]
    return Series(name, range(len(losses)), losses)


def kinds(run: Run) -> str:
    return ", ".join(finding.kind for finding in run.diagnosis) or "healthy"


def verdict(run: Run, subject: str = "this run") -> Iterator[Block]:
    if not run.diagnosis:
        yield f"The diagnosis finds nothing wrong with {subject}."
        return
    yield f"The diagnosis of {subject}:"
    yield from map(str, run.diagnosis)


def classes(data: Data, xs: list[float], ys: list[float]) -> list[Series]:
    """The points (xs, ys), split by their rows' labels."""
    members = [[i for i, label in enumerate(data.y) if label == wanted] for wanted in (0, 1)]
    return [
        Series(name, [xs[i] for i in rows], [ys[i] for i in rows])
        for name, rows in zip(data.classes, members, strict=True)
    ]


def boundary_chart(title: str, data: Data, run: Run) -> Chart:
    """Every point lies on the side that the model gives it, however many columns there are."""
    weights, bias = run.weights, run.bias
    if len(weights) == 2:
        xs, ys = ([row[j] for row in data.X] for j in (0, 1))
        (first, second), (x_label, y_label) = weights, data.names
    else:
        # A column of few values would pile the points into a few lines.
        spread = [len(set(column)) > 8 for column in zip(*data.X, strict=True)]
        top = max(range(len(weights)), key=lambda j: (spread[j], abs(weights[j])))
        others = [j for j in range(len(weights)) if j != top]
        xs = [row[top] for row in data.X]
        ys = [sum(weights[j] * row[j] for j in others) for row in data.X]
        first, second, x_label = weights[top], 1.0, data.names[top]
        y_label = f"the other {len(others)} columns, weighted and summed" if others else ""
    points = classes(data, xs, ys)
    return Chart(
        title, x_label, y_label, points, log_odds=lambda x, y: first * x + second * y + bias
    )
