import gzip
import io
import json
import signal
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest

import oddsmith
from oddsmith.model.file import read_model

OPTIONS = "--target", "click", "--bits", 14, "--interactions", "site:price"
COMMAND = [sys.executable, "-c", "from oddsmith.cli.main import main; main()", "online"]


@pytest.fixture(autouse=True)
def _in_scratch_with_small_blocks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("oddsmith.tables.source.BLOCK_BYTES", 2**16)


@pytest.fixture
def learn(cli, tmp_path):
    def run(text, *options, name="data.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return cli("online", name, "-o", "model.json", *options)

    return run


def coef(path="model.json"):
    return read_model(path).model.coef


def in_python(frame, **options):
    model = oddsmith.OnlineLogisticRegression(14, ["site:price"], **options)
    return model.fit(frame.drop("click"), frame["click"])


def test_a_file_gives_the_bits_that_python_does(learn, cli, clicks):
    outcome, model = learn(clicks.write_csv(), *OPTIONS, "--json"), in_python(clicks)
    assert np.array_equal(coef(), model.coef_)
    assert json.loads(outcome.out).items() >= model.progressive_.to_dict().items()
    scored = pl.read_csv(io.StringIO(cli("predict", "model.json", "data.csv").out))
    np.testing.assert_allclose(scored["probability"], model.predict_proba(clicks)[:, 1], atol=1e-12)
    assert json.loads(cli("evaluate", "model.json", "data.csv", "--json").out)["auc"] > 0.7


def parquet(frame):
    frame.write_parquet(stream := io.BytesIO())
    return stream.getvalue()


SPELLINGS = {
    "quoted": lambda f: f.write_csv(quote_style="always", line_terminator="\r\n"),
    "european": lambda f: "\ufeffClicks\n\n" + f.write_csv(separator=";", decimal_comma=True),
    "tabs": lambda f: f.write_csv(separator="\t").replace("site 1", " SITE 1 ").strip(),
    "old mac": lambda f: f.write_csv(line_terminator="\r"),
    "gaps": lambda f: (
        f.with_columns(pl.col("views").cast(str).fill_null("N/A"))
        .write_csv()
        .replace("true\n", "true\n\n", 9)
    ),
    "packed": lambda f: gzip.compress(f.write_csv().encode()),
    "json": lambda f: f.write_ndjson().replace('"views":null,', ""),
    "parquet": parquet,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_a_file_gives_the_same_bits(learn, clicks, spelling):
    frame = clicks[:1500]
    assert learn(SPELLINGS[spelling](frame), *OPTIONS).code == 0
    assert np.array_equal(coef(), in_python(frame).coef_)


def test_irregular_rows_keep_their_places_and_lines(learn, clicks):
    frame = clicks[:300].with_columns(pl.col("ad").replace({"1z": 'two\n"lines"', "2z": "a,b"}))
    text = frame.write_csv()
    assert learn(text, *OPTIONS).code == 0
    assert np.array_equal(coef(), in_python(frame).coef_)
    assert f"line {text.count(chr(10)) + 1} has 2 cells" in learn(text + "1,2\n", *OPTIONS).err


BAD_LINES = {
    "1,a,b,7\n": "has 4 cells",
    "1,a,b,many,0.5,true\n": "'many' is not a number",
    "1,a,b,7,inf,true\n": "'inf' is not a number",
    "7,a,b,7,0.5,true\n": "'7' is not one of the model's classes",
    "oops,a,b,7,0.5,true\n": "'oops' is not a number",
    '1,"a,b,7,0.5,true\n': "opens a quote",
    "1,\udcff,b,7,0.5,true\n": "is not UTF-8",
}


@pytest.mark.parametrize("bad", BAD_LINES)
def test_a_bad_line_stops_the_run_and_the_checkpoint_stays(learn, clicks, bad):
    text = clicks[:250].write_csv() + bad + clicks[250:300].write_csv(include_header=False)
    outcome = learn(text.encode(errors="surrogateescape"), *OPTIONS, "--checkpoint-every", 100)
    assert outcome.code == 2
    assert "line 252" in outcome.err and BAD_LINES[bad] in outcome.err
    assert np.array_equal(coef(), in_python(clicks[:200]).coef_)


def test_bad_lines_can_be_skipped_and_are_counted(learn, clicks):
    lines = clicks.write_csv().splitlines(keepends=True)
    for first in 11_000, 500:
        lines[first:first] = [*BAD_LINES, ",a,b,7,0.5,true\n"]
    text = "".join(lines).encode(errors="surrogateescape")
    outcome = learn(text, *OPTIONS, "--skip-bad-lines", "--json")
    result = json.loads(outcome.out)
    assert (result["rows"], result["bad_lines"], result["unlabelled_rows"]) == (12_000, 14, 2)
    assert "Skipped 14 bad lines. The first: data.csv, line 501" in outcome.err
    assert np.array_equal(coef(), in_python(clicks).coef_)


def test_resuming_goes_on_with_new_rows_or_the_same_file(learn, clicks):
    whole = in_python(clicks, l1=0.5).coef_
    assert (
        "starts afresh" in learn(clicks[:3000].write_csv(), *OPTIONS, "--l1", 0.5, "--resume").err
    )
    assert "the first 3,000 rows" in learn(clicks[:5000].write_csv(), "--resume").err
    result = json.loads(learn(clicks[5000:, ::-1].write_csv(), *OPTIONS, "--resume", "--json").out)
    assert (result["rows"], result["this_run"]["rows"]) == (12_000, 7000)
    assert np.array_equal(coef(), whole)

    assert "rows are not those" in learn(clicks[5000:9000].write_csv(), "--resume").err
    changes = "--l1", 1, "--bits", 15, "--drop", "ad"
    assert "'--l1', '--bits' and '--drop'" in learn(clicks.write_csv(), "--resume", *changes).err
    assert np.array_equal(coef(), whole)


def test_python_and_the_command_take_over_from_each_other(learn, clicks):
    in_python(clicks[:500]).save("model.json")
    assert learn(clicks[500:1000].write_csv(), "--resume").code == 0
    model = oddsmith.load("model.json")
    model.partial_fit(clicks[1000:1500].drop("click"), clicks[1000:1500]["click"])
    assert np.array_equal(model.coef_, in_python(clicks[:1500]).coef_)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_a_pipe_is_learned_as_it_comes_and_survives_a_kill(learn, clicks, tmp_path, name):
    arguments = [
        *COMMAND,
        "-",
        *map(str, OPTIONS),
        "-o",
        "model.json",
        "--checkpoint-every",
        "10500",
    ]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE) as process:
        process.stdin.write(clicks[:11_000].write_csv().encode())
        process.stdin.flush()
        while not (tmp_path / "model.json").exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(getattr(signal, name))
        assert process.wait() == (-9 if name == "SIGKILL" else 143)
    assert oddsmith.load("model.json").progressive_.rows >= 10_500
    assert learn(clicks.write_csv(), "--resume").code == 0
    assert np.array_equal(coef(), in_python(clicks).coef_)


def test_weights_events_markers_and_identifiers(learn, clicks):
    frame = clicks[:1500].with_columns(ad_id=pl.col("ad").str.head(-1).str.to_integer(base=16))
    weights = np.arange(1500) % 4 / 2
    written = frame.with_row_index("row").with_columns(
        pl.col("views").fill_null(-999),
        pl.col("site").fill_null("-999"),
        click=pl.col("click").replace_strict({0: "skip", 1: "Click"}),
        w=weights,
    )
    options = "--weight", "w", "--event", "click", "--missing", -999, "--negative-rate", 0.25
    outcome = learn(written.write_csv(), *OPTIONS, *options, "--top", 30)
    assert "row numbers: 'row'" in outcome.err and "categories in 'ad_id'" in outcome.err
    model = oddsmith.OnlineLogisticRegression(14, ["site:price"], categorical="ad_id")
    model.set_params(negative_rate=0.25, keep_names=True)
    model.fit(frame.drop("click"), frame["click"], weights)
    loaded = oddsmith.load("model.json")
    assert (loaded.largest_weights(), loaded.intercept_) == (
        model.largest_weights(),
        model.intercept_,
    )
    assert model.largest_weights()[0].feature in outcome.out and "Collisions" in outcome.out


def test_vowpal_wabbits_format(learn, cli, clicks):
    frame = clicks[:1500].with_columns(w=1 + pl.col("mobile"), site=pl.col("site").str.tail(1))
    frame = frame.select("click", "w", "ad", pl.col("site").fill_null("none"))
    lines = [f"{2 * y - 1} {w} 'row|ad {ad} |site {site}\n" for y, w, ad, site in frame.rows()]
    assert learn("".join(lines), "--bits", 14, "--interactions", "ad:site", name="log").code == 0
    model = oddsmith.OnlineLogisticRegression(14, ["ad:site"])
    model.fit(frame["ad", "site"], frame["click"], frame["w"])
    assert np.array_equal(coef(), model.coef_)
    scored = pl.read_csv(io.StringIO(cli("predict", "model.json", "log").out))
    np.testing.assert_allclose(scored["probability"], model.predict_proba(frame)[:, 1], atol=1e-12)
    score = oddsmith.load_scorer("model.json")
    assert score(lines[0].partition("row")[2].strip()) == pytest.approx(scored["probability"][0])
    assert cli("evaluate", "model.json", "log").code == 0


@pytest.mark.parametrize(
    "line",
    [
        "1 |n a:6 b |m c:0.5",
        "1 1.0 tag|n:2 a:3 b:0.5|m  c:5e-1 d:0 ",
        "+1 1 0 'tag |n\ta:6.00000000000000000000 |n b:1 |m c:.5\r",
        "1|n a:6 b |m c:0.5",
    ],
)
def test_spellings_of_one_vw_line(learn, line):
    learn("-1 |m c\n1 |n a:6 b |m c:0.5\n", "--bits", 10, name="data.vw")
    expected = coef()
    assert learn(f"-1 |m c\n\n{line}\n |m unlabelled\n", "--bits", 10, name="data.vw").code == 0
    assert np.array_equal(coef(), expected) and np.count_nonzero(expected) == 4


@pytest.mark.parametrize(
    "line",
    ["1 |n a:x", "1 |n a:nan", "1 |n :5", "1 |n:x a", "2 |n a", "1 -1 |n a", "1 1 0.3 |n a", "1 a"],
)
def test_bad_vw_lines_are_named(learn, line):
    outcome = learn("-1 |n a\n1 |n b\n" * 20 + f"{line}\n1 |n b\n", "--bits", 8, name="data.vw")
    assert outcome.code == 2 and "data.vw, line 41" in outcome.err


@pytest.mark.parametrize("end", ["\n", "\r"])
def test_libsvm_is_learned_and_scored(learn, cli, end):
    text = "# A note\n" + "1 qid:3 1:0.5 7:2\n0 2:1 # b\n" * 30
    assert learn(text.replace("\n", end), "--bits", 8, name="a.svm").code == 0
    assert json.loads(cli("evaluate", "model.json", "a.svm", "--json").out)["accuracy"] == 1


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("y,x\n", [], "no rows"),
        ("y,x\n1,a\n0,b\n", ["--interactions", "x:z"], "no column 'z'"),
        ("y,x\n" + "a,1\nb,2\nc,3\n" * 5, [], "two classes"),
        ("y,x\nskip,1\n", [], "pass --event"),
        ("y,x\n1,a\n0,b\n", ["--drop", "x"], "No column is left"),
        ("y,x\n1,a\n0,b\n", ["--negative-rate", 2], "negative_rate must be"),
        ("y,x\n1,a\n0,b\n", ["-o", "data.csv"], "also an input"),
    ],
)
def test_mistakes_get_a_message(learn, text, options, words):
    outcome = learn(text, "--target", "y", "--bits", 8, *options)
    assert outcome.code == 2 and words in outcome.err


def test_defaults_beat_vowpal_wabbit_on_criteo(cli, shared):
    outcome = cli("online", shared / "data" / "criteo_sample.csv", "--target", "Label", "--json")
    # Vowpal Wabbit 9.11 gives 0.484 on its defaults, and diverges with --ftrl.
    assert json.loads(outcome.out)["log_loss"] < 0.484
