"""From a formula and a frame to the rows that are fitted."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.encoding.encoder import LARGEST_VALUE
from oddsmith.encoding.expressions import Column
from oddsmith.encoding.kinds import readings_of
from oddsmith.encoding.parts import Value
from oddsmith.encoding.protocol import RowError
from oddsmith.errors import InputError, listing
from oddsmith.inference.formula.factors import Grouping
from oddsmith.inference.formula.syntax import Atom, Formula, parse, suggesting_backticks
from oddsmith.inference.formula.variables import Reader, Variable
from oddsmith.inference.held import Held, frame_of, frame_source, roles, source_of, too_large
from oddsmith.inference.layout import Layout, lay_out
from oddsmith.inference.per_row import (
    PerRow,
    per_row_amounts,
    per_row_clusters,
    per_row_numbers,
    refuse_reordered,
)
from oddsmith.inference.response import Counts, Response, read_target
from oddsmith.rows.matrix import Matrix


@dataclass(frozen=True)
class Sample:
    """The rows that are used. `matrix` has all the Encoder's features, the offsets' too."""

    layout: Layout
    held: Held
    matrix: Matrix
    response: Response
    clusters: IntArray | None
    used: BoolArray
    """Which of the data's rows these are."""
    n_missing: int
    gaps: dict[str, int]
    offset_column: str | None
    """The name given to an offset that came as an array."""
    library: str

    def offset(self) -> FloatArray | None:
        """In the shape of the scores."""
        features = [term.features[0] for term in self.layout.offsets]
        return self.matrix.numbers[:, features].sum(axis=1)[None] if features else None


def draw_sample(text: str, data: Any, options: PerRow, event: Any) -> Sample:
    frame = frame_of(data)
    reader = Reader(source := frame_source(frame))
    if not source.n_rows:
        raise InputError("The data has no rows.")
    refuse_reordered(options, frame)
    with suggesting_backticks(text, source.places):
        formula = parse(text, list(source.places), options.columns())
        variables = _variables(formula, reader)
    weights, trials = (per_row_amounts(name, options, reader) for name in ("weights", "trials"))
    target, weights = read_target(formula.response, reader, trials, weights)
    offsets, given = _offsets(formula, variables, options.offset, reader)
    clusters = per_row_clusters(options.cluster, source)

    wanted = [*variables.values(), *offsets]
    numbers, factors = _roles(wanted)
    held = Held.of(source, numbers, factors, given, frame)
    missing = held.missing(each.of for each in wanted) | target.missing()
    if clusters is not None:
        missing |= clusters.codes < 0
    used = ~missing
    for amounts in weights, target.trials if isinstance(target, Counts) else None:
        if amounts is not None:
            missing |= np.isnan(amounts)
            used &= amounts > 0
    gaps = _gaps({formula.response.label: target.missing(), **held.gaps()}) if missing.any() else {}
    if not used.any():
        where = f" The gaps are in {listing(gaps)}." if gaps else ""
        raise InputError(f"No row is left: each has a missing value, or a weight of zero.{where}")

    rows = slice(None) if used.all() else np.flatnonzero(used)
    held = held if isinstance(rows, slice) else held.take(rows)
    response = target.response(rows, None if weights is None else weights[rows], event)
    if offsets and not response.is_binary:
        raise InputError("An offset needs a target with two classes.")
    if response.trials is None:
        _refuse_identifiers(variables, held)
    types = {n: kind for n, kind in source.columns.types().items() if n in (held.names or ())}
    readings = readings_of(types, factors)
    layout = lay_out(formula, variables, offsets, source_of(held), readings, len(response.classes))
    with numbered_as_in_data(used):
        matrix = _encode(layout, held)
    return Sample(
        layout,
        held,
        matrix,
        response,
        None if clusters is None else np.unique(clusters.codes[rows], return_inverse=True)[1],
        used,
        int(missing.sum()),
        gaps,
        next(iter(given), None),
        frame.implementation.value,
    )


def _gaps(missing: Mapping[str, BoolArray]) -> dict[str, int]:
    counts = {name: int(np.count_nonzero(rows)) for name, rows in missing.items()}
    return dict(sorted((each for each in counts.items() if each[1]), key=lambda each: -each[1]))


def _refuse_identifiers(variables: Mapping[Atom, Variable], held: Held) -> None:
    """`.` would take in a column of names, whose levels then separate every row."""
    for atom, variable in variables.items():
        if atom.text == "." and isinstance(variable, Grouping):
            (codes, values), most = held.factors[atom.key], max(0.9 * held.n_rows, 20)
            if len(values) > most and len(np.unique(codes)) > most:
                raise InputError(
                    f"{atom.key!r} has a different value in nearly every row, so it cannot be a "
                    f"factor. Leave it out, as in: . - `{atom.key}`"
                )


def _variables(formula: Formula, reader: Reader) -> dict[Atom, Variable]:
    for atom in formula.removed:
        if atom.is_name:
            reader.variable(atom)  # `. - idd` must not leave `id` in without a word.
    return {atom: reader.variable(atom) for atom in formula.atoms()}


def _roles(variables: list[Variable]) -> tuple[list[str], list[str]]:
    """Bare numbers come first, so that the design can share their block."""
    ordered = sorted(variables, key=lambda each: not isinstance(each.of, Column))
    return roles((each.of, isinstance(each, Grouping)) for each in ordered)


def _offsets(
    formula: Formula, variables: Mapping[Atom, Variable], option: Any, reader: Reader
) -> tuple[list[Value], dict[str, FloatArray]]:
    """An array becomes a column of its own, so that the model cannot be scored without it."""
    offsets = [Value(atom.text, variables[atom].of) for atom in formula.offsets]
    if option is None:
        return offsets, {}
    values, name = per_row_numbers(option, "offset", reader), option
    if not isinstance(option, str):
        name = "offset"
        while name in reader.source.places:
            name += "_"
    offsets.append(Value(f"offset({name})", Column(name)))
    return offsets, {} if name is option else {name: values}


def _encode(layout: Layout, held: Held) -> Matrix:
    encoder = layout.encoder
    matrix = encoder.encode(held).matrix
    # Raw numbers were checked as they were copied, but a transform or a product can overflow.
    made = Matrix(matrix.numbers[:, encoder.n_numbers :], matrix.sparse)
    if cell := made.first_cell_beyond(LARGEST_VALUE):
        name = encoder.feature_name(encoder.n_numbers + cell.column)
        raise too_large(name, cell.value, int(cell.row))
    return matrix


@contextmanager
def numbered_as_in_data(used: BoolArray) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise RowError(error.fault, int(np.flatnonzero(used)[error.row]), error.rest) from None
