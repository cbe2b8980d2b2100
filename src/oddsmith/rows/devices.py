"""Arrays that belong to PyTorch or CuPy, through the array API, which NumPy speaks too."""

from typing import Any

import numpy as np

_LIBRARIES = {"torch", "cupy", "array_api_strict"}


def is_on_device(values: Any) -> bool:
    if values is None or isinstance(values, np.ndarray):
        return False
    return any(kind.__module__.partition(".")[0] in _LIBRARIES for kind in type(values).__mro__)


def namespace(array: Any) -> Any:
    """scikit-learn ships array-api-compat, which gives each library the standard's names."""
    if isinstance(array, np.ndarray):
        return np
    from sklearn.externals.array_api_compat import array_namespace

    return array_namespace(array)


def detached(array: Any) -> Any:
    """Embeddings often still carry their network's graph, which no sum here should extend."""
    return array.detach() if hasattr(array, "detach") else array


def to_host(values: Any) -> Any:
    """A device's array as NumPy's. Anything else is returned as it is."""
    if not is_on_device(values):
        return values
    if hasattr(values, "detach"):
        is_foreign = str(values.dtype) == "torch.bfloat16"
        return (values.float() if is_foreign else values).numpy(force=True)
    if hasattr(values, "get"):
        return values.get()
    return np.require(np.from_dlpack(values, device="cpu"), requirements="W")


def moved(values: Any, beside: Any, dtype: Any = None) -> Any:
    """An array, in the library and on the device of another."""
    if not is_on_device(beside):
        return to_host(values)
    xp = namespace(beside)
    if type(values) is type(beside) and values.device == beside.device:
        return values if dtype is None else xp.astype(values, dtype, copy=False)
    # The copy is for PyTorch, which refuses negative strides and warns of read-only memory.
    return xp.asarray(np.array(to_host(values), order="C"), dtype=dtype, device=beside.device)


def taken(values: Any, places: Any) -> Any:
    """Along the last axis, which is that of the rows."""
    if isinstance(places, slice):
        return values[..., places]
    return namespace(values).take(values, moved(places, values), axis=values.ndim - 1)
