"""The docs' figures are the benchmarks' results."""

import importlib
import re
from pathlib import Path

import pytest


@pytest.fixture
def publish(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module("publish")


def test_the_figures_in_the_docs_are_those_of_the_json(publish):
    pages = [page.read_text("utf-8") for page in publish.PAGES]
    assert any("<!-- results: real_sets -->" in page for page in pages)
    assert [publish.with_results(page) for page in pages] == pages


def test_the_readme_has_no_figure_that_was_typed(publish):
    prose = publish.PLACE.sub("", (publish.ROOT / "README.md").read_text("utf-8"))
    prose = re.sub(r"```.*?```|`.*?`|P@\d|Python 3\.\d+", "", prose, flags=re.DOTALL)
    assert not re.findall(r".*\d.*", prose)


def test_no_results_stand_twice_in_the_docs(publish):
    pages = [page.read_text("utf-8") for page in publish.PAGES if page.name != "README.md"]
    names = [name for page in pages for place in publish.PLACE.findall(page) for name in place.split()]
    assert len(names) == len(set(names))


def test_no_phrase_starts_a_line(publish):
    for page in publish.PAGES:
        assert not re.findall(r"^[ -]*<!-- results: [\w ]+ -->.+", page.read_text("utf-8"), re.MULTILINE)
