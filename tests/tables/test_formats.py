"""Excel, Parquet, JSON Lines and LIBSVM."""

import io
import zipfile
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from sklearn.datasets import load_svmlight_file

from oddsmith import InputError, read_table
from oddsmith.tables.options import FileOptions
from oddsmith.tables.table import read_cells


def workbook(**sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return stream.getvalue()


def parquet(**columns):
    stream = io.BytesIO()
    pl.DataFrame(columns).write_parquet(stream)
    return stream.getvalue()


LOANS = [
    ["Loans by branch"],
    [],
    [None, "zip", "opened", "rate", "paid"],
    [None, "00123", date(1970, 1, 3), 1 / 3, True],
    [None, "94110", date(1970, 2, 1), "n/a", False],
    [None, "10001", None, 2, True],
]


def test_a_sheet_with_a_title_and_a_margin(read):
    assert read(workbook(Cover=[["Confidential"]], Loans=LOANS), "book.xlsx") == {
        "zip": ["00123", "94110", "10001"],
        "opened": [2, 31, None],
        "rate": [1 / 3, None, 2],
        "paid": [True, False, True],
    }


def test_a_sheet_is_chosen_by_name_or_number(read):
    book = workbook(Loans=LOANS, Other=[["a", "b"], [1, 2]])
    assert read(book, "book.xlsx", sheet="other") == {"a": [1], "b": [2]}
    assert read(book, "book.xlsx", sheet=2) == {"a": [1], "b": [2]}
    with pytest.raises(InputError, match="Did you mean 'Loans'"):
        read(book, "book.xlsx", sheet="Lons")


def test_a_stray_word_in_a_sheet_names_its_row(read):
    rows = [["x", "y"], *([number, 1] for number in range(50)), ["ask Pat", 1]]
    with pytest.raises(InputError, match="row 52, column 'x': 'ask Pat'"):
        read(workbook(Data=rows), "book.xlsx")


def test_parquet_keeps_its_types_and_its_empty_rows(read):
    stored = parquet(
        price=[Decimal("1.50"), None],
        day=[date(1970, 1, 11), None],
        rate=[float("nan"), None],
        wait=[timedelta(hours=36), None],
        kind=pl.Series(["a", None], dtype=pl.Categorical),
    )
    assert read(stored, "data") == {
        "price": [1.5, None],
        "day": [10, None],
        "rate": [None, None],
        "wait": [1.5, None],
        "kind": ["a", None],
    }


def test_parquet_with_the_types_of_other_libraries(read):
    months = pd.DataFrame({"month": pd.PeriodIndex(["1970-02", None, "1969-12"], freq="M")})
    notes = pa.array(['"a"', '"b"', None], pa.json_())
    pq.write_table(pa.table(months).append_column("note", notes), stream := io.BytesIO())
    assert read(stream.getvalue(), "a.parquet") == {
        "month": [31, None, -31],
        "note": ['"a"', '"b"', None],
    }


def test_a_narrow_parquet_file_comes_in_blocks_of_bounded_height(tmp_path):
    (path := tmp_path / "a.parquet").write_bytes(parquet(x=pl.int_range(600_000, eager=True)))
    blocks = [cells.frame["x"] for cells in read_cells(path, FileOptions())]
    assert max(map(len, blocks)) < 300_000 and pl.concat(blocks).to_list() == list(range(600_000))


def test_a_nested_column_must_be_dropped(read):
    stored = parquet(x=[1], tags=[["a", "b"]])
    with pytest.raises(InputError, match=r"'tags' holds List.*--drop"):
        read(stored, "data.parquet")
    assert read(stored, "data.parquet", drop="tags") == {"x": [1]}


def test_json_lines_may_lack_keys(read):
    text = '{"a": 1, "b": "x"}\n\n{"b": "y", "c": true}\n{"a": NaN}\n{}\n{"a": 2.5}'
    assert read(text, "data.jsonl") == {
        "a": [1, None, None, None, 2.5],
        "b": ["x", "y", None, None, None],
        "c": [None, True, None, None, None],
    }


def test_json_lines_keep_every_digit(read):
    text = '{"id": 12345678901234567890123, "x": 0.1234567890123456}\n{"id": 7, "x": 1e-300}\n'
    assert read(text, "data.jsonl") == {
        "id": ["12345678901234567890123", "7"],
        "x": [0.1234567890123456, 1e-300],
    }


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.jsonl", '{"a": 1}\n{"a": \n', "line 2 is not a JSON object"),
        ("a.jsonl", '{"a": 1}\n[1]\n', "line 2 is not a JSON object"),
        ("a.jsonl", '{"a": 1}\n{"a": ' + "[" * 100_000 + "]" * 100_000 + "}\n", "line 2 is nested"),
        ("a.parquet", parquet(x=[1])[:-9], "cannot be read as Parquet"),
        ("a.xlsx", workbook(Loans=LOANS)[:-99], "cannot be read as a workbook"),
        ("a.svm", "1 1:2\n0 2:x\n", "line 2 holds '2:x'"),
        ("a.svm", "1 1:2\n0 -2:1\n", "line 2 holds '-2:1'"),
        ("a.svm", "1 1:2\n0 2:1 2:3\n", "line 2 gives index 2 twice"),
        ("a.svm", "1 1:2\n2:1\n", "line 2 has no label"),
        ("a.svm", "1 1:2\n0 9999999999:1\n", "index from 0 to"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_damaged_file_gets_its_cause(read, name, contents, message):
    with pytest.raises(InputError, match=message):
        read(contents, name)


def test_damage_that_makes_polars_panic_gives_one_plain_message(read, capfd):
    stream = io.BytesIO()
    pl.DataFrame({"x": [1.5, None, 2.5]}).write_parquet(stream, compression="uncompressed")
    whole, messages = stream.getvalue(), []
    footer = len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")
    for at in range(footer, footer + 90):
        try:
            read(whole[:at] + b"\x7f" + whole[at + 1 :], "a.parquet")
        except InputError as error:
            messages.append(str(error))
    assert messages and "panic" not in (capfd.readouterr().err + "".join(messages)).lower()


def test_a_stray_cell_in_the_far_corner_is_named(read):
    def with_corner(value):
        stream = io.BytesIO()
        with xlsxwriter.Workbook(stream) as book:
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["x", 1, 2])
            sheet.write("XFD1048576", value, book.add_format({"bold": True}))
        return stream.getvalue()

    assert read(with_corner(None), "a.xlsx") == {"x": [1, 2]}
    with pytest.raises(InputError, match="XFD1048576"):
        read(with_corner(1), "a.xlsx")


def uncompressed(book, old=b"", new=b""):
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as before, zipfile.ZipFile(stream, "w") as after:
        for part in before.namelist():
            after.writestr(part, before.read(part).replace(old, new))
    return stream.getvalue()


@pytest.mark.parametrize("address", ["B999999999", "ZZZZ2", "xfd99999"])
def test_a_cell_beyond_the_size_that_its_sheet_states_is_named(read, address):
    book = workbook(Data=[["x", "y"], [1, 2]])
    with pytest.raises(InputError, match=address.upper()):
        read(uncompressed(book, b'<c r="B2"', f'<c r="{address}"'.encode()), "a.xlsx")


def test_a_changed_digit_in_a_workbook_is_noticed(read):
    book = uncompressed(workbook(Data=[["x"], [12345], [2]]))
    with pytest.raises(InputError, match="Bad CRC"):
        read(book.replace(b">12345<", b">12845<"), "a.xlsx")


@pytest.mark.parametrize("name", ["a.csv.zip", "a.xlsx"])
def test_a_damaged_archive_gives_a_table_or_a_message(read, name):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "x,y\n1,2\n")
    whole = stream.getvalue()
    for at in range(len(whole)):
        with suppress(InputError):
            assert read(whole[:at] + b"\x61" + whole[at + 1 :], name)


