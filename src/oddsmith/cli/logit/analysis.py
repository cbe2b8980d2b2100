"""What `oddsmith logit` works out from a fit, writes and prints."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from oddsmith.cli.logit.from_file import FittedFile
from oddsmith.cli.terminal import note, show, show_json
from oddsmith.files import writing
from oddsmith.inference.markup import grid_of, interval_heading
from oddsmith.inference.result import LogitResult
from oddsmith.tables.names import find_column
from oddsmith.tables.table import Table

MOST_INFLUENTIAL = 5
_STATISTICS = (
    "formula n n_dropped deviance null_deviance df_residual loglik aic bic pseudo_r2 cox_snell_r2 "
    "nagelkerke_r2 penalized_loglik events_per_parameter aliased separated"
)


class Request(NamedTuple):
    ci: Any
    level: float
    crude: bool
    effects: bool
    risks: str | None
    tests: bool
    checks: bool


class Analysis(NamedTuple):
    """`extras` maps the JSON key of each further table to its title and its frame."""

    fitted: FittedFile
    request: Request
    extras: dict[str, tuple[str, pl.DataFrame]]

    @classmethod
    def of(cls, fitted: FittedFile, request: Request) -> Self:
        result, ci, level = fitted.result, request.ci, request.level
        result.table(ci, level)  # Refuses bad options before any file is written.
        extras = {}
        if request.crude:
            extras["crude"] = "Crude and adjusted odds ratios", result.crude_and_adjusted(ci, level)
        if request.effects:
            extras["marginal_effects"] = "Average marginal effects", result.marginal_effects(level)
        if request.risks:
            name = find_column(request.risks, fitted.table.frame.columns)
            for key in "adjusted_risks", "risk_differences", "risk_ratios":
                title = key.replace("_", " ").capitalize()
                extras[key] = title, getattr(result, key)(name, level=level)
        if request.tests and result.errors == "model":
            extras["tests"] = "Likelihood-ratio tests", result.drop1()
        elif request.tests:
            extras["tests"] = "Wald tests", result.drop1("wald")
        if request.checks:
            extras["vif"] = "Variance inflation", result.vif()
        if request.checks and result.model_.is_binary:
            extras["influence"] = "The most influential rows", _influence(result, fitted.table)
        return cls(fitted, request, extras)

    def write(
        self, model: Path | None, table: Path | None, plot: Path | None, report: Path | None
    ) -> None:
        result, (ci, level, *_) = self.fitted.result, self.request
        if model:
            result.save(model)
        if table:
            writers: dict[str, Callable[..., str]] = {
                ".md": partial(result.to_markdown, level=level),
                ".tex": partial(result.to_latex, level=level),
                ".csv": result.to_csv,
            }
            frame = self.extras["crude"][1] if self.request.crude else result.table(ci, level)
            writers[table.suffix.lower()](frame, table)
        if plot:
            with writing(plot) as stream:
                result.plot(ci, level).savefig(stream, format=plot.suffix[1:].lower(), dpi=200)
        if report:
            result.report(report, ci, level, self.fitted.notes, dict(self.extras.values()))

    def show(self, as_json: bool) -> None:
        result, (ci, level, *_) = self.fitted.result, self.request
        summary = result.summary(ci, level)
        if not as_json:
            show(summary)
            for title, frame in self.extras.values():
                grid = grid_of(frame.to_dict(as_series=False), interval_heading(level))
                show(f"\n{title}\n{grid}")
            return
        for sentence in summary.contents.notes:
            note(sentence)
        test = result.overall_test
        show_json(
            {name: getattr(result, name) for name in _STATISTICS.split()}
            | {
                "event": result.event,
                "classes": result.model_.classes,
                "errors": summary.contents.about["Errors"],
                "level": level,
                "overall_test": test and test._asdict(),
                "table": result.table(ci, level).to_dicts(),
                "covariance": result.covariance,
                "notes": summary.contents.notes,
            }
            | {key: frame.to_dicts() for key, (_, frame) in self.extras.items()}
        )


def _influence(result: LogitResult, table: Table) -> pl.DataFrame:
    distances = result.cooks_distance()
    top = np.argsort(-np.nan_to_num(distances, nan=np.inf), kind="stable")[:MOST_INFLUENTIAL]
    return pl.DataFrame(
        {
            table.cells.line_word: table.cells.lines.gather(result.rows_used[top]),
            "cooks_distance": distances[top],
            "leverage": result.leverage()[top],
            "deviance_residual": result.residuals()[top],
        }
    )
