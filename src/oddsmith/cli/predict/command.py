"""`oddsmith predict`: copy a table, and add each row's probability and prediction."""

from pathlib import Path
from typing import Annotated

from typer import Option

from oddsmith.cli.options import Data, ModelFile, Threshold, reads_files
from oddsmith.cli.terminal import counted, note, progress, show_bytes
from oddsmith.files import check_output
from oddsmith.tables.options import FileOptions


@reads_files
def predict(
    model: ModelFile,
    data: Data,
    reading: FileOptions,
    output: Annotated[
        Path | None,
        Option(
            "-o",
            "--output",
            metavar="FILE",
            help="A .csv, .tsv, .csv.gz or .parquet file. Default: CSV on standard output.",
        ),
    ] = None,
    threshold: Threshold = None,
    explain: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help="Add the N columns that moved each row's log-odds most. For a scorecard, "
            "give N reasons in place of 4.",
        ),
    ] = None,
) -> None:
    """Add probabilities and predictions to a table's rows, and a scorecard's points."""
    from oddsmith.cli.predict.added_columns import Predictions
    from oddsmith.model.file import read_model
    from oddsmith.model.thresholds import with_threshold
    from oddsmith.tables.writing import check_writable, csv_text, write_blocks

    if output == Path("-"):
        output = None
    if output:
        check_output(output, [model, data])
        check_writable(output)
    predictions = Predictions(with_threshold(read_model(model).model, threshold), explain)
    blocks = predictions.blocks(data, reading)
    if output:
        with progress("Scoring"):
            write_blocks(output, blocks)
    else:
        for text in csv_text(blocks):
            show_bytes(text)
    for sentence in predictions.notes:
        note(sentence)
    if output:
        note(f"Saved {counted(predictions.n_rows, 'row')} in {output}.")
