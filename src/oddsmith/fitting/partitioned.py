"""A Problem whose rows are in blocks, on disk or on Dask's workers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, Self

import numpy as np

from oddsmith.arrays import Array, BoolArray, FloatArray, IntArray
from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.labels import encode_labels, ordered_classes
from oddsmith.encoding.learning import Survey, merged
from oddsmith.errors import InputError, listing
from oddsmith.fitting.dealing import InRuns, InTurn
from oddsmith.fitting.options import Options
from oddsmith.fitting.parts import Layout, Part, Report, class_places, counting_from
from oddsmith.fitting.problem import BaseProblem, class_factors
from oddsmith.fitting.solver import Solution, Solver
from oddsmith.rows.block import RowBlock
from oddsmith.rows.blocks import Blocks
from oddsmith.rows.design import middle, spread_rows
from oddsmith.rows.partitioned import PartitionedRows
from oddsmith.solvers.driver import Settings


@dataclass(frozen=True)
class PartitionedProblem(BaseProblem):
    rows: PartitionedRows
    class_counts: IntArray

    @classmethod
    def of(
        cls,
        parts: Blocks[Part],
        options: Options,
        dealing: InTurn | InRuns,
        *,
        event: Any = None,
        is_penalised: bool = True,
    ) -> Self:
        """One pass learns the classes and the Encoder, and another encodes the parts for good."""
        reports, survey = _reports(parts, options)
        found, n_parts = list(reports.values()), dealing.n_parts
        classes, encoder = _classes(found, event), _encoder(survey, options, is_penalised)
        *firsts, n_rows = accumulate((report.n_rows for report in found), initial=0)
        counts, first_rows = _census(found, firsts, classes)
        centre: FloatArray = np.zeros(encoder.n_features)
        if options.fit_intercept:
            # The rows that memory would take, so that a default grid of penalties is the same too.
            # Sparse columns stay at 0, since they may lack entries in any part.
            pilot = spread_rows(n_rows, 15)
            owned = np.split(pilot, np.searchsorted(pilot, firsts[1:]))
            fetches = {
                number: partial(Part.dense_rows, encoder=encoder, first_row=first, rows=rows)
                for number, first, rows in zip(reports, firsts, owned, strict=True)
                if len(rows)
            }
            middles = middle(np.concatenate(parts.some(fetches)))
            centre[: len(middles)] = middles

        rule = dealing.rule(counts[-1], first_rows) if n_parts > 1 else None
        layout = Layout(encoder, classes, centre, rule)
        works = {
            number: partial(Part.encoded, layout=layout, first_row=first, earlier=earlier)
            for number, first, earlier in zip(reports, firsts, counts, strict=False)
        }
        blocks = parts.converted(list(map(works.get, range(len(parts)))))
        if (features := _features_in_use(blocks, encoder.n_features)) is not None:
            blocks = blocks.converted([partial(RowBlock.narrowed, features=features)] * len(blocks))
            centre = centre[features]
        with np.errstate(all="ignore"):
            rows = PartitionedRows.over(blocks, n_rows, n_parts, centre)
        problem = cls(encoder, classes, rows, options, found[0].target, features, counts[-1])
        return problem.on_parts(np.ones(n_parts, bool))

    def on_parts(self, chosen: BoolArray) -> Self:
        """Scales and balanced class weights are learned again, from these parts' rows alone."""
        totals = self.rows.cell_totals[chosen].sum(axis=0)
        if not totals.all():
            raise InputError(
                f"A fold has no rows of class {listing(self.classes[totals == 0])} to train on. "
                "Merge so rare a class with another, or leave it out."
            )
        factors = class_factors(self.options.class_weight, self.classes, totals)
        return replace(self, rows=self.rows.weighted(np.outer(chosen, factors)))

    def path(
        self,
        Cs: Sequence[float],
        l1_ratio: float,
        settings: Settings,
        start: FloatArray | None = None,
    ) -> Iterator[Solution]:
        """The shortcuts for wide data copy columns, which blocks of rows cannot do cheaply."""
        solver = Solver(self.rows, settings)
        start = None if start is None else self.rows.centred(start)
        for C in Cs:
            yield solver.solve(self.penalty(C, l1_ratio), start)
            start = None

    def refuse_bad_values(self) -> None:
        for error in filter(
            None, self.rows.blocks.each(partial(_bad_value, self.encoder, self.features))
        ):
            raise error


