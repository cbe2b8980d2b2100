"""Each way of solving a task, as its users would call it.

An entrant takes the data and the task, does any conversion that it prefers, and returns a function
of the tolerance. That function is what is timed. It returns a (coef, intercept) for every fit.
"""

from fractions import Fraction
from functools import partial

import numpy as np
import scipy.sparse as sp

FOLDS = 5
SCIKIT_LEARNS = (
    *("newton-cholesky", "newton-cg", "lbfgs", "newton-cd-gram", "newton-cd"),
    *("liblinear", "sag", "saga"),
)


def folds(n_rows):
    part = np.arange(n_rows) * FOLDS // n_rows
    return [(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in range(FOLDS)]


def weights(task, n_rows):
    return np.random.default_rng(0).lognormal(size=n_rows) if task.get("is_weighted") else None


def _by_column(X):
    return sp.csc_matrix(X) if sp.issparse(X) else np.asfortranarray(X)


def _estimators(module, X, y, task, **options):
    def fit(**accuracy):
        model = module.LogisticRegression(
            C=task["Cs"][0], l1_ratio=task["l1_ratio"], **options, **accuracy
        ).fit(X, y, sample_weight)
        return [(model.coef_, model.intercept_)]

    def cross_validate(**accuracy):
        model = module.LogisticRegressionCV(
            Cs=task["Cs"],
            l1_ratios=[task["l1_ratio"]],
            cv=splits,
            scoring="neg_log_loss",
            **options,
            **accuracy,
        ).fit(X, y)
        return [(each[:, :-1], each[:, -1]) for fold in model.coefs_paths_[:, 0] for each in fold]

    splits, sample_weight = folds(len(y)), weights(task, len(y))
    return fit if task["kind"] == "fit" else cross_validate


def oddsmith(X, y, task):
    import oddsmith

    def path(**accuracy):
        found = oddsmith.path(X, y, task["l1_ratio"], task["Cs"], **accuracy)
        return list(zip(found.coefs, found.intercepts, strict=True))

    return path if task["kind"] == "path" else _estimators(oddsmith, X, y, task)


def scikit_learn(solver, X, y, task):
    from sklearn import linear_model

    # liblinear penalises the intercept, unless its column is made large.
    options = {"intercept_scaling": 100} if solver == "liblinear" else {}
    return _estimators(linear_model, X, y, task, solver=solver, max_iter=100_000, **options)


def intelex(solver, X, y, task):
    from sklearnex import linear_model

    return _estimators(linear_model, X, y, task, solver=solver, max_iter=100_000)


def glum(X, y, task):
    from glum import GeneralizedLinearRegressor

    X, alpha = _by_column(X), 1 / (task["Cs"][0] * len(y))

    def fit(tol):
        model = GeneralizedLinearRegressor(
            family="binomial", alpha=alpha, l1_ratio=task["l1_ratio"], gradient_tol=tol
        ).fit(X, y)
        return [(model.coef_, model.intercept_)]

    return fit


def skglm(X, y, task):
    from skglm import SparseLogisticRegression

    X, alpha = _by_column(X), 1 / (task["Cs"][0] * len(y))

    def fit(tol):
        model = SparseLogisticRegression(alpha, task["l1_ratio"], tol=tol, max_iter=1000).fit(X, y)
        return [(model.coef_, model.intercept_)]

    return fit


def liblinear(X, y, task):
    from liblinear.liblinearutil import problem, train

    data, method = problem(y, sp.csr_matrix(X, dtype=float)), 6 if task["l1_ratio"] else 0

    def fit(tol):
        model = train(data, f"-s {method} -c {task['Cs'][0]} -e {tol} -B 1 -R -q")
        return [tuple(map(np.array, model.get_decfun(model.get_labels().index(1))))]

    return fit


class _WholeProducts(np.ndarray):
    def __mul__(self, factor):
        return (np.asarray(self) * factor).astype(int)


def adelie(X, y, task):
    import adelie as ad
    from threadpoolctl import threadpool_info

    X, n_classes = _by_column(X.astype(float)), y.max() + 1
    # Its softmax loss is divided by the number of classes.
    scale = len(y) * (n_classes if n_classes > 2 else 1)
    labels = y.astype(float) if n_classes == 2 else np.eye(n_classes)[y]
    # It multiplies these by the number of classes, so fractions put each coefficient in a group.
    groups = None
    if n_classes > 2:
        groups = np.array([Fraction(i, n_classes) for i in range(X.shape[1] * n_classes)])
        groups = groups.view(_WholeProducts)

    def fit(tol):
        threads = min(each["num_threads"] for each in threadpool_info())
        wrap = ad.matrix.sparse if sp.issparse(X) else ad.matrix.dense
        state = ad.grpnet(
            wrap(X, n_threads=threads),
            (ad.glm.binomial if n_classes == 2 else ad.glm.multinomial)(labels),
            alpha=task["l1_ratio"],
            lmda_path=1 / (np.array(task["Cs"]) * scale),
            tol=tol**2,
            irls_tol=tol**2,
            early_exit=False,
            progress_bar=False,
            n_threads=threads,
            groups=groups,
        )
        coefs = [row.toarray().reshape(X.shape[1], -1).T for row in state.betas]
        return list(zip(coefs, state.intercepts, strict=True))

    return fit


ENTRANTS = {
    "oddsmith": oddsmith,
    **{f"scikit-learn {solver}": partial(scikit_learn, solver) for solver in SCIKIT_LEARNS},
    **{f"intelex {solver}": partial(intelex, solver) for solver in ("lbfgs", "newton-cg")},
    "adelie": adelie,
    "glum": glum,
    "skglm": skglm,
    "liblinear": liblinear,
}


def peers_for(task, n_classes, width):
    """Those that can state the task's objective, the likeliest to win first."""
    if task["kind"] == "path":
        return ["adelie"]
    names = [name for name in ENTRANTS if name != "oddsmith"]
    if task["kind"] == "cv":
        names = [name for name in names if name.startswith("scikit-learn")]
    if task["is_weighted"]:
        names = [name for name in names if name.startswith(("scikit-learn", "intelex"))]
    smooth_only = ("newton-cg", "newton-cholesky", "lbfgs", "sag")
    unable = smooth_only if task["l1_ratio"] else ("skglm",)
    unable += ("liblinear", "glum", "skglm") if n_classes > 2 else ()
    # It would spend minutes, or all the memory, on a matrix of columns by columns.
    if width * (n_classes if n_classes > 2 else 1) > 5_000:
        unable += ("newton-cholesky", "newton-cd-gram")
    names = [name for name in names if not name.endswith(unable)]
    slower = "saga" if task["l1_ratio"] else "cholesky" if width > 150 or n_classes > 2 else "sag"
    first = "liblinear" if width > 5_000 else "glum" if task["l1_ratio"] else "intelex lbfgs"
    return sorted(names, key=lambda name: (name != first, slower in name))
