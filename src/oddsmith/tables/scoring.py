"""Read a new file in the way that an Encoder's training file was read."""

from collections.abc import Iterator
from typing import Any

from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.reading import Reading
from oddsmith.encoding.terms import Category
from oddsmith.errors import InputError
from oddsmith.files import FilePath
from oddsmith.tables.cells import Cells
from oddsmith.tables.deciding import ColumnReader
from oddsmith.tables.libsvm import FEATURES
from oddsmith.tables.options import FileOptions
from oddsmith.tables.table import Table, Typist, read_cells


def scoring_batches(
    encoder: Encoder, path: FilePath, options: FileOptions
) -> Iterator[tuple[Table, Any]]:
    """Yield batches of bounded size, each with its features for the Encoder."""
    typist = None
    for cells in read_cells(path, options):
        typist = typist or scoring_typist(encoder, cells, options)
        table = typist.type(cells)
        yield table, table.frame if table.matrix is None else table.matrix


def scoring_typist(
    encoder: Encoder, cells: Cells, options: FileOptions, **others: ColumnReader
) -> Typist:
    """Types the Encoder's columns, in its order, and then `others`, such as the target."""
    sparse = encoder.readings.get(FEATURES)
    if sparse is None or sparse.kind != "sparse":
        sparse = None
    if cells.sparse:
        if encoder.names:
            raise InputError(f"The model needs named columns, but {cells.source} is LIBSVM.")
        return Typist(others, sparse or Reading("sparse", width=encoder.width))
    if sparse:
        raise InputError(f"The model was fitted on a LIBSVM file, and {cells.source} is not one.")
    levels = {
        term.column: [level for level in term.levels if level is not None]
        for term in encoder.all_terms
        if isinstance(term, Category)
    }
    sources = encoder.names or _by_position(encoder, cells, others)
    readers = {
        source: _reader(encoder.readings.get(name), levels.get(name), options)
        for source, name in zip(sources, encoder.column_names, strict=True)
    }
    return Typist(readers | others)


def _reader(known: Reading | None, levels: list[str] | None, options: FileOptions) -> ColumnReader:
    """A model fitted in Python has no readings, but its terms tell text from numbers."""
    if levels is None:
        return ColumnReader(options, known, numeric=True)
    known = known or Reading("text", keep_case=options.keep_case)
    return ColumnReader(options, known.knowing(levels) if known.kind == "text" else known)


def _by_position(encoder: Encoder, cells: Cells, others: dict[str, ColumnReader]) -> list[str]:
    columns = [name for name in cells.frame.columns if name not in others]
    if set(encoder.column_names) <= set(columns):
        return list(encoder.column_names)
    if len(columns) != encoder.width:
        raise InputError(
            f"The model was fitted on {encoder.width:,} columns without names, and takes them by "
            f"position, but {cells.source} has {len(columns):,}."
        )
    return columns
