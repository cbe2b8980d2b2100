"""Coefficients with their covariance, and the delta method. None of it needs the rows."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.errors import InputError

Table = dict[str, Any]
"""Columns by name, before they become a frame."""


@dataclass(frozen=True)
class Estimates:
    """Flat arrays run class by class, over the `classes` after the baseline, then over `names`.

    The covariance is kept for the intercept at `centre`. At zero, a timestamp's part would cancel
    the intercept's in every prediction.
    """

    names: list[str]
    classes: list[str]
    """Empty for a target with two classes."""
    places: IntArray
    """Each name's feature in the Encoder. The intercept's is the one after the last."""
    coef: FloatArray
    centre: FloatArray
    centred_covariance: FloatArray
    undetermined: BoolArray
    """The coefficients that separation leaves with no finite estimate."""
    infinite: BoolArray
    """Those of them that are known to run off in the direction of their sign."""

    def __post_init__(self) -> None:
        width, size = len(self.names), len(self.names) * max(len(self.classes), 1)
        expected = {
            "places": ("i", (width,)),
            "centre": ("f", (width,)),
            "coef": ("f", (size,)),
            "undetermined": ("b", (size,)),
            "infinite": ("b", (size,)),
            "centred_covariance": ("f", (size, size)),
        }
        for name, form in expected.items():
            if ((array := getattr(self, name)).dtype.kind, array.shape) != form:
                raise ValueError(f"`{name}` does not match the names of the coefficients")

    @property
    def labels(self) -> list[str]:
        """One for each flat coefficient."""
        return [f"{each}:{name}" for each in self.classes for name in self.names] or self.names

    def about_centre(self, gradients: FloatArray) -> FloatArray:
        """Turn rows of gradients in the user's coefficients into those in the centred ones."""
        each = gradients.reshape(len(gradients), -1, len(self.names))
        return (each - each[..., :1] * self.centre).reshape(gradients.shape)

    def covariance_of(self, gradients: FloatArray) -> FloatArray:
        centred, lost = self.about_centre(gradients), self._lost(gradients)
        covariance = centred @ self.centred_covariance @ centred.T
        covariance[lost] = covariance[:, lost] = np.nan
        return covariance

    def errors_of(self, gradients: FloatArray) -> FloatArray:
        """The standard errors of quantities with these gradients, by the delta method."""
        centred = self.about_centre(gradients)
        variances = np.einsum("ij,ij->i", centred @ self.centred_covariance, centred)
        return np.where(self._lost(gradients), np.nan, np.sqrt(variances.clip(0)))

    def _lost(self, gradients: FloatArray) -> BoolArray:
        return np.asarray(gradients[:, self.undetermined].any(axis=1))

    @cached_property
    def errors(self) -> FloatArray:
        return self.errors_of(np.eye(len(self.coef)))

    def shown_coef(self) -> FloatArray:
        """Where a fit stopped on its way to infinity is an accident, and is not reported."""
        lost = np.where(self.infinite, np.copysign(np.inf, self.coef), np.nan)
        return np.where(self.undetermined, lost, self.coef)

    def table(self, level: float, limits: Any = None, p: Any = None) -> Table:
        """With Wald's limits and p-values, unless others are given."""
        coef, table = self.shown_coef(), wald_columns(self.shown_coef(), self.errors, level)
        if limits is not None:
            table["ci_low"], table["ci_high"] = np.array(limits, np.float64).T
        if p is not None:
            table["p"] = np.array(p, np.float64)
        with np.errstate(over="ignore"):
            odds, low, high = np.exp([coef, table["ci_low"], table["ci_high"]])
        ratios = {"odds_ratio": odds, "odds_ratio_low": low, "odds_ratio_high": high}
        return {**self.row_labels(), "coef": coef, **table, **ratios}

    def row_labels(self) -> Table:
        if not self.classes:
            return {"term": self.names}
        classes = [each for each in self.classes for _ in self.names]
        return {"class": classes, "term": self.names * len(self.classes)}


def normal_quantile(level: float) -> float:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"`level` must lie between 0 and 1, as 0.95 does, not {level!r}.")
    return float(-ndtri((1 - level) / 2))


def wald_columns(values: FloatArray, errors: FloatArray, level: float) -> Table:
    margin = normal_quantile(level) * errors
    with np.errstate(divide="ignore", invalid="ignore"):
        z = values / errors
    limits = {"ci_low": values - margin, "ci_high": values + margin}
    return {"se": errors, "z": z, "p": 2 * ndtr(-np.abs(z)), **limits}
