"""`oddsmith online`: learn from a file or a pipe of any length, in one pass."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from oddsmith.cli import options
from oddsmith.errors import InputError
from oddsmith.files import check_output
from oddsmith.online.settings import MOST_LISTED
from oddsmith.tables.options import FileOptions


def _number(metavar: str, help: str, **limits: Any) -> Any:
    return Option(metavar=metavar, help=help, show_default=False, **limits)


@contextmanager
def _loading() -> Iterator[None]:
    """Numba loads a great many lasting objects, and searching them for garbage takes 0.4 s."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _without_blas() -> Iterator[None]:
    """Numba imports SciPy's BLAS if it can, which takes 0.1 s. These kernels call none of it."""
    name = "scipy.linalg.cython_blas"
    modules: dict[str, Any] = sys.modules
    modules.setdefault(name, None)  # Python's way to make an import fail.
    try:
        yield
    finally:
        if modules[name] is None:
            del modules[name]


@options.reads_files
def online(
    data: options.Data,
    reading: FileOptions,
    target: options.Target = None,
    output: options.ModelOutput = None,
    event: options.Event = None,
    drop: options.Drop = None,
    keep: options.Keep = None,
    categorical: options.Categorical = None,
    weight: options.Weight = None,
    bits: options.Bits = None,
    interactions: options.Interactions = None,
    negative_rate: Annotated[
        float | None,
        _number("SHARE", "The share of negative rows that DATA has kept, to correct for."),
    ] = None,
    learning_rate: Annotated[
        float | None, _number("NUMBER", "FTRL's alpha. Default: to suit each row's features.")
    ] = None,
    beta: Annotated[float | None, _number("NUMBER", "FTRL's beta. Default: 1.")] = None,
    l1: Annotated[float | None, _number("NUMBER", "The L1 penalty. Default: 0.")] = None,
    l2: Annotated[float | None, _number("NUMBER", "The L2 penalty. Default: 0.")] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on from the model in --output, if there is one.")
    ] = False,
    checkpoint_every: Annotated[
        int | None, _number("ROWS", "Save after so many rows, as well as once a minute.", min=1)
    ] = None,
    skip_bad_lines: Annotated[
        bool, Option("--skip-bad-lines", help="Count lines that cannot be read, and go on.")
    ] = False,
    top: Annotated[
        int | None,
        _number("N", "List the N largest weights, and the collision rate.", min=1, max=MOST_LISTED),
    ] = None,
    json: options.Json = False,
) -> None:
    """Learn from a stream of any length, as a table or in Vowpal Wabbit's format."""
    if output:
        check_output(output, [data])
    elif resume or checkpoint_every:
        raise InputError("--resume and --checkpoint-every need a model file: add -o model.json.")

    with _loading():
        from oddsmith.cli.online.run import Run
        from oddsmith.cli.online.start import Request, begin
        from oddsmith.online.schema import Roles
        from oddsmith.online.stream import Stream
        from oddsmith.tables.source import opened

    rates = {"learning_rate": learning_rate, "beta": beta, "l1": l1, "l2": l2}
    given = rates | {"negative_rate": negative_rate}
    lists = (each or [] for each in (drop, keep, categorical, interactions))
    request = Request(
        Roles(target or "", event, weight, *lists),
        bits,
        {name: value for name, value in given.items() if value is not None},
        Path(output) if resume and output else None,
        keeps_names=top is not None,
    )
    with opened(data, reading) as source:
        with _loading():
            with _without_blas():
                stream = Stream(source, skip_bad_lines)
            run = Run(*begin(stream, reading, request), stream, output, checkpoint_every)
        run.learn()
    run.finish(top, json)
