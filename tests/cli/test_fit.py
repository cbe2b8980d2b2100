"""`oddsmith fit`, against scikit-learn and against data whose answer is known."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import oddsmith
from oddsmith.model.file import read_model

GERMAN_CREDIT = Path(__file__).parents[2] / "examples/german_credit.csv"


@pytest.fixture
def customers():
    """Churn depends on `spend` and `plan`, and not on `noise`."""
    rng = np.random.default_rng(0)
    spend, plan = rng.normal(size=300), rng.choice(["basic", "gold", "trial"], 300)
    churn = rng.random(300) < expit(1.5 * spend + 2 * (plan == "trial") - 1)
    return pd.DataFrame(
        {
            "spend": (5000 + 1000 * spend).round(2),
            "plan": plan,
            "noise": rng.normal(size=300).round(3),
            "churn": np.where(churn, "yes", "no"),
        }
    )


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(table, *options):
        table.to_csv("data.csv", index=False)
        return cli("fit", "data.csv", "--target", "churn", "-o", "model.json", *options)

    return run


@pytest.fixture
def fit(run):
    """Return the JSON result, the saved model and the notes."""

    def fit(table, *options):
        outcome = run(table, "--json", *options)
        assert outcome.code == 0, outcome.err
        return json.loads(outcome.out), read_model("model.json").model, outcome.err

    return fit


def test_fit_and_predict_match_scikit_learn(fit, cli, customers):
    customers.loc[::7, "spend"] = np.nan
    customers.loc[::11, "plan"] = None
    _, _, notes = fit(customers, "-C", "0.5")
    assert "mean, and flagged them, in 'spend'" in notes
    cli("predict", "model.json", "data.csv", "-o", "scored.csv")

    numbers = customers[["spend", "noise"]].fillna(customers["spend"].mean())
    flags = pd.get_dummies(customers["plan"], dummy_na=True).assign(gap=customers["spend"].isna())
    X = np.hstack([numbers / numbers.std(ddof=0), flags.astype(float)])
    peer = LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-12).fit(X, customers["churn"])
    scored = pd.read_csv("scored.csv")
    np.testing.assert_allclose(scored["probability"], peer.predict_proba(X)[:, 1], atol=1e-6)


def test_the_saved_model_loads_and_refits_in_python(fit, customers):
    result, model, _ = fit(customers, "--l1-ratio", "0.5")
    loaded = oddsmith.load("model.json")
    assert (loaded.C, loaded.l1_ratio) == (result["C"], 0.5)
    loaded.fit(customers.drop(columns="churn"), customers["churn"])
    np.testing.assert_allclose(loaded.coef_, model.coef, atol=1e-3)


def test_the_summary_says_what_a_person_needs(cli):
    outcome = cli("fit", GERMAN_CREDIT, "--target", "risk", "--event", "BAD")
    for words in "1,000 rows", "The event is 'bad'", "Log loss", "AUC", "odds of risk = bad":
        assert words in outcome.out
    assert "-o model.json" in outcome.err


def test_held_out_figures_stand_beside_the_baseline(fit, customers):
    result, model, _ = fit(customers)
    share = (customers["churn"] == "yes").mean()
    entropy = -share * np.log(share) - (1 - share) * np.log(1 - share)
    assert (result["rows"], result["event"], model.target) == (300, "yes", "churn")
    assert result["baseline"]["log_loss"] == pytest.approx(entropy, abs=0.002)
    assert result["baseline"]["auc"] == 0.5
    assert result["held_out"]["log_loss"] < entropy - 0.1
    assert result["held_out"]["accuracy"] > result["baseline"]["accuracy"]
    assert {each["feature"] for each in result["effects"][:2]} == {"spend", "plan=trial"}


def test_noise_does_not_look_good_held_out(fit):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(120, 100))).add_prefix("gene")
    result, _, _ = fit(table.assign(churn=np.arange(120) % 2))
    assert result["held_out"]["auc"] < 0.65
    assert result["held_out"]["log_loss"] > np.log(2) - 0.02


@pytest.mark.parametrize(
    ("no", "yes", "typed", "event"),
    [
        ("no", "yes", "No", "no"),
        (-1, 1, "-1", -1),
        (False, True, "false", False),
        (0.0, 1.0, "0", 0),
    ],
)
def test_the_other_event_mirrors_the_model(fit, customers, no, yes, typed, event):
    customers["churn"] = customers["churn"].map({"no": no, "yes": yes})
    usual, first, _ = fit(customers, "-C", "1")
    mirrored, second, _ = fit(customers, "-C", "1", "--event", typed)
    assert (usual["event"], mirrored["event"]) == (yes, event)
    np.testing.assert_allclose(second.coef, -first.coef, atol=1e-6)


def test_spellings_of_the_target_are_one_class_and_blanks_are_left_out(fit, customers):
    customers.loc[:19, "churn"] = ["YES", "yes ", "No", None] * 5
    result, _, notes = fit(customers, "-C", "1")
    assert (result["classes"], result["rows"]) == (["no", "yes"], 295)
    assert "as one value, 'yes', in 'churn'" in notes
    assert "Left out 5 rows with no value in 'churn'" in notes


def test_letter_case_does_not_choose_the_event(fit, customers):
    assert fit(customers.replace("yes", "Yes"), "-C", "1")[0]["event"] == "Yes"


def test_a_level_of_two_rows_is_not_among_the_strongest_effects(fit, customers):
    customers.loc[customers.query("churn == 'yes'")["spend"].nsmallest(2).index, "plan"] = "rare"
    result, model, _ = fit(customers, "-C", "100")
    assert model.encoder.feature_name(int(model.coef.argmax())) == "plan=rare"
    assert "plan=rare" not in [each["feature"] for each in result["effects"]]


def test_identifiers_and_constants_are_left_out(fit, customers):
    rows = np.random.default_rng(0).permutation(300)
    extra = {"row": rows, "user_id": rows // 3 * 977, "email": [f"{n}@example.com" for n in rows]}
    customers = customers.assign(**extra, country="NO", salary=rows * 977)
    result, model, notes = fit(customers, "-C", "1")
    assert model.encoder.names == ("spend", "plan", "noise", "salary")
    assert result["left_out"] == dict.fromkeys(extra, "identifier") | {"country": "constant"}
    assert "'row', 'user_id' and 'email'" in notes
    kept = fit(customers, "-C", "1", "--keep", "row", "--drop", "noise,salary")[1]
    assert kept.encoder.names == ("spend", "plan", "row")


def test_a_lone_column_that_counts_is_a_feature(fit):
    table = pd.DataFrame({"dose": range(40), "churn": [0, 0, 1, 0] * 5 + [1, 1, 0, 1] * 5})
    assert fit(table, "-C", "1")[1].encoder.names == ("dose",)


def test_number_codes_can_be_categories(fit, customers):
    customers["plan"] = customers["plan"].map({"basic": 1, "gold": 2, "trial": 3})
    model = fit(customers, "-C", "1", "--categorical", "plan")[1]
    assert model.encoder.feature_names[-3:] == ["plan=1", "plan=2", "plan=3"]


def test_weights_equal_repeated_rows(fit, customers):
    counts = np.arange(300) % 3
    weighted = fit(customers.assign(n=counts), "-C", "1", "--weight", "n")[1]
    repeated = fit(customers.loc[customers.index.repeat(counts)], "-C", "1")[1]
    np.testing.assert_allclose(weighted.coef, repeated.coef, atol=1e-6)


@pytest.mark.parametrize("leak", ["number", "text", "blank"])
def test_a_column_that_gives_the_answer_away_is_named(fit, customers, leak):
    left = customers["churn"] == "yes"
    customers["after"] = {
        "number": 10 * left + customers["noise"],
        "text": np.where(left ^ (customers.index == 0), "closed", "open"),
        "blank": customers["noise"].where(left),
    }[leak]
    result, _, notes = fit(customers, "-C", "1")
    assert result["leaks"] == ["after"]
    assert "--drop" in notes


def test_a_file_sorted_by_its_target_is_no_leak(fit, customers):
    assert fit(customers.sort_values("churn"), "-C", "1")[0]["leaks"] == []


def test_the_lasso_lists_the_columns_that_it_kept(fit, run, customers):
    result, _, _ = fit(customers, "--l1-ratio", "1", "-C", "0.1")
    assert result["kept"] == ["spend", "plan"]
    assert "kept 2 of 3 columns: 'spend' and 'plan'" in run(customers, "--l1-ratio=1", "-C.1").out


def test_several_classes(fit, run, customers):
    customers["churn"] = np.digitize(customers["spend"] + 500 * customers["noise"], [4500, 5500])
    result, model, _ = fit(customers.drop(columns="noise"))
    assert (result["classes"], result["event"], len(model.coef)) == ([0, 1, 2], None, 3)
    assert result["held_out"]["accuracy"] > 0.6
    assert "--event needs two classes" in run(customers, "--event", "1").err


def test_libsvm_needs_no_target(cli, tmp_path, customers):
    labels = np.where(customers["churn"] == "yes", "+1", "-1")
    lines = map(
        "{} 1:{} 3:{}\n".format, labels, customers["noise"], customers["spend"] / 1000, strict=False
    )
    (tmp_path / "train").write_text("".join(lines))
    result = json.loads(cli("fit", tmp_path / "train", "--json", "-C", "1").out)
    assert (result["event"], result["effects"][0]["feature"]) == (1, "feature 3")


def test_the_report_and_the_terminal_keep_text_as_text(run, customers):
    customers["plan"] = customers["plan"].replace("trial", "<script>\x1b[31m")
    outcome = run(customers.assign(row=range(300)), "-C", "1", "--report", "report.html")
    assert "<script>\\x1b[31m" in outcome.out
    page = Path("report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "Left out as identifiers" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "chrun"], "Did you mean 'churn'"),
        (["--target", "spend"], "must hold classes"),
        (["--event", "maybe"], "'churn' holds 'no' and 'yes'"),
        (["--drop", "churn"], "which another option needs"),
        (["--drop", "spend,plan,noise"], "No column is left"),
        (["--weight", "noise"], "column 'noise': the weight is negative"),
        (["--weight", "plan"], "needs a column of numbers"),
        (["-C", "0"], "above 0"),
        (["-C", "nan"], "above 0"),
        (["--l1-ratio", "2"], "from 0 to 1"),
        (["--l1-ratio", "1", "-C", "inf"], "Give only one"),
        (["-o", "data.csv"], "also an input"),
        (["--report", "model.json"], "both name"),
    ],
)
def test_a_mistake_exits_2_and_saves_nothing(run, customers, options, message):
    outcome = run(customers, *options)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert not Path("model.json").exists()


def test_a_value_beyond_the_limit_names_its_line(run, customers):
    customers.loc[5, "noise"] = 1e200
    assert "data.csv holds 1e+200 at line 7, column 'noise'" in run(customers).err


def test_a_target_needs_two_classes(run, customers):
    assert "'churn' is 'no' in every row" in run(customers.assign(churn="no")).err


def test_a_small_fit_loads_no_heavy_library():
    script = (
        "import atexit, sys; from oddsmith.cli.main import main\n"
        "atexit.register(lambda: print({'sklearn', 'numba', 'matplotlib'} & set(sys.modules)))\n"
        "main(['fit', '-', '--target', 'risk'])"
    )
    text, command = GERMAN_CREDIT.read_text(), [sys.executable, "-c", script]
    run = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    assert run.stdout.endswith("set()\n")
