"""The sections that show how a model did: its curves, and its decisions."""

import numpy as np
from markupsafe import Markup

from oddsmith.encoding.factors import level_text
from oddsmith.model.comparison import Paired
from oddsmith.model.confusion import share
from oddsmith.model.metrics import Metrics
from oddsmith.model.model import Model
from oddsmith.report.blocks import Shaded, from_parts, paragraph, section, table
from oddsmith.report.charts import MOST_LINES, charts
from oddsmith.report.comparison import comparison_parts
from oddsmith.report.curves import curve_charts
from oddsmith.report.measures import MOST_CONFUSION_CLASSES, class_grid, confusion_grid
from oddsmith.report.slider import slider_and_curves


def performance_sections(model: Model, metrics: Metrics) -> list[Markup]:
    if not metrics.is_binary:
        return [_class_section(metrics), _confusion_section(metrics), _class_curves(metrics)]
    slider, curves = slider_and_curves(model, metrics.per_class[0].ranking)
    sections = [section("Where to draw the line", slider)]
    if curves:
        legend = paragraph("The ring on a curve marks the threshold above.")
        sections.append(section("Curves", legend, curves))
    return sections


def comparison_section(paired: Paired, names: tuple[str, str]) -> Markup:
    blocks = from_parts(comparison_parts(paired, names))
    ours, theirs = (each.per_class[0].ranking for each in (paired.first, paired.second))
    if paired.first.is_binary and ours.has_both:
        figures = curve_charts({names[0]: ours, names[1]: theirs})
        blocks.append(charts(figures["roc"], figures["calibration"]))
    return section(f"Compared with {names[1]}", *blocks)


def _class_section(metrics: Metrics) -> Markup:
    return section(
        "Class by class",
        paragraph(
            "Each class is set against all the others. Slope and intercept are those of "
            "calibration, and are ideally 1 and 0."
        ),
        table(*class_grid(metrics)),
    )


def _confusion_section(metrics: Metrics) -> Markup:
    if len(metrics.classes) > MOST_CONFUSION_CLASSES:
        return Markup()
    grid, counts = confusion_grid(metrics), metrics.confusion_matrix
    shares = np.nan_to_num(share(counts, counts.sum(axis=1, keepdims=True)))
    rows = [
        [
            label,
            *(
                Shaded(text, shares[down, across], down == across)
                for across, text in enumerate(texts)
            ),
        ]
        for down, (label, *texts) in enumerate(grid.rows)
    ]
    return section(
        "What is mistaken for what",
        paragraph(
            "Each row is given its likeliest class. Correct predictions lie on the diagonal."
        ),
        table(grid.header, rows),
    )


def _class_curves(metrics: Metrics) -> Markup:
    usable = [each for each in metrics.per_class if each.ranking.has_both]
    if not usable:
        return Markup()
    largest = set(sorted(usable, key=lambda each: -each.support)[:MOST_LINES])
    rankings = {level_text(each.label): each.ranking for each in usable if each in largest}
    which = "Each class" if len(usable) == len(largest) else f"The {len(largest)} largest classes"
    return section(
        "Curves",
        paragraph(f"{which}, against all the others."),
        charts(*curve_charts(rankings).values()),
    )
