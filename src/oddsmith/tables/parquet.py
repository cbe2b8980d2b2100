"""Read a Parquet file, whose columns bring their own types."""

from collections.abc import Iterator

import polars as pl

from oddsmith.errors import InputError
from oddsmith.tables.cells import Cells, counting
from oddsmith.tables.source import Source

_BLOCK_CELLS = 2**22


def read_parquet(source: Source) -> Iterator[Cells]:
    try:
        scan = pl.scan_parquet(source.whole(), glob=False, hive_partitioning=False)
        total = scan.select(pl.len()).collect().item()
        step = _BLOCK_CELLS // max(len(scan.collect_schema()), 1) + 1
        for start in range(0, max(total, 1), step):
            frame = scan.slice(start, step).collect()
            yield Cells(frame, counting(start + 1, frame.height), source.name, "row")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{source.name} cannot be read as Parquet: {cause}") from None
