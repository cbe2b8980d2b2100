"""`oddsmith learn`: list the lessons, or run one."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oddsmith.cli.options import Categorical, Drop, Event, Target, reads_files
from oddsmith.cli.terminal import note, note_saved, show
from oddsmith.tables.options import FileOptions


@reads_files
def learn(
    name: Annotated[
        str | None, Argument(metavar="LESSON", help="Its name or number. Leave out to list them.")
    ] = None,
    learning_rate: Annotated[
        float | None,
        Option(metavar="NUMBER", help="The size of each step."),
    ] = None,
    epochs: Annotated[
        int | None, Option(metavar="N", help="The number of passes over the rows.")
    ] = None,
    l2: Annotated[
        float | None, Option(metavar="NUMBER", help="The strength of the L2 penalty.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Also draw the charts as .png, .svg or .pdf.")
    ] = None,
    data: Annotated[
        str | None, Option(metavar="FILE", help="Use your own table, with --target.")
    ] = None,
    target: Target = None,
    event: Event = None,
    drop: Drop = None,
    categorical: Categorical = None,
    *,
    reading: FileOptions,
) -> None:
    """Learn how logistic regression works, from lessons that run."""
    from oddsmith.learn.lessons.catalogue import lesson
    from oddsmith.learn.page.page import picture_format

    if plot:
        picture_format(plot, [data] if data else [])
    page = lesson(
        name,
        learning_rate=learning_rate,
        epochs=epochs,
        l2=l2,
        data=data,
        target=target,
        event=event,
        drop=drop or (),
        categorical=categorical or (),
        reading=None if reading == FileOptions() else reading,
    )
    for each in page.notes:
        note(each)
    if plot:
        page.plot(plot)
    show(page.text())
    note_saved({"charts": plot})
