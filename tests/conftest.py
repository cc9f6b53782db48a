import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import fastbayes as fb
from fastbayes.cli import main

# No deadline: the first example of a test may compile a kernel.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# numba leaves millions of objects, which the collector would otherwise walk again and again.
gc.set_threshold(100_000, 10, 100)

QUICK = [Path(__file__).parent / name for name in ("core", "kernels", "promises", "test_layers.py")]


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if any(map(item.path.is_relative_to, QUICK)) and not item.get_closest_marker("subprocess"):
            item.add_marker(pytest.mark.quick)


@pytest.fixture(scope="session")
def data_folder():
    folder = Path(os.environ.get("FASTBAYES_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no public data sets in {folder}; FASTBAYES_DATA names their folder")
    return folder


@pytest.fixture(scope="session")
def bibtex(data_folder):
    return [fb.read(data_folder / "bibtex" / f"bibtex-{part}.arff") for part in ("train", "test")]


@pytest.fixture(scope="session")
def corpus():
    return fb.datasets.make_corpus(600, 300, 40, words=20)


@pytest.fixture
def small_chunks(monkeypatch):
    """Cut even small jobs into many chunks, so that they run on threads."""
    monkeypatch.setattr("fastbayes._support.threads.SHORTEST_CHUNK", 200)


@pytest.fixture
def write(tmp_path):
    def write(text, name="data.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    """Run a command line in a scratch folder. Return its output or, if it is to fail, its one line of error."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, fails=False):
        code = main([*line.split(), *map(str, more)])
        out, err = capfd.readouterr()
        assert code == int(fails), err
        if fails:
            (out,) = [line for line in err.splitlines() if "compiling" not in line]
        return out

    return run
