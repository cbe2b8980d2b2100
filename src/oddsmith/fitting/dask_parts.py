"""Cut Dask's arrays and data frames into Parts whose rows line up."""

from functools import cache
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
    given = dict(zip(("X", *ROLES), map(_in_whole_rows, (X, *others)), strict=True))
    X = given["X"]
    columns = _side_by_side(given)
    blocks = columns["X"]
    sizes = cache(lambda: _sizes(X, blocks))
    for role, values in given.items():
        if role in columns:
            continue
        if values is None or np.isscalar(values) or getattr(values, "ndim", None) == 0:
            columns[role] = [values] * len(blocks)
            continue
        _refuse_unsorted(values, X, role)
        own = _blocks(values) if dask.is_dask_collection(values) else []
        # With no sizes on either side, as many blocks are taken to be alike, and each Part checks.
        is_alike = len(own) == len(blocks) and (
            not (_has_sizes(X) or _has_sizes(values)) or _sizes(values, own) == sizes()
        )
        columns[role] = own if is_alike else _blocks(_cut(values, sizes(), role))
    return [dask.delayed(_part)(*each) for each in zip(*map(columns.get, given), strict=True)]


def _side_by_side(given: dict[str, Any]) -> dict[str, Any]:
    """The blocks of X, and of the series that have its partitions, from one query.

    Optimised apart, each would run its own copy of a join or a shuffle, with rows in an order of
    its own, and would merge small Parquet files by its own share of the columns.
    """
    X = given["X"]
    frames = {
        role: each
        for role, each in given.items()
        if _is_frame(X) and _is_frame(each) and each.npartitions == X.npartitions
    }
    if len(frames) < 2:
        return {"X": _blocks(X)}
    joint = X.map_partitions(
        _together,
        *list(frames.values())[1:],
        meta=(None, object),
        align_dataframes=False,
        enforce_metadata=False,
    )
    # Simplifying skips the columns that are not used, but merges no partitions.
    blocks = joint.simplify().to_delayed(optimize_graph=False)
    return {role: [block[at] for block in blocks] for at, role in enumerate(frames)}


def _together(*blocks: Any) -> tuple[Any, ...]:
    return blocks


def _is_frame(values: Any) -> bool:
    return hasattr(values, "to_dask_array")


def _in_whole_rows(values: Any) -> Any:
    is_split = isinstance(values, da.Array) and values.ndim == 2 and values.numblocks[1] > 1
    return values.rechunk({1: -1}) if is_split else values


def _blocks(values: Any) -> list[Any]:
    blocks = values.to_delayed()
    return blocks.ravel().tolist() if isinstance(values, da.Array) else blocks


def _n_rows(block: Any) -> int:
    return block.shape[0]


def _has_sizes(values: Any) -> bool:
    return isinstance(values, da.Array) and not np.isnan(values.shape[0])


def _sizes(values: Any, blocks: list[Any]) -> tuple[int, ...]:
    if _has_sizes(values):
        return values.chunks[0]
    return dask.compute(*map(dask.delayed(_n_rows), blocks))


def _refuse_unsorted(values: Any, X: Any, role: str) -> None:
    is_pandas = hasattr(values, "iloc") and not _is_frame(values)
    if (
        _is_frame(X)
        and X.known_divisions
        and is_pandas
        and not values.index.is_monotonic_increasing
    ):
        raise InputError(
            f"The rows of X and {role} do not line up: Dask sorted X by its index, and {role} is "
            f"not in that order. Keep them in one frame, and pass the name of its column as {role}."
        )


def _cut(values: Any, sizes: Any, role: str) -> Any:
    if _is_frame(values):
        # Optimising can merge partitions, which Dask forgets when it counts their lengths.
        values = values.optimize().to_dask_array(lengths=True)
    elif not isinstance(values, da.Array):
        values = da.from_array(np.asarray(values), chunks=-1, name=False)
    elif np.isnan(values.shape[0]):
        values = values.copy().compute_chunk_sizes()
    if values.shape[0] != sum(sizes):
        raise InputError(f"{role} has {values.shape[0]:,} rows, but X has {sum(sizes):,}.")
    return values.rechunk({0: sizes})


def _part(X: Any, *others: Any) -> Part:
    for role, values in zip(ROLES, others, strict=True):
        if hasattr(X, "iloc") and hasattr(values, "iloc") and not X.index.equals(values.index):
            raise InputError(
                f"The rows of X and {role} do not line up: a partition's indexes differ. Keep "
                f"them in one frame, and pass the name of its column as {role}."
            )
    return Part.of(X, *others)
