"""The array-API path, on every library and device that is present. `make gpu` runs it on a GPU."""

import sys
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pytest
from oracle import duality_gap, make_data, objective, ridge_gap
from scipy.special import expit, log_softmax

import oddsmith
from oddsmith import LogisticRegression, LogisticRegressionCV
from oddsmith.errors import InputError, SeparationWarning
from oddsmith.rows import device_matrix
from oddsmith.rows.devices import is_on_device, to_host


@pytest.fixture(params=["array_api_strict", "torch", "torch:cuda", "cupy"])
def send(request, monkeypatch):
    """Moves a NumPy array to the library's device."""
    name, _, device = request.param.partition(":")
    if not find_spec(name):
        pytest.skip(f"{name} is not installed")
    library = import_module(name)
    if device and not library.cuda.is_available():
        pytest.skip("there is no GPU")
    monkeypatch.setattr(device_matrix, "CHUNK_NUMBERS", 50_000)
    # This device refuses to become a NumPy array unasked, as a GPU does.
    where = library.Device("device1") if name == "array_api_strict" else device
    return lambda array: library.asarray(array, **({"device": where} if where else {}))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n_rows", "n_classes"), [(300, 2), (40_000, 2), (4_000, 4)])
def test_ridge_reaches_the_optimum(send, dtype, n_rows, n_classes):
    X, y = make_data(n_rows, 12, n_classes)
    X[:, 0] += 2020
    X = X.astype(dtype)
    model = LogisticRegression().fit(send(X), send(y))
    assert ridge_gap(model, X, y) < 1e-8


def test_weights_and_offsets(send):
    X, y = make_data(9000, 6)
    weights, offset = np.arange(9000) % 3 * 1.0, np.sin(np.arange(9000))
    model = LogisticRegression().fit(send(X), send(y), send(weights), send(offset))
    assert ridge_gap(model, X, y, 1.0, weights, offset) < 1e-8


@pytest.mark.parametrize("shape", [(20_000, 20), (100, 900)])
@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_tall_and_wide_penalised_fits_close_the_duality_gap(send, shape, l1_ratio):
    X, y = make_data(*shape)
    model = LogisticRegression(C=0.1, l1_ratio=l1_ratio, tol=1e-7).fit(send(X), send(y))
    assert duality_gap(X, y, model, 0.1, l1_ratio) < 1e-5


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_multinomial_lasso_matches_memory(send, dtype):
    X, y = make_data(2000, 10, 3, strength=6)
    X = X.astype(dtype)
    fits = [LogisticRegression(C=0.05, l1_ratio=1).fit(each, y) for each in (send(X), X)]
    there, here = (objective(X, y, fit.coef_, fit.intercept_, 0.05, 1.0) for fit in fits)
    assert there == pytest.approx(here, rel=1e-8)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_nothing_with_a_value_for_each_row_leaves_the_device(send, monkeypatch, n_classes):
    X, y = make_data(30_000, 6, n_classes, strength=8)
    X[:-20, 0] = 0.0
    weights, offset = 1 + np.arange(30_000) % 3, None if n_classes > 2 else np.cos(X[:, 1])
    fetched = []

    def counting(values):
        if is_on_device(values):
            fetched.append(to_host(values).size)
        return to_host(values)

    for name, module in list(sys.modules.items()):
        if name.startswith("oddsmith.") and hasattr(module, "to_host"):
            monkeypatch.setattr(module, "to_host", counting)
    model = LogisticRegression(class_weight={0: 2})
    model.fit(send(X), send(y), send(weights), offset if offset is None else send(offset))
    assert 0 < max(fetched) < 100
    assert ridge_gap(model, X, y, 1.0, weights * np.where(y, 1, 2), offset) < 1e-8


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32])
def test_labels_keep_their_type(send, dtype):
    X, y = make_data(200, 3)
    model = LogisticRegression().fit(send(X), send(y.astype(dtype)))
    assert model.classes_.dtype == dtype and ridge_gap(model, X, y) < 1e-8


