"""Inputs on which other tools go wrong. Each is tried at a size for each of the two engines."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from oracle import duality_gap, loss_gradient, make_data, objective, ridge_gap, ridge_optimum
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from oddsmith import CollinearityWarning, InputError, LogisticRegression, SeparationWarning

both_sizes = pytest.mark.parametrize("n_rows", [300, 30_000])
both_kinds = pytest.mark.parametrize("n_classes", [2, 3])
UNITS = {
    "timestamp": lambda X: X * [3e7, 1, 1, 1, 1, 1] + [1.7e9, 0, 0, 0, 0, 0],
    "near 1e4": lambda X: X + 1e4,
    "1e-8 to 1e8": lambda X: X * [1e-8, 1e-4, 1, 1e2, 1e4, 1e8],
    "income and ratio": lambda X: np.exp(X / 2) * [5e4, 0.1, 1, 1, 1, 1],
    "start and end": lambda X: np.column_stack(
        [X[:, :1] * 3e7 + [0, 500] * X[:, :2] + 1.7e9, X[:, 2:]]
    ),
    "constant, zero and copied": lambda X: np.column_stack(
        [X, X[:, 0], 0 * X[:, 0], 0 * X[:, 0] + 7]
    ),
}


@both_sizes
@both_kinds
@pytest.mark.parametrize("units", UNITS)
def test_units_do_not_matter(units, n_rows, n_classes):
    X, y = make_data(n_rows, 6, n_classes)
    X = UNITS[units](X)
    assert ridge_gap(LogisticRegression().fit(X, y), X, y) < 1e-8


def test_a_timestamp_among_sparse_columns():
    X, y = make_data(20_000, 6)
    X = UNITS["timestamp"](X * (np.abs(X) > [0, 1, 1, 1, 1, 1]))
    assert ridge_gap(LogisticRegression().fit(sp.csr_array(X), y), X, y) < 1e-8


def test_near_copies_among_many_columns_are_told_apart():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 400))
    y = (rng.random(3000) < expit(X[:, 1])).astype(int)
    X[:, :2] = X[:, :1] * 3e7 + [0, 500] * X[:, :2]
    assert ridge_gap(LogisticRegression(C=0.001).fit(X, y), X, y, 0.001) < 1e-8


@both_sizes
@both_kinds
def test_float32_with_a_year(n_rows, n_classes):
    X, y = make_data(n_rows, 6, n_classes)
    X[:, 0] = (2015 + 4 * X[:, 0]).round()
    X = X.astype(np.float32)
    assert ridge_gap(LogisticRegression().fit(X, y), X, y) < 1e-7


def test_five_events_in_ten_thousand():
    X, _ = make_data(10_000, 20)
    y = np.zeros(10_000, int)
    y[[5, 700, 701, 4000, 9999]] = 1
    model = LogisticRegression().fit(X, y)
    assert ridge_gap(model, X, y) < 1e-8
    np.testing.assert_allclose(model.coef_, ridge_optimum(X, y)[0], atol=0.01)


@pytest.mark.parametrize("C", [1, np.inf])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_a_flag_in_three_rows_of_half_a_million(C, storage):
    X, y = make_data(500_000, 3)
    rows = [17, 250_001, 499_998]
    X[:, 2], y[rows] = 0, [1, 1, 0]
    X[rows, 2] = 1
    model = LogisticRegression(C=C).fit(storage(X), y)
    np.testing.assert_allclose(model.coef_, ridge_optimum(X, y, C)[0], atol=0.01)


@pytest.mark.parametrize("order", ["label", "time", "pattern"])
def test_row_order_changes_neither_the_fit_nor_the_work(order):
    X, y = make_data(64_000, 8)
    shuffled = LogisticRegression().fit(X, y)
    rows = np.argsort(X[:, 0] if order == "time" else y, kind="stable")
    rows = rows.reshape(16, -1).T.ravel() if order == "pattern" else rows
    model = LogisticRegression().fit(X[rows], y[rows])
    assert ridge_gap(model, X, y) < 1e-8
    assert model.n_iter_ <= shuffled.n_iter_ + 2


@both_sizes
@pytest.mark.parametrize("size", [1e-12, 1e12])
def test_extreme_weights(size, n_rows):
    X, y = make_data(n_rows, 6)
    weights = size * np.random.default_rng(1).exponential(size=n_rows)
    assert ridge_gap(LogisticRegression().fit(X, y, weights), X, y, weights=weights) < 1e-8


@both_sizes
def test_weights_that_span_many_powers_of_ten(n_rows):
    X, y = make_data(n_rows, 6)
    weights = np.ones(n_rows)
    weights[:20], weights[20:60] = 1e9, 1e-12
    assert ridge_gap(LogisticRegression().fit(X, y, weights), X, y, weights=weights) < 1e-8


@both_sizes
@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (np.nan, "NaN at row 7, column 'x2'"),
        (-np.inf, "-inf at row 7, column 'x2'"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"standardize": True}, {"C": np.inf}, {"l1_ratio": 1}])
def test_a_bad_cell_is_named(cell, message, options, n_rows):
    X, y = make_data(n_rows, 6)
    X[7, 2] = cell
    for stored in X, sp.csr_array(X):
        with pytest.raises(InputError, match=message):
            LogisticRegression(**options).fit(stored, y)


@both_sizes
def test_a_value_too_large_to_square_is_named(n_rows):
    X, y = make_data(n_rows, 6)
    X[7:9, 2], y[7:9] = 1e200, [0, 1]
    with pytest.raises(InputError, match=r"1e\+200 at row 7, column 'x2'"):
        LogisticRegression().fit(X, y)


def test_a_bad_cell_is_named_among_mostly_empty_columns():
    X = sp.csr_array(([1.0, np.nan, 2.0], ([0, 1, 2], [5, 700_000, 9])), (4, 10**6))
    with pytest.raises(InputError, match="row 1, column 'x700000'"):
        LogisticRegression().fit(X, [0, 1, 0, 1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sample_weight": [1, -1, 1, 1]}, "negative at row 1"),
        ({"sample_weight": [1, 1, np.inf, 1]}, "infinite at row 2"),
        ({"sample_weight": [1, 0, 1, 0]}, "only one class with a weight above zero"),
        ({"y": [1, 1, 1, 1]}, "only one class"),
        ({"y": [0, 1, np.nan, 1]}, "missing value .* at row 2"),
        ({"y": [0, 1]}, "4 rows, but y has 2"),
        ({"X": np.empty((0, 2)), "y": []}, "0 rows"),
        ({"offset": [0, 0, 0]}, "offset has shape"),
    ],
)
def test_bad_rows_are_named(change, message):
    with pytest.raises(InputError, match=message):
        LogisticRegression().fit(**{"X": np.eye(4), "y": [0, 1, 0, 1]} | change)


@both_sizes
@pytest.mark.parametrize("size", [1e6, 1e100])
@pytest.mark.parametrize("agrees", [True, False])
def test_one_huge_value(size, agrees, n_rows):
    """Either the others' fit already explains that row, or it forces its column to nearly zero."""
    X, y = make_data(n_rows, 6)
    coef, intercept = ridge_optimum(X[1:], y[1:])
    column = np.abs(coef).argmax()
    X[0, column], y[0] = size, (coef[0, column] > 0) == agrees
    if not agrees:
        coef, intercept = ridge_optimum(X[1:] * (np.arange(6) != column), y[1:])
    model = LogisticRegression().fit(X, y)
    best = objective(X[1:], y[1:], coef, intercept)
    slack = 1e-8 if agrees or size > 1e6 else 1e-4
    assert objective(X, y, model.coef_, model.intercept_) < best * (1 + slack)


