"""Run `fit`'s work, and tell the result to a person, to a program and in a report."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from oddsmith.arrays import BoolArray
from oddsmith.cli.fit.hashing import Hashing
from oddsmith.cli.terminal import counted, progress, show
from oddsmith.cli.training import Training
from oddsmith.encoding.factors import level_text
from oddsmith.errors import listing
from oddsmith.estimators.arguments import to_json
from oddsmith.fitting.assess import assess
from oddsmith.fitting.holding_out import PARTS
from oddsmith.fitting.options import Options
from oddsmith.fitting.partitioned import PartitionedProblem
from oddsmith.fitting.problem import BaseProblem
from oddsmith.model.file import write_model
from oddsmith.model.metrics import measure
from oddsmith.report.effects import effects
from oddsmith.report.grid import Grid, one_line
from oddsmith.report.wording import decimal, percent, significant

MOST_EFFECTS = 8
MOST_KEPT_NAMES = 50


class Figures(NamedTuple):
    log_loss: float
    auc: float
    accuracy: float

    def row(self, name: str) -> list[str]:
        return [name, decimal(self.log_loss, 4), decimal(self.auc), percent(self.accuracy)]


class Summary:
    def __init__(
        self, training: Training, C: float | None, l1_ratio: float, hashing: Hashing | None = None
    ) -> None:
        """Tune unless `C` is given, fit, and measure."""
        self._options = hashing.options if hashing else training.options()
        self._is_hashed = hashing is not None
        with progress("Fitting") as advance, training.cells.naming_lines():
            problem = training.problem(Options(**self._options), is_penalised=np.inf != C)
            result = assess(problem, C, l1_ratio, advance)
        self.training, self.C, self.l1_ratio = training, result.C, l1_ratio
        self.is_tuned = C is None
        self.warnings = [f"Warning: {each}" for each in result.fit.warnings]
        encoder = msgspec.structs.replace(problem.encoder, readings=training.readings)
        encoder = hashing.with_case_rule(encoder) if hashing else encoder
        self.model = replace(result.fit.model, encoder=encoder, target=training.labels.name)

        held = result.targets
        self.held_out = measure(self.model, result.log_odds, held.labels, held.weights)
        guess = measure(self.model, result.baseline, held.labels, held.weights)
        # Within a part the baseline ranks nothing. Only the parts' slightly unequal shares do.
        self.baseline = Figures(guess.log_loss, 0.5, guess.accuracy)
        self._totals, self._n_rows = problem.rows.class_totals, problem.rows.costs.n_rows
        self.passes = (
            problem.rows.blocks.tally.passes if isinstance(problem, PartitionedProblem) else None
        )
        # A slot has no name to put in a sentence.
        self._common = np.zeros(encoder.n_features, bool) if hashing else _common_features(problem)

    def save(self, path: Path) -> None:
        """With the arguments under which `LogisticRegression` would fit the same model."""
        penalty = {"C": self.C, "l1_ratio": self.l1_ratio}
        arguments = {name: to_json(each) for name, each in (self._options | penalty).items()}
        write_model(path, self.model, "LogisticRegression", {"arguments": arguments})

    def show(self) -> None:
        columns = counted(self.model.encoder.width, "column")
        show(f"Fitted {self.model.target} on {counted(self._n_rows, 'row')} and {columns}.")
        show(self._outcome())
        show(f"Penalty: {self._penalty()}.")
        if self.l1_ratio:
            show(self._selection())
        show(f"\nHeld out: {self._validation()}.")
        rows = [self._figures().row("Model"), self.baseline.row("No features")]
        show(str(Grid(["", "Log loss", "AUC", "Accuracy"], rows, "<>>>")))
        if self.held_out.log_loss >= self.baseline.log_loss:
            show("The columns predict no better than the classes' shares alone.")
        if strongest := effects(self.model, MOST_EFFECTS, self._common):
            show("\nStrongest effects, with the other columns held fixed:")
            for each in strongest:
                show(f"- {one_line(each.reading)}")

    def to_dict(self) -> dict[str, Any]:
        classes = self.model.classes.tolist()
        return {
            "target": self.model.target,
            "classes": classes,
            "event": classes[1] if self.model.is_binary else None,
            "rows": self._n_rows,
            "columns": self.model.encoder.names,
            "left_out": self.training.left_out,
            "leaks": self.training.leaks,
            "C": self.C,
            "l1_ratio": self.l1_ratio,
            "kept": self._kept() if self.l1_ratio else None,
            "held_out": {**self._figures()._asdict(), "rows": self.held_out.n_rows},
            "baseline": self.baseline._asdict(),
            "effects": [each._asdict() for each in effects(self.model, MOST_EFFECTS, self._common)],
            "notes": self._notes(),
            "passes": self.passes,
        }

    def write_report(self, path: Path) -> None:
        from oddsmith.report.page import write_model_report
        from oddsmith.report.sections import effects_section

        facts = {
            "Data": f"{Path(self.training.cells.source).name}, {counted(self._n_rows, 'row')}",
            "Penalty": self._penalty(),
            "Held out": self._validation(),
        }
        notes = [*self._notes(), *([self._selection()] if self.l1_ratio else [])]
        write_model_report(
            path,
            self.model,
            self.held_out,
            rows_are="held-out rows",
            facts=facts,
            notes=notes,
            effects=effects_section(self.model, among=self._common),
        )

    def _notes(self) -> list[str]:
        return [*self.training.notes, *self.warnings]

    def _figures(self) -> Figures:
        return Figures(self.held_out.log_loss, self.held_out.auc, self.held_out.accuracy)

    def _outcome(self) -> str:
        names = [level_text(each) for each in self.model.classes]
        if not self.model.is_binary:
            return f"There are {len(names)} classes: {listing(names)}."
        whole = "rows" if self.training.weights is None else "the weight"
        share = f"{percent(self._totals[1] / self._totals.sum())} of {whole}"
        return f"The event is {names[1]!r} ({share}), rather than {names[0]!r}."

    def _penalty(self) -> str:
        if np.isinf(self.C):
            return "none"
        mix = f"elastic net with L1 ratio {self.l1_ratio:g}"
        kind = {0.0: "ridge", 1.0: "lasso"}.get(self.l1_ratio, mix)
        size = (
            f"{significant(self.C)}, chosen by cross-validation" if self.is_tuned else f"{self.C:g}"
        )
        scale = " on standardised numbers" if self._options.get("standardize") else ""
        return f"{kind}{scale}, C = {size}"

    def _validation(self) -> str:
        if self.held_out.n_rows < self._n_rows:
            return f"{counted(self.held_out.n_rows, 'row')} that the fit and its tuning did not see"
        return f"every row, by {'nested ' * self.is_tuned}{PARTS}-fold cross-validation"

    def _kept(self) -> list[str]:
        encoder, used = self.model.encoder, np.abs(self.model.coef).max(axis=0) > 0
        if encoder.terms is None or self._is_hashed:
            return [encoder.feature_name(feature) for feature in np.flatnonzero(used).tolist()]
        kept = {term.subject for term, span in encoder.spans() if used[span].any()}
        return [name for name in encoder.column_names if name in kept]

    def _selection(self) -> str:
        kept = self._kept()
        if self._is_hashed:
            return f"It kept {counted(len(kept), 'slot')}."
        count = f"It kept {len(kept):,} of {counted(self.model.encoder.width, 'column')}"
        return f"{count}: {listing(kept, MOST_KEPT_NAMES)}." if kept else f"{count}."


def _common_features(problem: BaseProblem) -> BoolArray:
    """The numbers, and the levels that 1% of the rows, or 100 rows, hold."""
    sums = problem.rows.moments.plain
    shares = problem.rows.design.centre + sums[:-1] / sums[-1]
    common = np.arange(problem.encoder.n_features) < problem.encoder.n_numbers
    fitted = slice(None) if problem.features is None else problem.features
    common[fitted] |= shares >= min(0.01, 100 / problem.rows.costs.n_rows)
    return common
