"""What a data frame's own types say about its columns."""

from collections.abc import Collection, Mapping
from typing import Any

from oddsmith.encoding.reading import Reading


def readings_of(types: Mapping[str, Any], factors: Collection[str]) -> dict[str, Reading]:
    """Readings for the columns whose terms alone would mislead a reader of files, or SQL.

    `types` are narwhals' types, and `factors` the columns that are read as levels.
    """
    if not types:
        return {}
    import narwhals as nw

    readings = {}
    for name, kind in types.items():
        if kind in (nw.Date, nw.Datetime) and name not in factors:
            readings[name] = Reading("date")
        elif kind == nw.Boolean:
            readings[name] = Reading("boolean")
        elif kind.is_numeric() and name in factors:
            readings[name] = Reading("number")
    return readings
