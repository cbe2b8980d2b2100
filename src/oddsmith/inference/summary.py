"""The summary of a fit, for a terminal and for a notebook."""

import textwrap
from typing import NamedTuple, Self

import numpy as np

from oddsmith.encoding.factors import level_text
from oddsmith.errors import CollinearityWarning, SeparationWarning, listing
from oddsmith.inference.estimates import Table
from oddsmith.inference.markup import grid_of, interval_heading, p_value
from oddsmith.inference.record import Record
from oddsmith.model.model import Model
from oddsmith.report.grid import Grid, one_line
from oddsmith.report.wording import count, decimal, model_name, percent

FEW_EVENTS = 10
FEW_CLUSTERS = 30
MOST_LISTED = 20


class Contents(NamedTuple):
    title: str
    about: dict[str, str]
    grid: Grid
    statistics: dict[str, str]
    notes: list[str]


class Summary(str):
    """Text that a notebook shows as HTML, and a prompt without quotes."""

    contents: Contents

    @classmethod
    def of(cls, contents: Contents) -> Self:
        title, about, grid, statistics, notes = contents
        said = [textwrap.fill(one_line(note), 100) for note in notes]
        parts = [f"{title}\n{_lines(about)}", str(grid), _lines(statistics), "\n".join(said)]
        summary = cls("\n\n".join(filter(None, parts)))
        summary.contents = contents
        return summary

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from oddsmith.report.blocks import facts, paragraph, table
        from oddsmith.report.notebook import summary_html

        title, about, grid, statistics, notes = self.contents
        parts = facts(about), table(*grid), facts(statistics), *map(paragraph, notes)
        return summary_html(title, *parts)


def _lines(facts: dict[str, str]) -> str:
    return str(Grid(["", ""], list(facts.items()), "<<"))


def summarise(record: Record, model: Model, table: Table, ci: str, level: float) -> Summary:
    shown = {name: column for name, column in table.items() if not name.startswith("ci_")}
    return Summary.of(
        Contents(
            model_name(model) + ", with Firth's penalty" * record.is_firth,
            _about(record, model, ci),
            grid_of(shown, interval_heading(level)),
            _statistics(record),
            [*warnings_about(record).values(), *_cautions(record)],
        )
    )


def _about(record: Record, model: Model, ci: str) -> dict[str, str]:
    totals, about = record.totals, {"Formula": record.formula}
    if model.is_binary:
        shares = f"{count(totals[1])} of {count(sum(totals))} {record.counting}"
        about["Event"] = f"{record.event}, in {shares} ({percent(totals[1] / sum(totals))})"
    else:
        sizes = [
            f"{level_text(c)} ({count(n)})" for c, n in zip(model.classes, totals, strict=True)
        ]
        about["Classes"] = f"{', '.join(sizes[1:])}, each against the baseline {sizes[0]}"
    if record.offsets:
        about["Offset"] = " + ".join(record.offsets)
    about["Rows"] = f"{record.n:,} used, {record.n_missing:,} dropped for missing values"
    if record.n_weightless:
        about["Rows"] += f", {record.n_weightless:,} for having no weight"
    if record.gaps:
        about["Missing"] = _first_few([f"{name} ({n:,})" for name, n in record.gaps.items()])
    if record.baselines:
        about["Baselines"] = _first_few(record.baselines)
    errors = "model-based" if record.errors == "model" else f"robust ({record.errors})"
    if record.n_clusters:
        errors = f"clustered (HC1, {record.n_clusters:,} clusters)"
    about["Errors"] = f"{errors}, with {'Wald' if ci == 'wald' else 'profile-likelihood'} intervals"
    if record.is_firth:
        about["Errors"] += " and penalised likelihood-ratio p-values"
    return about


def _first_few(texts: list[str]) -> str:
    more = len(texts) - MOST_LISTED
    return ", ".join(texts[:MOST_LISTED]) + f" and {more:,} more" * (more > 0)


def _statistics(record: Record) -> dict[str, str]:
    df, null_df = record.df_residual, record.df_residual + record.n_slopes
    statistics = {
        "Deviance": f"{decimal(record.deviance, 2)} on {df:,} df "
        f"(null: {decimal(record.null_deviance, 2)} on {null_df:,} df)",
        "Log-likelihood": f"{decimal(record.loglik, 2)} "
        f"(AIC {decimal(record.aic, 2)}, BIC {decimal(record.bic, 2)})",
        "Pseudo R²": f"{decimal(record.pseudo_r2)} (McFadden), "
        f"{decimal(record.nagelkerke_r2)} (Nagelkerke)",
    }
    if test := record.overall:
        kind = "likelihood ratio" if record.errors == "model" else "Wald"
        p = p_value(test.p)
        statistics["Against no terms"] = (
            f"{'penalised ' * record.is_firth}{kind} {decimal(test.statistic, 2)} on {test.df:,} "
            f"df, p {p.replace('<', '< ') if '<' in p else f'= {p}'}"
        )
    return statistics


def warnings_about(record: Record) -> dict[type[UserWarning], str]:
    found: dict[type[UserWarning], str] = {}
    if record.aliased:
        found[CollinearityWarning] = (
            f"Dropped as collinear with earlier columns: {listing(record.aliased, 30)}."
        )
    estimates = record.estimates
    if estimates.undetermined.any():
        labels = np.array(estimates.labels, object)
        is_slope = np.resize(np.arange(len(estimates.names)) >= record.has_intercept, len(labels))
        culprits = estimates.infinite & is_slope
        others = listing(labels[estimates.undetermined & ~culprits])
        cure = (
            "Merge rare classes or levels"
            if estimates.classes
            else "Use Firth's fit (firth=True, or --firth)"
        )
        found[SeparationWarning] = (
            f"The data has separation: {listing(labels[culprits], 30)} can rule out a class for "
            f"{record.n_separated:,} of the rows. No finite estimate, error or p-value exists for "
            f"{'them' if culprits.sum() > 1 else 'it'}{f', nor for {others}' if others else ''}. "
            f"{cure}, or use a penalty."
        )
    return found


def _cautions(record: Record) -> list[str]:
    cautions = []
    if record.events_per_parameter < FEW_EVENTS and "weighted" not in record.counting:
        cautions.append(
            f"Events per parameter: {decimal(record.events_per_parameter, 1)}. Under {FEW_EVENTS}, "
            f"estimates are unstable{'' if record.is_firth else ' and tend to be too large'}."
        )
    if record.n_clusters and record.n_clusters < FEW_CLUSTERS:
        cautions.append(f"With under {FEW_CLUSTERS} clusters, the errors tend to be too small.")
    return cautions
