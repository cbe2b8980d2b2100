"""Write a file whole or not at all, and never over an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from oddsmith.errors import InputError

FilePath = str | os.PathLike[str]


def check_output(path: FilePath, inputs: Iterable[FilePath] = ()) -> None:
    """Refuse an output that cannot be written, before any long work is spent on it."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"Cannot write {target}: it is a folder.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: there is no folder {target.parent}.")
    if target.exists() and any(Path(each).exists() and target.samefile(each) for each in inputs):
        raise InputError(f"Cannot write {target}: it is also an input. Choose another name.")


@contextmanager
def writing(path: FilePath) -> Iterator[BinaryIO]:
    """Open a draft beside `path`, and rename it into place only if the block succeeds."""
    check_output(path)
    if Path(path).exists() and not Path(path).is_file():
        # A rename would replace the device or pipe instead of writing to it.
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.part")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
