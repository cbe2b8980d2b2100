"""Options that commands share, so that one flag means one thing everywhere.

A command that reads a table takes `reading: FileOptions` and is wrapped in `reads_files`.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from oddsmith.errors import InputError
from oddsmith.files import check_output
from oddsmith.tables.options import FORMATS, FileOptions

Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A CSV, TSV, Excel, Parquet, JSON Lines or LIBSVM file, or - for standard input.",
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file, as `fit` writes.")]


def _option(*flags: str, metavar: str | None = None, help: str) -> Any:
    return Option(*flags, metavar=metavar, help=help, show_default=False)


ModelOutput = Annotated[
    Path | None, _option("-o", "--output", metavar="FILE", help="Save the model, as JSON.")
]
Target = Annotated[str | None, _option("--target", metavar="COLUMN", help="The column to predict.")]
Event = Annotated[
    str | None,
    _option(
        "--event",
        metavar="VALUE",
        help="The target's value whose probability is modelled. Default: the last in sorted order.",
    ),
]
Drop = Annotated[
    list[str] | None,
    _option("--drop", metavar="COLUMN", help="Leave out a column. Repeat it, or use commas."),
]
Keep = Annotated[
    list[str] | None,
    _option("--keep", metavar="COLUMN", help="Keep a column that looks like an identifier."),
]
Bits = Annotated[
    int | None, _option("--bits", metavar="N", help="Hash the features into 2**N slots.")
]
Interactions = Annotated[
    list[str] | None,
    _option(
        "--interactions",
        metavar="A:B",
        help="Cross two hashed columns, or all. Repeat it, or use commas.",
    ),
]
Categorical = Annotated[
    list[str] | None,
    _option(
        "--categorical",
        metavar="COLUMN",
        help="Treat a column's values as categories. Repeat it, or use commas.",
    ),
]
Weight = Annotated[
    str | None,
    _option("--weight", metavar="COLUMN", help="The column that says how much each row counts."),
]
Threshold = Annotated[
    float | None,
    _option(
        "--threshold",
        metavar="P",
        help="Predict the event where its probability is above P. Default: the model's.",
    ),
]
Date = Annotated[
    str | None, _option("--date", metavar="COLUMN", help="The column that dates each application.")
]
Period = Annotated[
    str | None,
    _option(
        "--period",
        metavar="NAME",
        help="With --date, show stability by day, week, month (the default), quarter or year.",
    ),
]
Report = Annotated[
    Path | None, _option("--report", metavar="FILE", help="Also write a report, as one HTML page.")
]
Json = Annotated[bool, _option("--json", help="Print the result as JSON, for programs.")]

_FILE_OPTIONS: dict[str, tuple[Any, Any]] = {
    "format": (str, _option("--format", metavar="NAME", help=f"One of {', '.join(FORMATS)}.")),
    "sheet": (str, _option("--sheet", metavar="NAME", help="The sheet of an Excel workbook.")),
    "separator": (
        str,
        _option("--separator", metavar="CHAR", help="The character between cells, or 'tab'."),
    ),
    "header": (
        bool,
        _option(
            "--header/--no-header",
            help="Whether a row names the columns. If not, they are column_1, column_2, ...",
        ),
    ),
    "skip": (int, _option("--skip", metavar="N", help="The number of lines above the table.")),
    "encoding": (
        str,
        _option("--encoding", metavar="NAME", help="The text's encoding, if it is not UTF-8."),
    ),
    "decimal": (str, _option("--decimal", metavar="MARK", help="The decimal mark: . or ,")),
    "dates": (
        str,
        _option("--dates", metavar="ORDER", help="How to read 01/02/03: dmy, mdy or ymd."),
    ),
    "missing": (
        list[str],
        _option(
            "--missing", metavar="TEXT", help="A cell that means no value. Repeat it for more."
        ),
    ),
    "keep_case": (bool, _option("--keep-case", help="Keep 'a' and 'A' apart in text columns.")),
}


def check_outputs(output: Path | None, report: Path | None, inputs: Sequence[Path | str]) -> None:
    """Refuse --output and --report before any long work is spent on them."""
    for path in filter(None, [output, report]):
        check_output(path, inputs)
    if output and report and output.resolve() == report.resolve():
        raise InputError(f"--output and --report both name {output}. Choose another name for one.")


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Put the options for reading a file in place of a command's `reading` parameter."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _FILE_OPTIONS}
        reading = FileOptions(**{name: each for name, each in given.items() if each is not None})
        command(reading=reading, **arguments)

    own = [
        each for each in inspect.signature(command).parameters.values() if each.name != "reading"
    ]
    shared = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, option],
        )
        for name, (kind, option) in _FILE_OPTIONS.items()
    ]
    run.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in [*own, *shared]}
    return run
