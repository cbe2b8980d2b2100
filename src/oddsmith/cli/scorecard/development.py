"""What `oddsmith scorecard` does: from a file and its options to a validated card."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from oddsmith.cli.scorecard.by_column import ByColumn, number_or_text
from oddsmith.cli.terminal import progress
from oddsmith.cli.training import Roles, Training, read_training
from oddsmith.credit import sheets
from oddsmith.credit.applicants import Applicants
from oddsmith.credit.card import KIND
from oddsmith.credit.dates import file_periods
from oddsmith.credit.development import develop
from oddsmith.credit.holding_out import USUAL_FOLDS, cross_validate, validate_out_of_time
from oddsmith.credit.points import Placed
from oddsmith.credit.rules import Rules
from oddsmith.credit.stability import Stability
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
        training = read_training(data, reading, kept_in_file, is_binned=True)
        if not training.is_table:
            raise InputError("A scorecard needs named columns, which LIBSVM lacks.")
        date = testing.date and find_column(testing.date, training.features.columns)
        frame = training.features.drop(date or [])
        categorical = [name for name in training.categorical if name != date]
        numbers = [c.name for c in frame if c.dtype.is_numeric() and c.name not in categorical]
        rules = by_column.added_to(rules, frame.columns, numbers)._replace(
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
                self._test_by_date(training, applicants, date, testing)
            else:
                folds = USUAL_FOLDS if testing.folds is None else testing.folds
                self.validation = cross_validate(self.card, applicants, folds, advance)
        self._source = {"File": Path(training.cells.source).name, "Rows": f"{frame.height:,}"}
        if roles.weight:
            self._source["Weights"] = roles.weight
        self._left_out = training.left_out
        self.notes = [*training.notes, *map(str, warnings)]

    def _test_by_date(
        self, training: Training, applicants: Applicants, date: str, testing: Testing
    ) -> None:
        dates, reading = factorize(training.features[date]), training.readings[date]
        since = None if testing.since is None else number_or_text(testing.since)
        if since is not None and isinstance(since, str) != (reading.kind != "number"):
            form = "a number" if reading.kind == "number" else "a date such as 2024-01-31"
            raise InputError(f"--since must be {form}, as {date!r} holds.")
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
