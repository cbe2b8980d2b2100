import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit
from sklearn import metrics as peer

import oddsmith
from oddsmith import InputError
from oddsmith.evaluation import compare, evaluate, set_threshold
from oddsmith.model.file import read_model, write_model
from oddsmith.model.ranking import compare_auc


def reversed_classes(model):
    return replace(
        model,
        classes=model.classes[::-1],
        coef=-model.coef if model.is_binary else model.coef[::-1],
        intercept=-model.intercept if model.is_binary else model.intercept[::-1],
    )


@pytest.fixture
def folder(tmp_path, monkeypatch, risk, weaker_risk, housing):
    monkeypatch.chdir(tmp_path)
    write_model("risk.json", risk.model, "SomeKind", {"kept": [1, 2]})
    write_model("weaker.json", reversed_classes(weaker_risk.model))
    write_model("housing.json", housing.model)
    risk.rows.assign(none=0).to_csv("new.csv", index=False)
    return tmp_path


def test_evaluate_matches_scikit_learn_on_a_frame(risk):
    result = oddsmith.evaluate(risk.model, risk.rows, risk.y)
    assert result.log_loss == pytest.approx(peer.log_loss(risk.y, risk.chances))
    assert result.auc == pytest.approx(peer.roc_auc_score(risk.y, risk.chances[:, 1]))
    assert f"{result.auc:.3f}  95% interval" in repr(result)
    assert f"{result.auc:.3f}</td>" in result._repr_html_()


def test_weights_offset_and_threshold_all_count(risk):
    weights, offset = risk.rows.credits, np.linspace(-1, 1, len(risk.y))
    labels = pl.Series(risk.y.tolist())
    result = evaluate(
        risk.model, risk.rows, labels, sample_weight=weights, offset=offset, threshold=0.8
    )
    predicted = expit(logit(risk.chances[:, 1]) + offset) > 0.8
    expected = peer.confusion_matrix(risk.y == "good", predicted, sample_weight=weights)
    assert result.confusion_matrix.tolist() == expected.tolist()


def test_rows_that_lack_a_class_keep_the_models_order(housing):
    kept = (housing.y != "free").to_numpy()
    result = evaluate(housing.model, housing.rows[kept], housing.y[kept])
    expected = peer.log_loss(housing.y[kept], housing.chances[kept], labels=housing.model.classes)
    assert result.log_loss == pytest.approx(expected)
    assert np.isnan(result.per_class[0].auc)
    assert "n/a" in repr(result)


def test_rows_with_an_unseen_category_are_counted(risk):
    rows = risk.rows.assign(purpose=["yacht"] * 3 + ["business"] * (len(risk.y) - 3))
    assert "In 3 of the rows, 'purpose' holds" in repr(evaluate(risk.model, rows, risk.y))


