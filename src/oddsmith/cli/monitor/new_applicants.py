"""Read a file of new applicants for `oddsmith monitor`, keeping only each row's bins."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from oddsmith.credit.card import KIND, Card
from oddsmith.credit.dates import file_periods
from oddsmith.credit.points import Placed
from oddsmith.credit.stability import Stability
from oddsmith.encoding.factors import factorize
from oddsmith.errors import InputError
from oddsmith.model.file import damaged, read_model
from oddsmith.tables.cells import joined
from oddsmith.tables.deciding import ColumnReader
from oddsmith.tables.names import find_column
from oddsmith.tables.options import FileOptions
from oddsmith.tables.roles import row_weights
from oddsmith.tables.scoring import scoring_typist
from oddsmith.tables.table import Typist, read_cells


def read_card(path: Path) -> Card:
    saved = read_model(path)
    if saved.kind != KIND:
        raise InputError(f"{path} holds a {saved.kind}, not a card from `oddsmith scorecard`.")
    try:
        return Card.from_saved(saved)
    except ValueError as error:
        raise damaged(path, error) from None


def monitor_file(
    card: Card,
    data: str,
    options: FileOptions,
    date: str | None,
    period: str | None,
    weight: str | None,
) -> tuple[Stability, list[str]]:
    """Also returns notes on how the file was read."""
    blocks, encoder = read_cells(data, options), card.model.encoder
    first = next(blocks)
    date, weight = (each and find_column(each, first.frame.columns) for each in (date, weight))
    roles = [name for name in dict.fromkeys([date, weight]) if name]
    typist = scoring_typist(encoder, first, options, [card.model.target or "", *roles])
    places, others, notes = [], [], []
    for cells in chain([first], blocks):
        table = typist.type(cells)
        with cells.naming_lines():
            places.append(Placed.of(encoder, table.features()).places)
        others.append(replace(cells, frame=cells.frame.select(roles)))
        notes += table.notes()
    whole = [np.concatenate(each) for each in zip(*places, strict=True)]
    if not len(whole[0]):
        raise InputError(f"{first.source} has no rows of data.")
    periods = weights = None
    if roles:
        # Typed whole, because only all the dates together may show the order of day and month.
        readers = {name: ColumnReader(options, numeric=name == weight) for name in roles}
        table = Typist(readers).type(joined(iter(others)))
        if date:
            periods = file_periods(factorize(table.frame[date]), table.readings[date], period)
        weights = row_weights(table, weight) if weight else None
    if weights is not None and not weights.any():
        raise InputError(f"Every weight in {weight!r} is zero.")
    placed = Placed(card.terms, whole, len(whole[0]))
    return Stability.of(card, placed, periods, weights), list(dict.fromkeys(notes))
