"""The compiled loops against NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp

from oddsmith.kernels.elementary import exp_negative, log1p
from oddsmith.rows.array_design import ArrayDesign
from oddsmith.rows.compiled_design import CompiledDesign
from oddsmith.rows.design import Targets
from oddsmith.rows.matrix import Matrix
from oddsmith.rows.sparse import Sparse

rng = np.random.default_rng(0)
N = 1003
DENSE, SPARSE = rng.normal(size=(N, 7)), sp.random_array((N, 30), density=0.1, rng=rng).tocsr()
MATRICES = {
    "by row": Matrix(DENSE),
    "by column": Matrix(np.asfortranarray(DENSE)),
    "sparse": Matrix.from_sparse(Sparse.from_scipy(SPARSE)),
    "numbers and codes": Matrix(np.asfortranarray(DENSE), Sparse.from_scipy(SPARSE > 0)),
}


def test_exp_and_log_are_right_to_rounding():
    sizes = np.geomspace(1e-18, 590, 500)
    np.testing.assert_allclose([exp_negative(-x) for x in sizes], np.exp(-sizes), rtol=1e-15)
    np.testing.assert_allclose([log1p(100 * x) for x in sizes], np.log1p(100 * sizes), rtol=1e-15)


@pytest.mark.parametrize("storage", MATRICES)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_sum_matches_the_array_design(storage, n_classes):
    matrix, n_scores = MATRICES[storage], 1 if n_classes == 2 else n_classes
    labels, weights = rng.integers(n_classes, size=N, dtype=np.int32), rng.random(N)
    targets = Targets(labels, n_classes, weights, 20 * rng.normal(size=(n_scores, N)))
    coef = rng.normal(size=(n_scores, matrix.width + 1))
    rows, columns = np.arange(0, N, 3), np.arange(1, matrix.width, 2)

    def sums(design):
        yield from design.evaluate(coef, targets)
        yield from design.moments(weights)
        yield from design.moments(weights[rows], rows)
        yield design.gram(weights)
        yield design.gram(weights[rows], columns, rows)
        yield design.row_squares(coef[0, :-1])
        yield design.curvatures(targets.offset[:1])

    compiled = CompiledDesign(matrix, None)
    for found, expected in zip(
        sums(compiled), sums(ArrayDesign(matrix, compiled.centre)), strict=True
    ):
        np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-11)
