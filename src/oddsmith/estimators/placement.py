"""Where the user's rows lie, and so which kind of Problem they make."""

from typing import Any

import numpy as np

from oddsmith.errors import InputError
from oddsmith.estimators.elsewhere import is_lazy_frame, is_on_dask
from oddsmith.fitting.dealing import InRuns
from oddsmith.fitting.options import Options
from oddsmith.fitting.partitioned import PartitionedProblem
from oddsmith.fitting.parts import Part
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.streamed_parts import streamed_parts
from oddsmith.rows.blocks import Blocks
from oddsmith.rows.budget import available_memory
from oddsmith.rows.devices import is_on_device, to_host
from oddsmith.rows.on_disk import DiskBlocks, block_size


def is_partitioned(X: Any, options: Options) -> bool:
    """A mapped array is read where it lies, unless encoding would copy it and it is too large."""
    if isinstance(X, np.memmap):
        return X.ndim == 2 and options.recodes and 4 * 8 * X.size > available_memory()
    return is_on_dask(X) or is_lazy_frame(X)


def problem_in_memory(
    X: Any, y: Any, sample_weight: Any, offset: Any, options: Options, *, is_penalised: bool
) -> Problem:
    """The memory may be a GPU's."""
    if is_on_device(X):
        from oddsmith.encoding.device_columns import DeviceColumns, needs_the_host

        if options.recodes:
            raise needs_the_host()
        X = DeviceColumns(X)
    else:
        y, sample_weight, offset = map(to_host, (y, sample_weight, offset))
    return Problem.of(
        X, y, options, sample_weight=sample_weight, offset=offset, is_penalised=is_penalised
    )


def problem_in_blocks(
    X: Any,
    y: Any,
    sample_weight: Any,
    offset: Any,
    options: Options,
    *,
    is_penalised: bool,
    n_folds: int = 1,
) -> PartitionedProblem:
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None.")
    parts: Blocks[Part]
    if is_on_dask(X):
        from oddsmith.fitting.dask_parts import dask_parts
        from oddsmith.rows.on_dask import DaskBlocks

        parts = DaskBlocks(dask_parts(X, y, sample_weight, offset))
    else:
        budget = available_memory()
        pieces = streamed_parts(X, y, sample_weight, offset, block_bytes=block_size(budget))
        parts = DiskBlocks(pieces, budget)
    return PartitionedProblem.of(parts, options, InRuns(n_folds), is_penalised=is_penalised)
