"""`oddsmith logit`: a table and a formula in, and odds ratios with their errors out."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from oddsmith.cli import options
from oddsmith.cli.terminal import note, note_saved
from oddsmith.errors import InputError
from oddsmith.files import check_output
from oddsmith.tables.options import FileOptions

_ENDINGS = {"--save-table": (".md", ".tex", ".csv"), "--plot": (".png", ".svg", ".pdf")}


def _column(*flags: str, help: str) -> Any:
    return Option(*flags, metavar="COLUMN", help=help)


def _file(*flags: str, help: str) -> Any:
    return Option(*flags, metavar="FILE", help=help)


@options.reads_files
def logit(
    data: options.Data,
    formula: Annotated[str, Argument(metavar="FORMULA", help='Such as "y ~ age + C(race)".')],
    reading: FileOptions,
    event: options.Event = None,
    weight: options.Weight = None,
    offset: Annotated[str | None, _column(help="A column to add to the log-odds.")] = None,
    trials: Annotated[str | None, _column(help="The target counts successes out of this.")] = None,
    cov: Annotated[
        str, Option(metavar="KIND", help="The standard errors: model, HC0, HC1 or HC3.")
    ] = "model",
    cluster: Annotated[str | None, _column(help="Cluster the errors by this column.")] = None,
    firth: Annotated[bool, Option("--firth", help="Use Firth's penalty.")] = False,
    ci: Annotated[
        str | None,
        Option(metavar="KIND", help="wald or profile. Default: wald, or profile with --firth."),
    ] = None,
    level: Annotated[float, Option(metavar="P", help="The level of the intervals.")] = 0.95,
    crude: Annotated[bool, Option("--crude", help="Add crude beside adjusted ratios.")] = False,
    effects: Annotated[bool, Option("--effects", help="Add average marginal effects.")] = False,
    risks: Annotated[
        str | None, _column(help="Add a factor's adjusted risks, their differences and ratios.")
    ] = None,
    tests: Annotated[bool, Option("--tests", help="Add a test of each term.")] = False,
    checks: Annotated[
        bool, Option("--checks", help="Add variance inflation and the most influential rows.")
    ] = False,
    drop: options.Drop = None,
    categorical: options.Categorical = None,
    output: options.ModelOutput = None,
    table: Annotated[
        Path | None,
        _file("--save-table", help="Write the table, or that of --crude, as .md, .tex or .csv."),
    ] = None,
    plot: Annotated[Path | None, _file(help="Draw a forest plot, as .png, .svg or .pdf.")] = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Explain a model: an unpenalised fit from a formula, with errors, intervals and tests."""
    files = {"--output": output, "--save-table": table, "--plot": plot, "--report": report}
    _check_files({flag: path for flag, path in files.items() if path}, data)

    from oddsmith.cli.logit.analysis import Analysis, Request
    from oddsmith.cli.logit.from_file import fit_file
    from oddsmith.inference.per_row import PerRow

    per_row = PerRow(weight, offset, trials, cluster)
    fitted = fit_file(
        data, reading, formula, per_row, event, cov, firth, drop or [], categorical or []
    )
    for sentence in fitted.notes:
        note(sentence)
    analysis = Analysis.of(fitted, Request(ci, level, crude, effects, risks, tests, checks))
    # Files first, so that a closed pipe, as from `| head`, cannot cost them.
    analysis.write(output, table, plot, report)
    analysis.show(json)
    note_saved({"model": output, "table": table, "plot": plot, "report": report})


def _check_files(files: dict[str, Path], data: str) -> None:
    for flag, path in files.items():
        check_output(path, [data])
        if flag in _ENDINGS and path.suffix.lower() not in _ENDINGS[flag]:
            raise InputError(
                f"{flag} takes a name that ends in one of {', '.join(_ENDINGS[flag])}."
            )
        if len(same := [f for f, other in files.items() if other.resolve() == path.resolve()]) > 1:
            raise InputError(f"{' and '.join(same)} name the same file. Choose different names.")
