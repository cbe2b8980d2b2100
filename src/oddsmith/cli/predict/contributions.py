"""`predict --explain`: the columns that moved each row's log-odds most."""

from typing import NamedTuple

import numpy as np
import polars as pl

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.encoding.encoder import Encoded
from oddsmith.model.model import Model
from oddsmith.tables.libsvm import feature_base


class Contrast(NamedTuple):
    """The two classes whose log-odds are explained, for each row, as rows of `coef`."""

    chosen: IntArray
    rival: IntArray | None

    def of(self, scores: FloatArray, rows: IntArray, picks: IntArray | int) -> FloatArray:
        """Turn `scores[picks]`, which has a column per class, into log-odds for `rows`."""
        own = scores[picks, self.chosen[rows]]
        return own if self.rival is None else own - scores[picks, self.rival[rows]]


class Reasons(NamedTuple):
    baseline: FloatArray
    names: list[pl.Series]
    contributions: FloatArray
    """(rows, reasons), largest in size first."""


def explanation(
    model: Model, encoded: Encoded, log_odds: FloatArray, count: int
) -> dict[str, pl.Series | FloatArray]:
    """With more than two classes, explain the predicted class against the runner-up."""
    rows = np.arange(len(log_odds))
    columns: dict[str, pl.Series | FloatArray] = {}
    if model.is_binary:
        contrast, total = Contrast(np.zeros(len(rows), np.intp), None), log_odds
    else:
        chosen, rival = np.argsort(-log_odds, axis=1, kind="stable").T[:2]
        contrast = Contrast(chosen, rival)
        total = contrast.of(log_odds, rows, rows)
        columns["runner_up"] = pl.Series(model.classes.tolist()).gather(rival)
    is_sparse = model.encoder.terms is None and encoded.matrix.sparse is not None
    find = _sparse_reasons if is_sparse else _column_reasons
    baseline, names, contributions = find(model, encoded, contrast, count)
    for rank, (name, contribution) in enumerate(zip(names, contributions.T, strict=True), 1):
        columns[f"reason_{rank}"] = name.set(pl.Series(contribution == 0), None)
        columns[f"contribution_{rank}"] = contribution
    # Rounded, so that it is 0 and not 1e-16 when every column is listed.
    others = (total - baseline - contributions.sum(axis=1)).round(12) + 0.0
    return columns | {"other_contributions": others, "baseline": baseline, "log_odds": total}


def _column_reasons(model: Model, encoded: Encoded, contrast: Contrast, count: int) -> Reasons:
    rows = np.arange(encoded.matrix.n_rows)
    baseline, parts = model.contributions(encoded)
    every = np.array([contrast.of(part, rows, rows) for part in parts.values()], ndmin=2).T
    largest = np.argsort(-np.abs(every), axis=1, kind="stable")[:, :count]
    names = [pl.Series(list(parts)).gather(columns) for columns in largest.T]
    return Reasons(
        contrast.of(baseline[None], rows, 0), names, np.take_along_axis(every, largest, axis=1)
    )


def _sparse_reasons(model: Model, encoded: Encoded, contrast: Contrast, count: int) -> Reasons:
    """Measured from 0, so that only a row's stored values count, however wide the model is."""
    sparse, n_rows = encoded.matrix.sparse, encoded.matrix.n_rows
    assert sparse is not None
    rows = np.repeat(np.arange(n_rows), np.diff(sparse.starts))
    every = contrast.of(model.coef.T, rows, sparse.columns)
    every = every if sparse.values is None else every * sparse.values
    order = np.lexsort((-np.abs(every), rows))
    ranks = np.arange(len(rows)) - sparse.starts[rows]
    shown = ranks < count
    shape = n_rows, min(count, sparse.width)
    contributions, features = np.zeros(shape), np.zeros(shape, np.int64)
    contributions[rows[shown], ranks[shown]] = every[order[shown]]
    features[rows[shown], ranks[shown]] = sparse.columns[order[shown]]
    names = [pl.Series(indices) for indices in features.T + feature_base(model.encoder.readings)]
    return Reasons(contrast.of(model.intercept[None], np.arange(n_rows), 0), names, contributions)
