import re
from functools import cache

import pytest

from oddsmith import InputError, learn
from oddsmith.learn.lessons.catalogue import LESSONS
from oddsmith.learn.page.blocks import Chart, Code, Series, Table
from oddsmith.learn.page.page import Page


@cache
def page(name):
    return learn.lesson(name)


def tables(lesson):
    return [block.rows for block in lesson.blocks if isinstance(block, Table)]


def prose(lesson):
    return " ".join(str(lesson).split())


@pytest.mark.parametrize("name", LESSONS)
def test_every_lesson_fits_a_terminal_and_has_a_chart_and_a_next_step(name):
    text = str(page(name))
    assert text.isascii()
    assert max(map(len, text.splitlines())) <= 79
    assert any(isinstance(block, Chart) for block in page(name).blocks)
    assert page(name).blocks[-1].startswith("Try next: ")


def test_sigmoid_shows_where_each_formula_breaks():
    _, overflow, loss = tables(page("sigmoid"))
    assert [z for z, naive, _ in overflow if naive == "overflow"] == [-710, -1000]
    assert loss[-1] == [1000, "log(0)", pytest.approx(34.54, abs=0.01), "log(0)", 1000]


def test_descent_gets_every_iris_right():
    assert [row[1:] for row in tables(page("descent"))[1]] == [[10, 0], [0, 10]]
    assert "ln 2 = 0.6931" in prose(page("descent"))


def test_loss_claims_a_winner_only_when_there_is_one():
    assert "Squared error is behind" in prose(page("loss"))
    assert "Squared error is behind" not in prose(learn.lesson("loss", epochs=1))


def test_only_standardising_rescues_raw_columns():
    final = {row[0]: row[3] for row in tables(page("scaling"))[1]}
    assert final.pop("standardised") < min(final.values()) - 0.1


def test_the_loss_rises_only_above_the_safe_rate():
    ladder, _, starts = tables(page("learning-rate"))
    assert [rises > 0 for *_, rises, _ in ladder] == [float(row[1]) > 1 for row in ladder]
    assert len({final for *_, final in starts}) == 1


def test_a_spared_bias_expects_the_true_count():
    growth, (spared, penalised) = tables(page("penalty"))
    assert growth[-1][1] > growth[-2][1] + 0.1
    assert growth[-1][3] == pytest.approx(growth[-2][3])
    assert float(spared[2]) == spared[3] < float(penalised[2])


def test_squares_bend_the_boundary():
    straight, bent = (float(row[2][:-1]) for row in tables(page("boundary"))[1])
    assert straight < 70
    assert bent > 95


def test_the_gradient_vanishes_through_sigmoids_alone():
    (chart,) = (block for block in page("layers").blocks if isinstance(block, Chart))
    sigmoid, relu = (series.ys[-1] for series in chart.series)
    assert sigmoid < 1e-4
    assert 0.1 < relu < 10


def test_five_lines_of_numpy_give_the_plain_gradient():
    shapes, _ = tables(page("vectorise"))
    assert [row[1] for row in shapes] == [(2000, 20), (20,), *[(2000,)] * 3, (20,), ()]
    assert float(re.search(r"differ by at most (\S+)\. ", prose(page("vectorise")))[1]) < 1e-14
    (code, _) = (block.text for block in page("vectorise").blocks if isinstance(block, Code))
    assert len(code.splitlines()) == 5


def test_all_four_programs_find_one_model():
    *weights_and_loss, _, _ = tables(page("compare"))[0]
    for _, *cells in weights_and_loss:
        assert list(map(float, cells)) == pytest.approx([float(cells[-1])] * 4, abs=2e-3)


@pytest.mark.parametrize(
    "name", ["descent", "scaling", "learning-rate", "penalty", "boundary", "layers", "compare"]
)
@pytest.mark.parametrize(("rate", "epochs", "l2"), [(1e-30, 1, 1e-30), (1e60, 4, 1e30)])
def test_wild_options_still_give_a_page_of_numbers(name, rate, epochs, l2):
    text = str(learn.lesson(name, learning_rate=rate, epochs=epochs, l2=l2))
    assert not re.search(r"\b(nan|inf)\b", text)


def test_the_command_lists_the_lessons(cli):
    outcome = cli("learn")
    assert outcome.code == 0
    assert all(f"{n} {name} " in outcome.out for n, name in enumerate(LESSONS, 1))


def test_the_command_passes_on_its_options_and_draws(cli, tmp_path):
    picture = tmp_path / "descent.png"
    outcome = cli(
        "learn", "descent", "--learning-rate", 0.3, "--epochs", 7, "--l2", 0.2, "--plot", picture
    )
    assert outcome.out == f"{learn.lesson('descent', learning_rate=0.3, epochs=7, l2=0.2)}\n"
    assert picture.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sigmod", "Did you mean 'sigmoid'?"),
        ("sigmoid --epochs 5", "does not use --epochs. It takes no options."),
        ("loss --l2 0", "does not use --l2"),
        ("penalty --data a.csv --target y", "does not use --data"),
        ("layers --target y", "does not use --data"),
        ("descent --data a.csv --target y", "a.csv"),
        ("descent --separator tab", "--data"),
        ("--drop x", "Name a lesson"),
        ("descent --target y", "--data"),
        ("descent --epochs 0", "1 or more"),
        ("descent --epochs 1000000000", "at most 100000"),
        ("descent --learning-rate nan", "NaN"),
        ("penalty --l2 0", "above 0"),
        ("--epochs 5", "Name a lesson"),
        ("--plot a.png", "Name a lesson"),
        ("descent --plot a.txt", ".png, .svg or .pdf"),
        ("descent --plot nowhere/a.png", "no folder"),
    ],
)
def test_mistakes_are_refused(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    outcome = cli("learn", *arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert not list(tmp_path.iterdir())


def test_a_notebook_gets_pictures_and_text_that_stays_text():
    name = r"<script>$\nonsense{$"
    chart = Chart(name, name, name, [Series(name, [0, 1], [0, 1])] * 2)
    html = Page(name, [name, Table([name], [[name]]), chart])._repr_html_()
    assert "<script>" not in html
    assert "data:image/png;base64,iVBOR" in html


def test_the_text_boundary_lies_between_the_classes():
    points = [Series("no", [-1, -1], [-1, 1]), Series("yes", [1, 1], [-1, 1])]
    text = str(Page("", [Chart("", "", "", points, log_odds=lambda x, _: x)]))
    drawn = [line.split("|")[1] for line in text.splitlines() if "|" in line]
    assert drawn[0] == drawn[-1] == "o" + " " * 30 + "#" + "." * 30 + "x"
    assert set(drawn[1:-1]) == {" " * 31 + "#" + "." * 31}


def test_the_list_cannot_be_drawn():
    with pytest.raises(InputError, match="no chart"):
        learn.lesson().figure()


def test_a_lesson_answers_to_its_number(cli):
    assert " 2 descent " in cli("learn").out
    assert cli("learn", 2) == cli("learn", "descent")
