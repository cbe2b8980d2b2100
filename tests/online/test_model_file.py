import base64
import json

import jsonschema
import numpy as np
import pytest

import oddsmith
from oddsmith.encoding.encoder import Encoder
from oddsmith.model.file import read_model, schema, write_model
from oddsmith.model.model import Model


@pytest.mark.parametrize("n_used", [0, 30, 150_000])
def test_mostly_zero_rows_are_written_sparsely(tmp_path, n_used):
    rng, coef = np.random.default_rng(0), np.zeros((3, 2_000_000))
    coef[1, rng.choice(2_000_000, n_used, replace=False)] = rng.normal(size=n_used)
    write_model(tmp_path / "m.json", Model(Encoder(2_000_000), np.arange(3), coef, np.zeros(3)))
    assert (tmp_path / "m.json").stat().st_size < 1000 + 50 * n_used
    assert np.array_equal(read_model(tmp_path / "m.json").model.coef, coef)
    jsonschema.validate(json.loads((tmp_path / "m.json").read_text()), schema())


def packed(*numbers, kind="<f8"):
    return base64.b64encode(np.array(numbers, kind).tobytes()).decode()


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("coef.0", {"features": [1, 1], "values": [1, 2]}),
        ("coef.0", {"features": [1024], "values": [1]}),
        ("coef.0", {"features": [1], "values": []}),
        ("coef.0", {"features": [1], "values": packed(np.nan)}),
        ("coef.0", {"features": "AA==", "values": [1]}),
        ("encoder", {"width": 2**31 - 2}),
        ("encoder.terms.0.bits", 40),
        ("encoder.terms.0.crosses", [["ad", "nothing"]]),
        ("details.state.touched", packed(2**31, kind="<u4")),
        ("details.state.z", packed(1.0)),
        ("details.state.scales", packed(5000, 2.0)),
        ("details.state.scales", packed(5, np.inf)),
        ("details.settings.beta", 0),
        ("details.arguments", {"nothing": 1}),
        ("details.names", [[2**40, "x"]]),
        ("details", {}),
    ],
)
def test_damage_is_refused(X, y, tmp_path, place, value):
    oddsmith.OnlineLogisticRegression(bits=10).fit(X[:20], y[:20]).save(tmp_path / "m.json")
    inner = saved = json.loads((tmp_path / "m.json").read_text())
    *parents, last = (int(key) if key.isdigit() else key for key in place.split("."))
    for key in parents:
        inner = inner[key]
    inner[last] = value
    (tmp_path / "m.json").write_text(json.dumps(saved))
    with pytest.raises(oddsmith.InputError, match="not a whole oddsmith model file"):
        oddsmith.load(tmp_path / "m.json")
