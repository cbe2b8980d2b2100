"""Lesson 4: raw columns against standardised ones."""

from collections.abc import Iterator

from oddsmith.learn.core.arithmetic import dot
from oddsmith.learn.core.diagnosis.curvature import conditioning, safe_rate
from oddsmith.learn.core.model import gradient
from oddsmith.learn.core.training import Run
from oddsmith.learn.lessons.common import loss_curve, verdict
from oddsmith.learn.lessons.data import Data, loans
from oddsmith.learn.page.blocks import Block, Chart, Series, Table

MOST_COLUMNS_SHOWN = 6


def run(
    learning_rate: float = 0.1, epochs: int = 200, l2: float = 0.0, data: Data | None = None
) -> Iterator[Block]:
    data = data or loans()
    yield (
        "One rate has to serve every weight. The loss bends sharply along the weight of a column "
        "with big numbers, which needs tiny steps, and gently along the others, which need big "
        f"ones. The data is {data.about}."
    )
    raw = data.train(learning_rate, epochs, l2=l2)
    standardised = data.standardised()
    scaled = standardised.train(learning_rate, epochs, l2=l2)
    yield from _columns(data, raw, scaled)

    cautious = safe_rate(raw.survey) / 2
    clipped = data.train(learning_rate, epochs, l2=l2, clip_norm=1.0)
    runs = {
        "raw": raw,
        "raw, clipped": clipped,
        "raw, at rate 1/L": data.train(cautious, epochs, l2=l2),
        "standardised": scaled,
    }
    yield f"Four runs of {epochs} epochs:"
    rows = []
    for name, result in runs.items():
        accuracy = (standardised if result is scaled else data).accuracy(result)
        rate = result.settings.learning_rate
        rows.append([name, rate, _worst(result), result.final_loss, f"{accuracy:.1%}"])
    yield Table(["columns", "rate", "worst loss", "final loss", "accuracy"], rows)
    if l2:
        yield "The penalty depends on the columns' units, so raw and standardised optima differ."
    curves = [loss_curve(name, result) for name, result in runs.items()]
    opening = [Series(each.name, each.xs[:31], each.ys[:31]) for each in curves[:2]]
    yield Chart("Raw columns: the first epochs", "epoch", "loss", opening, log_y=True)
    yield _what_clipping_did(data, raw, clipped)
    yield Chart("A safe rate on raw columns, against scaling", "epoch", "loss", curves[2:])
    yield from verdict(clipped, "the clipped run")
    yield from verdict(scaled, "the standardised run")
    yield "Try next: hunt for a --learning-rate at which the raw run beats the standardised one."


def _columns(data: Data, raw: Run, scaled: Run) -> Iterator[Block]:
    rows = sorted(zip(data.names, *raw.survey.moments, strict=True), key=lambda row: -row[2])
    if len(rows) > MOST_COLUMNS_SHOWN:
        rows = rows[: MOST_COLUMNS_SHOWN // 2] + rows[-MOST_COLUMNS_SHOWN // 2 :]
        yield "The columns with the widest and the narrowest spread:"
    yield Table(["column", "mean", "deviation"], rows)
    before, after, width = conditioning(raw.survey)
    scope = "" if width == len(data.names) else f" For the worst {width} columns it"
    yield (
        "The condition number is the sharpest bend over the gentlest. The epochs that descent "
        f"needs grow roughly in step with it.{scope or ' Here it'} is {before:.3g} raw and "
        f"{after:.3g} standardised. With L a bound on the sharpest bend, rates below 2/L are sure "
        f"to be safe: that is {safe_rate(raw.survey):.3g} raw and {safe_rate(scaled.survey):.3g} "
        "standardised."
    )


def _what_clipping_did(data: Data, raw: Run, clipped: Run) -> str:
    if not clipped.trail.clipped:
        return "The gradient was never longer than 1, so clipping it to that changed nothing."
    slopes, bias_slope = gradient(data.X, data.y, [0.0] * len(data.names), 0.0)
    steepest, name = max(zip(map(abs, slopes), data.names, strict=True))
    share = steepest**2 / (dot(slopes, slopes) + bias_slope**2)
    return (
        "Clipping cuts the gradient to length 1, which limits the harm of any one step: the worst "
        f"loss was {_worst(clipped):.4g} with it and {_worst(raw):.4g} without. It cannot turn "
        f"the step. At the start {name!r} makes up {share:.5%} of the gradient's squared length, "
        "clipped or not. Standardising changes the direction too."
    )


def _worst(run: Run) -> float:
    return max(*run.losses, run.final_loss)
