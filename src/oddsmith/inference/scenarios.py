"""Average predictions over the fitted rows, with one raw column set or nudged."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.encoding.encoder import beside
from oddsmith.encoding.factors import Factor
from oddsmith.encoding.protocol import Block, Source
from oddsmith.inference.fit import Fit
from oddsmith.inference.held import source_of
from oddsmith.inference.slopes import slope_blocks
from oddsmith.rows.likelihood import probabilities
from oddsmith.rows.matrix import Matrix


class Average(NamedTuple):
    """A value for the event, or for each of several classes, with its gradient as a row."""

    values: FloatArray
    gradients: FloatArray

    def minus(self, other: Average) -> Average:
        return Average(self.values - other.values, self.gradients - other.gradients)


class _Altered(Source):
    """The data, with one column replaced by a value or an array."""

    def __init__(self, source: Source, name: str, value: Any) -> None:
        super().__init__(source.columns, source.places)
        self._name, self._value = name, value

    def numbers(self, name: str) -> FloatArray:
        if name != self._name:
            return super().numbers(name)
        return np.full(self.n_rows, self._value, np.float64)

    def factor(self, name: str) -> Factor:
        if name != self._name:
            return super().factor(name)
        return Factor(np.zeros(self.n_rows, np.int8), [self._value])


class _Pieces:
    """Some of the Encoder's features, made afresh. Where two pieces share features, they add."""

    def __init__(self, blocks: Iterable[tuple[IntArray, Block]], n_rows: int) -> None:
        nothing = Matrix(np.empty((n_rows, 0)))
        self._pieces = [(features, beside(nothing, [block])) for features, block in blocks]

    def product(self, coef: FloatArray) -> Any:
        return sum(matrix.product(coef[:, features]) for features, matrix in self._pieces)

    def add_transposed_product(self, factors: FloatArray, total: FloatArray) -> None:
        for features, matrix in self._pieces:
            total[:, features] += matrix.transposed_product(factors)


class Scenarios:
    """For one raw column. Only the terms that it enters are worked out again."""

    def __init__(self, fit: Fit, name: str) -> None:
        sample = fit.sample
        self._fit, self._name, self._coef = fit, name, fit.model().coef
        self._source = source_of(sample.held)
        terms = [*sample.layout.terms, *sample.layout.offsets]
        self.terms = [term for term in terms if name in term.product.columns]
        self._shares = sample.response.weigh(np.ones(self._source.n_rows))
        self._shares = self._shares / self._shares.sum()
        self._classes = np.arange(sample.response.is_binary, len(sample.response.classes))

    def risk_at(self, value: Any) -> Average:
        """The mean probability if every row had this value, or its own from an array."""
        changed = self._encode(_Altered(self._source, self._name, value))
        scores = self._fit.scores - self._as_fitted + changed.product(self._coef)
        chances = probabilities(scores)
        factors = self._jacobian(chances, chances) * self._shares
        gradients = self._totals(factors)
        gradients[:, np.concatenate([term.features for term in self.terms])] = 0.0
        changed.add_transposed_product(factors, gradients)
        return self._average(chances, gradients)

    def slope(self) -> Average:
        """The mean derivative of the probability."""
        blocks = [
            (term.features, block)
            for term in self.terms
            for block in slope_blocks(term.product, self._name, self._source)
        ]
        slopes, chances = _Pieces(blocks, self._source.n_rows), probabilities(self._fit.scores)
        rates = slopes.product(self._coef)
        if len(rates) == 1:
            rates = np.vstack([np.zeros(rates.shape), rates])
        effects = chances * (rates - (chances * rates).sum(axis=0))
        # A coefficient moves the effect through the probabilities, and through the rate itself.
        through_chances = self._jacobian(effects, chances) - self._pairs(chances, effects)
        gradients = self._totals(through_chances * self._shares)
        slopes.add_transposed_product(self._jacobian(chances, chances) * self._shares, gradients)
        return self._average(effects, gradients)

    @cached_property
    def _as_fitted(self) -> FloatArray:
        return self._encode(self._source).product(self._coef)

    def _encode(self, source: Source) -> _Pieces:
        blocks = [(term.features, term.product.encode(source)) for term in self.terms]
        return _Pieces(blocks, source.n_rows)

    def _pairs(self, first: FloatArray, second: FloatArray) -> FloatArray:
        """first[c] * second[k], for each reported class c and each class k after the baseline."""
        return (first[self._classes, None] * second[1:]).reshape(-1, first.shape[1])

    def _jacobian(self, values: FloatArray, chances: FloatArray) -> FloatArray:
        """values[c] * ((c == k) - chances[k]), over the same pairs."""
        same = self._classes[:, None] == np.arange(1, len(chances))
        each = values[self._classes, None] * (same[..., None] - chances[1:])
        return each.reshape(-1, values.shape[1])

    def _totals(self, factors: FloatArray) -> FloatArray:
        features = self._fit.sample.matrix.transposed_product(factors)
        return np.column_stack([features, factors.sum(axis=1)])

    def _average(self, values: FloatArray, gradients: FloatArray) -> Average:
        gradients = gradients[:, self._fit.likelihood.places].reshape(len(self._classes), -1)
        return Average(values[self._classes] @ self._shares, gradients)
