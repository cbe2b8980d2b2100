"""The `oddsmith` command.

Each command's file imports its libraries inside the command, so that `--help` stays instant.
"""

import sys
from typing import Annotated

import typer

from oddsmith import __version__
from oddsmith.cli.evaluate.command import evaluate
from oddsmith.cli.export import export
from oddsmith.cli.fit.command import fit
from oddsmith.cli.learn import learn
from oddsmith.cli.logit.command import logit
from oddsmith.cli.monitor.command import monitor
from oddsmith.cli.online.command import online
from oddsmith.cli.predict.command import predict
from oddsmith.cli.process import in_good_order, seldom_collecting
from oddsmith.cli.scorecard.command import scorecard
from oddsmith.cli.terminal import note
from oddsmith.errors import InputError

# Plain help: drawing it with Rich would double the start-up time.
app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    add_completion=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"oddsmith {__version__}")
        raise typer.Exit


@app.callback()
def oddsmith(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Logistic regression: the exact answer on raw data, with no tuning."""


for command in fit, predict, evaluate, export, logit, scorecard, monitor, online, learn:
    # Without a short help of its own, the list of commands would cut each sentence off.
    app.command(short_help=command.__doc__)(command)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake exits 2 with one plain message."""
    try:
        with in_good_order(), seldom_collecting():
            app(arguments, prog_name="oddsmith")
    except InputError as error:
        note(f"Error: {error}")
        sys.exit(2)
    except MemoryError as error:
        note(f"Error: There is not enough memory. {error}".strip())
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        note(f"Error: {place}{error.strerror or error}")
        sys.exit(2)