@both_sizes
@both_kinds
def test_complete_separation_names_the_column(n_rows, n_classes):
    X, _ = make_data(n_rows, 5)
    y = np.digitize(X[:, 3], [0, 1][: n_classes - 1])
    X[:, 3] += y
    with pytest.warns(SeparationWarning, match="separation: 'x3' can.*penalty.*Firth"):
        model = LogisticRegression(C=np.inf).fit(X, y)
    assert model.score(X, y) == 1


@both_sizes
def test_quasi_separation_names_the_level_and_fits_the_rest(n_rows):
    X, y = make_data(n_rows, 5)
    ward = np.where(np.arange(n_rows) < 290, "a", "b").astype(object)
    ward[10:14], y[10:14] = "c", 1
    frame = pd.DataFrame(X).add_prefix("x").assign(ward=ward)
    with pytest.warns(SeparationWarning, match="separation: 'ward=c' can .* 4 rows"):
        model = LogisticRegression(C=np.inf).fit(frame, y)
    rest = np.column_stack([X, ward == "b"])[ward != "c"]
    expected = ridge_optimum(rest, y[ward != "c"], np.inf)[0]
    np.testing.assert_allclose(model.coef_[:, :6], expected, atol=1e-3)


def test_separation_among_many_classes_names_the_column():
    X, _ = make_data(900, 25)
    y = np.arange(900) % 22
    X[:, 3] = y + X[:, 3] / 100
    with pytest.warns(SeparationWarning, match="separation: 'x3' can"):
        assert LogisticRegression(C=np.inf).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 16, 46, 337])
