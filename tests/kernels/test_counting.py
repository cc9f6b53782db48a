import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given

from fastbayes._inputs.matrices import check_csr, check_weights
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counts import Counts
from fastbayes._support.csr import to_scipy
from fastbayes._support.threads import Workers
from tests.support import random_problem, seeds

pytestmark = pytest.mark.usefixtures("small_chunks")


def count(X, Y, weights=None, n_jobs=2):
    workers = Workers(n_jobs)
    return Counts.of(
        Batch(check_csr(X, workers), check_csr(Y, workers), check_weights(weights, X.shape[0]), None, None), workers
    )


@given(seeds)
def test_counts_are_the_weighted_sums(seed):
    X, Y, weights = random_problem(seed)
    weights[::7] = 0
    counts = count(X, Y, weights)
    counts.check()
    np.testing.assert_allclose(to_scipy(counts.pairs).toarray(), (Y.T * weights) @ X)
    np.testing.assert_allclose(counts.feature_totals, weights @ X)
    np.testing.assert_allclose(counts.label_weights, weights @ Y)
    assert counts.pairs.values.all()


def test_wide_sparse_counts_equal_scipys_product():
    rng = np.random.default_rng(0)
    X = sp.coo_array((rng.random(20_000), rng.integers([[300], [70_000]], size=(2, 20_000))), (300, 70_000)).tolil()
    X[:, [0, 63, 64, 4095, 4096, 69_999]] = 1  # the edges of the bitmap's words
    Y = sp.csr_array(rng.random((300, 50)) < 0.05)
    counts = count(X.tocsr(), Y)
    counts.check()
    assert abs(to_scipy(counts.pairs) - Y.T @ X).max() < 1e-12


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_features", [1, 31, 32, 33, 1100, 5000])
def test_labels_of_no_row_one_row_a_few_and_all(dtype, n_features):
    rng = np.random.default_rng(n_features)
    X = (rng.integers(-3, 4, (40, n_features)) * (rng.random((40, n_features)) < rng.random((40, 1)) ** 4)).astype(
        dtype
    )
    X[[3, -1]] = 1  # rows longer than a batch, one of them at the end of the matrix
    Y = np.c_[np.zeros(40), np.eye(40), rng.random((40, 9)) < 0.08, np.ones(40)]
    weights = rng.integers(0, 3, 40) / 2
    pairs = count(X, Y, weights).pairs
    expected = sp.csr_array((Y.T * weights) @ X)
    for ours, theirs in zip(pairs, (expected.indptr, expected.indices, expected.data, n_features), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@given(seeds)
def test_fractional_sums_do_not_depend_on_the_threads(seed):
    X, Y, weights = random_problem(seed)
    one, many = count(X / 3, Y, weights, 1), count(X / 3, Y, weights, 5)
    np.testing.assert_array_equal(one.pairs.values, many.pairs.values)
    np.testing.assert_array_equal(one.feature_totals, many.feature_totals)


@given(seeds)
def test_counts_add_up(seed):
    X, Y, _ = random_problem(seed)
    half = len(X) // 2
    whole, summed = count(X, Y), count(sp.csr_array(X)[:half], sp.csr_array(Y)[:half]) + count(X[half:], Y[half:])
    for name, value in whole.fields().items():
        np.testing.assert_equal(tuple(value) if name == "pairs" else value, getattr(summed, name))
