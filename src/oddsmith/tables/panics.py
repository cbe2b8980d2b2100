"""Keep Rust's account of a panic off the screen, where a plain message will take its place."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import polars as pl

_STANDARD_ERROR = 2
_LOCK = threading.Lock()


@contextmanager
def hushing_panics() -> Iterator[None]:
    """Hold back standard error. If nothing panics, what any thread wrote is passed on."""
    with _LOCK, tempfile.TemporaryFile() as held:
        screen = os.dup(_STANDARD_ERROR)
        os.dup2(held.fileno(), _STANDARD_ERROR)
        try:
            yield
        except pl.exceptions.PanicException:
            held.truncate(0)
            raise
        finally:
            os.dup2(screen, _STANDARD_ERROR)
            os.close(screen)
            held.seek(0)
            with suppress(OSError):
                os.write(_STANDARD_ERROR, held.read())