def test_mistakes_in_python_are_named(risk, housing):
    for message, call in {
        "'fair' at row 1": lambda: evaluate(risk.model, risk.rows[:2], ["bad", "fair"]),
        "but y has 5": lambda: evaluate(risk.model, risk.rows, risk.y[:5]),
        "no rows": lambda: evaluate(risk.model, risk.rows[:0], risk.y[:0]),
        "oddsmith.load": lambda: evaluate("model.json", risk.rows, risk.y),
        "from 0 to 1": lambda: evaluate(risk.model, risk.rows, risk.y, threshold="f1"),
        "two classes": evaluate(housing.model, housing.rows, housing.y).best_threshold,
        "one class": evaluate(risk.model, risk.rows[:2], ["bad", "bad"]).best_threshold,
        "same classes": lambda: compare(risk.model, housing.model, risk.rows, risk.y),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


def test_an_estimator_predicts_by_its_new_threshold_after_saving(risk, tmp_path):
    X, y = risk.rows[["months", "age", "checking"]], risk.y == "bad"
    fitted = oddsmith.LogisticRegression().fit(X, y)
    set_threshold(fitted, evaluate(fitted, X, y).best_threshold(recall=0.9))
    fitted.save(tmp_path / "model.json")
    for model in fitted, oddsmith.load(tmp_path / "model.json"):
        assert 0.9 <= peer.recall_score(y, model.predict(X)) < 0.95


def test_compare_takes_the_first_models_event(risk, weaker_risk):
    result = compare(risk.model, reversed_classes(weaker_risk.model), risk.rows, risk.y)
    chances = risk.chances[:, 1], weaker_risk.chances[:, 1]
    ours, theirs = (peer.roc_auc_score(risk.y, each) for each in chances)
    assert result.difference == pytest.approx(ours - theirs)
    assert result.z == pytest.approx(compare_auc(*chances, (risk.y == "good").to_numpy()).z)
    assert "ranked better by the first model" in repr(result)


def test_compare_tests_each_of_many_classes(housing):
    result = compare(housing.model, reversed_classes(housing.model), housing.rows, housing.y)
    assert [each["p_value"] for each in result.to_dict()["per_class"]] == [1, 1, 1]
    assert "rents" in repr(result)


def test_the_command_gives_json(cli, folder, risk):
    outcome = cli("evaluate", "risk.json", "new.csv", "--json", "--weight", "credits")
    found, given = json.loads(outcome.out), {"sample_weight": risk.rows.credits}
    is_good, chances = risk.y == "good", risk.chances[:, 1]
    assert found["log_loss"] == pytest.approx(peer.log_loss(is_good, chances, **given))
    assert found["brier"] == pytest.approx(peer.brier_score_loss(is_good, chances, **given))
    assert found["auc"] == pytest.approx(peer.roc_auc_score(is_good, chances, **given))
    assert found["auc_ci"][0] < found["auc"] < found["auc_ci"][1]


def test_the_command_prints_each_class(cli, folder, housing):
    outcome = cli("evaluate", "housing.json", "new.csv", "--report", "page.html")
    auc = f"{peer.roc_auc_score(housing.y == 'rents', housing.chances[:, 2]):.3f}"
    assert any(line.startswith("rents") and auc in line for line in outcome.out.splitlines())
    assert auc in (folder / "page.html").read_text()


def test_the_command_compares(cli, folder, risk, weaker_risk):
    arguments = "--compare", "weaker.json", "--json", "--report", "page.html"
    found = json.loads(cli("evaluate", "risk.json", "new.csv", *arguments).out)
    theirs = peer.roc_auc_score(risk.y, weaker_risk.chances[:, 1])
    assert found["comparison"]["second"]["auc"] == pytest.approx(theirs)
    assert found["comparison"]["difference"] == pytest.approx(found["auc"] - theirs)
    assert "Compared with weaker.json" in (folder / "page.html").read_text()


@pytest.mark.parametrize(
    ("flags", "rule"),
    [
        ("--best-f1", {}),
        ("--min-recall 0.9", {"recall": 0.9}),
        ("--min-precision 0.9", {"precision": 0.9}),
        ("--cost-fp 5 --cost-fn 1", {"costs": (5, 1)}),
    ],
)
def test_a_kept_threshold_is_the_only_change_to_the_file(cli, folder, risk, flags, rule):
    before = (folder / "risk.json").read_text()
    assert cli("evaluate", "risk.json", "new.csv", *flags.split(), "-o", "tuned.json").code == 0
    threshold = evaluate(risk.model, risk.rows, risk.y).best_threshold(**rule)
    assert read_model("tuned.json").model.threshold == threshold != 0.5
    kept = json.loads((folder / "tuned.json").read_text())
    assert kept == {**json.loads(before), "threshold": threshold}
    assert (folder / "risk.json").read_text() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("risk.json new.csv --best-f1 -o risk.json", "also an input"),
        ("risk.json new.csv --report new.csv", "also an input"),
        ("risk.json new.csv --compare weaker.json --report weaker.json", "also an input"),
        ("risk.json new.csv --best-f1 -o both --report ./both", "both name"),
        ("risk.json new.csv -o tuned.json", "--best-f1"),
        ("risk.json new.csv --best-f1 --threshold 0", "only one"),
        ("risk.json new.csv --cost-fp 2", "both --cost-fp and --cost-fn"),
        ("risk.json new.csv --min-recall 80", "at most 1"),
        ("risk.json new.csv --threshold nan", "from 0 to 1"),
        ("risk.json new.csv --weight none", "zero"),
        ("risk.json new.csv --target job", "line 2"),
        ("risk.json new.csv --compare housing.json", "same classes"),
        ("housing.json new.csv --best-f1", "two classes"),
    ],
)
def test_a_mistake_exits_2_and_writes_nothing(cli, folder, arguments, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    outcome = cli("evaluate", *arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
