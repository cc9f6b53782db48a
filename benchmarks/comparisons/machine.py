"""How near the hot kernels come to what one core of this machine can do."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numba
import numpy as np
import pyarrow as pa
import scipy.sparse as sp

import fastbayes as fb
from fastbayes._inputs.matrices import check_csr
from fastbayes._support.threads import Workers

from .information import binary_features
from .measure import Row, median_time
from .public_sets import Split, large_sets
from .real_kernels import counting_job

ONE = Workers(1)
Rate = tuple[Callable[[], Any], float]  # a job, and the adds or bytes that it does


@numba.njit
def _scatter(places: Any, values: Any, sums: Any, times: int) -> None:
    for time in range(times):
        scale = np.float32(time)
        for i in range(len(places)):
            sums[places[i]] += scale * values[i]


def run() -> Iterator[Row]:
    rng, large = np.random.default_rng(0), np.ones(2**26, np.int64)
    reading: Rate = large.max, large.nbytes
    for name, data in large_sets():
        yield from _on_a_large_set(name, data, reading)

    binary, classes = binary_features(0.05), rng.integers(20, size=50_000)
    informing: Rate = lambda: fb.mutual_information(binary, classes, n_jobs=1), _bytes_of(binary) + classes.nbytes
    yield _share("Mutual information, generated, 5% filled", informing, reading, "bytes")

    for size in (50_000, 50_000, 4000), (300_000, 200_000, 100_000):
        X, Y = fb.datasets.make_corpus(*size)
        for name, base in ("default", None), ("MultinomialNB", fb.MultinomialNB()):
            scoring = _scoring(fb.BinaryRelevance(base).fit(X, Y), X[: 20_000_000 // size[2]])
            yield _share(f"Top-5, {name}, {size[2]:,} labels", scoring, _scattering(size[2], np.float32), "adds")

    X, Y = fb.datasets.make_corpus(100_000, 50_000, 100)
    narrow = fb.BinaryRelevance(fb.MultinomialNB(), n_jobs=1).fit(X, Y)
    summing: Rate = lambda: narrow.predict_top_k(X, 5), 4 * 100 * X.nnz  # nearly every feature has a dense row
    yield _share("Top-5, MultinomialNB, 100 labels", summing, reading, "bytes")

    X = fb.datasets.make_corpus(200_000, 50_000, 4000)[0]
    yield _share("Checking CSR", (lambda: check_csr(X, ONE), 8 * X.nnz), reading, "bytes")

    dense, y = rng.normal(size=(1_000_000, 50)), rng.integers(10, size=1_000_000)
    gaussian = fb.GaussianNB(n_jobs=1)
    yield _share("GaussianNB fit", (lambda: gaussian.fit(dense, y), dense.nbytes), reading, "bytes")
    texts = pa.array(" ".join(map("w{}".format, row)) for row in rng.zipf(1.2, (20_000, 50)).tolist())
    yield _share("TextHasher", (lambda: fb.TextHasher(n_jobs=1).transform(texts), texts.nbytes), reading, "bytes")


def _on_a_large_set(name: str, data: Split, reading: Rate) -> Iterator[Row]:
    (X, Y, X_test, _) = data

    def shares(work: str, job: Callable[[], Any], adds: float, scattering: Rate, n_bytes: float) -> Iterator[Row]:
        yield _share(f"{name}: {work}", (job, adds), scattering, "adds")
        yield _share(f"{name}: {work}", (job, n_bytes), reading, "bytes")

    into_features = _scattering(X.shape[1], np.float64)
    adds = float(Y.sum(axis=1) @ np.diff(X.indptr))
    counting, information = counting_job(data, ONE), partial(fb.mutual_information, X, Y, n_jobs=1)
    yield from shares("counting", counting, adds, into_features, _bytes_of(X, Y, counting().pairs))
    yield from shares("mutual information", information, adds, into_features, _bytes_of(X, Y, information()))

    into_labels = _scattering(Y.shape[1], np.float32)
    yield _share(f"{name}: top-5, default", _scoring(fb.BinaryRelevance().fit(X, Y), X_test), into_labels, "adds")
    for kind, base in ("default", None), ("MultinomialNB", fb.MultinomialNB()):
        chain = fb.CircularChain(base, n_jobs=1).fit(X, Y)
        _, parameters, rows, _ = chain._prepared(X_test)
        adds, weights = _sparse_weights(parameters.scorer.base, rows), parameters.scorer.base.packed.sparse
        n_bytes = _bytes_of(X_test) + adds * (weights.indices.itemsize + weights.values.itemsize)
        yield from shares(f"CircularChain.predict, {kind}", partial(chain.predict, X_test), adds, into_labels, n_bytes)


def _bytes_of(*matrices: Any) -> int:
    """Return the size of sparse matrices, which are SciPy's or ours."""
    values = [matrix.data if sp.issparse(matrix) else matrix.values for matrix in matrices]
    return sum(part.nbytes for part in values) + sum(each.indices.nbytes + each.indptr.nbytes for each in matrices)


def _scattering(size: int, dtype: type) -> Rate:
    """Add a list that is in the cache at random places among so many sums."""
    places = np.random.default_rng(0).integers(size, size=2**14, dtype=np.uint32)
    arrays = places, np.ones(2**14, dtype), np.zeros(size, dtype)
    return lambda: _scatter(*arrays, 1000), 1000 * 2**14


def _scoring(model: Any, X: Any) -> Rate:
    _, parameters, rows, _ = model._prepared(X)
    return lambda: parameters.scorer.select(rows, ONE, k=5)[:2], _sparse_weights(parameters.scorer, rows)


def _sparse_weights(scorer: Any, X: Any) -> float:
    """Return how many weights scoring scatters."""
    return float(np.diff(scorer.packed.sparse.indptr)[X.indices].sum())


def _share(work: str, ours: Rate, limit: Rate, unit: str) -> Row:
    turns = [[amount / median_time(job) / 1e9 for job, amount in (ours, limit)] for _ in range(4)]
    rate, most = np.median(turns[1:], axis=0)
    against = "a bare scatter" if unit == "adds" else "reading memory"
    rates = f"{rate:.2f} G {unit}/s", f"{most:.2f} G {unit}/s"
    return Row(work, against, *rates, f"{100 * rate / most:.{int(rate < most / 50)}f}%", "")
