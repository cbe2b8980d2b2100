"""A finished fit, with its rows: what every statistic beyond the table is worked out from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.errors import InputError
from oddsmith.inference.descent import Point, descend
from oddsmith.inference.firth import firth_point, minimise_firth
from oddsmith.inference.information import limit_root, model_root, score_variances
from oddsmith.inference.likelihood import Likelihood, Optimum, unsettled
from oddsmith.inference.sample import Sample
from oddsmith.inference.separation import Separated, separation_of
from oddsmith.model.model import Model
from oddsmith.rows.design import Evaluation
from oddsmith.rows.likelihood import curvatures, probabilities


@dataclass(frozen=True)
class Fit:
    likelihood: Likelihood
    is_firth: bool
    optimum: Optimum

    @classmethod
    def of(cls, sample: Sample, places: IntArray, is_firth: bool) -> Self:
        """Places that repeat earlier ones are left out."""
        likelihood = Likelihood.of(sample, places).with_only(places)
        if not likelihood.size:
            raise InputError("The formula leaves no coefficient to estimate.")
        start = np.zeros(likelihood.size)
        optimum = minimise_firth(likelihood, start) if is_firth else likelihood.minimise()
        return cls(likelihood, is_firth, optimum)

    @property
    def sample(self) -> Sample:
        return self.likelihood.sample

    def refit(self, start: FloatArray, fixed: Sequence[int]) -> Optimum:
        """The `fixed` coefficients keep the value, in the user's units, that `start` gives them."""
        likelihood = self.likelihood
        if self.is_firth:
            return minimise_firth(likelihood, start, fixed)
        if likelihood.centre.any() and any(place % len(likelihood.places) == 0 for place in fixed):
            return descend(likelihood, self._point, start, fixed)
        return likelihood.minimise(start, fixed)

    def point(self, coef: FloatArray) -> Point:
        """Of what the fit minimised, with any penalty."""
        return firth_point(self.likelihood, coef) if self.is_firth else self._point(coef)

    def loss_at(self, coef: FloatArray) -> float:
        """Without any penalty."""
        return self._point(coef).loss

    def _point(self, coef: FloatArray) -> Point:
        evaluation = self.likelihood.rows.evaluate(self.likelihood.spread(coef))
        gradient = evaluation.gradient[self.likelihood.slots]
        return Point(coef, evaluation.loss, gradient, lambda: self.root)

    @cached_property
    def coef(self) -> FloatArray:
        """Flat, in the user's units."""
        return self.likelihood.uncentred(self.optimum.coef)

    @cached_property
    def evaluation(self) -> Evaluation:
        return self.likelihood.rows.evaluate(self.likelihood.spread(self.optimum.coef))

    @property
    def scores(self) -> FloatArray:
        """One column for each row of the sample."""
        return self.evaluation.scores[:, : self.sample.matrix.n_rows]

    def errors(self) -> FloatArray:
        """(classes, rows): observed less fitted shares, free of the rounding in 1 - p."""
        chances, shares = probabilities(self.scores), self.sample.response.shares()
        if not self.sample.response.is_binary:
            return shares - chances
        error = shares[1] * chances[0] - shares[0] * chances[1]
        return np.array([-error, error])

    @cached_property
    def root(self) -> FloatArray:
        """Of the model-based covariance, about the centre."""
        if self.is_firth:
            return firth_point(self.likelihood, self.optimum.coef).root()
        return self._information_root

    @cached_property
    def _information_root(self) -> FloatArray:
        curvature = self.likelihood.rows.curvature(self.evaluation)
        try:
            if self.separated:
                return limit_root(self.likelihood, curvature, self.separated.directions)
            return model_root(self.likelihood, curvature)
        except np.linalg.LinAlgError:
            raise unsettled() from None

    @cached_property
    def leverages(self) -> FloatArray:
        if not self.sample.response.is_binary:
            raise InputError("Leverage, and what rests on it, needs a target with two classes.")
        blocks = self.likelihood.blocks(self.likelihood.design)
        variances = score_variances(blocks, self._information_root)
        return self.sample.response.weigh(curvatures(self.scores[0])) * variances

    @cached_property
    def separated(self) -> Separated | None:
        return separation_of(self.likelihood, self.optimum)

    def model(self) -> Model:
        layout, response = self.sample.layout, self.sample.response
        coef = np.zeros((self.likelihood.rows.coef_shape[0], layout.encoder.n_features + 1))
        places = self.likelihood.places
        coef[not response.is_binary :, places] = self.coef.reshape(-1, len(places))
        for offset in layout.offsets:
            coef[:, offset.features] = 1.0
        slopes, intercept = coef[:, :-1].copy(), coef[:, -1].copy()
        return Model(layout.encoder, response.classes, slopes, intercept, target=response.column)

    def coefficients_of(self, features: IntArray) -> list[int]:
        """Where these features' coefficients lie among the flat ones, for every class."""
        chosen = np.isin(self.likelihood.places, features)
        return np.flatnonzero(np.resize(chosen, self.likelihood.size)).tolist()
