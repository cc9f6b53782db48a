import numpy as np
import scipy.sparse as sp
from hypothesis import given
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import NearestNeighbors

from fastbayes._kernels.scoring.neighbours import sum_shared_values
from fastbayes._statistics.kept_rows import KeptRows
from fastbayes._statistics.sample import BottomKSample
from fastbayes._support.csr import from_scipy, read_only
from fastbayes._support.threads import Workers
from fastbayes.multilabel.stages import nearest_rows as module
from tests.reference.nearest_rows import nearest_rows
from tests.support import random_problem, seeds


def csr(dense):
    return from_scipy(sp.csr_array(dense.astype(np.float32)))


def index_of(X, Y):
    ones = np.ones(len(X))
    sample = BottomKSample(np.arange(len(X), dtype=np.uint64), csr(X), csr(Y), ones, ones)
    return module.RowIndex.of(KeptRows(sample), Workers())


@given(seeds)
def test_the_nearest_rows_are_those_of_the_reference(seed):
    X, Y, _ = random_problem(seed)
    rng = np.random.default_rng(seed)
    X = X * rng.uniform(1, 2, X.shape) + np.c_[rng.uniform(1, 2, len(X)), 0 * X[:, 1:]]  # so that no values tie
    own = np.sort(rng.integers(len(X) + 1, size=(len(X), 2)), axis=1)
    longest = 256 if X.shape[1] == 1 or ((X > 0).sum(axis=1) < 2).any() else 9
    module._LONGEST_POSTING, usual = longest, module._LONGEST_POSTING
    try:
        rows, cosines = index_of(X, Y).nearest(csr(X), own)
    finally:
        module._LONGEST_POSTING = usual
    expected, expected_rows = nearest_rows(X, X, own, rows.shape[1], longest)
    np.testing.assert_allclose(cosines, expected, atol=1e-5)
    is_clear = (np.abs(expected[:, :, None] - expected[:, None]) < 1e-4).sum(axis=2)[:, :-1] == 1
    np.testing.assert_array_equal(rows[:, :-1][is_clear], expected_rows[:, :-1][is_clear])


def test_the_cosines_are_scikit_learns():
    X = np.random.default_rng(0).poisson(0.3, (200, 50)).astype(float)
    weighted = TfidfTransformer().fit_transform(X)
    distances, _ = NearestNeighbors(n_neighbors=16, metric="cosine").fit(weighted).kneighbors(weighted)
    np.testing.assert_allclose(index_of(X, X[:, :1]).nearest(csr(X))[1], 1 - distances, atol=1e-5)


@given(seeds)
def test_looking_up_is_indexing(seed):
    X, _, _ = random_problem(seed)
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(len(X), size=(len(X), 3)), rng.integers(X.shape[1], size=(len(X), 4))
    np.testing.assert_array_equal(module.look_up(csr(X), rows, columns), X[rows[..., None], columns[:, None]])
    shared = np.empty(rows.shape)
    sum_shared_values(csr(X), csr(X[::-1]), read_only(rows), shared)
    np.testing.assert_allclose(shared, np.take_along_axis((X[::-1] > 0) @ X.T, rows, axis=1))
