"""The sections that say what a model is: its summary, its effects and its data."""

import math
from collections.abc import Mapping, Sequence

from markupsafe import Markup

from oddsmith.arrays import BoolArray
from oddsmith.encoding.bins import Bins
from oddsmith.encoding.factors import level_text
from oddsmith.encoding.products import Product
from oddsmith.encoding.terms import Category, MissingFlag, Number, Term
from oddsmith.errors import listing
from oddsmith.model.metrics import Metrics
from oddsmith.model.model import Model
from oddsmith.report import blocks
from oddsmith.report.blocks import Tile, bullets, paragraph, section, table
from oddsmith.report.effects import LONG_CATEGORY, Effect, effects
from oddsmith.report.measures import probability_measures
from oddsmith.report.wording import count, decimal, outcome_name, percent, ratio, significant

MOST_EFFECTS = 20
MOST_COLUMNS = 60


def summary_section(metrics: Metrics, rows_are: str = "rows") -> Markup:
    """`rows_are` completes "Measured on 1,000 ...", so that nobody mistakes a fit for a test."""
    measures = [Tile(*row) for row in probability_measures(metrics)]
    if not metrics.is_binary:
        measures += [
            Tile("Accuracy", percent(metrics.accuracy), "of the rows are predicted correctly"),
            Tile("F1", decimal(metrics.f1), "mean over the classes"),
        ]
    sentences = [f"Measured on {metrics.n_rows:,} {rows_are}.", *_verdict(metrics)]
    return section("How well it predicts", paragraph(" ".join(sentences)), blocks.tiles(measures))


def _verdict(metrics: Metrics) -> list[str]:
    actual = metrics.confusion_matrix.sum(axis=1)
    shares, labels = actual / actual.sum(), list(map(level_text, metrics.classes))
    sentences = []
    if not math.isclose(actual.sum(), metrics.n_rows):
        sentences.append(f"Their weights make them count as {count(float(actual.sum()))}.")
    if not metrics.is_binary:
        sentences.append(
            f"The model picks the right class for {percent(metrics.accuracy)} of them. Always "
            f"picking '{labels[shares.argmax()]}' would be right for {percent(shares.max())}."
        )
    elif math.isnan(metrics.auc):
        sentences.append(f"All are '{labels[shares.argmax()]}', so some measures are undefined.")
    else:
        sentences.append(
            f"Of these, {percent(shares[1])} are '{labels[1]}'. Shown one of those and one of "
            f"the rest, the model tells which is which {percent(metrics.auc)} of the time."
        )
    if metrics.log_loss > metrics.baseline_log_loss:
        sentences.append("Its probabilities are worse here than the class shares alone.")
    return sentences


def effects_section(
    model: Model, most: int = MOST_EFFECTS, among: BoolArray | None = None
) -> Markup:
    title = "What moves the odds"
    if not (found := effects(model, most, among)):
        return section(title, paragraph("There is no effect to show."))
    sentences = [
        "The strongest effects.",
        "Each holds the other columns fixed, and shows a pattern in the data, not a cause.",
        f"An odds ratio above 1 makes {outcome_name(model)} more likely."
        if model.is_binary
        else "The relative odds of a class are its odds against the average class.",
    ]
    if model.spreads is None and model.encoder.n_numbers:
        sentences.append("Numbers are ranked per unit, so their order depends on their units.")
    if any(len(levels) > LONG_CATEGORY for levels in model.encoder.known_levels.values()):
        sentences.append("Levels of a long category rank lower, since each covers few rows.")
    if among is not None and not among.all():
        sentences.append("Features that few rows hold are left out.")
    names = [blocks.explained(each.feature, each.reading) for each in found]
    return section(title, paragraph(" ".join(sentences)), effects_table(model, found, names))


def effects_table(model: Model, found: Sequence[Effect], names: Sequence[str]) -> Markup:
    columns = {
        "Feature": names,
        **({} if model.is_binary else {"On": [each.outcome for each in found]}),
        "Change": [each.change for each in found],
        "Odds ratio": [ratio(each.odds_ratio) for each in found],
        "Lowers · raises": blocks.ratio_bars([each.odds_ratio for each in found]),
    }
    return table(list(columns), zip(*columns.values(), strict=True), ">^".rjust(len(columns), "<"))


def data_section(
    model: Model, facts: Mapping[str, object] | None = None, notes: Sequence[str] = ()
) -> Markup:
    """`facts` and `notes` are the caller's account of the file and the fit."""
    return section(
        "What was read and decided",
        blocks.facts({**model_facts(model), **(facts or {})}),
        bullets(notes),
        _columns_table(model),
    )


def model_facts(model: Model) -> dict[str, str]:
    labels, encoder = list(map(level_text, model.classes)), model.encoder
    classes = f"one of {listing(labels)}"
    if model.is_binary:
        classes = f"'{labels[1]}' rather than '{labels[0]}'"
    found = {
        "Predicts": f"{model.target}: {classes}" if model.target else classes,
        "Columns": f"{encoder.width:,}",
    }
    if encoder.n_features != encoder.width:
        found["Columns"] += f", as {encoder.n_features:,} features"
    if model.is_binary:
        found["Threshold"] = f"{model.threshold:.12g}"
    return found


def _columns_table(model: Model) -> Markup:
    """Columns without names, such as pixels or words, have nothing to say one by one."""
    encoder = model.encoder
    if encoder.names is None:
        return Markup()
    uses: dict[str, list[str]] = {name: [] for name in encoder.names[:MOST_COLUMNS]}
    for term, span in encoder.spans():
        for column in uses.keys() & term.columns:
            uses[column].append(_use(model, term, span.start))
    rows = [[name, "; ".join(used) or "not used"] for name, used in uses.items()]
    if encoder.width > MOST_COLUMNS:
        rows.append([f"and {encoder.width - MOST_COLUMNS:,} more", ""])
    return table(["Column", "Used as"], rows, "<<")


def _use(model: Model, term: Term, feature: int) -> str:
    if isinstance(term, Category):
        levels = ["(missing)" if level is None else level for level in term.levels]
        return f"category: {listing(levels, most=4)}"
    if isinstance(term, Bins):
        return f"{len(term.points)} bins, of {min(term.points)} to {max(term.points)} points"
    if isinstance(term, MissingFlag):
        return "missing values take the mean and set a flag"
    if not isinstance(term, Number):
        return (
            f"in {term.label}" if isinstance(term, Product) else f"as {term.n_features:,} features"
        )
    reading = model.encoder.readings.get(term.column)
    if reading and reading.kind in ("date", "boolean"):
        return "date" if reading.kind == "date" else "true or false"
    if model.means is None or model.spreads is None:
        return "number"
    mean, spread = significant(model.means[feature], 4), significant(model.spreads[feature])
    return f"number: mean {mean}, standard deviation {spread}"
