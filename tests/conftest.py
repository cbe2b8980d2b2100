import os
import tracemalloc
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder that holds `data/` and R's results for it in `reference/`."""
    folder = os.environ.get("ODDSMITH_SHARED")
    if not folder:
        pytest.skip("set ODDSMITH_SHARED to the folder of public data and reference results")
    return Path(folder)


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Run `oddsmith ARGUMENTS...` in this process."""
    from oddsmith.cli.main import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capfd.readouterr())

    return run


@pytest.fixture
def peak_memory():
    """The most bytes that a call holds at once, beyond what was held before."""

    def measure(work):
        tracemalloc.start()
        try:
            work()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    return measure
