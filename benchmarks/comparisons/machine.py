"""How near the hot kernels come to what one core of this machine can do."""

from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
import pyarrow as pa

import fastbayes as fb
from fastbayes._inputs.matrices import check_csr
from fastbayes._statistics.label_sums import members_of, sum_by_label
from fastbayes._support.threads import Workers

from .measure import Row, median_time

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

    def scattering(size: int, dtype: type) -> Rate:
        """Add a list that is in the cache at random places among so many sums."""
        arrays = rng.integers(size, size=2**14, dtype=np.uint32), np.ones(2**14, dtype), np.zeros(size, dtype)
        return lambda: _scatter(*arrays, 1000), 1000 * 2**14

    for size in (50_000, 50_000, 4000), (300_000, 200_000, 100_000):
        X, Y = fb.datasets.make_corpus(*size)
        for name, base in ("default", None), ("MultinomialNB", fb.MultinomialNB()):
            scoring = _scoring(fb.BinaryRelevance(base).fit(X, Y), X[: 20_000_000 // size[2]])
            yield _share(f"Top-5, {name}, {size[2]:,} labels", scoring, scattering(size[2], np.float32), "adds")

    X, Y = fb.datasets.make_corpus(100_000, 50_000, 100)
    narrow = fb.BinaryRelevance(fb.MultinomialNB(), n_jobs=1).fit(X, Y)
    summing: Rate = lambda: narrow.predict_top_k(X, 5), 4 * 100 * X.nnz  # nearly every feature has a dense row
    yield _share("Top-5, MultinomialNB, 100 labels", summing, reading, "bytes")

    X, Y = fb.datasets.make_corpus(200_000, 50_000, 4000)
    rows, weights = check_csr(X, ONE), np.ones(X.shape[0])
    members = members_of(check_csr(Y, ONE), weights)[0]
    counting = lambda: sum_by_label(rows, weights, members, ONE), float(Y.sum(axis=1) @ np.diff(X.indptr))
    yield _share("Counting, 4,000 labels", counting, scattering(X.shape[1], np.float64), "adds")
    yield _share("Checking CSR", (lambda: check_csr(X, ONE), 8 * X.nnz), reading, "bytes")

    dense, y = rng.normal(size=(1_000_000, 50)), rng.integers(10, size=1_000_000)
    gaussian = fb.GaussianNB(n_jobs=1)
    yield _share("GaussianNB fit", (lambda: gaussian.fit(dense, y), dense.nbytes), reading, "bytes")
    texts = pa.array(" ".join(map("w{}".format, row)) for row in rng.zipf(1.2, (20_000, 50)).tolist())
    yield _share("TextHasher", (lambda: fb.TextHasher(n_jobs=1).transform(texts), texts.nbytes), reading, "bytes")


def _scoring(model: Any, X: Any) -> Rate:
    """Only the sparse weights are counted."""
    _, parameters, rows, _ = model._prepared(X)
    adds = np.diff(parameters.scorer.packed.sparse.indptr)[rows.indices].sum()
    return lambda: parameters.scorer.top_k(rows, 5, ONE), float(adds)


def _share(work: str, ours: Rate, limit: Rate, unit: str) -> Row:
    turns = [[amount / median_time(job) / 1e9 for job, amount in (ours, limit)] for _ in range(4)]
    rate, most = np.median(turns[1:], axis=0)
    against = "a bare scatter" if unit == "adds" else "reading memory"
    rates = f"{rate:.2f} G {unit}/s", f"{most:.2f} G {unit}/s"
    return Row(work, against, *rates, f"{100 * rate / most:.{int(rate < most / 50)}f}%", "")
