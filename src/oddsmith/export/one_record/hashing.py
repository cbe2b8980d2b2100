"""Hash one raw record, as the hashed term hashes a row of columns."""

from collections.abc import Mapping
from math import isinf
from typing import Any
from zlib import crc32

from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.hashed import Hashed
from oddsmith.encoding.hashing import (
    Feature,
    crossed,
    number_features,
    number_names,
    text_key,
    token,
)
from oddsmith.encoding.namespaces import named_values, written_features
from oddsmith.encoding.rereading import missing_numbers
from oddsmith.errors import InputError
from oddsmith.export.one_record.values import as_record, level_reader, read_number
from oddsmith.export.recipe import Input


def hasher_of(encoder: Encoder) -> RecordHasher | None:
    """Kept with the Encoder's cached properties, since making it costs more than one event."""
    cache = encoder.__dict__
    if "hasher" not in cache:
        term = encoder.hashed
        cache["hasher"] = term and RecordHasher(encoder, term)
    return cache["hasher"]


class _Category:
    def __init__(self, column: Input, term: Hashed) -> None:
        self._column, self._level = column, level_reader(column)
        self._keep_case, self._blanks = term.keep_case, term.blanks
        self._is_verbatim = column.reading is None
        self._seed = text_key(f"{column.name}=")

    def features(self, value: Any) -> list[Feature]:
        level = value if type(value) is str and self._is_verbatim else self._level(value)
        if level is None or value in self._column.missing:
            return []
        hashed = token(level, self._keep_case)
        return [] if hashed in self._blanks else [(crc32(hashed, self._seed), 1.0)]

    def names(self, value: Any) -> list[str]:
        return [
            f"{self._column.name}={str(self._level(value)).strip()}" for _ in self.features(value)
        ]


class _Number:
    def __init__(self, column: Input) -> None:
        self._column, self._key = column, text_key(column.name)

    def features(self, value: Any) -> list[Feature]:
        if type(value) in (float, int) and -1e308 < value < 1e308 and not self._column.missing:
            return number_features(self._key, float(value))
        number = read_number(value, self._column)
        if isinf(number):
            raise InputError(f"{self._column.name!r} is infinite.")
        return number_features(self._key, number) if number == number else []

    def names(self, value: Any) -> list[str]:
        number = read_number(value, self._column)
        return number_names(self._column.name, number) if number == number else []


class RecordHasher:
    def __init__(self, encoder: Encoder, term: Hashed) -> None:
        self.term, self.encoder = term, encoder
        self.columns: dict[str, _Category | _Number] = {}
        categories = set(term.categories)
        for name in term.columns if term.namespaces is None else ():
            reading = encoder.readings.get(name)
            kind = reading.kind if reading and reading.kind != "sparse" else "number"
            column = Input(name, kind, missing_numbers(reading), reading)
            self.columns[name] = _Category(column, term) if name in categories else _Number(column)

    def features(self, record: Any) -> list[Feature]:
        record = self.checked(record)
        if self.term.namespaces is not None:
            return written_features(self._text(record), self.term.crosses)
        groups = {name: self.columns[name].features(record[name]) for name in self._held(record)}
        plain = [feature for group in groups.values() for feature in group]
        return plain + crossed(groups, self.term.crosses)

    def names(self, record: Any) -> list[str]:
        """What `features` gives, in words and in the same order."""
        record, plain = self.checked(record), []
        groups: dict[str, list[str]] = {}
        if self.term.namespaces is None:
            each = [(name, self.columns[name].names(record[name])) for name in self._held(record)]
        else:
            values = named_values(self._text(record))
            each = [
                (space, number_names(f"{space}^{name}" if space else name, value))
                for space, name, value in values
            ]
        for group, names in each:
            plain += names
            groups.setdefault(group, []).extend(names)
        return plain + [
            f"{one} & {other}"
            for first, second in self.term.crosses
            for one in groups.get(first, ())
            for other in groups.get(second, ())
        ]

    def checked(self, record: Any) -> Mapping[str, Any]:
        if self.term.namespaces is not None and isinstance(record, str):
            return {self.term.namespaces: record}
        if self.term.optional and hasattr(record, "keys"):
            return record
        return as_record(record, self.encoder.column_names, self.encoder.names is None)

    def _held(self, record: Mapping[str, Any]) -> list[str]:
        if self.term.optional:
            return sorted(filter(self.columns.__contains__, record.keys()))
        return list(self.columns)

    def _text(self, record: Mapping[str, Any]) -> str:
        text = record[self.term.columns[0]]
        if not isinstance(text, str | None):
            raise InputError(f"{self.term.namespaces!r} should be text, such as '|ad shoes'.")
        return text or ""
