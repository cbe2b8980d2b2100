"""`oddsmith monitor`: whether new applicants resemble those that a scorecard was developed on."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from oddsmith.cli import options
from oddsmith.cli.terminal import note, note_saved, show, show_json
from oddsmith.errors import InputError
from oddsmith.tables.options import FileOptions


@options.reads_files
def monitor(
    card: Annotated[Path, Argument(metavar="CARD", help="A card, as `scorecard` writes.")],
    data: options.Data,
    reading: FileOptions,
    date: options.Date = None,
    period: options.Period = None,
    weight: options.Weight = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Measure the population stability of a scorecard and its columns."""
    options.check_outputs(None, report, inputs=[card, data])
    if date is None and period:
        raise InputError("--period needs --date, the column of dates.")

    from oddsmith.cli.monitor.new_applicants import monitor_file, read_card

    saved = read_card(card)
    stability, notes = monitor_file(saved, data, reading, date, period, weight)
    for sentence in notes:
        note(sentence)
    if report:
        from oddsmith.credit.stability_report import write_stability_report

        write_stability_report(report, saved, stability)
    if json:
        show_json(stability.to_dict())
    else:
        show(str(stability))
    note_saved({"report": report})
