"""The Python samples in the manual and in docstrings run."""

import doctest
import re
from pathlib import Path

import pytest

import fastbayes as fb
from fastbayes.cli import main
from fastbayes.decision import costs

ROOT = Path(__file__).parents[1]
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    for sample in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(sample, names)
    assert "fb" in names


def test_the_tutorials_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {})
    commands = re.findall(r"^fastbayes (.*)", page, re.MULTILINE)
    assert [main(command.split()) for command in commands] == [0] * 4


PUBLIC = [getattr(fb, name) for name in fb.__all__]
ESTIMATORS = [public for public in PUBLIC if isinstance(public, type) and hasattr(public, "fit")]


@pytest.mark.parametrize("documented", [*ESTIMATORS, costs], ids=lambda documented: documented.__name__)
def test_a_docstring_has_an_example_that_runs(documented):
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(documented):
        runner.run(example)
    assert runner.tries
    assert not runner.failures
