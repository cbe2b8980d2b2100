"""The one set of options that every kernel is compiled with.

A kernel returns no array to Python: a Ctrl-C that Numba meets while wrapping one is a SystemError.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

Kernel = Callable[..., Any]

_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def kernel(function: Kernel) -> Kernel:
    """Compile a loop whose sums may be reordered into SIMD lanes. NaN still propagates."""
    return _compile(function, {"reassoc", "contract", "nsz"})


def ordered_kernel(function: Kernel) -> Kernel:
    """Compile arithmetic whose accuracy depends on the order in which it is written."""
    return _compile(function, {"contract"})


def _compile(function: Kernel, liberties: set[str]) -> Kernel:
    options = {"nogil": True, "fastmath": liberties, "error_model": "numpy"}
    # Numba's cache watches only a kernel's own file, so an upgrade would keep the old code of those
    # that it calls. The cache's files are named after the function.
    function.__qualname__ += f"_{_SOURCES:08x}"
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return njit(**options)(function)
