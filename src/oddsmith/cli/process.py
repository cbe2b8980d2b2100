"""Start and end in good order, whatever the shell has closed and whichever signal arrives."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Timer
from typing import Any

_ENDINGS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def on_ending(handler: Callable[[int, Any], None]) -> Iterator[None]:
    """Take the signals to end, but for those that the parent chose to ignore, as `nohup` does."""
    with ExitStack() as stack:
        for number in _ENDINGS:
            if signal.getsignal(number) != signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Searching libraries' objects for cycles, as they load and at exit, slows a short command."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


class _Ending(SystemExit):
    """It unwinds the stack, which removes drafts and scratch folders."""

    def __init__(self, number: int) -> None:
        super().__init__(128 + number)
        self.number = number


@contextmanager
def in_good_order() -> Iterator[None]:
    # After `2>&-`, print would send the notes into the results.
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115

    def end(number: int, frame: Any) -> None:
        raise _Ending(number)

    def resend(lost: Any) -> None:
        """Python drops what is raised in a callback from C, and loading a kernel has many."""
        if isinstance(lost.exc_value, _Ending):
            Timer(0.25, os.kill, (os.getpid(), lost.exc_value.number)).start()
        else:
            usual(lost)

    usual, sys.unraisablehook = sys.unraisablehook, resend
    try:
        with on_ending(end):
            yield
    finally:
        sys.unraisablehook = usual
