"""The options of `oddsmith scorecard` that are typed as COLUMN=VALUE."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from oddsmith.credit.rules import Rules
from oddsmith.errors import InputError, listing
from oddsmith.tables.names import find_column


class ByColumn(NamedTuple):
    """Each holds what was typed after its flag."""

    shape: Sequence[str]
    special: Sequence[str]
    cuts: Sequence[str]
    group: Sequence[str]
    reason: Sequence[str]

    def added_to(self, rules: Rules, columns: list[str], numbers: list[str]) -> Rules:
        """`numbers` are the columns that are not categories."""
        return rules._replace(
            bins=self._bins(columns, numbers) or None,
            shape=self._shape(columns, numbers, rules.shape),
            special=self._special(columns, numbers) or None,
            reason_texts=dict(_pairs("--reason", self.reason, columns)) or None,
        )

    def _bins(self, columns: list[str], numbers: list[str]) -> dict[str, list[Any]]:
        bins: dict[str, list[Any]] = defaultdict(list)
        for name, text in _pairs("--cuts", self.cuts, columns):
            if name not in numbers:
                raise InputError(f"--cuts needs numbers, and {name!r} is a category: use --group.")
            bins[name] += _values(text)
        for name, text in _pairs("--group", self.group, columns):
            if name in numbers:
                raise InputError(f"--group needs a category: add --categorical {name!r}.")
            bins[name].append(_values(text))
        return dict(bins)

    def _shape(self, columns: list[str], numbers: list[str], usual: str) -> Any:
        shared, own = _parted("--shape", self.shape, columns)
        if len(set(shared)) > 1:
            raise InputError(f"--shape names {listing(shared)} for all columns. Choose one.")
        shape = shared[0] if shared else usual
        return dict.fromkeys(numbers, shape) | dict(own) if own else shape

    def _special(self, columns: list[str], numbers: list[str]) -> Any:
        shared, own = _parted("--special", self.special, columns)
        codes = [code for text in shared for code in _values(text)]
        if not own:
            return codes
        numeric = [code for code in codes if number_or_text(code) != code]
        special = {name: list(numeric if name in numbers else codes) for name in columns}
        for name, text in own:
            special[name] += _values(text)
        return special


def _pairs(flag: str, given: Sequence[str], columns: list[str]) -> Iterator[tuple[str, str]]:
    for text in given:
        if "=" not in text:
            raise InputError(f"{flag} takes COLUMN=VALUE, not {text!r}.")
        exact = [name for name in columns if text.startswith(f"{name}=")]
        typed = max(exact, key=len, default=text.partition("=")[0])
        yield find_column(typed, columns), text[len(typed) + 1 :]


def _parted(
    flag: str, given: Sequence[str], columns: list[str]
) -> tuple[list[str], list[tuple[str, str]]]:
    """The values for all columns, and those that name one."""
    own = _pairs(flag, [text for text in given if "=" in text], columns)
    return [text for text in given if "=" not in text], list(own)


def _values(text: str) -> list[str]:
    """Commas separate them, except within double quotes."""
    return [
        each.strip()
        for each in next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    ]


def number_or_text(text: str) -> float | str:
    with suppress(ValueError):
        return float(text)
    return text
