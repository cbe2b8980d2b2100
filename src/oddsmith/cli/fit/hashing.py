"""`fit --bits`: an exact fit to the features that `online` would make."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple

import msgspec
import polars as pl

from oddsmith.cli.training import Training
from oddsmith.encoding.encoder import Encoder
from oddsmith.encoding.hashed_learning import checked_bits, crosses_of
from oddsmith.errors import InputError
from oddsmith.tables.names import find_column

_ABOUT_LEVELS_AND_GAPS = ("Made ", "Filled ")


class Hashing(NamedTuple):
    options: dict[str, Any]
    keep_case: bool

    def with_case_rule(self, encoder: Encoder) -> Encoder:
        terms = [msgspec.structs.replace(t, keep_case=self.keep_case) for t in encoder.all_terms]
        return msgspec.structs.replace(encoder, terms=tuple(terms))


def for_hashing(
    training: Training, bits: int | None, interactions: Sequence[str], keep_case: bool
) -> tuple[Training, Hashing]:
    if not training.is_table:
        raise InputError("--bits and --interactions need named columns, which LIBSVM lacks.")
    frame = training.features
    pairs = [pair for each in interactions for pair in each.split(",")]
    crosses = crosses_of(pairs, frame.columns, lambda name: find_column(name, frame.columns))
    if not keep_case:
        training = training.changed(partial(_in_lower_case, training.categorical))
    notes = [each for each in training.notes if not each.startswith(_ABOUT_LEVELS_AND_GAPS)]
    options = {
        "bits": checked_bits(bits),
        "interactions": crosses or None,
        "categorical": training.categorical or None,
    }
    return replace(training, notes=notes), Hashing(options, keep_case)


def _in_lower_case(categorical: Sequence[str], frame: pl.DataFrame) -> pl.DataFrame:
    """The model keeps no levels by which to know another spelling, so its hash ignores case."""
    truths = [name for name in categorical if frame[name].dtype == pl.Boolean]
    frame = frame.cast(dict.fromkeys(truths, pl.String))
    texts = pl.col(pl.Enum, pl.String).cast(pl.String)
    return frame.with_columns(texts.str.replace_many([*ascii_uppercase], [*ascii_lowercase]))
