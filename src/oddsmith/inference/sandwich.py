"""Standard errors that do not trust the model's variance, as R's sandwich package gives them.

A weighted or grouped row is one unit, whose score is multiplied by its weight.
"""

from typing import Literal

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.errors import InputError
from oddsmith.inference.fit import Fit

Errors = Literal["model", "HC0", "HC1", "HC3"]


def covariance(fit: Fit, kind: Errors) -> FloatArray:
    """About the design's centre. With clusters it is vcovCL's HC1, adjusted by G / (G - 1)."""
    root, clusters = fit.root, fit.sample.clusters
    if kind == "model":
        return root @ root.T
    n_rows, size = fit.sample.matrix.n_rows, fit.likelihood.size
    if n_rows <= size:
        raise InputError(f"Robust errors need more rows than the {size:,} coefficients.")
    residuals = fit.sample.response.weigh(fit.errors()[1:])
    if kind == "HC3":
        residuals /= _freedom(fit)
    scale = n_rows / (n_rows - size) if kind == "HC1" else 1.0
    if clusters is not None:
        if (count := clusters.max() + 1) < 2:
            raise InputError("Clustered errors need at least two clusters.")
        scale = count / (count - 1) * (n_rows - 1) / (n_rows - size)
    meat = (
        _row_meat(fit, residuals) if clusters is None else _cluster_meat(fit, residuals, clusters)
    )
    return scale * root @ meat @ root.T


def _freedom(fit: Fit) -> FloatArray:
    freedom = 1 - fit.leverages
    if freedom.min() < 1e-9:
        row = np.flatnonzero(fit.sample.used)[freedom.argmin()]
        raise InputError(f'HC3 errors do not exist: row {row} has a leverage of 1. Use cov="HC1".')
    return freedom


def _row_meat(fit: Fit, residuals: FloatArray) -> FloatArray:
    """The sum of each row's score times itself, in the coordinates of the root."""
    likelihood, root = fit.likelihood, fit.root
    meat = np.zeros((root.shape[1], root.shape[1]))
    for rows, block in likelihood.blocks(likelihood.design):
        scores = root.T @ _scores(residuals[:, rows], block)
        meat += scores @ scores.T
    return meat


def _cluster_meat(fit: Fit, residuals: FloatArray, clusters: IntArray) -> FloatArray:
    likelihood = fit.likelihood
    totals = np.zeros((likelihood.size, clusters.max() + 1))
    for rows, block in likelihood.blocks(likelihood.design):
        for total, scores in zip(totals, _scores(residuals[:, rows], block), strict=True):
            np.add.at(total, clusters[rows], scores)
    whitened = fit.root.T @ totals
    return whitened @ whitened.T


def _scores(residuals: FloatArray, block: FloatArray) -> FloatArray:
    return (residuals[:, None] * block).reshape(-1, block.shape[1])
