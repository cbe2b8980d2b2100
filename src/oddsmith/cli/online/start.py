"""Start `online`'s learner afresh, or take it from a checkpoint that the options agree with."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddsmith.cli.terminal import note
from oddsmith.encoding.hashed import Hashed
from oddsmith.errors import InputError, listing
from oddsmith.model.file import damaged, read_model
from oddsmith.online.learner import KIND, Learner
from oddsmith.online.reading import RowReader
from oddsmith.online.schema import Roles, crosses_in, settle
from oddsmith.online.settings import Settings
from oddsmith.online.stream import Stream
from oddsmith.tables.cells import Cells
from oddsmith.tables.names import find_column, find_columns
from oddsmith.tables.options import FileOptions
from oddsmith.tables.roles import named_class, target_column
from oddsmith.tables.vw import WEIGHT


class Request(NamedTuple):
    roles: Roles
    bits: int | None
    settings: dict[str, float]
    """Only those that the user gave."""
    resume_from: Path | None
    keeps_names: bool


def begin(stream: Stream, options: FileOptions, request: Request) -> tuple[Learner, RowReader]:
    head, path = stream.head, request.resume_from
    settings = Settings.checked(**request.settings)
    if path and not path.exists():
        note(f"There is no {path} to resume from yet, so learning starts afresh.")
    if path and path.exists():
        learner = _checkpoint(path)
        roles = _found(request.roles, head, options, learner)
        _refuse_changes(learner, head, options, request._replace(roles=roles))
    else:
        roles = _found(request.roles, head, options, None)
        encoder, classes, notes = settle(head, options, roles, request.bits, stream.head_faults)
        labels = np.array(classes, object if isinstance(classes[0], str) else None)
        learner = Learner.new(encoder, labels, settings, _arguments(encoder.terms), roles.target)
        for sentence in dict.fromkeys([*head.notes, *notes]):
            note(sentence)
    learner.weight_column = None if head.is_vw else roles.weight
    if request.keeps_names and learner.names is None:
        learner.names = {}
    term = learner.model.encoder.hashed
    assert term
    return learner, RowReader(learner.model, term, head, options, roles.target, roles.weight)


def _arguments(terms: Any) -> dict[str, Any]:
    """Those with which the estimator would hash alike."""
    term: Hashed = terms[0]
    return {
        "bits": term.bits,
        "interactions": list(map(list, term.crosses)) or None,
        "categorical": list(term.categories) or None,
    }


def _found(roles: Roles, head: Cells, options: FileOptions, learner: Learner | None) -> Roles:
    """With the target and the weight as the file spells them. A checkpoint remembers both."""
    if head.is_vw:
        given = roles.weight, roles.drop, roles.keep, roles.categorical
        if any([*given, options.missing, options.keep_case]):
            raise InputError(
                f"{head.source} has no named columns, so --weight, --drop, --keep, --categorical, "
                "--missing and --keep-case do not apply."
            )
        return roles._replace(target=target_column(roles.target, head), weight=WEIGHT)
    target = target_column(roles.target or (learner.model.target if learner else None), head)
    weight = roles.weight or (learner.weight_column if learner else None)
    weight = weight and find_column(weight, head.frame.columns)
    if weight == target:
        raise InputError(f"{target!r} cannot be both the target and the weight.")
    return roles._replace(target=target, weight=weight)


def _checkpoint(path: Path) -> Learner:
    saved = read_model(path)
    if saved.kind != KIND:
        raise InputError(f"{path} holds a {saved.kind!r}. Only an online model can be resumed.")
    if saved.model.encoder.terms is None:
        raise InputError(f"{path} was learned from a sparse matrix. Go on with it in Python.")
    try:
        return Learner.from_saved(saved)
    except ValueError as error:
        raise damaged(path, error) from None


def _refuse_changes(learner: Learner, head: Cells, options: FileOptions, request: Request) -> None:
    """Options may be repeated or left out on resuming, but what they settled cannot change."""
    model, roles, term = learner.model, request.roles, learner.model.encoder.hashed
    assert term
    if head.is_vw != (term.namespaces is not None):
        began = "a table" if head.is_vw else "Vowpal Wabbit's format or LIBSVM"
        raise InputError(f"{request.resume_from} was learned from {began}, unlike {head.source}.")
    classes, columns = model.classes.tolist(), head.frame.columns
    saved = learner.ftrl.settings._asdict()
    agreements = {
        **{name: value == saved[name] for name, value in request.settings.items()},
        "bits": request.bits in (None, term.bits),
        "target": model.target in (None, roles.target) or model.target not in columns,
        "event": not roles.event or named_class(roles.event, pl.Series(classes)) == classes[1],
        "interactions": crosses_in(head, roles, term.columns) in ((), term.crosses),
        "categorical": set(find_columns(roles.categorical, columns)) <= set(term.categories),
        "keep": set(find_columns(roles.keep, columns)) <= set(term.columns),
        "drop": set(find_columns(roles.drop, columns)).isdisjoint(term.columns),
        "missing": set(options.missing) <= set(term.missing),
        "keep_case": term.keep_case or not options.keep_case,
    }
    if changed := [f"--{name.replace('_', '-')}" for name, same in agreements.items() if not same]:
        raise InputError(
            f"{request.resume_from} was learned with another {listing(changed)}. Leave that out "
            "to go on as before, or leave out --resume to start again."
        )
