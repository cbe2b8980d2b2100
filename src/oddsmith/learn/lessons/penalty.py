"""Lesson 6: weights with and without a penalty."""

from collections.abc import Iterator

from oddsmith.errors import InputError
from oddsmith.learn.core import model
from oddsmith.learn.core.arithmetic import Vector
from oddsmith.learn.core.descent import Settings, descend, starting_point
from oddsmith.learn.core.diagnosis.curvature import safe_rate
from oddsmith.learn.core.scaling import mean
from oddsmith.learn.core.training import Run
from oddsmith.learn.lessons.common import evenly, powers_of_ten, verdict, weight_length
from oddsmith.learn.lessons.data import Data, clouds, irises
from oddsmith.learn.page.blocks import Block, Chart, Series, Table


def run(learning_rate: float = 1.0, epochs: int = 2000, l2: float = 0.1) -> Iterator[Block]:
    if l2 == 0:
        raise InputError("This lesson sets a penalty against none, so l2 must be above 0.")
    yield from _separable(irises().standardised(), learning_rate, epochs, l2)
    yield from _rare_events(clouds(0.5, 290, 10).standardised(), l2)
    yield f"Try next: --l2 {l2 / 10:g}, and see where the weights come to rest."


def _separable(data: Data, learning_rate: float, epochs: int, l2: float) -> Iterator[Block]:
    yield (
        f"The data is {data.about}. A boundary can split them perfectly, and "
        "doubling its weights keeps it in place while making every row surer. So the loss has no "
        "lowest point. The L2 penalty adds (l2 / 2) w . w, which makes large weights cost "
        f"something. At rate {learning_rate:g}:"
    )
    pauses = [*powers_of_ten(epochs), *evenly(epochs)]
    free, held = (data.stages(learning_rate, pauses, l2=penalty) for penalty in (0.0, l2))
    yield Table(
        ["after epoch", "|w|, no penalty", "loss", f"|w|, l2 = {l2:g}", "loss + penalty"],
        [
            [epoch, *_length_and_loss(free.get(epoch)), *_length_and_loss(held.get(epoch))]
            for epoch in powers_of_ten(epochs)
        ],
    )
    curves = [
        Series(name, [0, *stages], [0.0, *map(weight_length, stages.values())])
        for name, stages in [("no penalty", free), (f"l2 = {l2:g}", held)]
    ]
    yield Chart("The length of the weights", "epoch", "|w|", curves)
    yield from verdict(data.train(learning_rate, epochs), "the run with no penalty")
    yield from verdict(data.train(learning_rate, epochs, l2=l2), "the penalised run")


def _length_and_loss(run: Run | None) -> list[object]:
    return [weight_length(run), run.final_loss] if run else ["overflow", "overflow"]


def _rare_events(data: Data, l2: float) -> Iterator[Block]:
    yield (
        "The bias sets how common class 1 is. At the optimum its gradient, mean(p - y), is 0, so "
        "the probabilities add up to the true count. A penalty on it would pull them all towards "
        f"1/2. Now the data is {data.about}. With l2 = {l2:g}:"
    )
    rows = []
    for name, bias_l2 in [("spared", 0.0), ("penalised", l2)]:
        *weights, bias = _fit(data, l2, bias_l2)
        expected = sum(model.predict_proba(data.X, weights, bias))
        fit = model.loss(data.X, data.y, weights, bias)
        rows.append([name, bias, f"{expected:.1f}", sum(data.y), fit])
    yield Table(["the bias is", "bias", "1s expected", "1s in the data", "cross-entropy"], rows)


def _fit(data: Data, l2: float, bias_l2: float) -> Vector:
    """The usual descent, with one term added to the loss and to its gradient."""

    def loss_and_gradient(point: Vector) -> tuple[float, Vector]:
        *weights, bias = point
        slopes, bias_slope = model.gradient(data.X, data.y, weights, bias, l2)
        loss = model.loss(data.X, data.y, weights, bias, l2)
        return loss + bias_l2 / 2 * bias**2, [*slopes, bias_slope + bias_l2 * bias]

    rate = safe_rate(data.train(1.0, 1, l2=l2).survey) / 2
    start = starting_point("prior", len(data.names), mean([*data.y]), seed=0)
    settings = Settings(rate, epochs=500, schedule="constant", clip_norm=None, tol=1e-10)
    return descend(loss_and_gradient, start, settings).point
