"""Lesson 3: two losses race from a wrong start."""

from collections.abc import Iterator

from oddsmith.learn.core import model
from oddsmith.learn.core.arithmetic import Vector
from oddsmith.learn.core.scaling import mean
from oddsmith.learn.lessons.common import evenly
from oddsmith.learn.lessons.data import Data, clouds
from oddsmith.learn.page.blocks import Block, Chart, Series, Table

NAMES = {"cross_entropy": "cross-entropy", "squared_error": "squared error"}
CONFIDENCE = 12


def run(learning_rate: float = 0.5, epochs: int = 100, data: Data | None = None) -> Iterator[Block]:
    yield from _one_row()
    yield from _race((data or clouds(2, 60, 60)).standardised(), learning_rate, epochs)
    yield "Try next: --epochs 2000, to see what squared error does with more time."


def _one_row() -> Iterator[Block]:
    yield (
        "Take one row whose label is 1. Cross-entropy charges it -ln p, and squared error "
        "(1 - p)^2. Descent feels only the slope in z: p - y for the first, and "
        "2 (p - y) p (1 - p) for the second. That extra p (1 - p) fades wherever the model is "
        "sure, even when it is sure and wrong."
    )
    yield Table(
        ["z", "p", "cross-entropy", "its slope", "squared error", "its slope"],
        [
            [z, model.sigmoid(z), *(part(z, 1) for pair in model.LOSSES.values() for part in pair)]
            for z in (-10, -4, 0, 4)
        ],
    )
    zs = [step / 10 for step in range(-60, 61)]
    curves = [
        Series(NAMES[kind], zs, [loss(z, 1) for z in zs])
        for kind, (loss, _) in model.LOSSES.items()
    ]
    yield Chart("The loss of a row labelled 1", "log-odds z", "loss", curves)
    chord = (model.squared_error(-8, 1) + model.squared_error(0, 1)) / 2
    yield (
        "A convex curve never rises above the straight line between two of its points, so it has "
        "no false valleys. Cross-entropy is convex. Squared error is not: halfway from z = -8 to "
        f"0 the line is at {chord:.3f} and the curve at {model.squared_error(-4, 1):.3f}."
    )


def _race(data: Data, learning_rate: float, epochs: int) -> Iterator[Block]:
    start = _wrong_weights(data)
    first = _belief(data, start, 0.0)
    curves, rows = [], []
    for kind, name in NAMES.items():
        stages = data.stages(learning_rate, evenly(epochs), init=(start, 0.0), loss=kind)
        beliefs = [first, *(_belief(data, run.weights, run.bias) for run in stages.values())]
        curves.append(Series(name, [0, *stages], beliefs))
        accuracy = f"{data.accuracy(stages[epochs]):.1%}" if epochs in stages else "overflow"
        rows.append([name, f"{beliefs[-1]:.3f}", accuracy])
    yield (
        f"The data is {data.about}. Both losses start from weights that point the "
        f"wrong way, and give the true class a mean probability of {first:.3f}. After {epochs} "
        f"epochs at rate {learning_rate:g}:"
    )
    yield Table(["trained on", "mean p of the true class", "accuracy"], rows)
    yield Chart("From a confidently wrong start", "epoch", "mean p of the true class", curves)
    lead = curves[0].ys[-1] - curves[1].ys[-1]
    if lead > 0.05:
        yield "Squared error is behind: the rows that it gets most wrong hardly pull on it."
    else:
        yield (
            "Cross-entropy ends with no clear lead this time. Its edge is in leaving a bad start "
            "quickly, and that shows only when the run is long enough for it to leave, and too "
            "short for the rows near the boundary to pull squared error round."
        )


def _wrong_weights(data: Data) -> Vector:
    """Straight uphill from zero weights, until the mean size of the log-odds is `CONFIDENCE`."""
    uphill, _ = model.gradient(data.X, data.y, [0.0] * len(data.names), 0.0)
    size = mean([abs(z) for z in model.log_odds(data.X, uphill, 0.0)])
    return [CONFIDENCE * slope / (size or 1) for slope in uphill]


def _belief(data: Data, weights: Vector, bias: float) -> float:
    probabilities = model.predict_proba(data.X, weights, bias)
    return mean([p if label else 1 - p for p, label in zip(probabilities, data.y, strict=True)])
