"""`oddsmith evaluate`: measure a model on labelled rows, choose its threshold, or compare two."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from oddsmith.cli import options
from oddsmith.cli.terminal import note, note_saved, show, show_json
from oddsmith.errors import InputError
from oddsmith.tables.options import FileOptions

if TYPE_CHECKING:
    from oddsmith.evaluation import Comparison, Evaluation
    from oddsmith.model.thresholds import Rule

_CHOICES = "--threshold, --best-f1, --min-recall, --min-precision or --cost-fp with --cost-fn"


@options.reads_files
def evaluate(
    model: options.ModelFile,
    data: options.Data,
    reading: FileOptions,
    target: options.Target = None,
    weight: options.Weight = None,
    threshold: options.Threshold = None,
    best_f1: Annotated[
        bool, Option("--best-f1", help="Choose the threshold with the best F1.")
    ] = False,
    min_recall: Annotated[
        float | None,
        Option(metavar="SHARE", help="Choose the most precise threshold that has this recall."),
    ] = None,
    min_precision: Annotated[
        float | None,
        Option(metavar="SHARE", help="Choose the threshold that finds most with this precision."),
    ] = None,
    cost_fp: Annotated[
        float | None,
        Option(metavar="COST", help="Choose the cheapest threshold: a false positive's cost."),
    ] = None,
    cost_fn: Annotated[
        float | None, Option(metavar="COST", help="With --cost-fp: a false negative's cost.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Save a copy that keeps the new threshold."),
    ] = None,
    compare: Annotated[
        Path | None,
        Option(metavar="MODEL", help="Test whether another model's AUC differs on these rows."),
    ] = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Measure a model on labelled rows, and choose its threshold."""
    from oddsmith.cli.evaluate.measuring import comparison_of, evaluation_of, score_labelled
    from oddsmith.model.comparison import with_classes
    from oddsmith.model.file import read_model, write_model
    from oddsmith.model.thresholds import require_two_classes, with_threshold

    rule = _rule(threshold, best_f1, min_recall, min_precision, cost_fp, cost_fn)
    if output and rule is None and threshold is None:
        raise InputError(f"--output saves the model with a new threshold. Give {_CHOICES}.")
    options.check_outputs(output, report, inputs=[model, data, compare or model])
    saved = read_model(model)
    models = [with_threshold(saved.model, threshold)]
    if rule:
        require_two_classes(saved.model)
    if compare:
        models.append(with_classes(read_model(compare).model, saved.model.classes))

    rows = score_labelled(models, data, reading, target, weight)
    for sentence in rows.notes:
        note(sentence)
    evaluation = evaluation_of(models[0], rows, rule)
    comparison = comparison_of(evaluation, models[1], rows, model, compare) if compare else None

    facts = {"Model": model.name, "Data": "standard input" if data == "-" else Path(data).name}
    if weight:
        facts["Weights"] = weight
    if rule:
        facts["Threshold"] = f"{evaluation.threshold:.12g}, chosen on these rows for {rule}"
    # Files first, so that a closed pipe, as from `| head`, cannot cost them.
    if output:
        kept = replace(saved.model, threshold=evaluation.threshold)
        write_model(output, kept, saved.kind, saved.details)
    if report:
        noted = replace(evaluation, notes=rows.notes)
        (replace(comparison, first=noted) if comparison else noted).report(report, facts)
    _show(evaluation, comparison, json)
    if rule:
        keep = "" if output else " Keep it with -o FILE."
        note(f"Chose the threshold {evaluation.threshold:.12g}, for {rule}.{keep}")
    note_saved({"model with that threshold": output, "report": report})


def _rule(
    threshold: float | None,
    best_f1: bool,
    recall: float | None,
    precision: float | None,
    cost_fp: float | None,
    cost_fn: float | None,
) -> Rule | None:
    from oddsmith.model.thresholds import Rule

    if (cost_fp is None) != (cost_fn is None):
        raise InputError("Give both --cost-fp and --cost-fn.")
    costs = None if cost_fp is None or cost_fn is None else (cost_fp, cost_fn)
    n_rules = best_f1 + sum(each is not None for each in (recall, precision, costs))
    if n_rules + (threshold is not None) > 1:
        raise InputError(f"Give only one of {_CHOICES}.")
    return Rule(recall, precision, costs) if n_rules else None


def _show(evaluation: Evaluation, comparison: Comparison | None, json: bool) -> None:
    if json:
        compared = {"comparison": comparison.to_dict()} if comparison else {}
        show_json({"target": evaluation.model.target, **evaluation.to_dict(), **compared})
    else:
        show(str(comparison or evaluation))
