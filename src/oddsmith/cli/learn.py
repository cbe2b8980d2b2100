"""`oddsmith learn`: list the lessons, or run one."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oddsmith.cli.terminal import note, show


def learn(
    name: Annotated[
        str | None, Argument(metavar="[LESSON]", help="Leave out to list the lessons.")
    ] = None,
    learning_rate: Annotated[
        float | None, Option("--learning-rate", "--rate", help="The size of each step.")
    ] = None,
    epochs: Annotated[int | None, Option(help="The number of passes over the rows.")] = None,
    l2: Annotated[float | None, Option(help="The strength of the L2 penalty.")] = None,
    data: Annotated[
        Path | None, Option(metavar="FILE", help="Use your own table, with --target.")
    ] = None,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The table's column of two classes.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Also draw the charts as .png, .svg or .pdf.")
    ] = None,
) -> None:
    """Learn how logistic regression works, from lessons that run."""
    from oddsmith.learn.lessons.catalogue import lesson
    from oddsmith.learn.page.page import picture_format

    if plot:
        picture_format(plot, [data] if data else [])
    page = lesson(name, learning_rate=learning_rate, epochs=epochs, l2=l2, data=data, target=target)
    if plot:
        page.plot(plot)
    show(str(page))
    if plot:
        note(f"Saved the charts in {plot}.")
