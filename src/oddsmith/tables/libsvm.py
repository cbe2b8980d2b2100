"""Read LIBSVM files: on each line a label, then `index:value` for each value that is not 0."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from oddsmith.encoding.reading import Reading
from oddsmith.errors import InputError
from oddsmith.tables.cells import Cells, counting
from oddsmith.tables.source import Source

if TYPE_CHECKING:
    from scipy.sparse import csr_array

LABEL = "label"
FEATURES = "features"
LARGEST_INDEX = 200_000_000


def read_libsvm(source: Source) -> Iterator[Cells]:
    """Yield two columns: the label, and the rest of the line."""
    first_line = 1
    for block in source.blocks():
        texts = pl.Series([text.decode() for text in block.splitlines()], dtype=pl.String)
        texts = texts.str.replace_all(r"#.*|\sqid:\S+", "").str.replace_all("\t", " ")
        frame = texts.str.strip_chars().str.splitn(" ", 2).struct.rename_fields([LABEL, FEATURES])
        lines = counting(first_line, len(texts))
        cells = Cells(frame.struct.unnest(), lines, source.name, sparse=True)
        first_line += len(texts)
        cells = cells.keeping(cells.frame[LABEL] != "")
        _refuse(cells, cells.frame[LABEL].str.contains(":"), "has no label")
        _refuse(cells, cells.frame[LABEL].str.contains(","), "does not start with a single label")
        yield cells


def feature_base(readings: Mapping[str, Reading]) -> int:
    """The index by which a model's training file knew its first feature."""
    return readings.get(FEATURES, Reading("sparse")).base or 0


def _refuse(cells: Cells, faulty: pl.Series, fault: str) -> None:
    if faulty.any():
        place = cells.place(faulty.arg_true()[0])
        raise InputError(f"{place} {fault}. A LIBSVM line looks like `1 3:0.5 7:2`.")


@dataclass(frozen=True)
class Sparse:
    matrix: csr_array
    reading: Reading
    ignored: int
    """The number of values whose index lay outside a known reading."""


def sparse_features(cells: Cells, known: Reading) -> Sparse:
    from scipy.sparse import csr_array

    pairs = _pairs(cells)
    indices = pairs["index"].to_numpy()
    base = known.base
    if base is None:
        base = 0 if (indices == 0).any() else 1
    width = known.width
    if width is None:
        width = int(indices.max(initial=base - 1)) + 1 - base
    inside = pairs.filter(pl.col("index").is_between(base, base + width - 1))
    rows, columns = inside["row"].to_numpy(), inside["index"].to_numpy() - base
    shape = cells.frame.height, width
    matrix = csr_array((inside["value"].to_numpy(), (rows, columns)), shape=shape)
    if matrix.nnz < inside.height:
        row, index, _ = inside.filter(pl.struct("row", "index").is_duplicated()).row(0)
        raise InputError(f"{cells.place(row)} gives index {index} twice.")
    return Sparse(matrix, Reading("sparse", base=base, width=width), pairs.height - inside.height)


def _pairs(cells: Cells) -> pl.DataFrame:
    halves = pl.col("pair").str.splitn(":", 2).struct
    pairs = (
        cells.frame.lazy()
        .select(row=pl.int_range(pl.len(), dtype=pl.Int32), pair=pl.col(FEATURES).str.split(" "))
        .explode("pair")
        .filter(pl.col("pair") != "")
        .with_columns(
            index=halves[0].cast(pl.Int32, strict=False),
            value=halves[1].cast(pl.Float64, strict=False),
        )
        .collect()
    )
    sound = pl.col("index").is_between(0, LARGEST_INDEX) & pl.col("value").is_finite()
    for row, pair, _, _ in pairs.filter(~sound.fill_null(False)).head(1).rows():
        raise InputError(
            f"{cells.place(row)} holds {pair[:40]!r}. LIBSVM needs `index:value`, with an index "
            f"from 0 to {LARGEST_INDEX:,} and a finite number."
        )
    return pairs.drop("pair")
