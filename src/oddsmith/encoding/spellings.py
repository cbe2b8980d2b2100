"""Which level a cell of text stands for, so that `Yes`, `yes ` and `YES` are one."""

import unicodedata
from functools import cached_property

from oddsmith.encoding.reading import Reading

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
# Fewer than among numbers, and in this case only: `None`, `Nan` and `-` are real answers.
MISSING_TEXT = frozenset(
    ["NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "\\N", "?", *SPREADSHEET_ERRORS]
)
TRUE_WORDS = ("true", "t", "yes", "y", "1", "1.0")
FALSE_WORDS = ("false", "f", "no", "n", "0", "0.0")
# Word processors and phones curl the quotes that people type, and add characters of no width.
_AS_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2013", "''\"\"-", "\0\u200b\ufeff")


def spelling_key(cell: str, keep_case: bool) -> str:
    """What the spellings of one level have in common."""
    plain = " ".join(unicodedata.normalize("NFKC", cell).translate(_AS_TYPED).split())
    return plain if keep_case else plain.casefold()


def tidied(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


class Spellings:
    """Reads later cells into the levels of `reading.knowing(levels)`."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading

    @cached_property
    def _level_of_key(self) -> dict[str, str]:
        spellings = self._reading.spellings.items()
        return {spelling_key(cell, self._reading.keep_case): level for cell, level in spellings}

    def level(self, cell: str) -> str | None:
        """None if the cell means "no value". Text that matches no level comes back tidied."""
        text = cell.strip()
        if not text or text in self._reading.missing:
            return None
        if cell in self._reading.spellings:
            return self._reading.spellings[cell]
        key = spelling_key(cell, self._reading.keep_case)
        if level := self._level_of_key.get(key) or self._level_of_key.get(key.removesuffix(".0")):
            return level
        # An `NA` that training did not meet may be Namibia, so it counts as unseen.
        return None if text in MISSING_TEXT and text != "NA" else tidied(cell)
