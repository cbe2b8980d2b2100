"""Score bands: about a tenth of the applicants each, from the lowest scores up."""

from itertools import pairwise

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.model.ranking import Ranking

BANDS = 10


def band_cuts(points: Ranking) -> list[int]:
    """The lowest score of each band but the first. Equal scores stay together."""
    scores, sizes = points.scores[::-1], (points.events + points.others)[::-1]
    bands = np.floor((sizes.cumsum() - sizes / 2) * (BANDS / sizes.sum()) * (1 - 1e-12))
    return scores[1:][np.diff(bands) > 0].astype(np.int64).tolist()


def band_counts(points: Ranking, cuts: list[int], amounts: FloatArray) -> FloatArray:
    """Sum `amounts`, which has one number per score, within each band."""
    bands = np.searchsorted(cuts, points.scores, "right")
    return np.bincount(bands, amounts, len(cuts) + 1).astype(np.float64)


def band_labels(cuts: list[int]) -> list[str]:
    if not cuts:
        return ["any score"]
    between = (
        f"{low} to {high - 1}" if high > low + 1 else f"{low}" for low, high in pairwise(cuts)
    )
    return [f"< {cuts[0]}", *between, f">= {cuts[-1]}"]
