"""A model that is still learning: what the estimator and the command share."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import msgspec
import numpy as np

from oddsmith.arrays import Array, IntArray
from oddsmith.encoding.encoder import Encoder
from oddsmith.errors import InputError
from oddsmith.export.one_record.hashing import hasher_of
from oddsmith.model.file import MOST_SPARSE_COEFFICIENTS, Saved
from oddsmith.model.model import Model
from oddsmith.online.ftrl import Batch, Ftrl, SavedState
from oddsmith.online.naming import Records, Weight, updated_names
from oddsmith.online.position import Position
from oddsmith.online.settings import MOST_LISTED, Settings

KIND = "OnlineLogisticRegression"


class _Details(msgspec.Struct, forbid_unknown_fields=True):
    settings: dict[str, float | None]
    arguments: dict[str, Any]
    position: Position
    weight_column: str | None
    names: list[tuple[int, str]] | None
    state: SavedState


@dataclass
class Learner:
    model: Model
    """Its coefficients lag behind `ftrl` until `refresh` is called."""
    ftrl: Ftrl
    arguments: dict[str, Any]
    """The estimator's arguments that shaped the encoding."""
    names: dict[int, str] | None = None
    position: Position = field(default_factory=Position)
    weight_column: str | None = None

    @classmethod
    def new(
        cls,
        encoder: Encoder,
        classes: Array,
        settings: Settings,
        arguments: dict[str, Any],
        target: str | None,
    ) -> Self:
        width = encoder.n_features
        if width > MOST_SPARSE_COEFFICIENTS:
            raise InputError(f"X has {width:,} columns. The limit is {MOST_SPARSE_COEFFICIENTS:,}.")
        model = Model(encoder, classes, np.zeros((1, width)), np.zeros(1), target=target)
        return cls(model, Ftrl(width, settings), arguments)

    def learn(self, batch: Batch, records: Records) -> None:
        self.ftrl.learn(batch)
        if self.names is not None and (hasher := hasher_of(self.model.encoder)):
            self.names = updated_names(self.names, self.ftrl, batch.features, records, hasher)

    def refresh(self, columns: IntArray | None = None) -> Model:
        """Update the model in place. Naming the `columns` that moved keeps small batches cheap."""
        if columns is None or len(columns) > self.ftrl.width // 4:
            columns = self.ftrl.touched()
        self.model.coef[0, columns] = self.ftrl.weights(columns)
        self.model = replace(self.model, intercept=np.array([self.ftrl.intercept]))
        return self.model

    def largest_weights(self, count: int) -> list[Weight]:
        if not 0 < count <= MOST_LISTED:
            raise InputError(f"The number of weights to list must be from 1 to {MOST_LISTED}.")
        coef, names = self.model.coef[0], self.names or {}
        used = np.flatnonzero(coef != 0)
        slots = used[np.argsort(-np.abs(coef[used]), kind="stable")[:count]].tolist()
        unnamed = self.model.encoder.feature_name
        return [Weight(names.get(at) or unnamed(at), float(coef[at]), at) for at in slots]

    @property
    def collision_rate(self) -> float:
        """The share of the features seen that share their slot, as estimated from the slots in use.

        Features fall evenly, so one meets another with the chance that any given slot is in use.
        """
        is_hashed = self.model.encoder.hashed is not None
        return len(self.ftrl.touched()) / self.ftrl.width if is_hashed else 0.0

    def details(self) -> dict[str, Any]:
        names = None if self.names is None else sorted(self.names.items())
        settings = self.ftrl.settings._asdict()
        details = _Details(
            settings, self.arguments, self.position, self.weight_column, names, self.ftrl.saved()
        )
        return msgspec.structs.asdict(details)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        """Raises ValueError if the details are not what `details` gives."""
        details, encoder = msgspec.convert(saved.details, _Details), saved.model.encoder
        names = None if details.names is None else dict(details.names)
        if set(details.settings) != set(Settings._fields):
            raise ValueError(f"`settings` must hold {', '.join(Settings._fields)}")
        if not saved.model.is_binary or not (encoder.terms is None or encoder.hashed):
            raise ValueError("an online model has two classes, and no term but a hashed one")
        if not all(0 <= slot < encoder.n_features for slot in names or ()):
            raise ValueError("`names` holds a slot that the model lacks")
        ftrl = Ftrl.restored(
            encoder.n_features, Settings.checked(**details.settings), details.state
        )
        return cls(
            saved.model, ftrl, details.arguments, names, details.position, details.weight_column
        )