@pytest.mark.parametrize("shape", ["flags", "heavy tails"])
def test_many_classes_of_which_some_have_one_row(shape, seed):
    """With flags, the last three seeds can make a fit look finished far from its optimum."""
    rng = np.random.default_rng(seed)
    y = np.r_[np.arange(12), rng.choice(12, 800, p=rng.dirichlet(np.full(12, 0.3)))]
    X = rng.normal(size=(len(y), 14)) + rng.normal(size=(len(y), 1)) + rng.normal(size=(12, 14))[y]
    X = 1.0 * (rng.uniform(0, 4, 14) < X) if shape == "flags" else np.exp(X)
    weights = rng.lognormal(0, 1.5, len(y))
    assert ridge_gap(LogisticRegression(C=30).fit(X, y, weights), X, y, 30, weights) < 1e-8


def test_a_strong_but_finite_fit_is_not_called_separated():
    X, y = make_data(2000, 3, strength=60)
    assert ridge_gap(LogisticRegression(C=np.inf).fit(X, y), X, y, np.inf) < 1e-8


def test_separation_among_too_many_columns_to_examine():
    X = sp.random_array((2000, 20_000), density=1e-3, format="csr", rng=np.random.default_rng(0))
    X, y = sp.vstack([X, X[:10]]), np.r_[np.arange(2000) % 2, np.arange(1, 11) % 2]
    with pytest.warns(SeparationWarning, match="separation"):
        assert LogisticRegression(C=np.inf).fit(X, y).score(X, y) > 0.99


@both_sizes
@both_kinds
def test_collinear_columns_are_named_without_a_penalty(n_rows, n_classes):
    X, y = make_data(n_rows, 4, n_classes)
    more = np.column_stack([X, X[:, 0] - 2 * X[:, 1] + 5, np.full(n_rows, 3.0)])
    with pytest.warns(CollinearityWarning, match="'x4' and 'x5'"):
        model = LogisticRegression(C=np.inf).fit(more, y)
    assert not model.coef_[:, 4:].any()
    best = objective(X, y, *ridge_optimum(X, y, np.inf), np.inf)
    assert objective(more, y, model.coef_, model.intercept_, np.inf) < best * (1 + 1e-8)


def _unsorted(X):
    X = sp.csr_array(X[:, ::-1])
    return sp.csr_array((X.data, X.shape[1] - 1 - X.indices, X.indptr), X.shape)


def _repeated(X):
    X = sp.csr_array(X)
    return sp.csr_array((X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr), X.shape)


