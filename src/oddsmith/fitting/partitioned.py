"""A Problem whose rows are in blocks, on disk or on Dask's workers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from oddsmith.arrays import Array, BoolArray, FloatArray, IntArray
from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.labels import encode_labels, ordered_classes
from oddsmith.encoding.learning import Survey, merged
from oddsmith.errors import InputError
from oddsmith.fitting.options import Options
from oddsmith.fitting.parts import Layout, Part, Report, class_places, counting_from
from oddsmith.fitting.problem import BaseProblem, class_factors
from oddsmith.fitting.solver import Solution, Solver
from oddsmith.rows.block import RowBlock
from oddsmith.rows.blocks import Blocks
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
        *,
        event: Any = None,
        is_penalised: bool = True,
        n_folds: int = 1,
        target: str | None = None,
    ) -> Self:
        """One pass learns the classes and the Encoder, and another encodes the parts for good."""
        reports = _reports(parts, options)
        classes = _classes(list(reports.values()), event)
        encoder = _encoder(list(reports.values()), options, is_penalised)
        sizes = [report.n_rows for report in reports.values()]
        firsts = dict(zip(reports, np.cumsum([0, *sizes]).tolist(), strict=False))
        centre = np.zeros(encoder.n_features)
        if options.fit_intercept:
            # In rows that are sorted by time, the middle part holds the middle time.
            number = list(reports)[len(reports) // 2]
            centre = parts.one(
                number, partial(Part.centre, encoder=encoder, first_row=firsts[number])
            )

        layout, counts = Layout(encoder, classes, centre, n_folds), np.zeros(len(classes), np.int64)
        works: list[Callable[[Part], RowBlock] | None] = [None] * len(parts)
        for number, report in reports.items():
            works[number] = partial(
                Part.encoded, layout=layout, first_row=firsts[number], earlier=counts.copy()
            )
            np.add.at(counts, class_places(report.classes, classes), report.counts)
        with np.errstate(all="ignore"):
            rows = PartitionedRows.over(parts.converted(works), sum(sizes), n_folds, centre)
        problem = cls(encoder, classes, rows, options, target, None, counts)
        return problem.on_folds(np.ones(n_folds, bool))

    def on_folds(self, chosen: BoolArray) -> Self:
        """Scales and balanced class weights are learned again, from these folds' rows alone."""
        totals = self.rows.cell_totals[chosen].sum(axis=0)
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
        for error in filter(None, self.rows.blocks.each(partial(_bad_value, self.encoder))):
            raise error


def _reports(parts: Blocks[Part], options: Options) -> dict[int, Report]:
    """By number, for the parts that hold rows."""
    reports, n_rows = {}, 0
    for number, report in enumerate(parts.each(partial(Part.report, options=options))):
        if isinstance(report, InputError):
            with counting_from(n_rows):
                raise report
        if report:
            reports[number], n_rows = report, n_rows + report.n_rows
    if not reports:
        raise InputError("X has 0 rows while a minimum of 1 is required.")
    coded = [
        set(each.survey.levels) for each in reports.values() if isinstance(each.survey, Survey)
    ]
    if any(each != coded[0] for each in coded):
        # A column of objects shows that it is text only in the parts where it holds some.
        return _reports(parts, options._replace(categorical=sorted(set().union(*coded))))
    return reports


def _classes(reports: list[Report], event: Any) -> Array:
    found = [report.classes[report.counts > 0] for report in reports]
    if len({each.dtype.kind in "OUT" for each in found}) > 1:
        found = [each.astype(object) for each in found]
    if not len(values := np.concatenate(found)):
        raise InputError("Every sample_weight is zero. At least one weight must be above zero.")
    is_weighted = any(report.counts.sum() < report.n_rows for report in reports)
    return ordered_classes(encode_labels(values, len(values))[0], event, is_weighted)


def _encoder(reports: list[Report], options: Options, is_penalised: bool) -> Encoder:
    surveys: list[Any] = [report.survey for report in reports]
    if options.is_hashed:
        return surveys[0]
    survey = merged(surveys)
    if not survey.width:
        raise InputError("X has 0 feature(s) while a minimum of 1 is required.")
    return survey.encoder(options.missing, not is_penalised, options.fit_intercept)


def _bad_value(encoder: Encoder, block: RowBlock) -> InputError | None:
    try:
        with counting_from(block.first_row):
            encoder.refuse_bad_values(block.matrix)
    except InputError as error:
        return error
    return None
