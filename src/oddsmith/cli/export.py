"""`oddsmith export`: a model as SQL, ONNX or PMML."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from oddsmith.cli.options import ModelFile, Threshold
from oddsmith.cli.terminal import note, note_saved, show
from oddsmith.errors import InputError, listing
from oddsmith.files import check_output, writing

if TYPE_CHECKING:
    from oddsmith.model.model import Model

_TAKES = {
    "number": "numbers",
    "text": "text",
    "boolean": "true or false",
    "date": "days since 1970",
}
_TAKES_IN = {
    "sql": {"date": "dates (or days since 1970)"},
    "onnx": {"text": "text (empty where missing)", "boolean": "1 for true and 0 for false"},
}


def export(
    model_file: ModelFile,
    to: Annotated[
        str | None,
        Option("--to", metavar="FORMAT", help="sql, onnx or pmml. Default: the output's ending."),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Where to write. Default: standard output."),
    ] = None,
    dialect: Annotated[
        str | None,
        Option(
            "--dialect",
            metavar="NAME",
            help="For SQL: sqlite (the default), duckdb, postgres, mysql, tsql, bigquery, "
            "snowflake, redshift, spark, databricks, hive, trino, presto, athena or clickhouse.",
        ),
    ] = None,
    table: Annotated[
        str | None,
        Option("--table", metavar="NAME", help="For SQL: the table to score. Default: data."),
    ] = None,
    threshold: Threshold = None,
) -> None:
    """Write a model as SQL, ONNX or PMML, to score where Python does not run."""
    from oddsmith.export.formats import choose_format, exported
    from oddsmith.model.file import read_model
    from oddsmith.model.thresholds import with_threshold

    output = None if output == Path("-") else output
    format = choose_format(to, output)
    if output:
        check_output(output, [model_file])
    elif format == "onnx" and sys.stdout.isatty():
        raise InputError("ONNX is not text. Name a file with -o.")
    model = with_threshold(read_model(model_file).model, threshold)
    contents = exported(model, format, table=table, dialect=dialect)
    if output:
        with writing(output) as stream:
            stream.write(contents)
    elif sys.stdout.isatty():
        show(contents.decode().rstrip())
    else:
        sys.stdout.buffer.write(contents)
        sys.stdout.buffer.flush()
    note_saved({"export": output})
    if format == "sql":
        note(f"The query is for {dialect or 'sqlite'}, and scores the table {table or 'data'!r}.")
    _note_columns(model, format)


def _note_columns(model: Model, format: str) -> None:
    from oddsmith.encoding.factors import level_text
    from oddsmith.export.describing import describe_inputs, is_plain
    from oddsmith.report.wording import probability_meaning

    if is_plain(model.encoder):
        width = model.encoder.width
        columns = f"X, {width:,} wide" if format == "onnx" else f"the columns x0 to x{width - 1}"
        note(f"It takes numbers in {columns}.")
    else:
        inputs = describe_inputs(model.encoder).values()
        for kind, words in (_TAKES | _TAKES_IN.get(format, {})).items():
            if names := [each.name for each in inputs if each.kind == kind]:
                note(f"It takes {words} in {listing(names)}.")
    if model.is_binary:
        note(f"{probability_meaning(model)}, predicted above {model.threshold:g}.")
    elif format == "onnx":
        note(f"The probability's columns are {listing(map(level_text, model.classes))}.")