def _reports(parts: Blocks[Part], options: Options) -> tuple[dict[int, Report], Survey | Encoder]:
    """By number, for the parts that hold rows. Surveys can be large, so they merge as they come."""
    reports: dict[int, Report] = {}
    whole, n_rows = None, 0
    for number, found in enumerate(parts.each(partial(Part.report, options=options))):
        if isinstance(found, InputError):
            with counting_from(n_rows):
                raise found
        if found is None:
            continue
        reports[number], survey = found
        n_rows += reports[number].n_rows
        if isinstance(whole, Survey) and isinstance(survey, Survey):
            if whole.levels.keys() != survey.levels.keys() and whole.names == survey.names:
                # A column of objects shows that it is text only in the parts where it holds some.
                coded = sorted({*whole.levels, *survey.levels})
                return _reports(parts, options._replace(categorical=coded))
            survey = merged([whole, survey])
        whole = survey
    if whole is None:
        raise InputError("X has 0 rows while a minimum of 1 is required.")
    return reports, whole


def _classes(reports: list[Report], event: Any) -> Array:
    found = [report.classes[report.counts > 0] for report in reports]
    if len({each.dtype.kind in "OUT" for each in found}) > 1:
        found = [each.astype(object) for each in found]
    if not len(values := np.concatenate(found)):
        raise InputError("Every sample_weight is zero. At least one weight must be above zero.")
    is_weighted = any(report.counts.sum() < report.n_rows for report in reports)
    return ordered_classes(encode_labels(values, len(values))[0], event, is_weighted)


def _encoder(survey: Survey | Encoder, options: Options, is_penalised: bool) -> Encoder:
    if isinstance(survey, Encoder):
        return survey
    if not survey.width:
        raise InputError("X has 0 feature(s) while a minimum of 1 is required.")
    return survey.encoder(options.missing, not is_penalised, options.fit_intercept)


def _census(reports: list[Report], firsts: list[int], classes: Array) -> tuple[IntArray, IntArray]:
    """Each class's rows before each part and then in all, and the row where it first appears."""
    counts = np.zeros((len(reports) + 1, len(classes)), np.int64)
    first_rows = np.full(len(classes), np.iinfo(np.int64).max)
    for report, first, own in zip(reports, firsts, counts[1:], strict=True):
        places = class_places(report.classes, classes)
        own[places[places >= 0]] = report.counts[places >= 0]
        np.minimum.at(first_rows, places[places >= 0], first + report.first_rows[places >= 0])
    return counts.cumsum(axis=0), first_rows


def _features_in_use(blocks: Blocks[RowBlock], width: int) -> IntArray | None:
    """Where most of very many are empty, as hashing leaves them, passes should not carry those."""
    if width < 100_000:
        return None
    used = np.flatnonzero(blocks.total(_used_columns))
    return used if 2 * len(used) < width else None


def _used_columns(block: RowBlock) -> BoolArray:
    matrix = block.matrix
    is_used = np.arange(matrix.width) <= matrix.n_dense
    if matrix.sparse:
        is_used[matrix.n_dense :][matrix.sparse.columns] = True
    return is_used


def _bad_value(encoder: Encoder, features: IntArray | None, block: RowBlock) -> InputError | None:
    try:
        with counting_from(block.first_row):
            encoder.refuse_bad_values(block.matrix.widened(features, encoder.n_features))
    except InputError as error:
        return error
    return None
