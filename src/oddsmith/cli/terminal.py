"""Results go to standard output and notes to standard error, always as plain text."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out control characters, so that a user's data cannot drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def show(text: str = "") -> None:
    encoding = sys.stdout.encoding
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding))


def note(text: str) -> None:
    # That nobody reads the notes is no reason to lose a model.
    with suppress(BrokenPipeError):
        print(printable(text), file=sys.stderr)


def note_saved(files: Mapping[str, Path | None], offered: str | None = None) -> None:
    """`files` are by what they hold. If the `offered` one was not asked for, say how to ask."""
    for what, path in files.items():
        if path:
            note(f"Saved the {what} in {path}.")
        elif what == offered:
            note(f"Add -o {what}.json to save the {what}.")


def show_bytes(text: bytes) -> None:
    """UTF-8 text that a program gets unchanged."""
    sys.stdout.buffer.write(printable(text.decode()).encode() if sys.stdout.isatty() else text)
    sys.stdout.buffer.flush()


def show_json(result: Any) -> None:
    """Takes dataclasses and NumPy values too. NaN and infinity, which JSON lacks, become null."""
    import msgspec

    compact = msgspec.json.encode(result, enc_hook=lambda value: value.tolist())
    text = msgspec.json.format(compact, indent=2).decode()
    show_bytes(_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode() + b"\n")


@contextmanager
def progress(activity: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done. The bar shows only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = activity, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(activity, total=None)
        yield lambda share: bar.update(task, completed=share, total=1)
