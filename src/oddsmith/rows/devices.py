"""Arrays that belong to PyTorch or CuPy, through the array API."""

from typing import Any

import numpy as np

from oddsmith.arrays import Array

_LIBRARIES = {"torch", "cupy", "array_api_strict"}


def is_on_device(values: Any) -> bool:
    return any(kind.__module__.partition(".")[0] in _LIBRARIES for kind in type(values).__mro__)


def namespace(array: Any) -> Any:
    """scikit-learn ships array-api-compat, which gives each library the standard's names."""
    from sklearn.externals.array_api_compat import array_namespace

    return array_namespace(array)


def to_host(values: Any) -> Any:
    """A device's array as NumPy's. Anything else is returned as it is."""
    if not is_on_device(values):
        return values
    if hasattr(values, "detach"):
        return values.detach().cpu().numpy()
    if hasattr(values, "get"):
        return values.get()
    return np.require(np.from_dlpack(values, device="cpu"), requirements="W")


def to_device(values: Array, beside: Any, dtype: Any = None) -> Any:
    # The copy is for PyTorch, which refuses negative strides and warns of read-only memory.
    return namespace(beside).asarray(np.array(values, order="C"), dtype=dtype, device=beside.device)
