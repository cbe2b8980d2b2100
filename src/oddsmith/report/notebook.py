"""Compact summaries for notebooks. They hold no script, and take the notebook's own colours."""

from collections.abc import Mapping

from oddsmith.model.model import Model
from oddsmith.report import blocks
from oddsmith.report.effects import effects
from oddsmith.report.sections import effects_table, model_facts

MOST_EFFECTS = 8


def summary_html(title: str, *parts: str) -> str:
    return str(blocks.render("notebook.html", title=title, parts=parts))


def model_html(
    model: Model, title: str = "Logistic regression", facts: Mapping[str, object] | None = None
) -> str:
    """What a model predicts, any further `facts`, and its strongest effects."""
    found = effects(model, MOST_EFFECTS)
    strongest = effects_table(model, found, [each.feature for each in found]) if found else ""
    return summary_html(title, blocks.facts({**model_facts(model), **(facts or {})}), strongest)
