"""What `oddsmith logit` reads, works out and prints."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
import polars as pl

from oddsmith.cli.terminal import note, show, show_json
from oddsmith.encoding.factors import level_text
from oddsmith.encoding.protocol import RowError
from oddsmith.errors import CollinearityWarning, InputError, SeparationWarning
from oddsmith.files import writing
from oddsmith.inference.formula.syntax import parse
from oddsmith.inference.logit import logit
from oddsmith.inference.markup import grid_of, interval_heading
from oddsmith.inference.result import LogitResult
from oddsmith.inference.sample import PerRow, suggesting_backticks
from oddsmith.tables.deciding import as_whole
from oddsmith.tables.names import find_column, find_columns
from oddsmith.tables.options import FileOptions
from oddsmith.tables.roles import named_class
from oddsmith.tables.table import Table, load_table

MOST_INFLUENTIAL = 5
_STATISTICS = (
    "formula n n_dropped deviance null_deviance df_residual loglik aic bic pseudo_r2 cox_snell_r2 "
    "nagelkerke_r2 penalized_loglik events_per_parameter aliased separated"
)


class FittedFile(NamedTuple):
    result: LogitResult
    table: Table
    notes: list[str]


def fit_file(
    data: str,
    reading: FileOptions,
    formula: str,
    per_row: PerRow,
    event: Any,
    cov: Any,
    firth: bool,
    drop: Sequence[str],
    categorical: Sequence[str],
) -> FittedFile:
    offered: list[str] = []

    def needed(columns: list[str]) -> set[str]:
        """A stray cell in another column does no harm, so only these are typed."""
        offered.extend(columns)
        reserved = [find_column(name, columns) for name in per_row.columns()]
        with suggesting_backticks(formula, columns):
            return {*reserved, *parse(formula, columns, reserved).columns(set(columns))}

    table = load_table(data, reading, drop=drop, categorical=categorical, only=needed)
    if table.matrix is not None:
        raise InputError(f"A formula needs named columns, but {table.cells.source} is LIBSVM.")
    target = parse(formula, offered).response
    factors = set(find_columns(categorical, offered)).difference(target.mentions(offered))
    frame = pl.DataFrame([_column(table, name, name in factors) for name in offered])
    named = {role: name and find_column(name, offered) for role, name in per_row._asdict().items()}
    if (
        event is not None
        and target.key in offered
        and frame[target.key].drop_nulls().n_unique() == 2
    ):
        event = named_class(event, as_whole(frame[target.key].drop_nulls()))
    try:
        # The summary says the same as these warnings.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", CollinearityWarning)
            warnings.simplefilter("ignore", SeparationWarning)
            result = logit(formula, frame, event=event, cov=cov, firth=firth, **named)
    except RowError as error:
        raise InputError(error.at(table.cells.place(error.row))) from None
    encoder = result.model_.encoder
    kept = [name for name in (*encoder.column_names, result.model_.target) if name]
    encoder = msgspec.structs.replace(encoder, readings={n: table.readings[n] for n in kept})
    result.model_ = replace(result.model_, encoder=encoder)
    return FittedFile(result, table, table.notes())


def _column(table: Table, name: str, is_factor: bool) -> pl.Series:
    if name not in table.readings:
        # It was not read, but a misspelt name may still be matched to it.
        return pl.repeat(None, table.frame.height, dtype=pl.Boolean, eager=True).alias(name)
    column = table.frame[name]
    if not (is_factor and column.dtype.is_numeric()):
        return column
    levels = {value: level_text(value) for value in column.drop_nulls().unique().sort()}
    return column.replace_strict(levels, return_dtype=pl.Enum(list(levels.values())))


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
