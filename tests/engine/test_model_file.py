import json
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import make_data
from sklearn.model_selection import KFold

import oddsmith
from oddsmith import InputError, LogisticRegression, LogisticRegressionCV
from oddsmith.model.file import schema

SCHEMA = json.loads((Path(__file__).parents[2] / "docs" / "model.schema.json").read_text())


def table(n_classes=2, n_rows=200):
    X, y = make_data(n_rows, 3, n_classes)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": np.where(X[:, 2] > 0, "é", '"x"')})
    frame.loc[::7, ["a", "c"]] = None
    return frame, pd.Series(np.array(["no", "yes", "maybe"])[y], name="answer")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.json"
    LogisticRegression(missing="indicator", standardize=True).fit(*table()).save(path)
    return path


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(missing="indicator", standardize=True, class_weight={"no": 2}),
        LogisticRegression(missing="indicator", C=np.inf, bounds=({"b": -9}, np.inf)),
        LogisticRegressionCV(missing="indicator", Cs=3, l1_ratios=[0, 1], cv=KFold(2)),
    ],
)
@pytest.mark.filterwarnings("ignore::oddsmith.CollinearityWarning")
def test_a_loaded_model_gives_the_same_bits(model, n_classes, tmp_path):
    X, y = table(n_classes)
    model.fit(X, y).save(tmp_path / "m.json")
    loaded = oddsmith.load(tmp_path / "m.json")
    assert type(loaded) is type(model)
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()
    assert (loaded.predict(X) == model.predict(X)).all()
    np.testing.assert_allclose(
        loaded.set_params(**({"cv": model.cv} if hasattr(model, "cv") else {})).fit(X, y).coef_,
        model.coef_,
    )
    jsonschema.validate(json.loads((tmp_path / "m.json").read_text()), SCHEMA)


@pytest.mark.parametrize("spell", [bool, int, float, str])
def test_labels_keep_their_type(spell, tmp_path):
    X, y = make_data(50, 2)
    LogisticRegression().fit(X, y.astype(spell)).save(tmp_path / "m.json")
    assert type(oddsmith.load(tmp_path / "m.json").predict(X).tolist()[0]) is spell


def test_a_class_beyond_64_bits_is_refused(saved, tmp_path):
    (tmp_path / "m.json").write_text(
        json.dumps(json.loads(saved.read_text()) | {"classes": [0, 10**30]})
    )
    with pytest.raises(oddsmith.InputError, match="64 bits"):
        oddsmith.load(tmp_path / "m.json")


def test_the_published_schema_is_current():
    assert schema() == SCHEMA, "Rewrite it with `make schema`."


def test_the_file_does_not_grow_with_the_rows(saved, tmp_path):
    LogisticRegression(missing="indicator", standardize=True).fit(*table(2, 5000)).save(
        tmp_path / "m"
    )
    assert abs((tmp_path / "m").stat().st_size - saved.stat().st_size) < 50


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer release"),
        ({"kind": "os.system"}, "does not know"),
        ({"coef": [[1.0]]}, "must hold 6 numbers"),
        ({"classes": ["no", "no"]}, "different values"),
        ({"format": "other"}, "not a whole oddsmith model file"),
        ({"details": {"arguments": {"C": -1}}}, "'C' parameter"),
        ({"details": {"arguments": {"code": "x"}}}, "arguments are not valid"),
    ],
)
def test_a_bad_file_gets_a_clear_error(saved, tmp_path, change, message):
    (tmp_path / "m.json").write_text(json.dumps(json.loads(saved.read_text()) | change))
    with pytest.raises(InputError, match=message):
        oddsmith.load(tmp_path / "m.json")


@given(st.floats(0, 0.99))
def test_a_truncated_file_is_refused(saved, share):
    text = saved.read_bytes()
    saved.with_name("cut.json").write_bytes(text[: int(share * len(text))])
    with pytest.raises(InputError, match="not a whole oddsmith model file"):
        oddsmith.load(saved.with_name("cut.json"))