def _long_indices(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def _read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


STORAGES = [
    *(sp.csr_matrix, sp.csc_array, sp.coo_array, _unsorted, _repeated, _long_indices, _read_only),
    *(np.asfortranarray, lambda X: X.repeat(2, axis=1)[:, ::2], lambda X: X.astype(np.int64)),
    *(np.ndarray.tolist, pd.DataFrame, pl.DataFrame, lambda X: pl.DataFrame(X).to_arrow()),
]


@both_sizes
@pytest.mark.parametrize("store", STORAGES)
def test_storage_changes_nothing_and_is_left_alone(store, n_rows):
    X, y = make_data(n_rows, 6)
    X = np.trunc(X)
    stored = store(X)
    parts = (
        [getattr(stored, name, None) for name in ("data", "indices")] if sp.issparse(stored) else []
    )
    before = [np.copy(part) for part in parts]
    model = LogisticRegression().fit(stored, y)
    assert ridge_gap(model, X, y) < 1e-8
    np.testing.assert_allclose(
        model.decision_function(stored), X @ model.coef_[0] + model.intercept_, atol=1e-12
    )
    assert all(map(np.array_equal, parts, before, strict=False))


@both_sizes
def test_boolean_and_memory_mapped_arrays(n_rows, tmp_path):
    X, y = make_data(n_rows, 6)
    np.save(tmp_path / "X.npy", X)
    for stored in X > 0, np.load(tmp_path / "X.npy", mmap_mode="r"):
        assert ridge_gap(LogisticRegression().fit(stored, y), stored, y) < 1e-8


def test_a_malformed_sparse_matrix_is_refused():
    X = sp.csr_array(np.eye(4))
    X.indices[2] = 9
    with pytest.raises(InputError, match="outside 0 to 3"):
        LogisticRegression().fit(X, [0, 1, 0, 1])


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_five_million_sparse_columns(l1_ratio, peak_memory):
    rng = np.random.default_rng(0)
    columns = (rng.zipf(1.3, 100_000) * 7919) % 5_000_000
    X = sp.csr_array((rng.random(100_000), columns, np.arange(0, 100_001, 20)), (5000, 5_000_000))
    y = rng.random(5000) < expit(X @ rng.normal(size=X.shape[1]))
    model = LogisticRegression(l1_ratio=l1_ratio, tol=1e-7).fit(X, y)
    assert duality_gap(X, y.astype(int), model, 1, l1_ratio) < 1e-6
    assert peak_memory(lambda: model.fit(X, y)) < 4 * 8 * X.shape[1]


@pytest.mark.parametrize("options", [{}, {"order": "F"}, {"dtype": np.float32}])
def test_a_large_array_is_not_copied(options, peak_memory):
    X, y = make_data(100_000, 100)
    X = np.array(X, **options)
    LogisticRegression().fit(X[:5000].copy(order="K"), y[:5000])
    assert peak_memory(lambda: LogisticRegression().fit(X, y)) < X.nbytes / 3


LABELS = {
    "bool": lambda y: y == 1,
    "nullable bool": lambda y: pd.Series(y == 1, dtype="boolean"),
    "text": lambda y: np.array(["no", "yes"])[y],
    "signs": lambda y: 2 * y - 1,
    "category": lambda y: pd.Series(pd.Categorical.from_codes(1 - y, ["yes", "no", "unused"])),
    "polars": lambda y: pl.Series(np.array(["no", "yes"])[y]),
    "floats in a list": lambda y: (y * 1.0).tolist(),
}


@pytest.mark.parametrize("spell", LABELS)
def test_labels_in_any_spelling(spell):
    X, y = make_data(200, 3)
    model = LogisticRegression().fit(X, LABELS[spell](y))
    assert ridge_gap(model, X, y) < 1e-13
    assert model.classes_.tolist() == sorted(set(LABELS[spell](y)))


@pytest.mark.parametrize("key", [1, "1", 1.0])
def test_class_weight_keys_in_any_spelling(key):
    X, y = make_data(200, 3)
    for labels in y, y.astype(str):
        model = LogisticRegression(class_weight={key: 5}).fit(X, labels)
        assert ridge_gap(model, X, y, weights=1 + 4.0 * y) < 1e-13


def test_balancing_ignores_a_class_of_no_weight():
    X, y = make_data(300, 3, 3)
    model = LogisticRegression(class_weight="balanced").fit(X, y, sample_weight=y != 2)
    X, y = X[y != 2], y[y != 2]
    assert model.classes_.tolist() == [0, 1]
    assert ridge_gap(model, X, y, weights=(len(y) / 2 / np.bincount(y))[y]) < 1e-13


def test_running_out_of_iterations_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert LogisticRegression(max_iter=2).fit(*make_data(200, 3)).n_iter_ == 2


@both_kinds
@pytest.mark.parametrize("scales", [1.0, np.geomspace(1e-8, 1e8, 150)])
def test_far_more_columns_than_rows(n_classes, scales):
    X, y = make_data(40, 150, n_classes)
    X = X * scales
    C = 1e-12 if np.ndim(scales) else 1.0
    assert ridge_gap(LogisticRegression(C=C).fit(X, y), X, y, C) < 1e-8


@pytest.mark.parametrize("C", [0.01, 1, 100])
def test_one_hot_fields_with_many_levels(C):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {f"f{width}": rng.zipf(1.2, 20_000) % width for width in (3, 40, 900, 9000)}
    )
    X = sp.csr_array(
        pd.get_dummies(frame.astype("category"), sparse=True).sparse.to_coo(), dtype=float
    )
    y = (rng.random(20_000) < expit(X @ rng.normal(size=X.shape[1]) / 2)).astype(int)
    tight = LogisticRegression(C=C, tol=1e-8).fit(X, y)
    assert duality_gap(X, y, tight, C, 0) < 1e-10
    best = objective(X, y, tight.coef_, tight.intercept_, C)
    for model in (
        LogisticRegression(C=C).fit(X, y),
        LogisticRegression(C=C, categorical=list(frame)).fit(frame, y),
    ):
        assert objective(X, y, model.coef_, model.intercept_, C) < best * (1 + 1e-8)


