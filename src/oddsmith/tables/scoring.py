"""Read a new file in the way that an Encoder's training file was read."""

from collections.abc import Collection

from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.reading import Reading
from oddsmith.errors import InputError
from oddsmith.tables.cells import Cells
from oddsmith.tables.deciding import ColumnReader, VerbatimReader
from oddsmith.tables.libsvm import FEATURES
from oddsmith.tables.options import FileOptions
from oddsmith.tables.table import Typist


def scoring_typist(
    encoder: Encoder, cells: Cells, options: FileOptions, besides: Collection[str] = ()
) -> Typist:
    """Types the Encoder's columns, in its order. `besides` are no features, such as the target."""
    sparse = encoder.readings.get(FEATURES)
    if sparse and sparse.kind != "sparse":
        sparse = None
    if cells.sparse and encoder.known_levels.keys() != {FEATURES}:
        if encoder.names:
            raise InputError(f"The model needs named columns, but {cells.source} is LIBSVM.")
        return Typist({}, sparse or Reading("sparse", width=encoder.width))
    if sparse:
        raise InputError(f"The model was fitted on a LIBSVM file, and {cells.source} is not one.")
    sources = _by_position(encoder, cells, besides) if encoder.names is None else encoder.names
    readers = {
        source: _reader(encoder.readings.get(name), encoder.known_levels.get(name), options)
        for source, name in zip(sources, encoder.column_names, strict=True)
    }
    return Typist(readers)


def _reader(known: Reading | None, levels: list[str] | None, options: FileOptions) -> ColumnReader:
    """A model fitted in Python has no readings, but its terms tell text from numbers."""
    if levels is None:
        return ColumnReader(options, known, numeric=True)
    if known is None and not levels:
        return VerbatimReader(options)
    known = known or Reading("text", keep_case=options.keep_case)
    return ColumnReader(options, known.knowing(levels) if known.kind == "text" else known)


def _by_position(encoder: Encoder, cells: Cells, besides: Collection[str]) -> list[str]:
    columns = [name for name in cells.frame.columns if name not in besides]
    if set(encoder.column_names) <= set(columns):
        return list(encoder.column_names)
    if len(columns) != encoder.width:
        raise InputError(
            f"The model was fitted on {encoder.width:,} columns without names, and takes them by "
            f"position, but {cells.source} has {len(columns):,}."
        )
    return columns
