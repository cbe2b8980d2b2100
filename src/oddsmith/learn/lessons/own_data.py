"""The learner's own table, as rows of numbers with labels of 0 and 1."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from oddsmith.encoding.columns import columns_of
from oddsmith.encoding.factors import factorize, level_text
from oddsmith.encoding.labels import class_place
from oddsmith.encoding.learning import learn_encoder
from oddsmith.errors import InputError, listing
from oddsmith.learn.core.descent import Settings
from oddsmith.learn.core.training import Run
from oddsmith.learn.fast.training import train_on_rows
from oddsmith.learn.lessons.data import PLAIN_DESCENT, Data, sample
from oddsmith.rows.design import Targets
from oddsmith.rows.matrix import Matrix
from oddsmith.rows.rows import Rows
from oddsmith.tables.libsvm import LABEL
from oddsmith.tables.names import find_column, find_columns
from oddsmith.tables.options import FileOptions
from oddsmith.tables.roles import named_class
from oddsmith.tables.table import load_table

# These keep a lesson to a few seconds. `sample` explains the size.
LARGEST_SIZE, MOST_COLUMNS, MOST_LEVELS = 250_000, 500, 20


class OwnData(Data):
    """Real tables are too large for plain Python, so the same loop runs on the engine's pass."""

    @cached_property
    def _rows(self) -> Rows:
        targets = Targets(np.array(self.y, np.int32), 2)
        return Rows.of(Matrix(np.array(self.X)), targets, centred=False)

    def train(self, learning_rate: float, epochs: int, **settings: Any) -> Run:
        plain = {name: settings.pop(name, value) for name, value in PLAIN_DESCENT.items()}
        steps = Settings(learning_rate, epochs, **plain)
        return train_on_rows(self._rows, steps, names=self.names, **settings)


def own_data(
    source: Any,
    target: str | None,
    event: Any,
    drop: Sequence[str],
    categorical: Sequence[str],
    reading: FileOptions | None,
) -> tuple[Data, list[str]]:
    """Return the data, and notes on what was decided."""
    drop, categorical = ([each] if isinstance(each, str) else each for each in (drop, categorical))
    if isinstance(source, str | PathLike):
        table = load_table(source, reading or FileOptions(), drop=drop, categorical=categorical)
        frame, sparse, notes = nw.from_native(table.frame), table.matrix, table.notes()
        name = "standard input" if source == "-" else Path(source).name
    else:
        frame, sparse, notes, name = _frame(source, drop, reading), None, [], "your table"
    if target is None and sparse is None:
        raise InputError(f"Name the column to predict with --target: {listing(frame.columns)}.")
    target = find_column(LABEL if target is None else target, frame.columns)

    labels, texts = _labels(frame[target].to_native(), target, event)
    if blanks := np.count_nonzero(labels < 0):
        notes.append(f"Left out the rows with no {target!r}: {blanks:,}.")
        frame, labels = frame.filter((labels >= 0).tolist()), labels[labels >= 0]
    features = frame.drop(target) if sparse is None else sparse
    coded = [each for each in find_columns(categorical, frame.columns) if each != target]
    matrix, names = _numbers(features, coded, notes)

    kept = np.array(sample(labels.tolist(), len(names), LARGEST_SIZE))
    share = f"{len(kept):,} of " if len(kept) < len(labels) else ""
    about = f"{share}the {len(labels):,} rows of {name} (y is 1 where {target} is {texts[1]})"
    zero, one = (text if text[:1].isalpha() else f"class {text}" for text in texts)
    rows = matrix.take_rows(kept).to_array().astype(np.float64).tolist()
    return OwnData(about, names, (zero, one), rows, labels[kept].tolist()), notes


def _frame(source: Any, drop: Sequence[str], reading: FileOptions | None) -> Any:
    frame = nw.from_native(source, pass_through=True)
    if not isinstance(frame, nw.DataFrame) or not all(isinstance(n, str) for n in frame.columns):
        raise InputError("data must be the path of a file, or a data frame with named columns.")
    if reading:
        raise InputError("reading applies to a file, not to a data frame.")
    return frame.drop(find_columns(drop, frame.columns))


def _labels(column: Any, target: str, event: Any) -> tuple[Any, tuple[str, str]]:
    """1 for the event, 0 for any other class and -1 for a blank, and what to call 0 and 1."""
    factor = factorize(column)
    values, _ = factor.present()
    texts = [level_text(value) for value in values]
    if len(values) < 2:
        raise InputError(f"A lesson needs two classes, but {target!r} holds {len(values)}.")
    if event is None and len(values) > 2:
        raise InputError(
            f"A lesson needs two classes, but {target!r} holds {listing(texts)}. "
            "Choose one with --event, to set it against the rest."
        )
    if isinstance(event, str) and isinstance(column, pl.Series) and len(values) == 2:
        event = named_class(event, column.drop_nulls())
    place = 1 if event is None else class_place(event, np.array(values, object))
    labels = np.where(factor.codes < 0, -1, factor.codes == factor.values.index(values[place]))
    return labels, (texts[1 - place] if len(values) == 2 else "other", texts[place])


def _numbers(features: Any, coded: list[str], notes: list[str]) -> tuple[Matrix, list[str]]:
    """Each category but the first becomes a column of 0s and 1s, and gaps are filled."""
    columns = columns_of(features)
    varied = [
        columns.name(position)
        for position in columns.text_positions()
        if len(columns.factor(position).values) > MOST_LEVELS
        and columns.name(position) not in coded
    ]
    if varied:
        notes.append(
            f"Left out {listing(varied)}: over {MOST_LEVELS} different values. "
            "--categorical keeps such a column."
        )
        columns = columns_of(features.drop(varied))
    encoder, gaps = learn_encoder(columns, categorical=coded, missing="indicator", baseline=True)
    if not 0 < encoder.n_features <= MOST_COLUMNS:
        raise InputError(
            f"A lesson takes 1 to {MOST_COLUMNS} columns, counting each category as one, but this "
            f"table gives {encoder.n_features:,}."
        )
    if gaps and gaps.rows:
        filled = listing(encoder.feature_name(feature) for feature in gaps.rows)
        notes.append(f"Filled the gaps in {filled} with the mean, and added a flag for them.")
    matrix = encoder.encode(columns, gaps).matrix
    encoder.refuse_bad_values(matrix)
    return matrix, encoder.feature_names
