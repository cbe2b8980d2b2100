"""Write a report: one HTML file that loads nothing else."""

from collections.abc import Iterable, Mapping, Sequence

from oddsmith import __version__
from oddsmith.files import FilePath, writing
from oddsmith.model.metrics import Metrics
from oddsmith.model.model import Model
from oddsmith.report.blocks import render
from oddsmith.report.performance import performance_sections
from oddsmith.report.sections import data_section, effects_section, summary_section
from oddsmith.report.wording import model_name, subject_name


def write_report(path: FilePath, title: str, subtitle: str, sections: Iterable[str]) -> None:
    page = render(
        "page.html", title=title, subtitle=subtitle, sections=sections, version=__version__
    )
    with writing(path) as stream:
        # A file's name can hold bytes that are not text.
        stream.write(page.encode(errors="replace"))


def write_model_report(
    path: FilePath,
    model: Model,
    metrics: Metrics,
    *,
    rows_are: str = "rows",
    facts: Mapping[str, object] | None = None,
    notes: Sequence[str] = (),
    effects: str | None = None,
    more: Sequence[str] = (),
) -> None:
    """The usual report. `effects` replaces that section, and `more` sections follow it."""
    sections = [
        summary_section(metrics, rows_are),
        effects or effects_section(model),
        *more,
        *performance_sections(model, metrics),
        data_section(model, facts, notes),
    ]
    write_report(path, f"Predicting {subject_name(model)}", model_name(model), sections)
