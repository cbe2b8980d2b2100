"""The array path on a CUDA card, against scikit-learn's and PyTorch's own L-BFGS on the same one.

    python -m benchmarks.gpu [--device cpu --shrink 100]

Each peer gets the fewest iterations that bring it within 1e-6 of the best objective.
"""

import argparse
import os
import warnings
from functools import partial

os.environ["SCIPY_ARRAY_API"] = "1"

import numpy as np
import sklearn
import torch
from sklearn.linear_model import LogisticRegression as Peer
from torch.nn.functional import cross_entropy, softplus

from benchmarks.timing import best_time, duration, print_table
from oddsmith import LogisticRegression
from oddsmith.rows.design import Targets
from oddsmith.rows.device_matrix import DeviceMatrix
from oddsmith.rows.rows import Rows

PROBLEMS = [(10_000_000, 256, 2, 5), (1_000_000, 768, 100, 3)]
LADDER = [round(10 * 1.25**step) for step in range(22)]


def embeddings(n_rows, width, n_classes, device):
    """The covariance's spectrum falls as 1/k."""
    torch.manual_seed(0)
    normal = partial(torch.randn, device=device)
    spectrum = 1 / torch.arange(1, width + 1, device=device)
    mixing = (width * spectrum / spectrum.sum()).sqrt()[:, None] * torch.linalg.qr(
        normal(width, width)
    ).Q
    X = normal(n_rows, width) @ mixing
    scores = X @ normal(width, n_classes)
    return X, torch.multinomial((scores * 2 / scores.std()).softmax(dim=1), 1)[:, 0]


def loss(X, y, coef, intercept):
    scores = X @ coef.T + intercept
    if len(coef) == 1:
        return softplus((1 - 2 * y) * scores[:, 0]).sum()
    return cross_entropy(scores, y, reduction="sum")


def objective(X, y, fit):
    coef, intercept = (torch.as_tensor(each, device=X.device).double() for each in fit)
    chunks = zip(X.split(2**18), y.split(2**18), strict=True)
    losses = sum(loss(rows.double(), labels, coef, intercept) for rows, labels in chunks)
    return float(losses + coef.square().sum() / 2)


def by_oddsmith(X, y):
    model = LogisticRegression().fit(X, y)
    return model.coef_, model.intercept_


def by_scikit_learn(X, y, max_iter):
    with sklearn.config_context(array_api_dispatch=True):
        model = Peer(max_iter=max_iter, tol=0).fit(X, y)
    return model.coef_, model.intercept_


def by_torch(X, y, max_iter):
    n_scores = 1 if y.max() == 1 else int(y.max()) + 1
    zeros = partial(torch.zeros, device=X.device, requires_grad=True)
    coef, intercept = zeros(n_scores, X.shape[1]), zeros(n_scores)
    optimiser = torch.optim.LBFGS(
        [coef, intercept],
        max_iter=max_iter,
        tolerance_grad=0,
        tolerance_change=0,
        line_search_fn="strong_wolfe",
    )

    def closure():
        optimiser.zero_grad()
        value = (loss(X, y, coef, intercept) + coef.square().sum() / 2) / len(y)
        value.backward()
        return value

    optimiser.step(closure)
    return coef.detach().cpu(), intercept.detach().cpu()


def contest(n_rows, width, n_classes, target, device):
    X, y = embeddings(n_rows, width, n_classes, device)
    seconds, fit = best_time(partial(by_oddsmith, X, y))
    value = objective(X, y, fit)
    best = min(value, objective(X, y, by_torch(X, y, 300)))
    times = []
    for peer in by_scikit_learn, by_torch:
        fits = (partial(peer, X, y, max_iter) for max_iter in LADDER)
        enough = next((each for each in fits if objective(X, y, each()) < best * (1 + 1e-6)), None)
        times.append(best_time(enough)[0] if enough else np.inf)
    rows = Rows.of(DeviceMatrix(X), Targets(y.cpu().numpy().astype(np.int32), n_classes))
    one_pass = best_time(partial(rows.evaluate, np.zeros(rows.coef_shape)))[0]
    return [
        f"{n_rows:,} x {width}, {n_classes} classes",
        f"{one_pass / best_time(lambda: float(X.sum()))[0]:.1f}",
        duration(seconds),
        *(duration(each) if each < np.inf else "never gets there" for each in times),
        f"{min(times) / seconds:.1f}x",
        f"{target}x",
        f"{value / best - 1:.0e}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--shrink", type=int, default=1, help="Divide the rows by this.")
    given = parser.parse_args()
    warnings.simplefilter("ignore", sklearn.exceptions.ConvergenceWarning)
    print_table(
        ["Data", "Pass, in reads", "oddsmith", "scikit-learn", "torch", "Ratio", "Target", "Gap"],
        (contest(rows // given.shrink, *rest, given.device) for rows, *rest in PROBLEMS),
    )
