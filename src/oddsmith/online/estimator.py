"""`oddsmith.OnlineLogisticRegression`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.encoding.columns import Columns, SparseColumns, columns_of
from oddsmith.encoding.encoder import Encoded, Encoder
from oddsmith.encoding.hashed import Hashed
from oddsmith.encoding.hashed_learning import checked_bits, learn_hashed_encoder
from oddsmith.encoding.hashing import BITS
from oddsmith.errors import InputError, listing
from oddsmith.estimators.arguments import from_json, to_json
from oddsmith.estimators.classifier import Classifier
from oddsmith.export.one_record.hashing import RecordHasher, hasher_of
from oddsmith.model.file import Saved
from oddsmith.model.model import Model
from oddsmith.online.events import Events, as_events, hashed_events, refuse_unmet, with_keys_of
from oddsmith.online.ftrl import LARGEST_VALUE, Batch
from oddsmith.online.inputs import checked_labels, checked_weights, records_at
from oddsmith.online.learner import KIND, Learner
from oddsmith.online.naming import Weight
from oddsmith.online.settings import Settings
from oddsmith.online.validation import Validation
from oddsmith.rows.matrix import Matrix
from oddsmith.rows.sparse import Sparse

if TYPE_CHECKING:
    from oddsmith.export.one_record.scorer import Scorer

_DEFAULTS = Settings()
_ENOUGH_TO_MEET_EVERY_KEY = 100


class OnlineLogisticRegression(Classifier):
    """Binary logistic regression that learns one row at a time, by FTRL-Proximal.

    Frames, arrays and dicts are hashed. A sparse matrix is already features, and is taken as it
    stands. The result does not depend on how the rows are cut into batches.

    Args:
        bits: Features are hashed into 2**bits slots, of 40 bytes each.
        interactions: Pairs of columns to cross, such as `[("site", "ad")]`, or "all".
        categorical: Number columns, such as identifiers, to hash as categories.
        learning_rate: The paper's alpha: the largest step that a weight can take. By default
            it suits the number of features in each row.
        beta: Damps each weight's first steps.
        l1: A weight stays at 0 until the sum of its gradients passes this.
        l2: The strength of the ridge penalty.
        negative_rate: The share of the negative rows that the stream has kept. Probabilities
            and `progressive_` are corrected to the rows before that sampling.
        keep_names: Remember the names of the largest weights, for `largest_weights`.

    Attributes:
        progressive_: The loss and calibration of every row, as scored before it was learned.
        collision_rate_: An estimate of the share of features that share their slot.
        coef_: (1, slots), which `partial_fit` updates in place.
        intercept_: One value, after the correction for `negative_rate`.
        classes_: The two labels. The second is the event.
    """

    def __init__(
        self,
        bits: int = BITS,
        interactions: Any = None,
        *,
        categorical: Any = None,
        learning_rate: float | None = _DEFAULTS.learning_rate,
        beta: float = _DEFAULTS.beta,
        l1: float = _DEFAULTS.l1,
        l2: float = _DEFAULTS.l2,
        negative_rate: float = _DEFAULTS.negative_rate,
        keep_names: bool = False,
    ) -> None:
        self.bits = bits
        self.interactions = interactions
        self.categorical = categorical
        self.learning_rate = learning_rate
        self.beta = beta
        self.l1 = l1
        self.l2 = l2
        self.negative_rate = negative_rate
        self.keep_names = keep_names

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget what was learned, and make one pass over the rows in their order."""
        return self._learn(None, X, y, sample_weight, None, is_whole=True)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Learn from more rows. A batch that is refused leaves the model as it was.

        `classes` is needed only if the first batch holds one label, from which the other does not
        follow as it does for 0 and 1.
        """
        learner = self._current() if hasattr(self, "model_") else None
        return self._learn(learner, X, y, sample_weight, classes, is_whole=False)

    def _learn(
        self, learner: Learner | None, X: Any, y: Any, weights: Any, classes: Any, is_whole: bool
    ) -> Self:
        settings = Settings.checked(**{name: getattr(self, name) for name in Settings._fields})
        if learner and (settings, self._arguments()) != (learner.ftrl.settings, learner.arguments):
            raise InputError("The arguments have changed since learning began. Call `fit` anew.")
        encoder = learner.model.encoder if learner else None
        if events := as_events(X):
            encoder, features = self._from_events(events, encoder, is_whole)
            y = [y] if np.isscalar(y) else y
        else:
            columns = columns_of(X)
            encoder, features = self._from_columns(columns, encoder)
        n_rows = len(features.starts) - 1
        classes, labels = checked_labels(y, n_rows, classes, learner)
        batch = Batch(features, labels, checked_weights(weights, n_rows, is_whole))

        if learner is None:
            target = name if isinstance(name := getattr(y, "name", None), str) else None
            learner = Learner.new(encoder, classes, settings, self._arguments(), target or None)
        learner.names = (learner.names or {}) if self.keep_names else None
        learner.model = replace(learner.model, encoder=encoder, classes=classes)
        learner.learn(
            batch,
            lambda rows: (
                [events[at] for at in rows] if events else records_at(columns, encoder, rows)
            ),
        )
        self._learner, self.model_ = learner, learner.refresh(features.columns)
        return self

    def _from_events(
        self, events: Events, encoder: Encoder | None, is_whole: bool
    ) -> tuple[Encoder, Sparse]:
        encoder = encoder or Encoder(0, (), (Hashed(checked_bits(self.bits), optional=True),))
        term = _hasher(encoder).term
        hasher = _hasher(with_keys_of(events, encoder, term, self.categorical, self.interactions))
        if is_whole or len(events) >= _ENOUGH_TO_MEET_EVERY_KEY:
            refuse_unmet(events, hasher.encoder, hasher.term, self.categorical)
        return hasher.encoder, hashed_events(events, hasher)

    def _from_columns(self, columns: Columns, encoder: Encoder | None) -> tuple[Encoder, Sparse]:
        if encoder is None:
            encoder = self._settled(columns)
        elif encoder.names and (new := set(columns.names or ()).difference(encoder.names)):
            raise InputError(f"X has {listing(sorted(new))}, which the first batch did not.")
        matrix = encoder.encode(columns).matrix
        if encoder.terms is None and (cell := matrix.first_cell_beyond(LARGEST_VALUE)):
            raise InputError(
                f"X holds {cell.value:g} at row {cell.row}, column {cell.column}. Values cannot be "
                f"NaN or infinite, and the limit is ±{LARGEST_VALUE:g}."
            )
        if matrix.sparse is None or matrix.n_dense:
            from scipy.sparse import csr_array

            return encoder, Sparse.from_scipy(csr_array(matrix.to_array()))
        return encoder, matrix.sparse

    def _settled(self, columns: Columns) -> Encoder:
        if not columns.n_rows or not columns.width:
            lack = "feature(s)" if columns.n_rows else "rows"
            shape = (columns.n_rows, columns.width)
            raise InputError(f"X has 0 {lack} (shape={shape}) while a minimum of 1 is required.")
        named = {"categorical": self.categorical, "interactions": self.interactions}
        if not isinstance(columns, SparseColumns):
            return learn_hashed_encoder(columns, self.bits, **named)
        if given := [name for name, value in named.items() if value is not None]:
            raise InputError(f"A sparse matrix is not hashed, so {listing(given)} cannot apply.")
        checked_bits(self.bits)
        return Encoder(columns.width, columns.names)

    def _arguments(self) -> dict[str, Any]:
        try:
            return {
                name: to_json(getattr(self, name))
                for name in ("bits", "interactions", "categorical")
            }
        except TypeError as error:
            raise InputError(f"Give `interactions` and `categorical` as lists: {error}.") from None

    def _current(self) -> Learner:
        """`set_threshold` replaces `model_`, so that is the one to keep."""
        model = self._fitted_model()
        if not model.coef.flags.writeable:
            model = self.model_ = replace(model, coef=model.coef.copy())
        self._learner.model = model
        return self._learner

    def _encoded(self, X: Any) -> Encoded:
        encoder = self._fitted_model().encoder
        if events := as_events(X):
            return Encoded(Matrix.from_sparse(hashed_events(events, _hasher(encoder))), {}, {})
        return encoder.encode(X)

    def scorer(self) -> Scorer:
        """A function from one raw record to its probability. Later learning does not change it."""
        from oddsmith.export.one_record.scorer import Scorer

        model: Model = self._fitted_model()
        return Scorer(replace(model, coef=model.coef.copy()))

    def largest_weights(self, count: int = 20) -> list[Weight]:
        """The weights that are largest in size, with their features' names."""
        learner = self._current()
        if learner.names is None and learner.model.encoder.hashed:
            raise InputError(
                "A hash cannot be undone. To list weights, learn with keep_names=True."
            )
        return learner.largest_weights(count)

    @property
    def progressive_(self) -> Validation:
        return self._current().ftrl.validation

    @property
    def collision_rate_(self) -> float:
        return self._current().collision_rate

    @property
    def coef_(self) -> FloatArray:
        return self._fitted_model().coef

    @property
    def intercept_(self) -> FloatArray:
        return self._fitted_model().intercept

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags

    def _kind_and_details(self) -> tuple[str, dict[str, Any]]:
        return KIND, self._current().details()

    @classmethod
    def _from_saved(cls, saved: Saved) -> Self:
        learner = Learner.from_saved(saved)
        try:
            arguments = {name: from_json(each) for name, each in learner.arguments.items()}
            settings = learner.ftrl.settings._asdict()
            estimator = cls(**arguments, **settings, keep_names=learner.names is not None)
        except TypeError as error:
            raise ValueError(f"its arguments are not valid: {error}") from None
        estimator._learner, estimator.model_ = learner, learner.model
        return estimator


def _hasher(encoder: Encoder) -> RecordHasher:
    if not (hasher := hasher_of(encoder)):
        raise InputError("The model began with a sparse matrix, so it cannot take dicts.")
    return hasher
