import datetime
import struct
import zlib

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddsmith import InputError, OnlineLogisticRegression
from oddsmith.encoding.columns import columns_of
from oddsmith.encoding.hashed_learning import learn_hashed_encoder
from oddsmith.encoding.hashing import number_features, slot, text_key


def documented_slot(key, bits=22):
    return key * 0x9E3779B1 % 2**32 >> (32 - bits)


def documented_pair(first, second):
    return (first * 0x85EBCA6B + second) % 2**32


def hashed(frame, **options):
    sparse = learn_hashed_encoder(columns_of(frame), 22, **options).encode(frame).matrix.sparse
    return list(zip(sparse.columns.tolist(), sparse.values.tolist(), strict=True))


def test_the_hash_is_as_documented():
    assert text_key("123456789") == 0xCBF43926  # CRC-32's published check value.
    site, views = zlib.crc32("site=café".encode()), zlib.crc32(b"views")
    octave = documented_pair(views, struct.unpack(">H", struct.pack(">d", 7.0)[:2])[0] >> 4)
    plain = [(site, 1), (views, 3), (octave, 1)]
    crosses = [(documented_pair(site, views), 3), (documented_pair(site, octave), 1)]
    found = hashed(pl.DataFrame({"views": [7], "site": ["café"]}), interactions="views:site")
    assert found == [(documented_slot(key), value) for key, value in plain + crosses]


@pytest.mark.parametrize("library", [pl.DataFrame, pd.DataFrame, pa.table])
@pytest.mark.parametrize("value", [42, 42.0, "42", " 42 ", "42.0"])
def test_a_category_hashes_alike_however_it_arrives(library, value):
    found = hashed(library({"ad": [value, None]}), categorical=["ad"])
    assert found == [(documented_slot(zlib.crc32(b"ad=42")), 1)]


def test_long_identifiers_keep_every_digit():
    found = hashed(pd.DataFrame({"ad": [2**62 + 1], "x": [0.5]}), categorical=["ad"])
    assert found[0][0] == documented_slot(zlib.crc32(b"ad=4611686018427387905"))


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=30))
def test_numbers_hash_alike_singly_and_in_columns(numbers):
    numbers += [0.0, -0.0, 1.0, -1.0, 1 / 16, 0.06, 5e-324, 2.0, 1.7e308]
    singly = [each for number in numbers for each in number_features(text_key("x"), number)]
    assert hashed(pl.DataFrame({"x": numbers})) == [(slot(key, 22), x) for key, x in singly]


def test_the_collision_rate_is_near_the_true_one():
    names = [f"user{number}" for number in range(5_000)]
    frame = pl.DataFrame({"user": names})
    model = OnlineLogisticRegression(bits=14).fit(frame, np.arange(5_000) % 2)
    slots = [documented_slot(zlib.crc32(f"user={name}".encode()), 14) for name in names]
    shared = np.mean(np.bincount(slots)[slots] > 1)
    assert shared == pytest.approx(1 - np.exp(-5_000 / 2**14), abs=0.03)
    assert model.collision_rate_ == pytest.approx(shared, abs=0.03)


def test_frames_and_dicts_give_the_same_bits(X, y):
    X = X.with_columns(
        day=pl.lit(datetime.date(2024, 3, 1)) + pl.duration(days=pl.col("views") % 9)
    )
    forms = X, X.to_pandas(), X.to_arrow(), X.to_dicts(), X[:, ::-1], X.to_dict(as_series=False)
    first, *others = (OnlineLogisticRegression(14, ["site:price"]).fit(each, y) for each in forms)
    for model in others:
        np.testing.assert_array_equal(model.coef_, first.coef_)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"bits": 29}, "bits must be"),
        ({"bits": 2.5}, "bits must be"),
        ({"interactions": [("site", "add")]}, "Did you mean 'ad'"),
        ({"interactions": ["site"]}, "pair of names"),
        ({"interactions": 2}, "list of pairs"),
        ({"categorical": ["view"]}, "Did you mean 'views'"),
        ({"negative_rate": 0}, "negative_rate must be"),
        ({"l1": -1}, "l1 must be"),
        ({"learning_rate": np.nan}, "learning_rate must be"),
    ],
)
def test_bad_arguments_are_named(X, y, options, words):
    for form in X, X.to_dicts():
        with pytest.raises(InputError, match=words):
            OnlineLogisticRegression(**options).partial_fit(form, y)
