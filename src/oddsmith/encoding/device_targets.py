"""Targets that lie on a device, checked there. Fetching them would take longer than the fit."""

from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.rows.design import Targets
from oddsmith.rows.devices import detached, is_on_device, moved, namespace, to_host


def plain_targets(
    y: Any, n_rows: int, weights: Any, offset: Any, most_classes: int
) -> tuple[Array, Targets] | None:
    """None if anything is faulty or unusual. The host then settles it, or names it."""
    if not _is_finite(y, (n_rows,)):
        return None
    xp, y = namespace(y), detached(y)
    numbers = xp.astype(y, xp.int64) if y.dtype == xp.bool else y
    values = xp.sort(xp.unique_values(numbers))
    classes = to_host(xp.astype(values, y.dtype))
    if not 2 <= len(classes) <= most_classes or (classes != np.floor(classes)).any():
        return None
    targets = Targets(xp.astype(xp.searchsorted(values, numbers), xp.int32), len(classes))
    if weights is not None:
        if not _is_finite(weights, (n_rows,)):
            return None
        weights = moved(detached(weights), y, xp.float64)
        targets = targets._replace(weights=weights)
        if xp.any(weights < 0) or not targets.class_totals().all():
            return None
    if offset is not None:
        if not _is_finite(offset, (n_rows,) if len(classes) == 2 else (n_rows, len(classes))):
            return None
        offset = xp.reshape(moved(detached(offset), y, xp.float64), (n_rows, -1))
        targets = targets._replace(offset=offset.T)
    return classes, targets


def _is_finite(values: Any, shape: tuple[int, ...]) -> bool:
    if not is_on_device(values) or tuple(values.shape) != shape:
        return False
    xp = namespace(values)
    if xp.isdtype(values.dtype, "real floating"):
        return bool(xp.all(xp.isfinite(values)))
    return xp.isdtype(values.dtype, ("bool", "signed integer", xp.uint8))
