"""The learner's state, and how it is kept in a model file."""

import math
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from oddsmith.arrays import Array, FloatArray, IntArray
from oddsmith.kernels import ftrl
from oddsmith.model.file import rising_places
from oddsmith.online.settings import Settings
from oddsmith.online.validation import Validation
from oddsmith.rows.sparse import Sparse
from oddsmith.rows.threads import chunks

# The product of these two must still have a square.
LARGEST_VALUE, LARGEST_WEIGHT = 1e110, 1e30
SHARED_STEP = 0.7
"""The default alpha: near the best for rows of 2 to 1,000 features, once they share it."""
_ROWS_PER_CALL = 2**17


class Batch(NamedTuple):
    """Rows to learn from. A label is 1 for the event, and 0 otherwise."""

    features: Sparse
    labels: IntArray
    weights: FloatArray

    def take(self, rows: IntArray | slice) -> Batch:
        return Batch(self.features.take_rows(rows), self.labels[rows], self.weights[rows])


class SavedState(msgspec.Struct, forbid_unknown_fields=True):
    """The touched coordinates, of which the last is the intercept, as little-endian arrays."""

    touched: bytes
    z: bytes
    root_n: bytes
    scales: bytes
    totals: tuple[int, float, float, float, float]


def _typed(array: Array, kind: str) -> Array:
    """Each other type, layout or read-only flag would be one more compilation."""
    return np.require(array, kind, ["C", "W"])


class Ftrl:
    def __init__(self, width: int, settings: Settings) -> None:
        self.width, self.settings = width, settings
        alpha = settings.learning_rate or SHARED_STEP
        self._rates = (1 / alpha, settings.beta, settings.l1, settings.l2)
        self._totals = np.zeros(len(Validation._fields))
        self._touched: IntArray | None = None
        # Aligned, so that no coordinate straddles two lines of the cache.
        room = np.zeros((width + 2) * ftrl.STATE_SIZE)
        first = -(room.ctypes.data // room.itemsize) % ftrl.STATE_SIZE
        self._state = room[first : first + (width + 1) * ftrl.STATE_SIZE].reshape(width + 1, -1)

    def learn(self, batch: Batch) -> None:
        self._touched = None
        for rows in chunks(0, len(batch.labels), _ROWS_PER_CALL):
            (starts, columns, values, _), labels, weights = batch.take(rows)
            values = np.ones(len(columns)) if values is None else values
            arrays = starts, columns, values, labels, weights
            typed = map(_typed, arrays, ("i8", "i4", "f8", "i1", "f8"), strict=False)
            shares_step, kept = self.settings.learning_rate is None, self.settings.negative_rate
            ftrl.learn(self._state, *typed, self._rates, shares_step, kept, self._totals)

    @property
    def validation(self) -> Validation:
        rows, *sums = self._totals.tolist()
        return Validation(int(rows), *sums)

    def touched(self) -> IntArray:
        if self._touched is None:
            self._touched = np.flatnonzero(self._state[:-1, ftrl.SCALE] != 0)
        return self._touched

    def weights(self, columns: IntArray) -> FloatArray:
        found = np.empty(len(columns))
        ftrl.weights_at(self._state, _typed(columns, "i4"), self._rates, found)
        return found

    @property
    def intercept(self) -> float:
        """Keeping a share r of the negatives divides the odds by r, which this undoes."""
        found, unpenalised = np.empty(1), (*self._rates[:2], 0.0, 0.0)
        ftrl.weights_at(self._state, np.array([self.width], "i4"), unpenalised, found)
        return found.item() + math.log(self.settings.negative_rate)

    def saved(self) -> SavedState:
        touched = np.append(self.touched(), self.width)
        z, root_n, scales, _ = self._state.take(touched, axis=0).astype("<f8", copy=False).T
        # Most coordinates are indicators, whose scale is 1, so only the others are listed.
        large = np.flatnonzero(scales > 1)
        pairs = np.column_stack([touched[large], scales[large]]).astype("<f8")
        arrays = touched.astype("<u4"), z, root_n, pairs
        touched_bytes, z_bytes, root_n_bytes, scale_bytes = (each.tobytes() for each in arrays)
        return SavedState(touched_bytes, z_bytes, root_n_bytes, scale_bytes, (*self.validation,))

    @classmethod
    def restored(cls, width: int, settings: Settings, saved: SavedState) -> Self:
        """Raises ValueError if the state is not one that `saved` could have given."""
        touched = rising_places(np.frombuffer(saved.touched, "<u4"), width + 1)
        z, root_n, pairs = (np.frombuffer(x, "<f8") for x in (saved.z, saved.root_n, saved.scales))
        if not len(touched) == len(z) == len(root_n):
            raise ValueError("each touched coordinate needs one `z` and one `root_n`")
        large, scales = pairs.reshape(-1, 2).T
        is_finite = all(np.isfinite(each).all() for each in (z, root_n, pairs))
        if not is_finite or (root_n < 0).any() or (scales < 1).any() or min(saved.totals) < 0:
            raise ValueError("the learner's state holds a number that is out of range")
        learner = cls(width, settings)
        learner._state[touched, :-1] = np.column_stack([z, root_n, np.ones(len(z))])
        learner._state[rising_places(large.clip(-1, width), width), ftrl.SCALE] = scales
        learner._totals[:] = saved.totals
        return learner

    def __reduce__(self) -> tuple[Any, ...]:
        return self.restored, (self.width, self.settings, self.saved())
