"""A PyTorch or CuPy array as columns of numbers, left where it lies."""

from typing import Any

from oddsmith.encoding.columns import Columns
from oddsmith.errors import InputError
from oddsmith.rows.device_matrix import DeviceMatrix
from oddsmith.rows.devices import detached, namespace


class DeviceColumns(Columns):
    def __init__(self, array: Any) -> None:
        if array.ndim != 2:
            shape = tuple(array.shape)
            raise InputError(f"X must have rows and columns, but its shape is {shape}.")
        if getattr(array, "is_sparse", False) or getattr(array, "is_sparse_csr", False):
            raise InputError("X is a sparse tensor. Pass a dense one, or a SciPy sparse matrix.")
        if namespace(array).isdtype(array.dtype, "complex floating"):
            raise InputError("Complex data not supported.")
        super().__init__(tuple(array.shape))
        self._matrix = DeviceMatrix(detached(array))

    def numbers(self, positions: list[int] | None = None) -> DeviceMatrix:
        assert positions is None
        return self._matrix

    def _column(self, position: int) -> Any:
        raise needs_the_host()


def needs_the_host() -> InputError:
    return InputError(
        "An array from PyTorch or CuPy is used as plain numbers, with no `categorical`, `missing`, "
        "`bits` or `interactions`. For those, pass a NumPy array or a data frame."
    )
