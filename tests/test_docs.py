"""Run each page's Python blocks and `$ oddsmith` lines, in order, in a scratch folder."""

import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import matplotlib
import pytest

import oddsmith

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(page, cli, tmp_path, monkeypatch):
    matplotlib.use("agg")
    shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text()):
        if "import onnxruntime" in code and not find_spec("onnxruntime"):
            continue  # It has no build for Python 3.15.
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for command, shown in re.findall(
            r"^\$ oddsmith (.*)\n((?:(?!\$).*\n)*)", code.replace("\\\n", ""), re.MULTILINE
        ):
            outcome = cli(*shlex.split(command, comments=True))
            assert outcome.code == 0, f"oddsmith {command}\n{outcome.err}"
            for line in set(shown.splitlines()) - {"..."}:
                assert line in outcome.out + outcome.err, f"oddsmith {command}"


@pytest.mark.parametrize("page", [*PAGES, *PROJECT.glob("[AC]*.md")], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: .*\.(\w+)$", (PROJECT / "docs/api.md").read_text(), re.MULTILINE)
    assert set(oddsmith.__all__) <= set(listed)
