"""The layout of CSV files: separators, titles, line ends, compression and ragged rows."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
from compression import zstd

import pytest

from oddsmith import InputError, read_table

CLEAN = "city,income,rate,paid\nOslo,1200.5,0.25,yes\nLima,800,0.5,no\nRome,15000,1.5,yes\n"
EXPECTED = {
    "city": ["Oslo", "Lima", "Rome"],
    "income": [1200.5, 800, 15000],
    "rate": [0.25, 0.5, 1.5],
    "paid": ["yes", "no", "yes"],
}
SAVED_AS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace("1200.5", '"1,200.5"').replace("15000", '"15,000"'),
    "European thousands": CLEAN.replace(",", ";").replace(".", ",").replace("15000", "15.000"),
    "currency": CLEAN.replace("1200.5", "$1200.50").replace("800", "$800").replace("15", "$15"),
    "padded": CLEAN.replace(",", " ,  "),
    "padded quotes": CLEAN.replace(",yes", ', "yes"'),
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Loans, first quarter\n\n" + CLEAN,
    "padded title": "Loans,,,\nAs of March,,,\n,,,\n" + CLEAN,
    "comments": "# from A, B, C, D and E\n# in March\n" + CLEAN,
    "aligned with spaces": CLEAN.replace(",", "   "),
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "empty rows": CLEAN.replace("Lima", ",,,\nLima") + ",,,\n , , , \n",
    "no last newline": CLEAN[:-1],
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "totals": CLEAN + "Total,17000.5,,\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "zstandard": zstd.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_saved_another_way_equals_the_clean_one(read, way):
    assert read(SAVED_AS[way]) == EXPECTED


def test_a_zip_archive_of_one_file(read):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("loans.csv", CLEAN)
    assert read(packed.getvalue(), "loans.zip") == EXPECTED


def test_standard_input_may_be_gzipped(monkeypatch):
    piped = io.TextIOWrapper(io.BufferedReader(io.BytesIO(gzip.compress(CLEAN.encode()))))
    monkeypatch.setattr(sys, "stdin", piped)
    assert read_table("-").to_dict(as_series=False) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(read, encoding):
    text = CLEAN.replace("Oslo", "Köln").encode(encoding)
    with pytest.raises(InputError, match=r"not UTF-8.*--encoding"):
        read(text)
    assert read(text, encoding=encoding)["city"][0] == "Köln"


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (CLEAN + "Bern,1\n", "line 5 has 2 cells, but the header has 4"),
        (CLEAN + "Bern,1,2,no,3\n", "line 5 has 5 cells"),
        (CLEAN.replace("Oslo", '"Os\nlo"') + "Bern,1\n", "line 6 has 2 cells"),
        (CLEAN.replace("Lima,800,0.5,no", "Lima,800,0.5"), "line 3 has 3 cells"),
        (CLEAN.replace("Lima", '"Lima'), "line 3 opens a quote"),
        (CLEAN.replace("rate", "income"), "repeats the column name 'income', in columns 2 and 3"),
        (CLEAN + CLEAN, "line 5 repeats the header"),
        (CLEAN.partition("\n")[2], "seems to have no header.*--no-header"),
        (CLEAN.partition("\n")[0], "has no rows of data"),
        (CLEAN.encode("utf-16-le"), "--encoding utf-16-le"),
        ("\n \n", "is empty"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged or cut short"),
        (zstd.compress(CLEAN.encode())[:4] + bytes([255] * 40), "damaged or cut short"),
    ],
)
def test_a_faulty_file_gets_its_cause_and_line(read, contents, message):
    with pytest.raises(InputError, match=message):
        read(contents)


def test_columns_without_a_header_are_numbered(read):
    table = read(CLEAN.partition("\n")[2], header=False)
    assert table == {f"column_{n}": cells for n, cells in enumerate(EXPECTED.values(), 1)}


def test_options_settle_the_layout(read):
    assert read("a,b,c,d\n" + CLEAN.replace(",", ":"), skip=1, separator=":") == EXPECTED
    assert read("1,2\n3,4\n", header=True) == {"1": [3], "2": [4]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sheet": "Loans"}, "--sheet does not apply"),
        ({"format": "exel"}, "Did you mean 'excel'"),
        ({"separator": ";;"}, "one character"),
        ({"encoding": "klingon"}, "no --encoding 'klingon'"),
        ({"drop": ["incme"]}, "Did you mean 'income'"),
        ({"width": 3}, "apply to LIBSVM"),
    ],
)
def test_no_option_is_ignored(read, options, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN, **options)


def test_marks_for_inches_do_not_swallow_rows(read):
    table = read('item,n\n5" disk,1\nplain,2\n3" nail,3\n')
    assert table == {"item": ['5" disk', "plain", '3" nail'], "n": [1, 2, 3]}


def test_a_lone_column_keeps_its_quoted_blanks(read):
    assert read('x\n1\n""\n3\n\n') == {"x": [1, None, 3]}


def test_rows_of_empty_cells_are_counted(read, capsys):
    read(SAVED_AS["empty rows"])
    assert "Left out rows whose cells are all empty: 3." in capsys.readouterr().err


def test_lines_are_counted_across_blocks(read, small_blocks):
    rows = "".join(f'"two\nlines",{number}\n' for number in range(600))
    assert read("note,x\n" + rows)["x"] == list(range(600))
    with pytest.raises(InputError, match="line 1202, column 'x': 'oops'"):
        read("note,x\n" + rows + "last,oops\n")
