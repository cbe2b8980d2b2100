"""The HTML report of a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from oddsmith.files import FilePath
from oddsmith.inference.estimates import Table
from oddsmith.inference.fit import Fit
from oddsmith.inference.layout import INTERCEPT
from oddsmith.inference.summary import Contents
from oddsmith.model.metrics import measure
from oddsmith.model.model import Model
from oddsmith.report import blocks
from oddsmith.report.grid import Grid
from oddsmith.report.page import write_model_report


def write_page(
    path: FilePath,
    fit: Fit,
    model: Model,
    contents: Contents,
    table: Table,
    notes: Sequence[str],
    grids: Mapping[str, Grid],
) -> None:
    targets, scores = fit.likelihood.rows.targets, fit.evaluation.scores
    metrics = measure(
        model, scores[0] if model.is_binary else scores.T, targets.labels, targets.weights
    )
    # A grouped row was measured as two, its failures and its successes.
    metrics = replace(metrics, n_rows=fit.sample.matrix.n_rows)
    shown = np.where(np.array(table["term"]) == INTERCEPT, np.nan, 1.0)
    limits = np.array([table["odds_ratio_low"], table["odds_ratio_high"]]) * shown
    bars = blocks.ratio_bars((table["odds_ratio"] * shown).tolist(), limits.T.tolist())
    header, rows, align = contents.grid
    rows = [[*row, bar] for row, bar in zip(rows, bars, strict=True)]
    odds_ratios = blocks.section(
        "Odds ratios",
        blocks.facts(contents.about),
        *map(blocks.paragraph, contents.notes),
        blocks.table([*header, "Lowers · raises"], rows, align + "^"),
    )
    write_model_report(
        path,
        model,
        metrics,
        rows_are="rows that it was fitted on",
        notes=notes,
        effects=odds_ratios,
        more=[
            blocks.section("Fit", blocks.facts(contents.statistics)),
            *(blocks.section(title, blocks.table(*grid)) for title, grid in grids.items()),
        ],
    )
