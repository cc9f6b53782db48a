"""The Python samples in the manual and in docstrings run."""

import doctest
import re
from pathlib import Path

import pytest

from fastbayes.decision import costs
from fastbayes.multilabel import binary_relevance
from fastbayes.text import classifier, hasher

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


@pytest.mark.parametrize("module", [binary_relevance, costs, classifier, hasher])
def test_a_docstrings_sample(module):
    results = doctest.testmod(module)
    assert results.attempted
    assert not results.failed
