"""Cut Dask's arrays and data frames into Parts whose rows line up."""

from typing import Any

import dask
import dask.array as da
import numpy as np

from oddsmith.errors import InputError
from oddsmith.fitting.parts import ROLES, Part


def dask_parts(X: Any, *others: Any) -> list[Any]:
    """One delayed Part for each block of X. `others` are y, the weights and the offset."""
    if X.ndim != 2:
        raise InputError(f"X must have rows and columns, but it is {X.ndim}-dimensional.")
    X = _in_whole_rows(X)
    blocks, sizes = _blocks(X), X.chunks[0] if isinstance(X, da.Array) else (np.nan,)
    columns = []
    for role, values in zip(ROLES, others, strict=True):
        if values is None or np.isscalar(values):
            columns.append([values] * len(blocks))
            continue
        values = _in_whole_rows(values)
        if not _is_cut_alike(values, X):
            if np.isnan(sizes).any():
                sizes = dask.compute(*map(dask.delayed(_n_rows), blocks))
            values = _cut(values, sizes, role)
        columns.append(_blocks(values))
    return [dask.delayed(_part)(*each) for each in zip(blocks, *columns, strict=True)]


def _in_whole_rows(values: Any) -> Any:
    is_split = isinstance(values, da.Array) and values.ndim == 2 and values.numblocks[1] > 1
    return values.rechunk({1: -1}) if is_split else values


def _blocks(values: Any) -> list[Any]:
    blocks = values.to_delayed()
    return blocks.ravel().tolist() if isinstance(values, da.Array) else blocks


def _n_rows(block: Any) -> int:
    return block.shape[0]


def _is_cut_alike(values: Any, X: Any) -> bool:
    """Where sizes are unknown, as many blocks are taken to be alike, and each Part checks."""
    if not dask.is_dask_collection(values) or values.npartitions != X.npartitions:
        return False
    if not (isinstance(values, da.Array) and isinstance(X, da.Array)):
        return True
    return values.chunks[0] == X.chunks[0] or np.isnan(values.shape[0] + X.shape[0])


def _cut(values: Any, sizes: Any, role: str) -> Any:
    if hasattr(values, "to_dask_array"):
        values = values.to_dask_array(lengths=True)
    elif not isinstance(values, da.Array):
        values = da.from_array(np.asarray(values), chunks=-1, name=False)
    elif np.isnan(values.shape[0]):
        values = values.copy().compute_chunk_sizes()
    if values.shape[0] != sum(sizes):
        raise InputError(f"{role} has {values.shape[0]:,} rows, but X has {sum(sizes):,}.")
    return values.rechunk({0: sizes})


def _part(X: Any, *others: Any) -> Part:
    for role, values in zip(ROLES, others, strict=True):
        # A shuffle that runs once for X and once for y need not put their rows in one order.
        if hasattr(X, "iloc") and hasattr(values, "iloc") and not X.index.equals(values.index):
            raise InputError(
                f"The rows of X and {role} do not line up: a partition's indexes differ. Keep "
                f"them in one frame, and pass the name of its column as {role}."
            )
    return Part.of(X, *others)
