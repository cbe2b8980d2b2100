"""The one set of options that every kernel is compiled with."""

from collections.abc import Callable
from typing import Any

from numba import njit

Kernel = Callable[..., Any]


def kernel(function: Kernel) -> Kernel:
    """Compile a loop whose sums may be reordered into SIMD lanes. NaN still propagates."""
    return _compile(function, {"reassoc", "contract", "nsz"})


def ordered_kernel(function: Kernel) -> Kernel:
    """Compile arithmetic whose accuracy depends on the order in which it is written."""
    return _compile(function, {"contract"})


def _compile(function: Kernel, liberties: set[str]) -> Kernel:
    options = {"nogil": True, "fastmath": liberties, "error_model": "numpy"}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return njit(**options)(function)
