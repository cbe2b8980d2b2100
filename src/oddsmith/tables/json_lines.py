"""Read JSON Lines, one object a line, as text cells. A key that an object lacks is a blank."""

import json
from collections.abc import Iterator

import polars as pl

from oddsmith.errors import InputError
from oddsmith.tables.cells import Cells
from oddsmith.tables.source import Source


def read_json_lines(source: Source) -> Iterator[Cells]:
    names: dict[str, None] = {}
    first_line = 1
    for block in source.blocks():
        texts = block.splitlines()
        records = {line: text for line, text in enumerate(texts, first_line) if text.strip()}
        first_line += len(texts)
        frame = json_frame(block, len(records))
        if frame is None:
            rows = [
                json_record(text, f"{source.name}, line {line}") for line, text in records.items()
            ]
            keys = {key: pl.String for row in rows for key in row}
            frame = pl.DataFrame(rows, keys)
        absent = [pl.lit(None, pl.String).alias(name) for name in names if name not in frame]
        names |= dict.fromkeys(frame.columns)
        if frame.width:
            frame = pl.DataFrame(list(map(frame.with_columns(absent).get_column, names)))
            yield Cells(frame, pl.Series(list(records), dtype=pl.Int64), source.name)
    if not names:
        raise InputError(f"{source.name} has no rows.")


def json_frame(block: bytes, count: int) -> pl.DataFrame | None:
    try:
        keys = pl.scan_ndjson(block, infer_schema_length=None).collect_schema()
        frame = pl.read_ndjson(block, schema=dict.fromkeys(keys, pl.String))
    except pl.exceptions.PolarsError:
        return None
    return frame if frame.height == count else None


def json_record(text: bytes, place: str) -> dict[str, str | None]:
    """Python's parser names the fault, and accepts the NaN that Python's writer leaves."""
    try:
        record = json.loads(text.decode())
    except RecursionError:
        raise InputError(f"{place} is nested too deeply.") from None
    except UnicodeError:
        raise
    except ValueError:
        record = None
    if not isinstance(record, dict):
        raise InputError(
            f"{place} is not a JSON object: {text.decode()[:40]!r}. JSON Lines has one whole "
            "object on each line, with no array around them and no commas between them."
        )
    return {
        key: value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
        for key, value in record.items()
    }
