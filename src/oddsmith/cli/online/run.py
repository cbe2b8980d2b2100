"""One run of `online`: learn, show how it goes, keep checkpoints, and tell the result."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from oddsmith.cli.process import on_ending
from oddsmith.cli.terminal import counted, note, note_saved, show, show_json
from oddsmith.errors import InputError, listing
from oddsmith.model.file import write_model
from oddsmith.online.learner import KIND, Learner
from oddsmith.online.position import remaining
from oddsmith.online.reading import RowReader
from oddsmith.online.stream import Piece, Stream
from oddsmith.online.validation import Validation
from oddsmith.report.grid import Grid
from oddsmith.report.wording import decimal, outcome_name, percent

_SECONDS_TO_CHECKPOINT = 60.0
_SECONDS_TO_REPORT = 10.0
_FIRST_REPORT_ROWS = 100_000
_CROWDED = 0.5
_REPORT = "{:>15}  {:>8}  {:>10}  {:>18}  {:>18}"


class _Stop(BaseException):
    """Ctrl-C or a signal to end, which is how an endless stream ends."""


class Run:
    def __init__(
        self,
        learner: Learner,
        reader: RowReader,
        stream: Stream,
        output: Path | None,
        checkpoint_every: int | None,
    ) -> None:
        self._learner, self._reader, self._stream = learner, reader, stream
        self._output, self._checkpoint_every = output, checkpoint_every
        self._before = self._reported = learner.ftrl.validation
        self._saved_at = self._reported_at = time.monotonic()
        self._is_midway = False
        self._signal: int | None = None

    def learn(self) -> None:
        learner, source = self._learner, self._stream.head.source
        with self._stopping_on_signals():
            pieces = self._stream.pieces(self._reader)
            learner.position, rest = remaining(pieces, learner.position, source)
            if learner.position.rows:
                passed = counted(learner.position.rows, "row")
                note(f"Passed over the first {passed} of {source}: the model has learned them.")
            for piece in rest:
                self._is_midway = True
                self._learn(piece)
                self._is_midway = False
                if self._signal:
                    break
        if not learner.ftrl.validation.rows:
            if self._signal:
                raise SystemExit(128 + self._signal)
            cause = self._stream.first_fault or ""
            raise InputError(f"{source} has no rows to learn from. {cause}".strip())

    @contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        """A signal waits for the piece in hand, so that the model and its position agree."""

        def stop(number: int, frame: Any) -> None:
            self._signal = number
            if not self._is_midway:
                raise _Stop

        with on_ending(stop), suppress(_Stop):
            yield

    def _learn(self, piece: Piece) -> None:
        learner, every = self._learner, self._checkpoint_every
        while len(piece.lines):
            room = every - learner.position.rows % every if every else len(piece.lines)
            part, piece = piece.take(slice(room)), piece.take(slice(room, None))
            self._learn_part(part)
            is_due = time.monotonic() > self._saved_at + _SECONDS_TO_CHECKPOINT
            if is_due or (every and len(part.lines) == room):
                self._save()
        self._report()

    def _learn_part(self, part: Piece) -> None:
        def records(rows: Any) -> list[dict[str, object]]:
            return self._reader.records(part.cells_at(part.lines[rows]))

        self._learner.learn(part.batch, records)
        self._learner.position = self._learner.position.after(part.batch)

    def _save(self) -> None:
        if self._output:
            write_model(self._output, self._learner.refresh(), KIND, self._learner.details())
        self._saved_at = time.monotonic()

    def _report(self) -> None:
        """A line each time that the rows double, and at least every few seconds."""
        now, last = self._learner.ftrl.validation, self._reported
        has_doubled = now.rows >= max(2 * last.rows, _FIRST_REPORT_ROWS)
        is_due = time.monotonic() > self._reported_at + _SECONDS_TO_REPORT
        if now.rows == last.rows or not (has_doubled or is_due):
            return
        if last is self._before:
            titles = "Rows", "Log loss", "Since last", "Normalised entropy", "Predicted/observed"
            note(_REPORT.format(*titles))
        loss, *others = _figures(now)
        note(_REPORT.format(f"{now.rows:,}", loss, _figures(now.since(last))[0], *others))
        self._reported, self._reported_at = now, time.monotonic()

    def finish(self, top: int | None, as_json: bool) -> None:
        # The file first, so that a closed pipe, as from `| head`, cannot cost the model.
        self._save()
        if top and not self._output:
            self._learner.refresh()
        for sentence in self._notes():
            note(sentence)
        if as_json:
            show_json(self._to_dict(top))
        else:
            self._show(top)
        note_saved({"model": self._output}, offered="model")
        if self._signal:
            raise SystemExit(128 + self._signal)

    def _notes(self) -> Iterator[str]:
        stream, late = self._stream, self._reader.late_columns
        if self._signal:
            yield "Stopped before the end of the data."
        if stream.n_bad:
            yield f"Skipped {counted(stream.n_bad, 'bad line')}. The first: {stream.first_fault}"
        if stream.n_unlabelled:
            yield f"Left out {counted(stream.n_unlabelled, 'row')} with no label."
        if late:
            yield f"Left out {listing(sorted(late))}, which the first rows did not have."
        if (rate := self._learner.collision_rate) > _CROWDED:
            yield f"About {percent(rate)} of the features share a slot. More --bits would help."

    def _to_dict(self, top: int | None) -> dict[str, Any]:
        learner, now = self._learner, self._learner.ftrl.validation
        result = {
            "target": learner.model.target,
            "event": learner.model.classes.tolist()[1],
            **now.to_dict(),
            "this_run": now.since(self._before).to_dict(),
            "bad_lines": self._stream.n_bad,
            "unlabelled_rows": self._stream.n_unlabelled,
            "collision_rate": learner.collision_rate,
        }
        listed = [each._asdict() for each in learner.largest_weights(top)] if top else None
        return result | ({"largest_weights": listed} if top else {})

    def _show(self, top: int | None) -> None:
        learner, now = self._learner, self._learner.ftrl.validation
        new = now.since(self._before)
        show(f"Learned {outcome_name(learner.model)} from {counted(new.rows, 'row')}.")
        show("\nEach row was scored before it was learned from:")
        spans = {"This run": new} if self._before.rows and new.rows else {}
        rows = [[name, f"{v.rows:,}", *_figures(v)] for name, v in (spans | {"All": now}).items()]
        header = ["", "Rows", "Log loss", "Normalised entropy", "Predicted/observed"]
        show(str(Grid(header, rows, "<>>>>")))
        if top:
            listed = [[each.feature, decimal(each.weight)] for each in learner.largest_weights(top)]
            show("\n" + str(Grid(["Feature", "Weight"], listed, "<>")))
            share, slots = percent(learner.collision_rate), learner.ftrl.width
            show(f"\nCollisions: about {share} of the features share one of the {slots:,} slots.")


def _figures(validation: Validation) -> list[str]:
    ratios = validation.normalized_entropy, validation.predicted_over_observed
    return [decimal(validation.log_loss, 4), *map(decimal, ratios)]
