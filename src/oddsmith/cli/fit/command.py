"""`oddsmith fit`: a table in, and a tuned and validated model out."""

import re
from typing import Annotated

from typer import Option

from oddsmith.cli import options
from oddsmith.cli.terminal import note, note_saved, show_json
from oddsmith.errors import InputError
from oddsmith.tables.options import FileOptions

LEAST_MEMORY = 50 * 10**6


@options.reads_files
def fit(
    data: options.Data,
    reading: FileOptions,
    target: options.Target = None,
    output: options.ModelOutput = None,
    event: options.Event = None,
    drop: options.Drop = None,
    keep: options.Keep = None,
    categorical: options.Categorical = None,
    weight: options.Weight = None,
    C: Annotated[
        float | None,
        Option(
            "-C",
            metavar="NUMBER",
            help="Smaller means a stronger penalty, and inf none. Default: cross-validate.",
        ),
    ] = None,
    l1_ratio: Annotated[
        float,
        Option(metavar="SHARE", help="From 0 for ridge to 1 for the lasso, which selects columns."),
    ] = 0.0,
    bits: options.Bits = None,
    interactions: options.Interactions = None,
    memory: Annotated[
        str | None,
        Option(
            metavar="SIZE",
            help="Such as 500MB. A table that needs more waits on disk. Default: what is free.",
        ),
    ] = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Fit a model to a table, and measure it on held-out rows."""
    _check_penalty(C, l1_ratio)
    budget = None if memory is None else _bytes(memory)
    options.check_outputs(output, report, inputs=[data])

    from oddsmith.cli.fit.hashing import for_hashing
    from oddsmith.cli.fit.summary import Summary
    from oddsmith.cli.training import Roles
    from oddsmith.cli.training_on_disk import read_within
    from oddsmith.rows.budget import available_memory

    roles = Roles(target, event, weight, drop or [], keep or [], categorical or [])
    training = read_within(budget or max(available_memory(), LEAST_MEMORY), data, reading, roles)
    hashing = None
    if bits is not None or interactions:
        training, hashing = for_hashing(training, bits, interactions or [], reading.keep_case)
    for sentence in training.notes:
        note(sentence)
    summary = Summary(training, C, l1_ratio, hashing)
    for sentence in summary.warnings:
        note(sentence)
    if summary.passes:
        note(f"Fitted from disk, to stay within memory, in {summary.passes:,} passes.")
    # Files first, so that a closed pipe, as from `| head`, cannot cost the model.
    if output:
        summary.save(output)
    if report:
        summary.write_report(report)
    if json:
        show_json(summary.to_dict())
    else:
        summary.show()
    note_saved({"model": output, "report": report}, offered="model")


def _bytes(size: str) -> int:
    parts = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) *([kmgt])(i?)b?", size.strip().lower())
    if not parts:
        raise InputError(
            f"--memory takes a size with its unit, such as 500MB or 4GB, not {size!r}."
        )
    count = int(float(parts[1]) * (1024 if parts[3] else 1000) ** " kmgt".index(parts[2]))
    if count < LEAST_MEMORY:
        raise InputError(f"--memory must be at least {LEAST_MEMORY // 10**6}MB, not {size}.")
    return count


def _check_penalty(C: float | None, l1_ratio: float) -> None:
    if C is not None and not C > 0:
        raise InputError(f"-C must be above 0, not {C:g}.")
    if not 0 <= l1_ratio <= 1:
        raise InputError(f"--l1-ratio must be from 0 to 1, not {l1_ratio:g}.")
    if l1_ratio and float("inf") == C:
        raise InputError("--l1-ratio shapes the penalty, but -C inf means none. Give only one.")
