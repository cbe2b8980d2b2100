"""Check what comes with each row: its label, weight and offset."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from oddsmith.arrays import Array, FloatArray, IntArray
from oddsmith.encoding.device_targets import plain_targets
from oddsmith.encoding.factors import Factor, factorize, level_text
from oddsmith.errors import InputError, listing, unknown_name
from oddsmith.rows.design import Targets
from oddsmith.rows.devices import to_host

MOST_CLASSES = 10_000


def encode_targets(
    y: Any,
    n_rows: int,
    *,
    sample_weight: Any = None,
    offset: Any = None,
    event: Any = None,
) -> tuple[Array, Targets]:
    """Return the sorted classes and each row's place among them.

    A class whose rows all have zero weight is absent, as if they had been dropped. `event` moves
    one of two classes to second place, which is the one that the log-odds are of.
    """
    if event is None and (plain := plain_targets(y, n_rows, sample_weight, offset, MOST_CLASSES)):
        return plain
    y, sample_weight, offset = map(to_host, (y, sample_weight, offset))
    classes, labels = encode_labels(y, n_rows)
    weights = check_weights(sample_weight, n_rows)
    if weights is not None:
        present = np.bincount(labels, weights, len(classes)) > 0
        classes, labels = classes[present], renumber(labels, present)
    ordered = ordered_classes(classes, event, weights is not None)
    if ordered is not classes:
        labels = 1 - labels
    offset = check_offset(offset, n_rows, len(classes))
    return ordered, Targets(labels, len(classes), weights, offset)


def label_name(y: Any) -> str | None:
    name = getattr(y, "name", None)
    return name if name and isinstance(name, str) else None


def ordered_classes(classes: Array, event: Any, is_weighted: bool) -> Array:
    """Check the sorted classes, and reverse two if the first is the event."""
    if len(classes) < 2:
        among = " with a weight above zero" if is_weighted else ""
        raise InputError(
            f"y holds only one class{among}, {listing(classes)}. A fit needs at least two."
        )
    if event is None:
        return classes
    if len(classes) > 2:
        raise InputError(f"An event needs two classes, but y holds {listing(classes)}.")
    return classes if class_place(event, classes) else classes[::-1].copy()


def encode_labels(y: Any, n_rows: int) -> tuple[Array, IntArray]:
    if y is None:
        raise InputError("A fit requires y to be passed, but the target y is None.")
    factor, dtype = _label_factor(y)
    if len(factor.codes) != n_rows:
        raise InputError(f"X has {n_rows:,} rows, but y has {len(factor.codes):,}.")
    if n_rows and factor.codes.min() < 0:
        raise InputError(f"y holds a missing value (NaN) at row {factor.codes.argmin()}.")
    values = factor.values
    if len({isinstance(value, str) for value in values}) > 1:
        raise InputError(f"Unknown label type: y mixes text and numbers, {listing(values)}.")
    for place, value in enumerate(values):
        if not isinstance(value, str | int | np.integer | np.bool_) and not _is_whole(value):
            raise InputError(
                f"Unknown label type: y holds {value!r} at row {(factor.codes == place).argmax()}. "
                "Labels are text, booleans or whole numbers, not continuous values."
            )
    if len(values) > MOST_CLASSES:
        raise InputError(f"y holds {len(values):,} classes. The limit is {MOST_CLASSES:,}.")
    is_text = bool(values) and isinstance(values[0], str)
    return np.array(values, dtype or (object if is_text else None)), factor.codes.astype(np.int32)


def _is_whole(value: Any) -> bool:
    return isinstance(value, float | np.floating) and value.is_integer()


def _label_factor(y: Any) -> tuple[Factor, np.dtype | None]:
    """Text columns are coded by their own library. Anything else is quicker as an array."""
    if hasattr(y, "unique") and getattr(y, "ndim", 1) == 1 and _holds_text(y):
        factor = factorize(y)
        values, _ = factor.present()
        ranks = {value: rank for rank, value in enumerate(sorted(values, key=_label_order))}
        places = np.array([*(ranks.get(value, -1) for value in factor.values), -1], np.int32)
        return Factor(places[factor.codes], list(ranks)), None
    array = np.asarray(y)
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported: y holds complex numbers.")
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"y should be a 1d array of labels, but its shape is {array.shape}.")
    return factorize(array), None if array.dtype == object else array.dtype


def _holds_text(column: Any) -> bool:
    kind = str(getattr(column, "dtype", getattr(column, "type", ""))).lower()
    return any(word in kind for word in ("str", "categor", "enum", "dict", "object"))


def _label_order(value: Any) -> tuple[bool, Any]:
    return isinstance(value, str), value


def renumber(labels: IntArray, present: Array) -> IntArray:
    """Number the `present` classes from 0. Rows of the others, which weigh nothing, join one."""
    if present.all():
        return labels
    return np.maximum(present.cumsum() - 1, 0).astype(np.int32)[labels]


def class_place(key: Any, classes: Array) -> int:
    """Find a class by its value or, failing that, by its spelling, so that "1" finds 1."""
    values = classes.tolist()
    if key in values:
        return values.index(key)
    texts = [level_text(value) for value in values]
    if level_text(key) not in texts:
        raise unknown_name("class", key, values)
    return texts.index(level_text(key))


def check_weights(
    weights: Any, n_rows: int, name: str = "sample_weight", *, may_be_zero: bool = False
) -> FloatArray | None:
    if weights is None:
        return None
    checked = _finite(weights, name)
    if checked.ndim == 0:
        checked = np.full(n_rows, checked)
    if checked.shape != (n_rows,):
        raise InputError(f"{name} has shape {checked.shape}, but there are {n_rows:,} rows.")
    if (negative := checked < 0).any():
        row = negative.argmax()
        raise InputError(f"{name} is negative at row {row}: {checked[row]:g}.")
    if not (may_be_zero or checked.any()):
        raise InputError(f"Every {name} is zero. At least one weight must be above zero.")
    return checked


def check_offset(offset: Any, n_rows: int, n_classes: int) -> FloatArray | None:
    """Return the offset in the shape of the scores."""
    if offset is None:
        return None
    checked = _finite(offset, "offset")
    expected = (n_rows,) if n_classes == 2 else (n_rows, n_classes)
    if n_classes == 2 and checked.shape in ((), (n_rows, 1)):
        checked = np.broadcast_to(checked.ravel(), expected)
    if checked.shape != expected:
        raise InputError(f"offset has shape {checked.shape}, but it should have shape {expected}.")
    return np.array(checked.T, order="C", ndmin=2)


def _finite(values: Any, name: str) -> FloatArray:
    try:
        array = np.asarray(values).astype(np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} should hold numbers: {error}.") from None
    if not (finite := np.isfinite(array)).all():
        row = np.argwhere(~np.atleast_1d(finite))[0, 0]
        raise InputError(f"{name} is NaN or infinite at row {row}.")
    return array


def class_weights(rule: Any, classes: Array, totals: FloatArray) -> FloatArray:
    """Each class's factor under `class_weight`, given the classes' total weights."""
    if isinstance(rule, Mapping):
        factors = np.ones(len(classes))
        unknown = None
        named = set()
        for key, factor in rule.items():
            try:
                place = class_place(key, classes)
            except InputError as error:
                unknown = error
                continue
            if not 0 <= factor < np.inf:
                raise InputError(f"class_weight for class {key!r} cannot be {factor!r}.")
            factors[place] = factor
            named.add(place)
        # A spare key is harmless once every class has one: a fold may lack a rare class.
        if unknown and len(named) < len(classes):
            raise InputError(f"In class_weight: {unknown}")
        return factors
    present = totals > 0
    return totals.sum() / present.sum() / np.where(present, totals, np.inf)
