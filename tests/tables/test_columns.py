"""What a column's cells are taken to mean."""

from datetime import date

import pytest

from oddsmith import InputError

MANY = [str(number) for number in range(100, 160)]


def days(*parts):
    return (date(*parts) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-2", "+3"], [1, -2, 3]),
        (["1e3", ".5", "2."], [1000, 0.5, 2]),
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "0,5"], [1234.5, 0.5]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1 234", "12'345", "1,23,456"], [1234, 12345, 123456]),
        (["$1,200.50", "-$3", "($4.25)"], [1200.5, -3, -4.25]),
        (["12,5 €", "3\n€"], [12.5, 3]),
        ([" $ -   ", " $ 12.50 "], [0, 12.5]),
        (["12%", "0.5 %"], [12, 0.5]),
        (["\N{MINUS SIGN}4", "5-"], [-4, -5]),
        (["1.5", "", "NA", "n/a", "?", "#DIV/0!", "nan", "2"], [1.5, *[None] * 6, 2]),
        (["TRUE", "false", ""], [True, False, None]),
    ],
)
def test_numbers_as_people_write_them(column, cells, values):
    assert column(*cells) == values


def test_a_decimal_far_down_is_not_lost(column, small_blocks):
    assert column(*["1"] * 2000, "2.5")[-1] == 2.5


def test_a_stray_word_names_the_line_the_column_and_the_option(column):
    cells = [*MANY[:5], "unknown", *MANY]
    with pytest.raises(InputError, match=r"line 7, column 'x': 'unknown'.*--missing 'unknown'"):
        column(*cells)
    assert column(*cells, missing=["unknown"])[4:7] == [104, None, 100]
    assert column(*cells, categorical=["x"]) == cells


def test_a_few_numbered_categories_stay_text(column):
    cells = ["0", "1", "2", "3+"] * 5
    assert column(*cells) == cells


def test_a_number_may_be_declared_missing(column):
    assert column("1.5", "-999", "-999.0", missing=["-999"]) == [1.5, None, None]


def test_a_mark_that_could_mean_either_thing_needs_the_option(column):
    with pytest.raises(InputError, match=r"line 2, column 'x': '1,234'.*--decimal"):
        column("1,234", "5,678")
    assert column("1,234", "5,678", decimal=".") == [1234, 5678]
    assert column("1,234", "5,678", decimal=",") == [1.234, 5.678]


def test_another_column_can_show_the_decimal_mark(read):
    assert read("a;b\n1.234;0,5\n5.678;1,5\n")["a"] == [1234, 5678]
    assert read("a;b\n1.234;0.5\n5.678;1.5\n")["a"] == [1.234, 5.678]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2.5", "3,5"], "line 4.*decimal mark"),
        (["$1", "$2", "€3"], "line 4.*lacks the sign"),
        (["12%", "15%", "0.2"], "line 4.*lacks the sign"),
        (["1.5", "2.5", "inf"], "line 4.*is not a number"),
        (["1.5", "2.5", "1e999"], "line 4.*too large"),
        (["2024-01-31", "2024-02-30"], "line 3.*is no date"),
    ],
)
def test_cells_that_disagree_are_refused(column, cells, message):
    with pytest.raises(InputError, match=message):
        column(*cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["US", "NA", "DE"],
        ["00123", "94110", "10001"],
        ["1234567890123456789", "1234567890123456788"],
        ["None", "Some", "-"],
        ['say ""hi""', "<script>", "=1+1"],
    ],
)
def test_codes_stay_text_digit_for_digit(column, cells):
    assert column(*cells) == [cell.replace('""', '"') for cell in cells]


def test_na_among_words_is_missing(column):
    assert column("red", "NA", "blue") == ["red", None, "blue"]


def test_spellings_are_one_value_and_a_note_says_so(column, capsys):
    assert column("Yes", "yes ", "YES", "Yes", "No") == ["Yes"] * 4 + ["No"]
    assert "as one value, 'Yes', in 'x'" in capsys.readouterr().err
    assert column("a", "A", "a ", keep_case=True) == ["a", "A", "a"]
    assert column("O'Neil", "O\N{RIGHT SINGLE QUOTATION MARK}Neil", "O'Neil") == ["O'Neil"] * 3


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-25", "2024/3/25", "25/03/2024", "3/25/24", "25.03.2024", "25-Mar-24"),
        *("March 25, 2024", "Mon, 25 Mar 2024", "25th March 2024", "25MAR2024"),
    ],
)
def test_dates_become_days(column, cell):
    assert column(cell, "", cell) == [days(2024, 3, 25), None, days(2024, 3, 25)]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-25 18:00:00",
        "2024-03-25T18:00:00Z",
        "2024-03-25T20:00+02:00",
        "3/25/2024 6:00 PM",
        "Mon Mar 25 18:00:00 2024",
    ],
)
def test_times_become_parts_of_a_day(column, cell):
    assert column(cell, cell) == [days(2024, 3, 25) + 0.75] * 2


@pytest.mark.parametrize("cell", ["2024-03", "03/2024", "March 2024"])
def test_a_month_stands_for_its_first_day(column, cell):
    assert column(cell, cell) == [days(2024, 3, 1)] * 2


def test_a_day_and_month_that_could_be_swapped_need_the_option(column):
    with pytest.raises(InputError, match=r"line 2.*--dates dmy.*--dates mdy"):
        column("01/02/2024", "03/04/2024")
    assert column("01/02/2024", dates="dmy") == [days(2024, 2, 1)]
    assert column("01/02/2024", dates="mdy") == [days(2024, 1, 2)]
    assert column("01/02/2024", "13/02/2024")[0] == days(2024, 2, 1)
