"""`oddsmith scorecard`: applicants in, and a validated table of points out."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from oddsmith.cli import options
from oddsmith.cli.terminal import note, note_saved, show, show_json
from oddsmith.errors import InputError
from oddsmith.tables.options import FileOptions


def _repeated(flag: str, metavar: str, help: str) -> Any:
    return Option(flag, metavar=metavar, help=f"{help} Repeat it for more.")


@options.reads_files
def scorecard(
    data: options.Data,
    reading: FileOptions,
    target: options.Target = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Save the card, as JSON.")
    ] = None,
    event: Annotated[
        str | None,
        Option(
            metavar="VALUE",
            help="The target's bad outcome. Default: the larger number; in text 'bad', 'default' "
            "or 'yes', or else the rarer value.",
        ),
    ] = None,
    drop: options.Drop = None,
    keep: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN", help="Keep a column that is weak, redundant or like an identifier."
        ),
    ] = None,
    categorical: options.Categorical = None,
    weight: options.Weight = None,
    base_score: Annotated[
        float, Option(metavar="POINTS", help="The score at the base odds.")
    ] = 600,
    base_odds: Annotated[float, Option(metavar="ODDS", help="Goods to each bad there.")] = 50,
    pdo: Annotated[float, Option(metavar="POINTS", help="The points that double the odds.")] = 20,
    max_bins: Annotated[int, Option(metavar="N", help="The most bins in a column.")] = 8,
    min_bin_share: Annotated[
        float, Option(metavar="SHARE", help="The least share of the rows in a bin.")
    ] = 0.05,
    shape: Annotated[
        list[str] | None,
        _repeated(
            "--shape",
            "[COLUMN=]NAME",
            "A number's bad rate: monotone (the default), rising, falling, peak or valley.",
        ),
    ] = None,
    special: Annotated[
        list[str] | None,
        _repeated("--special", "[COLUMN=]CODES", "Codes such as -999 that each get a bin."),
    ] = None,
    cuts: Annotated[
        list[str] | None,
        _repeated("--cuts", "COLUMN=CUTS", "Fix a number's bins, as in age=25,35,50."),
    ] = None,
    group: Annotated[
        list[str] | None,
        _repeated("--group", "COLUMN=LEVELS", "Fix one bin of a category, as in home=rents,free."),
    ] = None,
    min_iv: Annotated[
        float, Option(metavar="NUMBER", help="Drop columns with less information value.")
    ] = 0.02,
    max_correlation: Annotated[
        float, Option(metavar="NUMBER", help="Drop the weaker of two columns that are more alike.")
    ] = 0.8,
    C: Annotated[
        float,
        Option("-C", metavar="NUMBER", help="Smaller means a stronger penalty, and inf none."),
    ] = 1.0,
    reason: Annotated[
        list[str] | None,
        _repeated("--reason", "COLUMN=TEXT", "What to tell those who lose points in a column."),
    ] = None,
    bad_rate: Annotated[
        float | None,
        Option(metavar="SHARE", help="Recalibrate to a population with this bad rate."),
    ] = None,
    folds: Annotated[
        int | None, Option(metavar="N", help="The folds to validate in. Default: 5.")
    ] = None,
    date: options.Date = None,
    since: Annotated[
        str | None,
        Option(
            metavar="DATE",
            help="With --date, validate out of time from this day. Default: the latest fifth.",
        ),
    ] = None,
    period: options.Period = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Build a credit scorecard, and validate it on held-out rows."""
    options.check_outputs(output, report, inputs=[data])
    if date is None and (since or period):
        raise InputError(f"{'--since' if since else '--period'} needs --date, the column of dates.")
    if date is not None and folds is not None:
        raise InputError("Validate either in --folds or out of time by --date, not both.")

    from oddsmith.cli.scorecard.by_column import ByColumn
    from oddsmith.cli.scorecard.development import Developed, Testing, flag_of
    from oddsmith.cli.training import Roles
    from oddsmith.credit.rules import Rules

    limits = {"min_iv": min_iv, "max_correlation": max_correlation, "bad_rate": bad_rate, "C": C}
    rules = Rules(base_score, base_odds, pdo, max_bins, min_bin_share, **limits)  # type: ignore[arg-type]
    rules.check(flag_of)
    roles = Roles(target, event, weight, drop or [], keep or [], categorical or [])
    by_column = ByColumn(*(each or [] for each in (shape, special, cuts, group, reason)))
    developed = Developed(
        data, reading, roles, rules, by_column, Testing(folds, date, since, period)
    )
    for sentence in developed.notes:
        note(sentence)
    # Files first, so that a closed pipe, as from `| head`, cannot cost the card.
    if output:
        developed.save(output)
    if report:
        developed.write_report(report)
    if json:
        show_json(developed.to_dict())
    else:
        show(str(developed))
    note_saved({"card": output, "report": report}, offered="card")
