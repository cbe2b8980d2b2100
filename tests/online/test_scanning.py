"""The kernels that read bytes, against Python's own parsers and the plain form of the hash."""

import io
import zlib

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from oddsmith.encoding.hashing import number_features, text_key, token
from oddsmith.encoding.namespaces import written_features
from oddsmith.kernels import scanning
from oddsmith.online.formats import NO_FIELDS, Delimited, Vw
from oddsmith.online.recycling import Recycler
from oddsmith.tables.options import FileOptions
from oddsmith.tables.source import Source
from oddsmith.tables.vw import vw_record


def fields(kinds, names, keep_case=True):
    return NO_FIELDS._replace(
        columns=np.arange(len(kinds) + 1),
        kinds=np.array([*kinds, scanning.WORD]),
        keys=np.array([text_key(name) for name in [*names, "y"]]),
        words=np.array([text_key("y=1")]),
        meanings=np.ones(1),
        n_columns=len(kinds) + 1,
        n_hashed=len(kinds),
        keep_case=keep_case,
        largest_weight=1e30,
    )


def scanned(kind, lines, fields):
    """Each line's features and weight, or None if the kernel left it."""
    source = Source("test", "csv", FileOptions(), b"x,y\n1,2\n", io.BytesIO(), None)
    scan = kind(source).scan("".join(f"{line}\n" for line in lines).encode(), fields)
    features = list(zip(scan.keys.tolist(), scan.values.tolist(), strict=True))
    rows = zip(scan.starts, scan.starts[1:], scan.labels, scan.weights, strict=False)
    return [(features[a:b], weight) if label >= 0 else None for a, b, label, weight in rows]


def test_numbers_are_read_to_the_last_bit():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=20_000) * 10.0 ** rng.integers(-4, 3, 20_000)
    numbers = numbers[abs(numbers) > 1e-6]  # Beyond 22 decimals, the kernel leaves them.
    cells = [*map(repr, numbers.tolist()), *(f"{each:.5e}" for each in numbers[:500])]
    cells += [str(number) for number in (10 ** rng.uniform(0, 17, 500)).astype(int)]
    cells += ["+5", "007", "-0", "5.", "1E3", " 12 ", '"3.5"']
    found = scanned(Delimited, [f"{cell},1" for cell in cells], fields([scanning.NUMBER], "x"))
    assert found == [(number_features(text_key("x"), float(c.strip('"'))), 1) for c in cells]


def test_other_numbers_are_left_to_the_general_reader():
    cells = [
        "1e400",
        "inf",
        "1_0",
        "--1",
        "1.2.3",
        "1e",
        ":",
        "9" * 30,
        "1 2",
        "4503599627370496.5",
    ]
    found = scanned(Delimited, [f"{cell},1" for cell in cells], fields([scanning.NUMBER], "x"))
    assert found == [None] * len(cells)


@settings(max_examples=100)
@given(st.lists(st.text("aAZ@[`{.0 \téÉ", max_size=40), min_size=1), st.booleans(), st.booleans())
def test_categories_are_hashed_as_in_python(cells, keep_case, is_quoted):
    lines = [f'"{cell}",1\r' if is_quoted else f"{cell},1" for cell in cells]
    tokens = [token(cell, keep_case) for cell in cells]
    expected = [([(zlib.crc32(b"x=" + each), 1)] if each else [], 1) for each in tokens]
    assert scanned(Delimited, lines, fields([scanning.CATEGORY], "x", keep_case)) == expected


@settings(max_examples=200)
@given(st.lists(st.lists(st.sampled_from([*"  ||:a2", "\t", "0", ".5", "'", "-"])), min_size=1))
def test_any_vw_line_that_the_kernel_takes_is_read_as_in_python(parts):
    lines = [start + "".join(each) for each in parts for start in ("1 ", "1 |", "1 2 |a")]
    for line, found in zip(lines, scanned(Vw, lines, fields([], [])), strict=True):
        if found:
            _, weight, _, features = vw_record(line.encode(), "here")
            assert found == (written_features(features, ()), float(weight))


def test_memory_is_lent_again_only_when_no_view_of_it_is_left():
    recycler = Recycler()
    labels, values = recycler.empty([3, 100], ["i1", "f8"])
    assert not np.shares_memory(labels, values) and values.flags.aligned
    address, view = values.ctypes.data, values[5:].view(np.uint32)
    del labels, values
    others = recycler.empty([3, 100], ["i1", "f8"])
    assert not np.shares_memory(others[1], view)
    del view
    assert recycler.empty([3, 90], ["i1", "f8"])[1].ctypes.data == address
