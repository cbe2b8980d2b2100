"""`oddsmith.Scorecard`."""

import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import column_or_1d

from oddsmith.arrays import Array, FloatArray, IntArray
from oddsmith.credit import sheets
from oddsmith.credit.applicants import Applicants
from oddsmith.credit.card import KIND, Card
from oddsmith.credit.dates import date_values, periods_of
from oddsmith.credit.development import develop
from oddsmith.credit.frames import frame, text_frame
from oddsmith.credit.holding_out import USUAL_FOLDS, cross_validate, validate_out_of_time
from oddsmith.credit.points import Placed
from oddsmith.credit.rules import Rules
from oddsmith.credit.stability import Stability
from oddsmith.credit.validation import Validation
from oddsmith.encoding.bins import UNSEEN_RULE, USUAL_REASONS
from oddsmith.encoding.columns import Columns, columns_of
from oddsmith.encoding.factors import level_text
from oddsmith.encoding.labels import check_weights, class_place, encode_labels
from oddsmith.errors import InputError, UnseenCategoryWarning, listing
from oddsmith.estimators.classifier import Classifier, issue
from oddsmith.files import FilePath
from oddsmith.model.file import Saved
from oddsmith.model.model import log_probabilities, probabilities


class Scorecard(Classifier):
    """A credit scorecard: bins with whole points, fitted by logistic regression on raw columns.

    Its tables are frames of the library that the data came in, or of pandas for an array.

    Args:
        base_score: The score at which the odds are `base_odds`.
        base_odds: Good cases to each bad one, at that score.
        pdo: The points that double the odds.
        max_bins: The most bins in a column, besides those of missing values and special codes.
        min_bin_share: The least share of all the rows in each of those bins.
        shape: How the bad rate may run across a number's bins: "monotone" (in the direction that
            the data shows), "rising", "falling", "peak" or "valley". One, or a mapping by column.
        special: Codes such as -999, each of which gets a bin. A list, or a mapping by column.
        bins: Your own, by column: a number's rising cuts, or a category's groups of levels.
        categorical: Number columns to treat as categories, by name or position.
        min_iv: Columns with less information value are dropped, as are those with less than
            chance would give them. 0 drops neither.
        max_correlation: Of two columns whose weights of evidence correlate more, the weaker goes.
        keep: Columns to keep however weak or redundant. Those in `bins` are kept too.
        C: The inverse strength of a ridge penalty on the weights. `numpy.inf` fits with none.
        reason_texts: What to tell an applicant who loses points, by column. By default, its name.
        event: The bad outcome's label. By default True or the larger number; in text "bad",
            "default" or "yes", and failing those the rarer label.
        bad_rate: The population's, if good and bad cases were sampled at different rates.
        min_cases: The fewest good cases, and bad ones, that a card may be developed on.

    Attributes:
        classes_: The two labels, sorted, as the columns of `predict_proba` are.
        event_: The bad one.
        dropped_: Each column that is not on the card, with the cause.
        bins_: Each column's cuts or groups, in the form that `bins` takes.
    """

    def __init__(
        self,
        base_score: float = 600,
        base_odds: float = 50,
        pdo: float = 20,
        *,
        max_bins: int = 8,
        min_bin_share: float = 0.05,
        shape: Any = "monotone",
        special: Any = None,
        bins: Mapping[str, Any] | None = None,
        categorical: Any = None,
        min_iv: float = 0.02,
        max_correlation: float = 0.8,
        keep: Any = None,
        C: float = 1.0,
        reason_texts: Mapping[str, str] | None = None,
        event: Any = None,
        bad_rate: float | None = None,
        min_cases: int = 10,
    ) -> None:
        self.base_score = base_score
        self.base_odds = base_odds
        self.pdo = pdo
        self.max_bins = max_bins
        self.min_bin_share = min_bin_share
        self.shape = shape
        self.special = special
        self.bins = bins
        self.categorical = categorical
        self.min_iv = min_iv
        self.max_correlation = max_correlation
        self.keep = keep
        self.C = C
        self.reason_texts = reason_texts
        self.event = event
        self.bad_rate = bad_rate
        self.min_cases = min_cases

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Develop the card on a pandas, Polars or Arrow frame, or an array."""
        rules = Rules(**self.get_params(deep=False))
        rules.check()
        if getattr(y, "ndim", 1) == 2:
            y = column_or_1d(y, warn=True)
        card, found = develop(Applicants.of(X, y, sample_weight, rules), rules)
        issue(found)
        return self._holding(card)

    def table(self, dropped: bool = False) -> Any:
        """The card as a frame, with a row per bin. `dropped` adds those columns' bins."""
        return frame(sheets.card_rows(self._card, with_dropped=dropped), self._record.library)

    def selection(self) -> Any:
        """A frame with each column's information value, and its weight or why it went."""
        return frame(sheets.selection_rows(self._card), self._record.library)

    def points(self, X: Any) -> IntArray:
        """Each applicant's score: the sum of the points in `table()`. Higher is safer."""
        return self._placed(X).points()

    def reasons(self, X: Any, top: int = USUAL_REASONS) -> Any:
        """Where each applicant lost most points against the best bins, worst first.

        The result is a frame of `reason_1`, `reason_2`, ..., with None after the last.
        """
        texts, found = self._placed(X).reasons(top)
        return text_frame(X, texts, {f"reason_{n}": each for n, each in enumerate(found, 1)})

    def set_reasons(self, texts: Mapping[str, str]) -> Self:
        """Reword some columns' reasons, with no refit. Columns that share a text count as one."""
        card = self._card.with_reasons(texts)
        self.reason_texts = card.rules.reason_texts
        return self._holding(card)

    def recalibrate(self, bad_rate: float, X: Any = None, sample_weight: Any = None) -> Self:
        """Move all scores alike, to a population's bad rate. Ranks and reasons stay as they are.

        Given a sample `X` of that population, its mean probability becomes `bad_rate`. Without
        one, the card is corrected for having sampled good and bad cases at different rates.
        """
        if X is not None:
            log_odds = self._log_odds(X)
            weights = check_weights(sample_weight, len(log_odds))
            card = self._card.recalibrated(bad_rate, log_odds, weights)
        elif sample_weight is None:
            card = self._card.recalibrated(bad_rate)
        else:
            raise InputError("sample_weight weighs the rows of X, but there is no X.")
        self.bad_rate = bad_rate
        return self._holding(card)

    def validate(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        folds: int | None = None,
        date: Any = None,
        since: Any = None,
    ) -> Validation:
        """Held-out figures from the development data. All the work of `fit` is redone each time.

        Args:
            folds: How many to cross-validate with. By default, 5.
            date: Validate out of time instead: a column's name, or one date per row.
            since: The first date to test on. By default, that of the latest fifth of the rows.
        """
        card = self._card
        applicants = Applicants.of(X, y, sample_weight, card.rules._replace(event=self.event_))
        if date is None:
            if since is not None:
                raise InputError("`since` needs `date`, the applications' dates.")
            return cross_validate(card, applicants, USUAL_FOLDS if folds is None else folds)
        if folds is not None:
            raise InputError("Validate either in `folds` or out of time by `date`, not both.")
        if isinstance(date, str):
            if date in self.bins_:
                raise InputError(f"The card gives points for {date!r}. Fit it without that column.")
            applicants = applicants.without(date)
        return validate_out_of_time(card, applicants, date_values(X, date), since)

    def backtest(self, X: Any, y: Any, sample_weight: Any = None) -> Validation:
        """The same figures for the card as it stands, on rows that it was not developed on."""
        placed, model = self._placed(X), self.model_
        labels, codes = encode_labels(y, placed.n_rows)
        is_bad = np.array([class_place(each, model.classes) for each in labels.tolist()], bool)
        return Validation.of(
            f"The card as it stands, on {placed.n_rows:,} rows.",
            self._card,
            (placed.log_odds(model), placed.points()),
            is_bad[codes],
            check_weights(sample_weight, placed.n_rows),
        )

    def monitor(
        self, X: Any, sample_weight: Any = None, *, date: Any = None, period: str | None = None
    ) -> Stability:
        """The population stability of the score and of each column, against development.

        Args:
            date: Also by period: a column's name, or one date per row.
            period: "day", "week", "month", "quarter" or "year". By default dates go by month,
                and other values, such as "2024-Q1", are periods as they stand.
        """
        if date is None and period is not None:
            raise InputError("`period` needs `date`, the applications' dates.")
        placed = Placed.of(self._fitted_model().encoder, self._columns(X))
        periods = None if date is None else periods_of(date_values(X, date), period)
        return Stability.of(
            self._card, placed, periods, check_weights(sample_weight, placed.n_rows)
        )

    def report(
        self,
        path: FilePath,
        validation: Validation | None = None,
        stability: Stability | None = None,
    ) -> None:
        """Write the model document, as one self-contained HTML page."""
        from oddsmith.credit.document import write_document

        write_document(path, self._card, validation, stability)

    @property
    def event_(self) -> Any:
        return self._fitted_model().classes.tolist()[1]

    @property
    def classes_(self) -> Array:
        """Sorted, as scikit-learn's metrics assume. The Model has the bad outcome second."""
        return np.sort(self._fitted_model().classes)

    @property
    def dropped_(self) -> dict[str, str]:
        return {each.name: each.dropped for each in self._card.record.studies if each.dropped}

    @property
    def bins_(self) -> dict[str, list[Any]]:
        def given(term: Any) -> list[Any]:
            if term.groups is None:
                return list(term.cuts)
            special = set(map(level_text, self._card.rules.special_of(term.column)))
            return [list(group) for group in term.groups if special.isdisjoint(group)]

        return {term.column: given(term) for term in self._card.terms}

    @property
    def n_features_in_(self) -> int:
        return len(self._card.record.studies)

    @property
    def feature_names_in_(self) -> Array:
        names = [each.name for each in self._card.record.studies]
        if names == [f"x{position}" for position in range(len(names))]:
            raise AttributeError("There are no feature_names_in_, because X had no column names.")
        return np.array(names, object)

    def decision_function(self, X: Any, offset: Any = None) -> FloatArray:
        """The unrounded log-odds of `classes_[1]`."""
        return self._in_class_order(self._log_odds(X, offset))

    def predict_proba(self, X: Any, offset: Any = None) -> FloatArray:
        """Each row's probabilities in the order of `classes_`, from the unrounded log-odds."""
        return probabilities(self._in_class_order(self._log_odds(X, offset)))

    def predict_log_proba(self, X: Any, offset: Any = None) -> FloatArray:
        """Their logarithms."""
        return log_probabilities(self._in_class_order(self._log_odds(X, offset)))

    def _in_class_order(self, log_odds: FloatArray) -> FloatArray:
        return log_odds if self.classes_[1] == self.event_ else -log_odds

    def _log_odds(self, X: Any, offset: Any = None) -> FloatArray:
        if offset is not None:
            raise InputError("A scorecard takes no offset: its score is the sum of its points.")
        return self._placed(X, depth=4).log_odds(self.model_)

    def _placed(self, X: Any, depth: int = 3) -> Placed:
        placed = Placed.of(self._fitted_model().encoder, self._columns(X))
        if unseen := placed.unseen():
            count = np.count_nonzero(np.logical_or.reduce(list(unseen.values())))
            message = (
                f"{count:,} of the rows hold a value that training did not, in {listing(unseen)}. "
                f"Such a value scores {UNSEEN_RULE}."
            )
            warnings.warn(UnseenCategoryWarning(message), stacklevel=depth)
        return placed

    def _columns(self, X: Any) -> Columns:
        """Columns without names are those that `fit` was given, dropped ones and all."""
        columns = columns_of(X)
        if columns.names is None:
            if columns.width != self.n_features_in_:
                raise InputError(
                    f"X has {columns.width} features, but Scorecard is expecting "
                    f"{self.n_features_in_} features as input."
                )
            columns.names = tuple(each.name for each in self._record.studies)
        return columns

    @property
    def _card(self) -> Card:
        return Card(self._fitted_model(), self._record)

    def _holding(self, card: Card) -> Self:
        self.model_, self._record = card.model, card.record
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        tags.classifier_tags.multi_class = False
        return tags

    def _repr_html_inner(self) -> str:
        if not hasattr(self, "model_"):
            return super()._repr_html_inner()
        from oddsmith.report.blocks import from_parts
        from oddsmith.report.notebook import summary_html

        return summary_html(KIND, *from_parts(sheets.card_parts(self._card)))

    def _kind_and_details(self) -> tuple[str, dict[str, Any]]:
        return KIND, self._card.details()

    @classmethod
    def _from_saved(cls, saved: Saved) -> Self:
        card = Card.from_saved(saved)
        return cls(**card.rules._asdict())._holding(card)
