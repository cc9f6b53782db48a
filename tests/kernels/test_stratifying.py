import numpy as np
import scipy.sparse as sp
from hypothesis import given

from fastbayes._kernels.calibration.stratifying import deal_rows
from fastbayes._support.csr import from_scipy, read_only
from tests.reference.folds import dealt
from tests.support import seeds


@given(seeds)
def test_each_row_goes_where_the_whole_cost_is_least(seed):
    rng = np.random.default_rng(seed)
    n_rows, n_labels, n_folds = rng.integers(1, 25), rng.integers(1, 8), rng.integers(2, 5)
    Y = rng.integers(1, 4, (n_rows, n_labels)) * (rng.random((n_rows, n_labels)) < 0.4) * 1.0
    prices, order = 0.5 ** rng.integers(5, size=n_labels), rng.permutation(n_rows)  # so that the sums are exact
    counts, folds = np.zeros((n_labels, n_folds)), np.full(n_rows, -1)
    for _ in range(2):
        before, expected = folds.copy(), dealt(Y, prices, order, folds, n_folds)
        arguments = from_scipy(sp.csr_array(Y)), read_only(prices), read_only(order)
        assert deal_rows(*arguments, counts, np.empty(n_folds), folds) == (expected != before).sum()
        np.testing.assert_array_equal(folds, expected)
        np.testing.assert_array_equal(counts, Y.T @ np.eye(n_folds)[folds])
