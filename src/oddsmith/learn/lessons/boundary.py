"""Lesson 7: thresholds and polynomial features."""

from collections.abc import Iterator
from dataclasses import replace

from oddsmith.learn.core.arithmetic import Vector, dot, log
from oddsmith.learn.core.metrics import confusion_matrix, f1
from oddsmith.learn.core.training import Run
from oddsmith.learn.lessons.common import boundary_chart, classes
from oddsmith.learn.lessons.data import Data, clouds, island
from oddsmith.learn.page.blocks import Block, Chart, Table


def run(
    learning_rate: float = 0.5, epochs: int = 200, l2: float = 0.0, data: Data | None = None
) -> Iterator[Block]:
    data = data.standardised() if data else clouds(2, 200, 200)
    result = data.train(learning_rate, epochs, l2=l2)
    yield (
        "p reaches 1/2 exactly where w . x + b reaches 0, so the boundary is straight, although "
        f"the sigmoid is curved. The data is {data.about}. After {epochs} epochs at rate "
        f"{learning_rate:g}, accuracy on those rows is {data.accuracy(result):.1%}."
    )
    yield boundary_chart("A straight boundary", data, result)
    yield from _thresholds(data, result)
    yield from _bend(island(), learning_rate, epochs, l2)
    yield "Try next: --l2 1, and see what a strong penalty does to the thresholds."


def _thresholds(data: Data, result: Run) -> Iterator[Block]:
    yield (
        "The threshold need not be 1/2. Another one, t, slides the boundary without turning it, "
        "to where the log-odds are ln(t / (1 - t)). Lower it when a missed 1 costs more than a "
        "false alarm. No retraining is needed."
    )
    rows = []
    for threshold in (0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99):
        guesses = result.predict(data.X, threshold)
        (_, false_alarms), (misses, _) = confusion_matrix(data.y, guesses)
        cut = log(threshold / (1 - threshold))
        rows.append([threshold, f"{cut:.2f}", false_alarms, misses, f"{f1(data.y, guesses):.3f}"])
    yield Table(["threshold", "log-odds", "false alarms", "missed 1s", "F1"], rows)


def _bend(data: Data, learning_rate: float, epochs: int, l2: float) -> Iterator[Block]:
    names = ["x1", "x2", "x1^2", "x1 x2", "x2^2"]
    wider = replace(data, names=names, rows=[_quadratic(*row) for row in data.X])
    straight, bent = (each.train(learning_rate, epochs, l2=l2) for each in (data, wider))
    yield (
        "The boundary is straight only in the columns that the model is given. Add squares and "
        "products, and a flat cut through five columns is a curve in the first two. Now the data "
        f"is {data.about}."
    )
    yield Table(
        ["columns", "loss", "accuracy"],
        [
            [", ".join(each.names), result.final_loss, f"{each.accuracy(result):.1%}"]
            for each, result in [(data, straight), (wider, bent)]
        ],
    )
    yield Chart(
        "The boundary with squares and products",
        "x1",
        "x2",
        classes(data, [x1 for x1, _ in data.X], [x2 for _, x2 in data.X]),
        log_odds=lambda x1, x2: dot(bent.weights, _quadratic(x1, x2)) + bent.bias,
    )


def _quadratic(x1: float, x2: float) -> Vector:
    return [x1, x2, x1 * x1, x1 * x2, x2 * x2]
