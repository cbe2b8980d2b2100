"""What `oddsmith.logit` returns. The statistics themselves live in the files beside this one."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import msgspec
import narwhals as nw
import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.encoding.encoder import Encoded
from oddsmith.errors import InputError, unknown_name
from oddsmith.files import FilePath, writing
from oddsmith.fitted import Fitted
from oddsmith.fitting.solver import solving
from oddsmith.inference import checks, effects, hypotheses, markup, prediction
from oddsmith.inference.crude import crude_and_adjusted
from oddsmith.inference.estimates import Table, normal_quantile
from oddsmith.inference.fit import Fit
from oddsmith.inference.held import frame_of
from oddsmith.inference.hypotheses import ChiSquared
from oddsmith.inference.profile import profile_limits
from oddsmith.inference.record import FirthProfile, Record, from_details, to_details
from oddsmith.inference.summary import Summary, summarise
from oddsmith.model.file import Saved
from oddsmith.model.model import Model, probabilities
from oddsmith.report.grid import Grid

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Interval = Literal["wald", "profile"] | None


def _stated(name: str, meaning: str) -> Any:
    return property(lambda self: getattr(self._record, name), doc=meaning)


class LogitResult(Fitted):
    """Tables are frames of the library that the data came in.

    A result that was loaded from a file has its summary, table, Wald tests, predictions and forest
    plot. What needs the rows themselves raises `InputError`.
    """

    formula = _stated("formula", "As it was given.")
    event = _stated("event", "What the odds are of, in words, for a target with two classes.")
    n = _stated("n", "The number of rows used.")
    n_dropped = _stated("n_missing", "The number of rows dropped for missing values.")
    errors = _stated("errors", 'The kind of standard errors: "model", "HC0", "HC1" or "HC3".')
    aliased = _stated("aliased", "The columns dropped as collinear with earlier ones.")
    deviance = _stated("deviance", "Twice the log-likelihood's gap to a perfect fit.")
    null_deviance = _stated("null_deviance", "The deviance of the intercept and offset alone.")
    df_residual = _stated("df_residual", "The degrees of freedom of the deviance.")
    loglik = _stated("loglik", "The log-likelihood, with binomial coefficients if grouped.")
    aic = _stated("aic", "Akaike's information criterion.")
    bic = _stated("bic", "The Bayesian information criterion. As in R, it counts rows.")
    pseudo_r2 = _stated("pseudo_r2", "McFadden's R².")
    cox_snell_r2 = _stated("cox_snell_r2", "Cox and Snell's R².")
    nagelkerke_r2 = _stated("nagelkerke_r2", "Nagelkerke's R².")
    overall_test = _stated("overall", "The test that every slope is zero, if there is one.")
    events_per_parameter = _stated("events_per_parameter", "The rarest class's size per slope.")

    def __init__(self, model: Model, record: Record, fit: Fit | None = None) -> None:
        self.model_, self._record, self._kept_fit = model, record, fit
        self._estimates = record.estimates

    @property
    def terms(self) -> list[str]:
        """The coefficients' names, as `class:term` if there are three or more classes."""
        return list(self._estimates.labels)

    @property
    def coef(self) -> FloatArray:
        """In log-odds, in the order of `terms`."""
        return self._estimates.shown_coef()

    @property
    def covariance(self) -> FloatArray:
        """Of the kind that `cov` and `cluster` asked for, in the order of `terms`."""
        return self._estimates.covariance_of(np.eye(len(self.terms)))

    @property
    def separated(self) -> list[str]:
        """The terms that separation leaves with no finite estimate."""
        return [self.terms[place] for place in np.flatnonzero(self._estimates.undetermined)]

    @property
    def penalized_loglik(self) -> float | None:
        """What Firth's fit maximised."""
        loss = self._record.penalised_loss
        return None if loss is None else self._record.log_orderings - loss

    @property
    def rows_used(self) -> IntArray:
        """Their positions in the data. Residuals and the like follow this order."""
        return np.flatnonzero(self._fit.sample.used)

    # Coefficients

    def table(self, ci: Interval = None, level: float = 0.95) -> Any:
        """One row per coefficient. Intervals are Wald's by default, and profile for Firth's fit."""
        return self._frame(self._table(ci, level))

    def summary(self, ci: Interval = None, level: float = 0.95) -> Summary:
        """The event, the rows, the coefficients and the fit, as text or a notebook's table."""
        table = self._table(ci, level)
        return summarise(self._record, self.model_, table, self._interval(ci), level)

    @solving()
    def crude_and_adjusted(self, ci: Interval = None, level: float = 0.95) -> Any:
        """Each term's odds ratio on its own, from the same rows, beside that in the whole model."""
        options = self._record.errors, self._interval(ci), level
        return self._frame(crude_and_adjusted(self._fit, self._table(ci, level), *options))

    # Effects on the probability, averaged over the rows that were used

    @solving()
    def marginal_effects(self, level: float = 0.95, *, variables: Any = None) -> Any:
        """For each column, or those in `variables`, through every term that it enters."""
        return self._frame(effects.marginal_effects(self._fit, self._estimates, variables, level))

    @solving()
    def adjusted_risks(self, variable: str, at: Any = None, level: float = 0.95) -> Any:
        """The mean probability if every row had each of a factor's levels, or each value `at`."""
        return self._frame(effects.adjusted_risks(self._fit, self._estimates, variable, at, level))

    @solving()
    def risk_differences(self, variable: str, at: Any = None, level: float = 0.95) -> Any:
        """Each adjusted risk less the first."""
        table = effects.risk_differences(self._fit, self._estimates, variable, at, level)
        return self._frame(table)

    @solving()
    def risk_ratios(self, variable: str, at: Any = None, level: float = 0.95) -> Any:
        """Each adjusted risk over the first."""
        return self._frame(effects.risk_ratios(self._fit, self._estimates, variable, at, level))

    # Tests

    @solving()
    def drop1(self, test: Literal["lr", "wald"] = "lr") -> Any:
        """Test each term that no interaction contains, by likelihood ratio or by Wald's test."""
        if test not in ("lr", "wald"):
            raise unknown_name("test", test, ["lr", "wald"])
        if test == "lr":
            self._need_likelihood("A likelihood-ratio test", 'Use drop1(test="wald").')
        return self._frame(hypotheses.drop_each(self._fit, self._estimates, test == "wald"))

    @solving()
    def lr_test(self, other: LogitResult) -> ChiSquared:
        """The likelihood-ratio test of two nested fits to the same rows, in either order."""
        if not isinstance(other, LogitResult):
            raise InputError("lr_test takes another result of oddsmith.logit.")
        for each in self, other:
            each._need_likelihood("A likelihood-ratio test", "Use wald_test.")
            if each._record.is_firth:
                raise InputError(
                    "Two Firth fits have different penalties. Use drop1 on the larger."
                )
        return hypotheses.nested_test(self._fit, other._fit)

    def wald_test(self, hypothesis: Any, values: Any = None) -> ChiSquared:
        """Test equations such as "age = 0, smoke = 2*ht", or that `matrix @ coef` is `values`."""
        return hypotheses.wald_hypothesis(self._estimates, hypothesis, values)

    # Checks

    def residuals(
        self, kind: Literal["deviance", "pearson", "response"] = "deviance"
    ) -> FloatArray:
        """One for each row that was used."""
        return checks.residuals(self._fit, kind)

    @solving()
    def leverage(self) -> FloatArray:
        """The diagonal of the hat matrix, for a target with two classes."""
        return self._fit.leverages.copy()

    @solving()
    def cooks_distance(self) -> FloatArray:
        """How far each row moves the coefficients, for a target with two classes."""
        return checks.cooks_distances(self._fit)

    def vif(self) -> Any:
        """Each term's variance inflation, generalised for terms of several columns."""
        return self._frame(checks.variance_inflation(self._fit))

    # Predictions and plots

    @solving()
    def predict(
        self, data: Any = None, *, interval: bool = False, level: float = 0.95, offset: Any = None
    ) -> Any:
        """The event's probability, or one column per class, for new rows or those that were used.

        With `interval`, a frame that also has the limits. A row with a missing value gets NaN, and
        an unseen level is an error. `offset` stands in for the fit's option of that name.
        """
        normal_quantile(level)
        if data is not None:
            column = self._record.offset_column
            encoded, complete = prediction.encode_new(self.model_.encoder, data, offset, column)
        elif offset is not None:
            raise InputError("`offset` goes with new data.")
        else:
            encoded, complete = Encoded(self._fit.sample.matrix, {}, {}), np.ones(self.n, bool)
        if not interval:
            chances = probabilities(self.model_.log_odds(encoded))
            return prediction.among_all(
                chances[:, 1] if self.model_.is_binary else chances, complete
            )
        table = prediction.intervals(self.model_, self._estimates, encoded, level)
        table = {name: prediction.among_all(values, complete) for name, values in table.items()}
        return self._frame(table, None if data is None else frame_of(data).implementation)

    def plot(self, ci: Interval = None, level: float = 0.95, *, ax: Axes | None = None) -> Figure:
        """A forest plot of the odds ratios."""
        from oddsmith.inference.plots import forest

        return forest(self._record, self._table(ci, level), level, ax)

    @solving()
    def plot_risk(self, variable: str, level: float = 0.95, *, ax: Axes | None = None) -> Figure:
        """The adjusted risk against one variable, with its confidence band."""
        from oddsmith.inference.plots import risk_plot

        return risk_plot(self._fit, self._record, variable, level, ax)

    # Writing

    def to_markdown(
        self, table: Any = None, path: FilePath | None = None, *, level: float | None = None
    ) -> str:
        """`table()`, or any frame from the methods above, rounded and worded for a paper.

        `level` is the one that the frame was made with, and heads its intervals.
        """
        return _written(markup.as_markdown(self._grid(table, level)), path)

    def to_latex(
        self, table: Any = None, path: FilePath | None = None, *, level: float | None = None
    ) -> str:
        """The same as a plain `tabular`, which needs no package."""
        return _written(markup.as_latex(self._grid(table, level)), path)

    def to_csv(self, table: Any = None, path: FilePath | None = None) -> str:
        """The same with every digit, and with the terms' own names."""
        return _written(markup.as_csv(self._columns(table)), path)

    def report(
        self,
        path: FilePath,
        ci: Interval = None,
        level: float = 0.95,
        notes: Sequence[str] = (),
        tables: Mapping[str, Any] | None = None,
    ) -> None:
        """Write one HTML page: the odds ratios, the fit and how well it predicts its own rows.

        `tables` adds frames from the methods above, made with the same `level`, by their titles.
        """
        from oddsmith.inference.page import write_page

        contents = self.summary(ci, level).contents
        grids = {title: self._grid(each, level) for title, each in (tables or {}).items()}
        write_page(path, self._fit, self.model_, contents, self._table(ci, level), notes, grids)

    def __repr__(self) -> str:
        return f"<LogitResult {self.formula!r}, {self.n:,} rows>"

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    @property
    def _fit(self) -> Fit:
        if self._kept_fit is None:
            raise InputError(
                "This needs the rows, which a saved model does not keep. Fit it again."
            )
        return self._kept_fit

    def _need_likelihood(self, method: str, advice: str) -> None:
        if self._record.errors != "model":
            raise InputError(f"{method} would ignore the robust or clustered errors. {advice}")

    def _interval(self, ci: Interval) -> Literal["wald", "profile"]:
        if ci not in (None, "wald", "profile"):
            raise unknown_name("kind of interval", ci, ["wald", "profile"])
        if ci == "profile":
            self._need_likelihood("A profile interval", 'Use ci="wald".')
        return ci or ("profile" if self._record.is_firth else "wald")

    @solving()
    def _table(self, ci: Interval, level: float) -> Table:
        ci, saved, limits = self._interval(ci), self._firth_profile, None
        if ci == "profile":
            limits = saved.limits if saved and level == 0.95 else profile_limits(self._fit, level)
        return self._estimates.table(level, limits, saved.p if saved else None)

    @cached_property
    def _firth_profile(self) -> FirthProfile | None:
        if self._record.profile or not self._record.is_firth:
            return self._record.profile
        with solving():
            limits = profile_limits(self._fit, 0.95).tolist()
            return FirthProfile(limits, hypotheses.ratio_p_values(self._fit))

    def _frame(self, table: Table, library: Any = None) -> Any:
        return nw.from_dict(table, backend=library or self._record.library).to_native()

    def _columns(self, table: Any, level: float = 0.95) -> Table:
        if table is None:
            return self._table(None, level)
        return frame_of(table).to_dict(as_series=False)

    def _grid(self, table: Any, level: float | None) -> Grid:
        known = 0.95 if table is None and level is None else level
        if known is not None:
            normal_quantile(known)
        columns = self._record.captioned(self._columns(table, known or 0.95))
        return markup.grid_of(columns, markup.interval_heading(known) if known else "CI")

    def _kind_and_details(self) -> tuple[str, dict[str, Any]]:
        record = msgspec.structs.replace(self._record, profile=self._firth_profile)
        return "LogitResult", to_details(record)

    @classmethod
    def _from_saved(cls, saved: Saved) -> Self:
        return cls(saved.model, from_details(saved.details, saved.model))


def _written(text: str, path: FilePath | None) -> str:
    if path is not None:
        with writing(path) as stream:
            stream.write(text.encode())
    return text