@pytest.mark.parametrize(
    "options",
    [{"skip": 10**20}, {"encoding": "undefined"}, {"separator": "\udcff"}, {"missing": "\udcff"}],
    ids=lambda options: next(iter(options)),
)
def test_an_impossible_option_is_named(read, options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        read("x,y\n1,2\n", **options)


@pytest.mark.parametrize(
    ("cell", "text"),
    [(r'"say \"hi\", then"', 'say "hi", then'), (r'"5\""', '5"'), (r'"C:\"', "C:\\")],
)
def test_a_backslash_may_escape_a_quote(read, cell, text):
    assert read(f'n,x\n1,{cell}\n2,"b"\n')["x"] == [text, "b"]


def test_libsvm_with_comments_and_empty_rows(tmp_path):
    path = tmp_path / "train"
    path.write_text("# made by hand\n+1 qid:3 3:2 1:0.5 # note\n-1\n-1\t2:1e2\r\n")
    matrix, labels = read_table(path)
    assert matrix.toarray().tolist() == [[0.5, 0, 2], [0, 0, 0], [0, 100, 0]]
    assert labels.tolist() == [1, -1, -1]
    assert read_table(path, base=0, width=5)[0].toarray()[0].tolist() == [0, 0.5, 0, 2, 0]


def test_libsvm_agrees_with_scikit_learn(shared):
    matrix, labels = read_table(shared / "data/sms_spam.svm")
    expected, expected_labels = load_svmlight_file(shared / "data/sms_spam.svm")
    assert matrix.shape == expected.shape
    assert (matrix != expected).nnz == 0
    assert labels.tolist() == expected_labels.tolist()
