"""Probabilities for new rows, and their intervals."""

from typing import Any

import numpy as np
from scipy.special import expit, logsumexp, softmax

from oddsmith.arrays import BoolArray, FloatArray
from oddsmith.encoding.encoder import Encoded, Encoder
from oddsmith.encoding.expressions import Column, Expression
from oddsmith.encoding.factors import level_text
from oddsmith.encoding.parts import Levels
from oddsmith.encoding.products import Product
from oddsmith.encoding.terms import Category
from oddsmith.errors import InputError, listing
from oddsmith.inference.estimates import Estimates, Table, normal_quantile
from oddsmith.inference.formula.variables import Reader
from oddsmith.inference.held import Held, frame_of, frame_source, roles
from oddsmith.inference.per_row import per_row_numbers
from oddsmith.inference.sample import numbered_as_in_data
from oddsmith.model.model import Model
from oddsmith.rows.matrix import CHUNK_SIZE, Matrix
from oddsmith.rows.threads import chunks


def encode_new(
    encoder: Encoder, data: Any, offset: Any, offset_column: str | None
) -> tuple[Encoded, BoolArray]:
    """The features of the rows that have every value, and which rows those are."""
    source, given = frame_source(frame_of(data)), {}
    if offset is not None:
        if offset_column is None:
            raise InputError("`offset` is only for a model that was fitted with that option.")
        given[offset_column] = per_row_numbers(offset, "offset", Reader(source))
    if absent := [name for name in encoder.column_names if name not in {*source.places, *given}]:
        advice = " Pass it as `offset`." if offset_column in absent else ""
        raise InputError(f"The data lacks {listing(absent)}, which the model needs.{advice}")
    source.columns = encoder.reread(source.columns, source.places)
    uses = _uses(encoder)
    held = Held.of(source, *roles(uses), given)
    complete = ~held.missing(expression for expression, _ in uses)
    with numbered_as_in_data(complete):
        kept = held if complete.all() else held.take(np.flatnonzero(complete))
        return encoder.encode(kept), complete


def _uses(encoder: Encoder) -> list[tuple[Expression, bool]]:
    uses: list[tuple[Expression, bool]] = []
    for term in encoder.all_terms:
        if isinstance(term, Product):
            uses += [(part.of, isinstance(part, Levels)) for part in term.parts]
        else:
            uses += [(Column(name), isinstance(term, Category)) for name in term.columns]
    return uses


def among_all(values: FloatArray, complete: BoolArray) -> FloatArray:
    """Rows that lack a value get NaN, as R gives them NA."""
    everything = np.full((len(complete), *values.shape[1:]), np.nan)
    everything[complete] = values
    return everything


def intervals(model: Model, estimates: Estimates, encoded: Encoded, level: float) -> Table:
    """Taken on each class's log-odds against the rest, and so between 0 and 1."""
    quantile, scores = normal_quantile(level), model.log_odds(encoded)
    if model.is_binary:
        scores = np.column_stack([np.zeros(len(scores)), scores])
    table: Table = {}
    for own in range(model.is_binary, len(model.classes)):
        rivals = scores.copy()
        rivals[:, own] = -np.inf
        log_odds, rates = scores[:, own] - logsumexp(rivals, axis=1), -softmax(rivals, axis=1)
        rates[:, own] = 1.0
        margin = quantile * _errors(estimates, encoded.matrix, rates[:, 1:])
        names = ["probability", "ci_low", "ci_high"]
        if not model.is_binary:
            names = [f"{name}_{level_text(model.classes[own])}" for name in names]
        table |= dict(
            zip(names, expit([log_odds, log_odds - margin, log_odds + margin]), strict=True)
        )
    return table


def _errors(estimates: Estimates, matrix: Matrix, rates: FloatArray) -> FloatArray:
    """Of quantities that move with each class's score at these rates."""
    errors = np.empty(matrix.n_rows)
    for rows in chunks(0, matrix.n_rows, max(CHUNK_SIZE // len(estimates.coef), 256)):
        features = matrix.take_rows(rows).to_array()
        features = np.column_stack([features, np.ones(len(features))])[:, estimates.places]
        gradients = rates[rows, :, None] * features[:, None]
        errors[rows] = estimates.errors_of(gradients.reshape(len(features), -1))
    return errors
