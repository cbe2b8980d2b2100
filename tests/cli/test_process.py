"""Signals, closed streams and a lack of memory end a command in good order."""

import signal
import subprocess
import sys
import time

import pytest

from oddsmith.cli.process import in_good_order

COMMAND = [sys.executable, "-c", "from oddsmith.cli.main import main; main()"]
TABLE = "x,y\n1,0\n2,1\n3,0\n4,1\n"
FIT = "fit", "data.csv", "--target", "y", "-C", "1", "-o", "model.json"


@pytest.fixture(autouse=True)
def _beside_a_model(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text(TABLE)
    assert cli(*FIT).code == 0


@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_signal_while_writing_leaves_the_old_file(tmp_path, name):
    (tmp_path / "scored.csv").write_text("old")
    arguments = [*COMMAND, "predict", "model.json", "-", "-o", "scored.csv"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE) as process:
        while not list(tmp_path.glob(".*.part")) and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(getattr(signal, name))
    assert (tmp_path / "scored.csv").read_text() == "old"
    if name == "SIGTERM":
        assert process.returncode == 143 and not list(tmp_path.glob(".*"))


def test_an_interruption_while_the_command_loads_is_quiet():
    code = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "sys.addaudithook(lambda event, given: event == 'import' and given[0] == 'typer'"
        " and signal.raise_signal(signal.SIGINT))\n"
        "from oddsmith.cli.launch import launch; launch()"
    )
    ended = subprocess.run([sys.executable, "-c", code, *FIT], capture_output=True)
    assert (ended.returncode, ended.stderr) == (-signal.SIGINT, b"")


def test_a_signal_in_a_callback_from_c_is_not_lost():
    class Interrupted:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(SystemExit, match="143"), in_good_order():
        Interrupted()
        time.sleep(60)


def test_notes_stay_out_of_the_results_when_standard_error_is_closed(cli, monkeypatch):
    expected = cli("predict", "model.json", "data.csv").out
    monkeypatch.setattr("sys.stderr", None)
    assert cli("predict", "model.json", "data.csv").out == expected
    sys.stderr.close()


def test_a_lack_of_memory_is_one_line(cli, monkeypatch):
    monkeypatch.setattr("oddsmith.model.file.read_model", lambda path: bytearray(2**60))
    assert cli("predict", "model.json", "data.csv") == (
        2,
        "",
        "Error: There is not enough memory.\n",
    )
