"""What `oddsmith scorecard` does: from a file and its options to a validated card."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from oddsmith.cli.monitoring import file_periods
from oddsmith.cli.terminal import progress
from oddsmith.cli.training import Roles, Training, read_training
from oddsmith.credit import sheets
from oddsmith.credit.applicants import Applicants
from oddsmith.credit.card import KIND
from oddsmith.credit.development import develop
from oddsmith.credit.points import Placed
from oddsmith.credit.rules import Rules
from oddsmith.credit.stability import Stability
from oddsmith.credit.validation import USUAL_FOLDS, cross_validate, validate_out_of_time
from oddsmith.encoding.factors import factorize, level_text
from oddsmith.errors import InputError
from oddsmith.model.file import write_model
from oddsmith.report.shown import as_text
from oddsmith.tables.names import find_column, find_columns
from oddsmith.tables.options import FileOptions


class Testing(NamedTuple):
    folds: int | None
    date: str | None
    since: str | None
    period: str | None


class ByColumn(NamedTuple):
    """The options that are typed as COLUMN=VALUE."""

    shape: Sequence[str]
    special: Sequence[str]
    cuts: Sequence[str]
    group: Sequence[str]
    reason: Sequence[str]

    def added_to(self, rules: Rules, frame: pl.DataFrame, categorical: Sequence[str]) -> Rules:
        columns = frame.columns
        numbers = [each.name for each in frame if each.dtype.is_numeric()]
        numbers = [name for name in numbers if name not in categorical]
        bins: dict[str, list[Any]] = defaultdict(list)
        for name, text in _pairs("--cuts", self.cuts, columns):
            if name not in numbers:
                raise InputError(f"--cuts needs numbers, and {name!r} is a category: use --group.")
            bins[name] += _values(text)
        for name, text in _pairs("--group", self.group, columns):
            if name in numbers:
                raise InputError(f"--group needs a category: add --categorical {name!r}.")
            bins[name].append(_values(text))
        shapes = _spread("--shape", self.shape, columns, numbers)
        codes = _spread("--special", self.special, columns, [])
        shared = [code for text in self.special if "=" not in text for code in _values(text)]
        special: Any = shared or None
        if codes:
            special = {
                name: [code for text in codes.get(name, ()) for code in _values(text)]
                + [code for code in shared if name not in numbers or _number(code) != code]
                for name in columns
            }
        return rules._replace(
            bins=dict(bins) or None,
            shape={name: texts[-1] for name, texts in shapes.items()} or rules.shape,
            special=special,
            reason_texts=dict(_pairs("--reason", self.reason, columns)) or None,
        )


def _pairs(flag: str, given: Sequence[str], columns: list[str]) -> Iterator[tuple[str, str]]:
    for text in given:
        if "=" not in text:
            raise InputError(f"{flag} takes COLUMN=VALUE, not {text!r}.")
        exact = [name for name in columns if text.startswith(f"{name}=")]
        typed = max(exact, key=len, default=text.partition("=")[0])
        yield find_column(typed, columns), text[len(typed) + 1 :]


def _spread(
    flag: str, given: Sequence[str], columns: list[str], everywhere: list[str]
) -> dict[str, list[str]]:
    """A value with no column goes to all of `everywhere`, ahead of their own."""
    found = defaultdict(list)
    for text in given:
        for name in everywhere if "=" not in text else ():
            found[name].append(text)
    for name, text in _pairs(flag, [text for text in given if "=" in text], columns):
        found[name].append(text)
    return found


def _values(text: str) -> list[str]:
    """Commas separate them, except within double quotes."""
    return [
        each.strip() for each in next(csv.reader([text.replace("\n", " ")], skipinitialspace=True))
    ]


def _number(text: str) -> float | str:
    with suppress(ValueError):
        return float(text)
    return text


def flag_of(argument: str) -> str:
    return "-C" if argument == "C" else f"--{argument.replace('_', '-')}"


class Developed:
    def __init__(
        self,
        data: str,
        reading: FileOptions,
        roles: Roles,
        rules: Rules,
        by_column: ByColumn,
        testing: Testing,
    ) -> None:
        kept_in_file = roles._replace(keep=[*roles.keep, *filter(None, [testing.date])])
        training = read_training(data, reading, kept_in_file)
        if not training.is_table:
            raise InputError("A scorecard needs named columns, which LIBSVM lacks.")
        date = testing.date and find_column(testing.date, training.features.columns)
        frame = training.features.drop(date or [])
        categorical = [name for name in training.categorical if name != date]
        rules = by_column.added_to(rules, frame, categorical)._replace(
            categorical=categorical or None,
            keep=find_columns(roles.keep, frame.columns) or None,
            event=None if roles.event is None else training.event,
        )
        rules.check(flag_of)
        applicants = Applicants.of(frame, training.labels, training.weights, rules)
        applicants = replace(applicants, readings=training.readings)
        self.stability: Stability | None = None
        with training.cells.naming_lines(), progress("Fitting") as advance:
            self.card, warnings = develop(applicants, rules)
            if date:
                self._test_by_date(training, applicants, testing._replace(date=date))
            else:
                folds = USUAL_FOLDS if testing.folds is None else testing.folds
                self.validation = cross_validate(self.card, applicants, folds, advance)
        self._source = {"File": Path(training.cells.source).name, "Rows": f"{frame.height:,}"}
        if roles.weight:
            self._source["Weights"] = roles.weight
        self._left_out = training.left_out
        # The other commands fill in missing values, and say so. A card gives them a bin.
        notes = [each for each in training.notes if not each.startswith(("Filled miss", "Made "))]
        self.notes = [*notes, *map(str, warnings)]

    def _test_by_date(self, training: Training, applicants: Applicants, testing: Testing) -> None:
        dates, reading = (
            factorize(training.features[testing.date]),
            training.readings[testing.date or ""],
        )
        since = None if testing.since is None else _number(testing.since)
        if since is not None and isinstance(since, str) != (reading.kind != "number"):
            form = "a number" if reading.kind == "number" else "a date such as 2024-01-31"
            raise InputError(f"--since must be {form}, as {testing.date!r} holds.")
        self.validation = validate_out_of_time(
            self.card, applicants, dates, since, in_days=reading.kind == "date"
        )
        placed = Placed.of(self.card.model.encoder, training.features)
        periods = file_periods(dates, reading, testing.period)
        self.stability = Stability.of(
            self.card, placed, periods, applicants.population(self.card.record.shift)
        )

    def save(self, path: Path) -> None:
        write_model(path, self.card.model, KIND, self.card.details())

    def write_report(self, path: Path) -> None:
        from oddsmith.credit.document import write_document

        write_document(path, self.card, self.validation, self.stability, self._source, self.notes)

    def to_dict(self) -> dict[str, Any]:
        model = self.card.model
        return {
            "target": model.target,
            "event": model.classes.tolist()[1],
            "table": sheets.as_json(sheets.card_rows(self.card)),
            "selection": sheets.as_json(sheets.selection_rows(self.card)),
            "left_out": self._left_out,
            "validation": self.validation.to_dict(),
            "stability": self.stability and self.stability.to_dict(),
        }

    def __str__(self) -> str:
        model, totals = self.card.model, self.card.totals
        title = (
            f"Scorecard for {model.target}, where {level_text(model.classes[1])!r} is the bad "
            f"outcome: {totals.bad_rate:.1%} of {self._source['Rows']} rows."
        )
        texts = [as_text([title, *sheets.card_parts(self.card)]), str(self.validation)]
        if self.stability and (summary := self.stability.period_summary()):
            texts.append(as_text(["Stability of each period against all the rows:", summary]))
        return "\n\n".join(texts)
