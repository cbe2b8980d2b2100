"""Right answers from mathematics, in plain NumPy, sharing no code with the package."""

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, logsumexp, softmax


def dense(X):
    return np.asarray(X.toarray() if sp.issparse(X) else X, np.float64)


def make_data(n_rows, width, n_classes=2, seed=0, strength=1.5):
    """Correlated columns, and labels drawn from a true model."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, width)) + rng.normal(size=(n_rows, 1))
    scores = X @ rng.normal(size=(width, n_classes))
    scores *= strength / scores.std()
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:n_classes] = np.arange(n_classes)
    return X, y


def _scores(X, coef, intercept, offset):
    scores = (
        X @ coef.T + intercept + (0 if offset is None else np.reshape(offset, (X.shape[0], -1)))
    )
    return np.hstack([0 * scores, scores]) if len(coef) == 1 else scores


def objective(X, y, coef, intercept, C=1.0, l1_ratio=0.0, weights=None, offset=None, factors=1.0):
    scores = _scores(X, coef, intercept, offset)
    losses = logsumexp(scores - scores[np.arange(len(y)), y][:, None], axis=1)
    penalty = factors * (l1_ratio * np.abs(coef) + (1 - l1_ratio) / 2 * coef**2)
    return (losses if weights is None else weights * losses).sum() + penalty.sum() / C


def loss_gradient(X, y, coef, intercept, weights=None, offset=None):
    """In the slopes, and in the intercepts."""
    residuals = softmax(_scores(X, coef, intercept, offset), axis=1)
    residuals[np.arange(len(y)), y] -= 1
    residuals = residuals[:, -len(coef) :] * (1 if weights is None else weights[:, None])
    return (X.T @ residuals).T, residuals.sum(axis=0)


def ridge_optimum(X, y, C=1.0, weights=None, offset=None):
    """Damped Newton on standardised columns, with the penalty moved to match."""
    X, n_classes = dense(X), y.max() + 1
    weights = np.ones(len(y)) if weights is None else weights
    means, spreads = X.mean(axis=0), np.where(X.std(axis=0) > 0, X.std(axis=0), 1.0)
    Z = np.column_stack([(X - means) / spreads, np.ones(len(y))])
    ridge = np.append(1 / spreads**2 / C, 0.0)
    w = np.zeros((1 if n_classes == 2 else n_classes, Z.shape[1]))

    def value(w):
        return objective(Z, y, w, 0, 1.0, 0.0, weights, offset, ridge)

    for _ in range(200):
        gradient = loss_gradient(Z, y, w, 0, weights, offset)[0] + ridge * w
        scores = _scores(Z, w, 0, offset)
        if len(w) == 1:
            hessian = (Z.T * (weights * expit(scores[:, 1]) * expit(-scores[:, 1]))) @ Z
        else:
            p, classes = softmax(scores, axis=1), range(n_classes)
            blocks = [[weights * p[:, k] * ((k == m) - p[:, m]) for m in classes] for k in classes]
            hessian = np.block([[(Z.T * each) @ Z for each in row] for row in blocks])
        hessian += np.diag(np.tile(ridge, len(w)))
        sizes = np.sqrt(hessian.diagonal()) + 1e-300
        scaled = hessian / sizes / sizes[:, None]
        step = np.linalg.lstsq(scaled, gradient.ravel() / sizes, rcond=1e-14)[0] / sizes
        step, before = step.reshape(w.shape), value(w)
        if np.vdot(step, gradient) < 1e-15 * before:
            w = w - step
            break
        w = w - step * next(t for t in 0.5 ** np.arange(99) if value(w - t * step) <= before)
    coef = w[:, :-1] / spreads
    return coef, w[:, -1] - coef @ means


def ridge_gap(model, X, y, C=1.0, weights=None, offset=None):
    """How far above the optimum a fit's objective is, relative to it."""
    X = dense(X)
    ours = objective(X, y, model.coef_, model.intercept_, C, 0.0, weights, offset)
    return (
        ours / objective(X, y, *ridge_optimum(X, y, C, weights, offset), C, 0, weights, offset) - 1
    )


def duality_gap(X, y, model, C, l1_ratio):
    """A proof, for two classes, that the objective is within this share of the optimum."""
    coef, intercept = model.coef_, model.intercept_
    scores = X @ coef[0] + intercept[0]
    for _ in range(3):  # The dual asks that the residuals sum to zero.
        scores -= (expit(scores) - y).sum() / (expit(scores) * expit(-scores)).sum()
    residuals = expit(scores) - y
    pull, l1, l2 = np.abs(X.T @ residuals), l1_ratio / C, (1 - l1_ratio) / C
    if not l2:
        residuals, pull = residuals * min(1, l1 / pull.max()), 0 * pull
    chances = np.abs(residuals).clip(1e-300, 1 - 1e-16)
    entropy = -(chances * np.log(chances) + (1 - chances) * np.log1p(-chances)).sum()
    dual = entropy - (np.square(np.maximum(pull - l1, 0)).sum() / 2 / l2 if l2 else 0)
    return 1 - dual / objective(X, y, coef, intercept, C, l1_ratio)
