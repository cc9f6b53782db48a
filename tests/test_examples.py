"""The examples run, and say what they should. That for Spark needs Java, and is left out."""

import re
import runpy
from pathlib import Path

import pytest

from tests.support import output_of, start_python

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def output(capsys, monkeypatch):
    def run(name):
        monkeypatch.syspath_prepend(EXAMPLES)
        runpy.run_path(EXAMPLES / name)
        return capsys.readouterr().out

    return run


def test_tagging_text(output):
    assert re.search(r"right on [89]\d%.*crash: .*freezes.*duplicate", output("tag_text.py"), re.DOTALL)


def test_a_nightly_batch(output):
    assert re.search(r"billing.* of 10,000 tickets", output("nightly_polars.py"), re.DOTALL)


def test_costs(output):
    plain, least, few, many = map(float, re.findall(r": ([\d.]+)", output("costs.py")))
    assert least < plain
    assert few < many


@pytest.mark.subprocess
def test_dask():
    assert "'id': '000002'" in output_of(start_python(EXAMPLES / "dask_cluster.py"))
