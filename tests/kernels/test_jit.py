import os

import numpy as np
import pytest

from fastbayes._kernels.inputs.encoding import mark_presence
from tests.support import output_of, start_python

TWO_SIGNATURES = """
import numpy as np
from fastbayes._kernels.inputs.checking import find_value_faults as find
print(find(np.array([-1.0], np.float32)), find(np.array([0.0])), sum(find.stats.cache_hits.values()))
"""


@pytest.mark.subprocess
def test_each_signature_has_its_own_cache_entry_and_a_damaged_one_is_a_miss(tmp_path):
    def run():
        return output_of(start_python("-c", TWO_SIGNATURES, NUMBA_CACHE_DIR=tmp_path)).split()

    assert run() == ["8", "4", "0"]
    assert len(list(tmp_path.rglob("*find_value_faults*.nbi"))) == 2
    next(tmp_path.rglob("*find_value_faults*.nbc")).write_bytes(b"damaged")
    assert run() == ["8", "4", "1"]


@pytest.mark.subprocess
def test_runs_with_nowhere_to_cache():
    no_folder = "import numba.core.caching as c; c.CacheImpl._locator_classes = []\n"
    assert output_of(start_python("-c", no_folder + TWO_SIGNATURES)).split() == ["8", "4", "0"]


@pytest.mark.skipif(os.environ.get("NUMBA_BOUNDSCHECK") != "1", reason="needs NUMBA_BOUNDSCHECK=1")
def test_bounds_checking_reaches_the_kernels():
    with pytest.raises(IndexError):
        mark_presence(np.ones(4), 0.0, np.empty(8, np.float32)[:2])