def test_faulty_targets_are_named(send):
    X, y = make_data(200, 3)
    spoiled = np.arange(200) == 7
    for message, labels, weights in [
        ("NaN.* at row 7", np.where(spoiled, np.nan, y), np.ones(200)),
        ("0.5 at row 7", np.where(spoiled, 0.5, y), np.ones(200)),
        ("negative at row 7", y, np.where(spoiled, -1.0, 1.0)),
        ("only one class", y, y * 1.0),
        ("but y has 199", y[1:], np.ones(200)),
    ]:
        with pytest.raises(InputError, match=message):
            LogisticRegression().fit(send(X), send(labels), send(weights))


def test_broad_data_with_rare_classes(send):
    X, y = make_data(3000, 450, 5, strength=5)
    y[(y == 4) & (np.arange(3000) % 20 > 0)] = 0
    there, here = (LogisticRegression(C=0.1).fit(*each) for each in [(send(X), send(y)), (X, y)])
    values = [objective(X, y, fit.coef_, fit.intercept_, 0.1) for fit in (there, here)]
    assert values[0] == pytest.approx(values[1], rel=1e-8)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_predictions_stay_in_the_library(send, n_classes):
    X, y = make_data(500, 5, n_classes)
    model = LogisticRegression().fit(send(X), send(10 * y))
    X[0] *= 1e4
    there = send(X)
    scores = X @ model.coef_.T + model.intercept_
    logs = log_softmax(np.hstack([0 * scores, scores]) if n_classes == 2 else scores, axis=1)
    expected = {
        "decision_function": scores.squeeze(),
        "predict_log_proba": logs,
        "predict_proba": np.exp(logs),
        "predict": 10 * logs.argmax(axis=1),
    }
    for method, values in expected.items():
        found = getattr(model, method)(there)
        assert type(found) is type(there) and found.device == there.device
        np.testing.assert_allclose(to_host(found), values, rtol=1e-9, atol=1e-14)
    assert model.score(there, send(10 * y)) == np.mean(logs.argmax(axis=1) == y)
    single = send(X.astype(np.float32))
    assert model.predict_proba(single).dtype == single.dtype


def test_text_labels_and_a_threshold(send):
    X, y = make_data(400, 3)
    model = LogisticRegression().fit(send(X), np.array(["no", "yes"])[y])
    oddsmith.set_threshold(model, 0.8)
    chances = expit(X @ model.coef_[0] + model.intercept_)
    assert model.predict(send(X)).tolist() == np.where(chances > 0.8, "yes", "no").tolist()


@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_cross_validation_matches_memory(send, scoring):
    X, y = make_data(600, 5)
    search = LogisticRegressionCV(Cs=3, cv=3, scoring=scoring)
    there = search.fit(send(X), send(y)).scores_
    np.testing.assert_allclose(there, search.fit(X, y).scores_, rtol=1e-6)


def test_faults_are_named(send):
    X, y = make_data(20_000, 4)
    with pytest.warns(SeparationWarning, match="'x1'"):
        LogisticRegression(C=np.inf).fit(send(X[:200]), X[:200, 1] > 0)
    with pytest.raises(InputError, match="plain numbers"):
        LogisticRegression(missing="indicator").fit(send(X), y)
    model = LogisticRegression().fit(send(X), y)
    X[17_000, 2] = np.nan
    for use in model.predict, lambda X: model.fit(X, y):
        with pytest.raises(InputError, match="NaN at row 17000, column 'x2'"):
            use(send(X))


def test_half_precision_embeddings_that_carry_a_graph():
    torch = pytest.importorskip("torch")
    X, y = make_data(3000, 8, 3)
    embeddings = torch.tensor(X, requires_grad=True).to(torch.bfloat16)
    model = LogisticRegression().fit(embeddings, torch.tensor(y))
    assert ridge_gap(model, embeddings.detach().double().numpy(), y) < 1e-8
