"""Write a file whole or not at all, and never over an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from oddsmith.errors import InputError

FilePath = str | os.PathLike[str]


def files_in(path: FilePath) -> list[Path] | None:
    """The files that a folder or a glob stands for, in order. None if `path` is neither."""
    given = Path(path)
    if given.is_dir():
        # Spark and Dask keep their own notes under names such as _SUCCESS and .part-0.crc.
        inside = (each.relative_to(given) for each in given.rglob("*") if each.is_file())
        return sorted(
            given / each
            for each in inside
            if each.suffix in ("", ".parquet", ".parq", ".pq")
            and not any(part[0] in "._" and "=" not in part for part in each.parts)
        )
    if given.exists() or not set("*?[").intersection(str(given)):
        return None
    root = Path(given.anchor)
    return sorted(each for each in root.glob(str(given.relative_to(root))) if each.is_file())


def check_output(path: FilePath, inputs: Iterable[FilePath] = ()) -> None:
    """Refuse an output that cannot be written, before any long work is spent on it."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"Cannot write {target}: it is a folder.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: there is no folder {target.parent}.")
    files = (file for each in inputs for file in files_in(each) or [Path(each)])
    if target.exists() and any(each.exists() and target.samefile(each) for each in files):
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
