"""Lesson 2: plain descent on the irises."""

from collections.abc import Iterator
from itertools import pairwise

from oddsmith.learn.core.metrics import confusion_matrix, f1
from oddsmith.learn.core.training import Run
from oddsmith.learn.lessons.common import boundary_chart, loss_curve, powers_of_ten, verdict
from oddsmith.learn.lessons.data import Data, irises
from oddsmith.learn.page.blocks import Block, Chart, Code, Table


def run(
    learning_rate: float = 0.1, epochs: int = 1000, l2: float = 0.0, data: Data | None = None
) -> Iterator[Block]:
    data = (data or irises()).standardised()
    yield (
        "The loss is the mean of -ln(the probability given to the true class). Its gradient says "
        "how it changes with each weight, so a small step the other way lowers it. One epoch is:"
    )
    yield Code(
        "p  = sigmoid(w . x + b)                  for each row\n"
        "w -= rate * (mean((p - y) x) + l2 * w)\n"
        "b -= rate * mean(p - y)"
    )
    result = data.train(learning_rate, epochs, l2=l2)
    yield (
        f"The data is {data.about}. With all weights at 0 every p is 1/2, so the "
        f"loss starts at ln 2 = {result.losses[0]:.4f}. The rate is {learning_rate:g} and l2 is "
        f"{l2:g}."
    )
    yield Chart("The loss, epoch by epoch", "epoch", "loss", [loss_curve("loss", result)])
    yield from _loss_against_accuracy(
        data, data.stages(learning_rate, powers_of_ten(epochs), l2=l2)
    )
    yield from _predictions(data, result)
    yield from verdict(result)
    yield "Try next: --learning-rate 0.0001, and see which of loss and accuracy gives it away."


def _loss_against_accuracy(data: Data, stages: dict[int, Run]) -> Iterator[Block]:
    scores = [(epoch, run.final_loss, data.accuracy(run)) for epoch, run in stages.items()]
    yield Table(["after epoch", "loss", "accuracy"], [[e, j, f"{a:.1%}"] for e, j, a in scores])
    moral = (
        "Watch the loss, not the accuracy. Accuracy counts only which side of the boundary each "
        "row is on, so it moves in jumps and has no slope to follow. The loss also counts how "
        "sure the model is."
    )
    for (start, before, accuracy), (end, after, later_accuracy) in pairwise(scores):
        if after < before - 1e-3 and later_accuracy <= accuracy:
            moral += (
                f" From epoch {start} to {end} accuracy did not improve, while the loss fell from "
                f"{before:.4f} to {after:.4f}."
            )
            break
    yield moral


def _predictions(data: Data, result: Run) -> Iterator[Block]:
    guesses = result.predict(data.X)
    counts = confusion_matrix(data.y, guesses)
    yield (
        f"Predicting 1 where p reaches 1/2 gets {counts[0][0] + counts[1][1]} of the "
        f"{len(guesses)} training rows right, and F1 is {f1(data.y, guesses):.3f}. "
        "The confusion matrix:"
    )
    yield Table(
        ["", *(f"predicted {name}" for name in data.classes)],
        [[f"really {name}", *row] for name, row in zip(data.classes, counts, strict=True)],
    )
    yield boundary_chart("The decision boundary, where w . x + b = 0", data, result)