def test_many_correlated_columns_among_few_rows():
    X, y = make_data(900, 420)
    X[:, 0], X[:, 1], X[:, 2] = 7.0, X[:, 3], 1e9 + 1e5 * X[:, 2]
    assert ridge_gap(LogisticRegression().fit(X, y), X, y) < 1e-8


@pytest.mark.parametrize(
    ("n_rows", "width", "order", "n_classes"),
    [(15_001, 7, "C", 3), (6_001, 30, "F", 5), (6_001, 21, "F", 17), (1_200, 500, "C", 3)],
)
def test_each_shape_of_softmax(n_rows, width, order, n_classes):
    X, y = make_data(n_rows, width, n_classes)
    model = LogisticRegression(tol=1e-6).fit(np.asarray(X, order=order), y)
    slopes, intercepts = loss_gradient(X, y, model.coef_, model.intercept_)
    assert max(np.abs(slopes + model.coef_).max(), np.abs(intercepts).max()) < 1e-6 * n_rows


@pytest.mark.parametrize("n_classes", [2, 3, 4])
def test_a_lasso_among_columns_that_are_nearly_alike(n_classes):
    X, y = make_data(300, 25, n_classes)
    X += 100
    model = LogisticRegression(l1_ratio=1, fit_intercept=False, max_iter=60).fit(X, y)
    slopes = loss_gradient(X, y, model.coef_, 0.0)[0]
    is_used = model.coef_ != 0
    assert np.abs(slopes + np.sign(model.coef_))[is_used].max() < 1e-3
    assert np.abs(slopes[~is_used]).max(initial=0) < 1 + 1e-3
    assert n_classes == 2 or not is_used.all(axis=0).any()
