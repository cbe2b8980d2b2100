"""Predictions for rows that are on a device, on Dask's workers or behind a lazy query."""

import copy
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from oddsmith.arrays import Array, FloatArray
from oddsmith.fitting.parts import Part
from oddsmith.fitting.streamed_parts import streamed_parts
from oddsmith.model.on_device import DevicePredictions
from oddsmith.rows.devices import is_on_device

_BLOCK_BYTES = 2**25


def is_on_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__")


def is_lazy_frame(X: Any) -> bool:
    return "polars" in sys.modules and isinstance(X, sys.modules["polars"].LazyFrame)


def predicted_elsewhere(estimator: Any, method: str, X: Any, offset: Any) -> Any:
    """What the estimator's `method` gives: on X's device, as a lazy Dask array, or in NumPy."""
    model = estimator._fitted_model()
    if is_on_device(X):
        return getattr(DevicePredictions(model, X, offset), method)()
    is_flat = method == "predict" or (method == "decision_function" and model.is_binary)
    shape = (0,) if is_flat else (0, len(model.classes))
    empty = np.empty(shape, model.classes.dtype if method == "predict" else np.float64)
    # A copy, so that fitting again does not change predictions that are still to be computed.
    work = partial(_predicted, getattr(copy.copy(estimator), method), empty)
    results = _each_part(work, X, None, None, offset)
    if not is_on_dask(X):
        return np.concatenate([empty, *results])
    import dask.array as da

    sizes = X.chunks[0] if isinstance(X, da.Array) else [np.nan] * len(results)
    blocks = [
        da.from_delayed(result, (size, *shape[1:]), meta=empty)
        for result, size in zip(results, sizes, strict=True)
    ]
    return da.concatenate(blocks, allow_unknown_chunksizes=True)


def accuracy_in_blocks(estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
    estimator._fitted_model()
    sums = _each_part(partial(_hits_and_weight, estimator), X, y, sample_weight, None)
    if is_on_dask(X):
        sums = sys.modules["dask"].compute(*sums)
    hits, weight = np.sum(sums, axis=0)
    return float(hits / weight)


def _each_part(work: Callable[[Part], Any], X: Any, *others: Any) -> list[Any]:
    """On Dask, the results are delayed."""
    if not is_on_dask(X):
        return list(map(work, streamed_parts(X, *others, block_bytes=_BLOCK_BYTES)))
    import dask

    from oddsmith.fitting.dask_parts import dask_parts
    from oddsmith.rows.on_dask import on_worker

    return [dask.delayed(on_worker)(work, part) for part in dask_parts(X, *others)]


def _predicted(predict: Callable[[Any, Any], Array], empty: Array, part: Part) -> Array:
    return predict(part.X, part.offset) if part.X.shape[0] else empty


def _hits_and_weight(estimator: Any, part: Part) -> FloatArray:
    from sklearn.metrics import accuracy_score

    given = 1.0 if part.sample_weight is None else part.sample_weight
    weights = np.broadcast_to(np.asarray(given, np.float64), part.X.shape[0])
    if not weights.any():
        return np.zeros(2)
    hits = accuracy_score(part.y, estimator.predict(part.X), normalize=False, sample_weight=weights)
    return np.array([hits, weights.sum()])
