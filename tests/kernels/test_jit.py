import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import fastbayes
from fastbayes._kernels.inputs.encoding import mark_presence
from tests.support import output_of, start_python

TWO_SIGNATURES = """
import numpy as np
from fastbayes._kernels.inputs.checking import find_value_faults as find
print(find(np.array([-1.0], np.float32)), find(np.array([0.0])), sum(find.stats.cache_hits.values()))
"""

# File modes do not stop a test that runs as root.
READ_ONLY = """
import errno, os, sys
def refuse(event, arguments):
    is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if is_write or event in ("os.mkdir", "os.rename"):
        raise OSError(errno.EROFS, "Read-only file system")
sys.dont_write_bytecode = True
sys.addaudithook(refuse)
"""


def cache_hits(folder, before="", **environment):
    *results, hits = output_of(
        start_python("-c", before + TWO_SIGNATURES, NUMBA_CACHE_DIR=folder, **environment)
    ).split()
    assert results == ["8", "4"]
    return int(hits)


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    assert cache_hits(folder) == 0
    return folder


@pytest.fixture
def moved(filled, tmp_path):
    return shutil.copytree(filled, tmp_path / "moved")


@pytest.mark.subprocess
@pytest.mark.parametrize("damage", ["truncated", "one bit", "the other's"])
def test_a_damaged_entry_is_compiled_again(moved, damage):
    entry, other = moved.rglob("*find_value_faults*")
    content = bytearray(entry.read_bytes())
    content[len(content) // 3] ^= 1
    entry.write_bytes(
        {"truncated": entry.read_bytes()[:-9], "one bit": content, "the other's": other.read_bytes()}[damage]
    )
    assert [cache_hits(moved), cache_hits(moved)] == [1, 2]


@pytest.mark.subprocess
def test_a_read_only_cache_serves_a_moved_package(moved, tmp_path):
    shutil.copytree(
        Path(fastbayes.__file__).parent, tmp_path / "fastbayes", ignore=shutil.ignore_patterns("__pycache__")
    )
    elsewhere = (
        f"sys.path.insert(0, {str(tmp_path)!r}); import fastbayes; assert fastbayes.__file__.startswith(sys.path[0])"
    )
    assert cache_hits(moved, READ_ONLY + elsewhere) == 2


@pytest.mark.subprocess
def test_code_for_another_processor_is_not_run(moved):
    common = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    assert [cache_hits(moved, **common), cache_hits(moved, **common)] == [0, 2]


@pytest.mark.subprocess
def test_with_nowhere_to_write_it_runs_and_says_once_what_to_set():
    process = start_python("-W", "always", "-c", READ_ONLY + TWO_SIGNATURES, NUMBA_CACHE_DIR="", NUMBA_OPT=2)
    out, err = process.communicate()
    assert out.split() == ["8", "4", "0"]
    assert err.count("set NUMBA_CACHE_DIR") == 1


@pytest.mark.skipif(os.environ.get("NUMBA_BOUNDSCHECK") != "1", reason="needs NUMBA_BOUNDSCHECK=1")
def test_bounds_checking_reaches_the_kernels():
    with pytest.raises(IndexError):
        mark_presence(np.ones(4), 0.0, np.empty(8, np.float32)[:2])
