import io
import json
import subprocess
import sys

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import oddsmith


@pytest.fixture
def file(study, tmp_path):
    study.assign(y=study.y.map({0: "No", 1: "Yes"})).to_csv(tmp_path / "study.csv", index=False)
    return tmp_path / "study.csv"


def test_json_holds_what_python_gives(cli, study, file):
    extras = "--crude", "--effects", "--tests", "--checks", "--risks", "site"
    run = cli("logit", file, "y ~ age + site", "--cluster", "Ward", "--json", *extras)
    printed, fit = json.loads(run.out), oddsmith.logit("y ~ age + site", study, cluster="ward")
    assert (run.code, printed["n"], printed["event"]) == (0, 400, "y = Yes")
    for key, table in [
        ("table", fit.table()),
        ("crude", fit.crude_and_adjusted()),
        ("marginal_effects", fit.marginal_effects()),
        ("tests", fit.drop1("wald")),
        ("risk_ratios", fit.risk_ratios("site")),
        ("vif", fit.vif()),
    ]:
        pd.testing.assert_frame_equal(pd.DataFrame(printed[key]), table)
    assert printed["influence"][0]["line"] == fit.cooks_distance().argmax() + 2


def test_files_are_written(cli, file, tmp_path):
    names = {"-o": "m.json", "--save-table": "t.tex", "--plot": "f.svg", "--report": "r.html"}
    flags = [part for flag, name in names.items() for part in (flag, tmp_path / name)]
    run = cli("logit", file, "y ~ smoke", "--event", "no", "--categorical", "smoke", *flags)
    assert "y = No" in run.out
    assert str(oddsmith.load(tmp_path / "m.json").summary()) == run.out.rstrip()
    for name, term in ("t.tex", "smoke (1 vs 0)"), ("f.svg", "smoke (1 vs 0)"), ("r.html", "T.1"):
        assert term in (tmp_path / name).read_text()


def test_predict_scores_a_formula_without_its_libraries(cli, study, file, tmp_path):
    formula = "y ~ ns(age, 3) * site + C(ward > 9) + I(site == 'east'):smoke + offset(log(dose))"
    assert cli("logit", file, formula, "-o", tmp_path / "m.json").code == 0
    script = (
        "import sys; from oddsmith.cli.main import app; app(sys.argv[1:], standalone_mode=False); "
        "assert not {'formulaic', 'sklearn', 'numba', 'matplotlib'} & set(sys.modules)"
    )
    out = subprocess.check_output(
        [sys.executable, "-c", script, "predict", tmp_path / "m.json", file]
    )
    assert_allclose(
        pd.read_csv(io.BytesIO(out)).probability, oddsmith.logit(formula, study).predict()
    )


def test_a_frame_is_read_as_the_training_file_was(cli, study, tmp_path):
    study.loc[:9, "dose"] = -999
    study.to_csv(tmp_path / "study.csv", index=False)
    cli(
        "logit",
        tmp_path / "study.csv",
        "y ~ dose + site",
        "--missing",
        "-999",
        "-o",
        tmp_path / "m",
    )
    fit = oddsmith.load(tmp_path / "m")
    predicted = fit.predict(study.assign(site=study.site.str.upper() + " "))
    assert pd.isna(predicted[:10]).all()
    assert_allclose(predicted[10:], oddsmith.logit("y ~ dose + site", study[10:]).predict())


def test_a_stray_cell_matters_only_in_a_column_that_is_used(cli, study, file):
    study.astype({"dose": object}).assign(dose=[*study.dose[1:], "lots"]).to_csv(file, index=False)
    assert cli("logit", file, "y ~ . - dose - grade").code == 0
    assert "line 401" in cli("logit", file, "y ~ dose").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["y ~ agee"], "Did you mean 'age'?\n  y ~ agee\n      ^^^^"),
        (["y ~ log(smoke)"], "study.csv, line "),
        (["y ~ age", "--firth", "--cluster", "ward"], "does not go with"),
        (["y ~ age", "--event", "maybe"], "maybe"),
        (["y ~ age", "--level", "95"], "between 0 and 1"),
        (["y ~ age", "--ci", "profil"], "'profile'"),
        (["y ~ age", "--save-table", "t.doc"], ".md"),
        (["y ~ age", "--plot", "a.svg", "-o", "a.svg"], "same file"),
    ],
)
def test_mistakes_exit_with_a_message(cli, file, arguments, message):
    run = cli("logit", file, *arguments)
    assert (run.code, run.out) == (2, "")
    assert message in run.err
