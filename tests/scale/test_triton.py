"""Triton's kernels against the formulas: on a GPU if there is one, or else in its interpreter."""

import os

import numpy as np
import pytest
from oracle import make_data, ridge_gap
from scipy.special import log_softmax

torch = pytest.importorskip("torch")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
os.environ["TRITON_INTERPRET"] = str(int(DEVICE == "cpu"))
pytest.importorskip("triton")

from oddsmith import LogisticRegression  # noqa: E402
from oddsmith.errors import InputError  # noqa: E402
from oddsmith.rows.design import Targets  # noqa: E402
from oddsmith.rows.device_matrix import DeviceMatrix  # noqa: E402
from oddsmith.rows.fused_design import FusedDesign  # noqa: E402
from oddsmith.rows.rows import Rows  # noqa: E402


@pytest.mark.parametrize("is_plain", [True, False])
@pytest.mark.parametrize(
    ("shape", "n_classes", "dtype"),
    [
        ((333, 5), 2, "float64"),
        ((70, 300), 2, "float32"),
        ((5, 3000), 2, "float16"),
        ((300, 41), 3, "float32"),
        ((150, 130), 100, "float16"),
    ],
)
def test_a_pass_gives_the_loss_the_gradient_and_the_scores(shape, n_classes, dtype, is_plain):
    rng, n_scores = np.random.default_rng(0), 1 if n_classes == 2 else n_classes
    X, y = rng.normal(size=shape).astype(dtype), rng.integers(n_classes, size=shape[0], dtype="i4")
    coef = rng.normal(size=(n_scores, shape[1] + 1)) / shape[1] ** 0.5
    centre, weights, offset = np.zeros(shape[1]), np.ones(len(y)), np.zeros((n_scores, len(y)))
    tensor, targets = torch.tensor(X, device=DEVICE), Targets(y, n_classes)
    if not is_plain:
        centre, weights = centre + 0.5, rng.exponential(size=len(y))
        offset = rng.normal(size=offset.shape) * rng.choice([1, 1, 300], len(y))
        tensor, targets = tensor.T.contiguous().T, Targets(y, n_classes, weights, offset)
    found = Rows(FusedDesign(DeviceMatrix(tensor), centre), targets).evaluate(coef)

    design = np.column_stack([X - centre, np.ones(len(y))])
    scores = coef @ design.T + offset
    logs = log_softmax(np.vstack([0 * scores, scores]) if n_classes == 2 else scores, axis=0)
    is_own = np.arange(n_classes)[:, None] == y
    gradient = ((np.exp(logs) - is_own) * weights)[-n_scores:] @ design
    error = 1e-13 if dtype == "float64" else 2e-6
    assert found.loss == pytest.approx(-(logs * is_own * weights).sum(), rel=error)
    for ours, right in (found.gradient, gradient), (found.scores.cpu().numpy(), scores):
        assert np.linalg.norm(ours - right) < error * np.linalg.norm(right)


@pytest.mark.filterwarnings("ignore:All-NaN slice")  # From the interpreter.
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_whole_fit(monkeypatch, n_classes):
    monkeypatch.setattr("oddsmith.rows.rows._on_device", FusedDesign)
    X, y = make_data(500, 6, n_classes)
    X = (X + np.array([2020, 0, 0, 0, 0, 0])).astype(np.float32)
    assert ridge_gap(LogisticRegression().fit(torch.tensor(X, device=DEVICE), y), X, y) < 1e-8
    X[400, 2] = np.nan
    with pytest.raises(InputError, match="NaN at row 400, column 'x2'"):
        LogisticRegression().fit(torch.tensor(X, device=DEVICE), y)
