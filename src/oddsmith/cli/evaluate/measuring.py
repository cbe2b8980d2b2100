"""Score a file's labelled rows, and measure one or two models on them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.cli.file_scorer import FileScorer
from oddsmith.cli.terminal import counted
from oddsmith.errors import InputError
from oddsmith.evaluation import Comparison, Evaluation
from oddsmith.model.comparison import auc_tests
from oddsmith.model.model import Model
from oddsmith.model.ranking import Ranking
from oddsmith.model.thresholds import Rule, choose_threshold
from oddsmith.tables.deciding import ColumnReader
from oddsmith.tables.names import find_column
from oddsmith.tables.options import FileOptions
from oddsmith.tables.roles import class_places, row_weights, target_column, target_reader
from oddsmith.tables.table import Typist, read_cells


class Labelled(NamedTuple):
    target: str
    labels: IntArray
    """Each row's place among the first model's classes."""
    weights: FloatArray | None
    log_odds: list[FloatArray]
    """For each model, what its `log_odds` gives."""
    notes: list[str]


def score_labelled(
    models: Sequence[Model],
    data: str,
    options: FileOptions,
    target: str | None = None,
    weight: str | None = None,
) -> Labelled:
    """Score the rows whose target is known. The file is read once, however many models score it."""
    blocks = read_cells(data, options)
    first = next(blocks)
    classes = models[0].classes.tolist()
    target = target_column(target or models[0].target, first)
    known = models[0].encoder.readings.get(models[0].target or "")
    readers = {target: target_reader(classes, known, options)}
    if weight is not None:
        weight = find_column(weight, first.frame.columns)
        readers.setdefault(weight, ColumnReader(options, numeric=True))
    roles = Typist(readers)
    scorers = [FileScorer(model, first, options, besides=readers) for model in models]

    labels, weights, scores, unlabelled = [], [], [], 0
    for cells in chain([first], blocks):
        places = class_places(roles.type(cells), target, classes)
        unlabelled += int((places < 0).sum())
        cells = cells.keeping(pl.Series(places >= 0))
        labels.append(places[places >= 0])
        if weight is not None:
            weights.append(row_weights(roles.type(cells), weight))
        scores.append([each.score(cells)[1] for each in scorers])
    if not sum(map(len, labels)):
        raise InputError(f"{first.source} has no rows with a value in {target!r}.")
    notes = list(dict.fromkeys(note for each in scorers for note in each.notes()))
    if unlabelled:
        notes.append(f"Left out {counted(unlabelled, 'row')} with no value in {target!r}.")
    return Labelled(
        target,
        np.concatenate(labels),
        np.concatenate(weights) if weights else None,
        [np.concatenate(parts) for parts in zip(*scores, strict=True)],
        notes,
    )


def evaluation_of(model: Model, rows: Labelled, rule: Rule | None) -> Evaluation:
    if rows.weights is not None and not rows.weights.any():
        raise InputError("Every row's --weight is zero. At least one must be above zero.")
    model = replace(model, target=rows.target)
    if rule:
        ranking = Ranking.of(rows.log_odds[0], rows.labels == 1, rows.weights)
        model = replace(model, threshold=choose_threshold(ranking, rule))
    return Evaluation.of(model, rows.log_odds[0], rows.labels, rows.weights)


def comparison_of(
    first: Evaluation, rival: Model, rows: Labelled, path: Path, rival_path: Path
) -> Comparison:
    ours, theirs = rows.log_odds
    second = Evaluation.of(rival, theirs, rows.labels, rows.weights)
    names = path.name, rival_path.name
    if names[0] == names[1]:
        names = str(path), str(rival_path)
    return Comparison(first, second, auc_tests(ours, theirs, rows.labels, rows.weights), names)
