"""What `fit` learns from, when the table is too large for its memory and waits on disk."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from oddsmith.cli.training import (
    Roles,
    Training,
    named_roles,
    screened,
    training_from,
)
from oddsmith.encoding.factors import factorize
from oddsmith.files import files_in
from oddsmith.fitting.holding_out import DEALING
from oddsmith.fitting.options import Options
from oddsmith.fitting.partitioned import PartitionedProblem
from oddsmith.fitting.parts import Part
from oddsmith.rows.on_disk import DiskBlocks, block_size
from oddsmith.tables.cells import Cells
from oddsmith.tables.digest import Digest
from oddsmith.tables.names import find_columns
from oddsmith.tables.options import FileOptions
from oddsmith.tables.roles import row_weights
from oddsmith.tables.screening import LEAK_ROWS_PER_CLASS, leaking_columns
from oddsmith.tables.spool import Spooled, Wishes, spool
from oddsmith.tables.table import Table, all_cells, read_cells


@dataclass(frozen=True)
class TrainingOnDisk(Training):
    """`features` and `weights` have no rows, and `labels` holds each class once."""

    parts: DiskBlocks[Part]

    def problem(self, options: Options, is_penalised: bool) -> PartitionedProblem:
        return PartitionedProblem.of(
            self.parts, options, DEALING, event=self.event, is_penalised=is_penalised
        )

    def changed(self, change: Callable[[Any], Any]) -> Self:
        return replace(self, parts=self.parts.viewed(lambda part: replace(part, X=change(part.X))))


def read_within(budget: int, data: str, options: FileOptions, roles: Roles) -> Training:
    """The table stays in memory until it is plain that fitting it there would pass the budget."""
    read = partial(read_cells, data, options, budget // 40)
    files = files_in(data) or [each for each in [Path(data)] if each.is_file()]
    is_large = 2 * sum(each.stat().st_size for each in files) > budget
    blocks, held, need = read(), [], 0
    for cells in blocks:
        held.append(cells)
        need += _memory_to_fit(cells)
        if is_large or need > budget:
            break
    else:
        return training_from(all_cells(held), options, roles)
    _, target, roles = named_roles(held[0], options, roles)
    dropped = find_columns(roles.drop, held[0].frame.columns)
    wishes = Wishes(dropped, roles.categorical, [target, *roles.keep, *roles.categorical])
    again = read if files else None
    spooled = spool(chain(_handed_over(held), blocks), again, options, wishes, budget)
    return _training(spooled, target, roles, block_size(budget))


def _memory_to_fit(cells: Cells) -> int:
    """The cells, their values, the matrix and each row's place in the folds, as measured."""
    text = cells.frame.estimated_size() * (16 if cells.sparse else 2)
    return int(text) + cells.frame.height * (40 * cells.frame.width + 250)


def _handed_over(held: list[Cells]) -> Iterator[Cells]:
    while held:
        yield held.pop(0)


def _training(spooled: Spooled, target: str, roles: Roles, room: int) -> TrainingOnDisk:
    tables, outline = spooled.blocks.viewed(partial(_labelled, target)), spooled.outline
    names = [name for name in outline.frame.columns if name not in (target, roles.weight)]
    digests = [Digest(outline.frame[name]) for name in names]
    classes, sample = Digest(outline.frame[target]), _LeakSample(target, names, room)
    sizes, n_unlabelled, has_weight = [], 0, roles.weight is None
    for whole in spooled.blocks:
        table = _labelled(target, whole)
        sizes.append(table.frame.height)
        n_unlabelled += whole.frame.height - table.frame.height
        for digest in classes, *digests:
            digest.add(table.frame[digest.name])
        if roles.weight is not None:
            has_weight |= bool(row_weights(table, roles.weight).any())
        sample.add(table.frame)
    found = screened(
        replace(outline, frame=classes.seen.to_frame()),
        roles,
        digests,
        sample.leaks,
        n_unlabelled=n_unlabelled,
        has_weight=has_weight,
        identifiers=spooled.identifiers,
    )
    kept = [name for name in names if name not in found["left_out"]]

    def part(table: Table) -> Part:
        features = table.frame[kept] if table.matrix is None else table.matrix
        weights = None if roles.weight is None else row_weights(table, roles.weight)
        return Part(features, table.frame[target].cast(found["labels"].dtype), weights)

    empty = part(outline)
    lines: Any = _Lines(tables, sizes)
    return TrainingOnDisk(
        cells=replace(outline.cells, lines=lines),
        features=empty.X,
        weights=empty.sample_weight,
        parts=tables.viewed(part),
        **found,
    )


def _labelled(target: str, table: Table) -> Table:
    labels = table.frame[target]
    return table.keeping(labels.is_not_null()) if labels.has_nulls() else table


class _LeakSample:
    """A random few of each class's rows: those with the lowest draws so far."""

    def __init__(self, target: str, names: list[str], room: int) -> None:
        self._target, self._room = target, room // (8 * len(names) + 16)
        self._random, self._draws = np.random.default_rng(0), np.empty(0)
        self._frame: pl.DataFrame | None = None

    def add(self, frame: pl.DataFrame) -> None:
        frame = frame if self._frame is None else pl.concat([self._frame, frame])
        draws = np.append(self._draws, self._random.random(frame.height - len(self._draws)))
        rows = pl.DataFrame({"label": frame[self._target], "draw": draws})
        most = min(LEAK_ROWS_PER_CLASS, self._room // max(rows["label"].n_unique(), 1))
        is_kept = rows.select(pl.col("draw").rank("ordinal").over("label") <= most).to_series()
        self._frame, self._draws = frame.filter(is_kept).rechunk(), draws[is_kept.to_numpy()]

    def leaks(self, names: list[str]) -> list[str]:
        assert self._frame is not None
        labels = factorize(self._frame[self._target]).codes.astype(np.intp)
        return leaking_columns(self._frame[names], labels) if len(labels) else []


class _Lines:
    """Each row's line in the file, fetched only if an error has to name it."""

    def __init__(self, tables: DiskBlocks[Table], sizes: list[int]) -> None:
        self._tables, self._firsts = tables, np.cumsum([0, *sizes])

    def __len__(self) -> int:
        return int(self._firsts[-1])

    def __getitem__(self, row: int) -> int:
        number = int(np.searchsorted(self._firsts, row, side="right")) - 1
        place = int(row - self._firsts[number])
        return self._tables.some({number: lambda table: table.cells.lines[place]})[0]
