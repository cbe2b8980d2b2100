"""The rows that a fit has become all but sure of, as the linear constraints that they set."""

import numpy as np

from oddsmith.arrays import BoolArray, FloatArray, IntArray
from oddsmith.rows.curvature import Curvature
from oddsmith.rows.design import Evaluation
from oddsmith.rows.devices import to_host
from oddsmith.rows.rows import Rows

# A rival class this far behind in log-odds may be on its way to minus infinity.
SURE = 9.0


class Margins:
    """A margin is a row's score for its own class less that for a rival that is far behind."""

    def __init__(self, rows: Rows, at: Evaluation) -> None:
        self._rows, self._n_scores = rows, at.scores.shape[0]
        targets, scores = rows.targets.on_host(), self._per_class(to_host(at.scores).astype(float))
        labels, counts = targets.labels, targets.row_weights() > 0
        leads = scores[labels, np.arange(len(labels))] - scores
        self._is_open = (leads <= SURE) & counts
        self._rivals, self._places = np.nonzero((leads > SURE) & counts)
        self._owns = labels[self._places]
        self.now = leads[self._rivals, self._places]

    def _per_class(self, scores: FloatArray) -> FloatArray:
        return np.vstack([np.zeros(scores.shape), scores]) if self._n_scores == 1 else scores

    def overlap_gram(self, chosen: BoolArray) -> FloatArray:
        """A matrix over `chosen` coefficients whose null space leaves the other rivalries alone."""
        design, share = self._rows.design, self._is_open / np.maximum(self._is_open.sum(axis=0), 1)
        own = share * (1 - share)
        curvature = (
            Curvature(design, own[1:]) if len(chosen) == 1 else Curvature(design, own, share)
        )
        with_intercepts = chosen.copy()
        with_intercepts[:, -1] = True
        kept = chosen[with_intercepts]
        return curvature.hessian(with_intercepts)[np.ix_(kept, kept)]

    def along(self, direction: FloatArray) -> FloatArray:
        """How fast each margin grows."""
        plain = self._rows.uncentred(direction)
        scores = self._per_class(self._rows.design.matrix.product(plain[:, :-1]) + plain[:, -1:])
        return scores[self._owns, self._places] - scores[self._rivals, self._places]

    def _signs(self, margins: IntArray) -> FloatArray:
        classes = np.arange(self._rows.targets.n_classes)[-self._n_scores :, None]
        return 1.0 * (classes == self._owns[margins]) - (classes == self._rivals[margins])

    def lines(self, margins: IntArray, chosen: BoolArray) -> FloatArray:
        """The gradient of each of these margins in the `chosen` coefficients."""
        classes, columns = np.nonzero(chosen)
        features, places = np.unique(np.append(columns, chosen.shape[1] - 1), return_inverse=True)
        block = self._rows.design.block(self._places[margins], features[:-1])
        return (self._signs(margins)[classes] * block[places[:-1]]).T

    def total(self, margins: IntArray) -> FloatArray:
        """The gradient of their sum, in the coefficients' shape."""
        design = self._rows.design
        return np.array(
            [design.moments(signs, self._places[margins]).plain for signs in self._signs(margins)]
        )

    def count_rows(self, margins: BoolArray) -> int:
        return len(np.unique(self._places[margins]))
