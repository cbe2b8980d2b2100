"""Compact summaries for notebooks. They hold no script, and take the notebook's own colours."""

from collections.abc import Mapping

from oddsmith.model.model import Model
from oddsmith.report import blocks
from oddsmith.report.effects import effects
from oddsmith.report.sections import effect_title, model_facts
from oddsmith.report.wording import ratio

MOST_EFFECTS = 8


def summary_html(title: str, *parts: str) -> str:
    return str(blocks.render("notebook.html", title=title, parts=parts))


def model_html(
    model: Model, title: str = "Logistic regression", facts: Mapping[str, object] | None = None
) -> str:
    """What a model predicts, any further `facts`, and its strongest effects."""
    found = effects(model, MOST_EFFECTS)
    bars = blocks.ratio_bars([each.odds_ratio for each in found])
    rows = [
        [
            effect_title(model, each),
            each.change,
            ratio(each.odds_ratio),
            bar,
        ]
        for each, bar in zip(found, bars, strict=True)
    ]
    strongest = blocks.table(["Strongest effects", "Change", "Odds ratio", ""], rows, "<<>^")
    described = blocks.facts({**model_facts(model), **(facts or {})})
    return summary_html(title, described, strongest if rows else "")
