"""Everything that a summary states. This is what a saved result keeps beside its Model."""

import math
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from oddsmith.encoding.factors import level_text
from oddsmith.fitting.solver import null_loss
from oddsmith.inference.estimates import Estimates, Table
from oddsmith.inference.fit import Fit
from oddsmith.inference.hypotheses import ChiSquared, wald_zero
from oddsmith.inference.profile import ratio_statistic
from oddsmith.inference.sandwich import Errors, covariance
from oddsmith.model.model import Model

Positive = Annotated[float, msgspec.Meta(gt=0)]


class FirthProfile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The 95% limits and the p-values of Firth's fit, which take the rows to work out."""

    limits: list[tuple[float | None, float | None]]
    p: list[float]


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Losses are negative log-likelihoods of single trials, without binomial coefficients."""

    formula: str
    library: Literal["pandas", "polars", "pyarrow", "modin", "cudf"]
    estimates: Estimates
    event: str | None
    totals: list[Positive]
    """The weight of each class."""
    counting: Literal["rows", "trials", "weighted rows", "weighted trials"]
    n: Annotated[int, msgspec.Meta(ge=1)]
    n_missing: int
    gaps: dict[str, int]
    """How many values are missing, in each column that has some."""
    n_weightless: int
    n_separated: int
    has_intercept: bool
    offset_column: str | None
    offsets: list[str]
    baselines: list[str]
    captions: dict[str, str]
    aliased: list[str]
    errors: Errors
    n_clusters: int | None
    loss: float
    null_loss: Positive
    least_loss: float
    log_orderings: float
    penalised_loss: float | None
    """Only for Firth's fit."""
    overall: ChiSquared | None
    """The test that every slope is zero."""
    profile: FirthProfile | None = None

    @property
    def is_firth(self) -> bool:
        return self.penalised_loss is not None

    def captioned(self, table: Table) -> Table:
        """With its terms named for a paper's readers."""
        if "term" not in table:
            return table
        return table | {"term": [self.captions.get(term, term) for term in table["term"]]}

    @property
    def n_slopes(self) -> int:
        return len(self.estimates.coef) - self.has_intercept * (len(self.totals) - 1)

    @property
    def deviance(self) -> float:
        return max(2 * (self.loss - self.least_loss), 0.0)

    @property
    def null_deviance(self) -> float:
        return max(2 * (self.null_loss - self.least_loss), 0.0)

    @property
    def loglik(self) -> float:
        return self.log_orderings - self.loss

    @property
    def aic(self) -> float:
        return 2 * len(self.estimates.coef) - 2 * self.loglik

    @property
    def bic(self) -> float:
        return math.log(self.n) * len(self.estimates.coef) - 2 * self.loglik

    @property
    def df_residual(self) -> int:
        return self.n * (len(self.totals) - 1) - len(self.estimates.coef)

    @property
    def pseudo_r2(self) -> float:
        return 1 - self.loss / self.null_loss

    @property
    def cox_snell_r2(self) -> float:
        return -math.expm1(min(2 * (self.loss - self.null_loss) / sum(self.totals), 700))

    @property
    def nagelkerke_r2(self) -> float:
        return self.cox_snell_r2 / -math.expm1(-2 * self.null_loss / sum(self.totals))

    @property
    def events_per_parameter(self) -> float:
        per_class = self.n_slopes / (len(self.totals) - 1)
        return min(self.totals) / per_class if per_class else math.inf


def estimates_of(fit: Fit, errors: Errors) -> Estimates:
    likelihood, response, separated = fit.likelihood, fit.sample.response, fit.separated
    none = np.zeros(likelihood.size, bool)
    return Estimates(
        names=[fit.sample.layout.names[place] for place in likelihood.places.tolist()],
        classes=[] if response.is_binary else list(map(level_text, response.classes[1:])),
        places=likelihood.places,
        coef=fit.coef,
        centre=likelihood.centre,
        centred_covariance=covariance(fit, errors),
        undetermined=separated.undetermined if separated else none,
        infinite=separated.infinite if separated else none,
    )


def record_of(fit: Fit, formula: str, errors: Errors) -> Record:
    sample, layout, response = fit.sample, fit.sample.layout, fit.sample.response
    estimates, n = estimates_of(fit, errors), sample.matrix.n_rows
    null = null_loss(fit.likelihood.rows, layout.has_intercept)
    kept = set(estimates.places.tolist())
    is_weighted = response.weights is not response.trials
    counting: Any = "weighted " * is_weighted + ("rows" if response.trials is None else "trials")
    library: Any = sample.library
    return Record(
        formula=formula,
        library=library,
        estimates=estimates,
        event=response.event,
        totals=response.totals.tolist(),
        counting=counting,
        n=n,
        n_missing=sample.n_missing,
        gaps=sample.gaps,
        n_weightless=len(sample.used) - n - sample.n_missing,
        n_separated=fit.separated.n_rows if fit.separated else 0,
        has_intercept=layout.has_intercept,
        offset_column=sample.offset_column,
        offsets=[term.product.label for term in layout.offsets],
        baselines=layout.baselines(),
        captions=layout.captions(),
        aliased=[layout.names[p] for p in layout.places(layout.terms).tolist() if p not in kept],
        errors=errors,
        n_clusters=None if sample.clusters is None else int(sample.clusters.max()) + 1,
        loss=float(fit.evaluation.loss),
        null_loss=float(null),
        least_loss=response.least_loss,
        log_orderings=response.log_orderings,
        penalised_loss=float(fit.optimum.loss) if fit.is_firth else None,
        overall=_overall(fit, estimates, errors, null),
    )


def _overall(fit: Fit, estimates: Estimates, errors: Errors, null: float) -> ChiSquared | None:
    if not (slopes := fit.coefficients_of(fit.likelihood.features)):
        return None
    if errors != "model":
        test = wald_zero(estimates, slopes)
        return None if math.isnan(test.statistic) else test
    rise = ratio_statistic(fit, slopes) if fit.is_firth else 2 * (null - fit.evaluation.loss)
    return ChiSquared.of(max(rise, 0.0), len(slopes))


def to_details(record: Record) -> dict[str, Any]:
    return msgspec.to_builtins(record, enc_hook=lambda array: array.tolist())


def from_details(details: dict[str, Any], model: Model) -> Record:
    """Raises ValueError if they are not whole, or do not belong to this model."""
    record = msgspec.convert(details, Record, dec_hook=lambda _, values: np.array(values))
    estimates, profile = record.estimates, record.profile
    if (
        len(record.totals) != len(model.classes)
        or len(estimates.classes) != (0 if model.is_binary else len(model.classes) - 1)
        or not 0 <= estimates.places.min() <= estimates.places.max() <= model.encoder.n_features
        or record.is_firth != (profile is not None)
        or (profile and not len(profile.limits) == len(profile.p) == len(estimates.coef))
    ):
        raise ValueError("the details do not match the model")
    return record
