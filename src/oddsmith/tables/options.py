"""What a user may say about a file, to settle what its contents leave open."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from oddsmith.errors import InputError, unknown_name

FORMATS = ("csv", "tsv", "excel", "parquet", "jsonl", "libsvm", "vw")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_MOST_SKIPPED = 10**9
_CHOICES = {"format": FORMATS, "decimal": (".", ","), "dates": ("dmy", "mdy", "ymd")}
_FORMATS_WITH = {
    "sheet": ("excel",),
    "separator": ("csv", "tsv"),
    "header": ("csv", "tsv", "excel"),
    "skip": ("csv", "tsv", "excel"),
    "encoding": ("csv", "tsv", "jsonl", "libsvm", "vw"),
    "decimal": FORMATS[:-2],
    "dates": FORMATS[:-2],
}


@dataclass
class FileOptions:
    """The options of `oddsmith.read_table`, which describes them. None means "work it out"."""

    format: str | None = None
    sheet: str | None = None
    separator: str | None = None
    header: bool | None = None
    skip: int | None = None
    encoding: str | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()
    keep_case: bool = False

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise unknown_name(f"--{name}", getattr(self, name), choices)
        if self.sheet is not None:
            self.sheet = str(self.sheet)
        if self.separator is not None:
            self.separator = _separator(self.separator)
        if self.encoding is not None:
            self.encoding = _encoding(self.encoding)
        if self.skip is not None and not 0 <= self.skip <= _MOST_SKIPPED:
            raise InputError(
                f"--skip is a number of lines, so it cannot be negative or above {_MOST_SKIPPED:,}."
            )
        words = [self.missing] if isinstance(self.missing, str) else self.missing
        self.missing = tuple(str(word).strip() for word in words)
        for word in self.missing:
            if word != word.encode(errors="replace").decode():
                raise InputError(f"--missing takes UTF-8 text, not {word!a}.")

    def check_apply_to(self, format: str, source: str) -> None:
        for name, formats in _FORMATS_WITH.items():
            if getattr(self, name) is not None and format not in formats:
                raise InputError(f"--{name} does not apply to {source}, whose format is {format}.")


def _separator(given: str) -> str:
    separator = _SEPARATOR_NAMES.get(given.lower(), given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise InputError(f"--separator takes one character, 'tab' or 'space', not {given!r}.")
    return separator


def _encoding(given: str) -> str:
    try:
        "".encode(given)
    except LookupError, ValueError:
        raise unknown_name("--encoding", given, ("utf-8", "utf-16", "cp1252", "latin-1")) from None
    return codecs.lookup(given).name
