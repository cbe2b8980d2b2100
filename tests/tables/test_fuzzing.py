"""Any bytes give a table or an InputError, and well-formed CSV gives the cells that were saved."""

import csv
import io
import random
from contextlib import suppress

import pytest

from oddsmith import InputError, read_table
from oddsmith.tables.options import FileOptions
from oddsmith.tables.table import whole_cells

ROUNDS = 150
SAMPLES = {
    "a.csv": b'name,when,sum,ok\n"A, b",2024-01-31,"1,200.5",true\nc,2024-02-01,$3,false\nd,,4,\n',
    "b.csv": b"Title\n\nx;y;z\r\n1,5;31.01.2024 10:30;5%\r\n2.000,5;01.02.2024 11:00;7%\r\n",
    "a.jsonl": b'{"a": 1, "b": "x", "c": null}\n{"a": 2.5, "b": "y", "c": [1]}\n{"d": true}\n',
    "a.svm": b"1 1:0.5 3:2\n-1 2:1e3 # note\n+1 qid:1 4:1\n",
}
SCRAPS = [
    *(bytes([byte]) for byte in b'",;\t\n\r :.-+e0159%$(){}[]\\#\x00\xff'),
    *(b"NA", b"inf", b"9" * 30, b"\xef\xbb\xbf", b"1e999", b"\\ud800", b"^a.*$", b"*", b"Total"),
]


def mutated(contents, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(contents) + 1)
        end = start + rng.choice([0, 0, 1, 2, 5, 30])
        contents = contents[:start] + rng.choice([b"", *SCRAPS]) + contents[end:]
    return contents


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_text_gives_a_table_or_a_message(tmp_path, name):
    rng, path, read = random.Random(name), tmp_path / name, 0
    for _ in range(ROUNDS):
        path.write_bytes(mutated(SAMPLES[name], rng))
        with suppress(InputError):
            read_table(path, verbose=False)
            read += 1
    assert 0 < read < ROUNDS


def test_cells_come_back_as_they_were_saved(tmp_path, small_blocks):
    rng, path = random.Random(1), tmp_path / "data.csv"
    for _ in range(ROUNDS // 3):
        width = rng.randint(1, 4)
        letters = rng.sample(['"', ",", ";", "\n", "\r\n", " ", "\t", "é", "7", "'", "\\"], 3)
        rows = [
            ["x" + "".join(rng.choices(letters, k=rng.randint(0, 4))) for _ in range(width)]
            for _ in range(rng.choice([3, 900]))
        ]
        separator, text = rng.choice(",;\t"), io.StringIO()
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        writer = csv.writer(text, delimiter=separator, quoting=quoting)
        writer.writerows([[f"c{number}" for number in range(width)], *rows])
        path.write_bytes(text.getvalue().encode())
        cells = whole_cells(path, FileOptions(separator=separator, skip=0, header=True))
        assert list(map(list, cells.frame.rows())) == rows
