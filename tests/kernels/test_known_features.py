import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from fastbayes._inputs.known_features import ColumnTable
from fastbayes._kernels.inputs.known_features import COUNTS, FULL
from fastbayes._support.csr import from_scipy, to_scipy
from fastbayes._support.limits import MAX_FEATURES
from fastbayes._support.threads import Workers
from tests.reference import known_features as reference
from tests.support import random_problem, seeds

pytestmark = pytest.mark.usefixtures("small_chunks")


@given(seeds, st.sampled_from([0, 1, 2, 63, 64, 500]), st.sampled_from([1000, MAX_FEATURES]))
def test_a_column_is_found_at_its_position_or_not_at_all(seed, size, width):
    rng = np.random.default_rng(seed)
    asked = np.r_[0, width - 1, rng.integers(width, size=2 * size)].astype(np.uint32)
    columns = np.unique(rng.permutation(asked)[:size])
    positions = {column: position for position, column in enumerate(columns.tolist())}
    found = ColumnTable(columns).positions(asked, Workers(2))
    assert found.tolist() == [positions.get(column, -1) for column in asked.tolist()]


@given(seeds, st.sampled_from([0.0, 2.5, 100.0]), st.sampled_from([0, 0.5, 1]))
def test_rows_are_scaled_by_their_known_features(seed, short_row, share_known):
    X, rng = random_problem(seed)[0].astype(np.float32), np.random.default_rng(seed)
    is_known = rng.random(X.shape[1]) < share_known
    levels = rng.choice([0, 30, FULL, FULL], X.shape[1]) * is_known
    counts = is_known & (rng.random(X.shape[1]) < 0.8)
    table = ColumnTable(np.flatnonzero(is_known).astype(np.uint32), (levels + COUNTS * counts)[is_known])

    rows, measures = table.scaled(from_scipy(sp.csr_array(X)), short_row, Workers(2))
    expected, divisors, lengths = reference.scaled(X, levels / FULL, counts, short_row)
    np.testing.assert_allclose(to_scipy(rows).toarray(), expected[:, is_known], rtol=1e-5)
    np.testing.assert_allclose(measures, np.c_[divisors, lengths], rtol=1e-5)
    assert rows.values.all()
