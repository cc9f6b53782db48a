"""Counting, threads, chains and mutual information, on the large real sets."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import fastbayes as fb
from fastbayes._inputs.matrices import check_csr, check_weights
from fastbayes._statistics.counts import Counts
from fastbayes._support.csr import to_scipy
from fastbayes._support.threads import Workers

from .measure import Row, agree, race, same_shape
from .public_sets import NO_LARGE_SETS, Split, has_large_sets, large_sets

_SELECTED = 20


def run() -> Iterator[Row]:
    if not has_large_sets():
        print(NO_LARGE_SETS)
    for name, data in large_sets():
        for comparison in _counting, _threads, _chains, _information:
            yield from (row._replace(work=f"{name}: {row.work}") for row in comparison(data))


def counting_job(data: Split, workers: Workers) -> Callable[[], Counts]:
    """Return the counting of a `fit`: the product and its margins, from checked rows."""
    rows, labels = check_csr(data.X, workers), check_csr(data.Y, workers)
    return partial(Counts.of, rows, labels, check_weights(None, rows.n_rows), workers)


def _counting(data: Split) -> Iterator[Row]:
    def same_product(ours: Counts, theirs: Any) -> None:
        assert (to_scipy(ours.pairs) != theirs).nnz == 0

    yield race(
        "counting", "SciPy's `Y.T @ X`", counting_job(data, Workers()), lambda: data.Y.T @ data.X, same_product, 7
    )


def _threads(data: Split) -> Iterator[Row]:
    def fit(n_jobs: int) -> Any:
        return fb.BinaryRelevance(n_jobs=n_jobs).fit(data.X, data.Y).threshold_

    yield race("default fit, 2 threads", "1 thread", partial(fit, 2), partial(fit, 1), partial(agree, tolerance=0), 1.6)


def _chains(data: Split) -> Iterator[Row]:
    for name, base in ("default", None), ("MultinomialNB", fb.MultinomialNB()):
        models = (kind(base).fit(data.X, data.Y) for kind in (fb.CircularChain, fb.BinaryRelevance))
        ours, theirs = (partial(model.predict, data.X_test) for model in models)
        row = race(f"CircularChain.predict, {name}", "BinaryRelevance", ours, theirs, same_shape, 0.5)
        yield row._replace(result=f"{row.ratio:.2f} x")


def _information(data: Split) -> Iterator[Row]:
    def same_pairs(information: Any, counts: Counts) -> None:
        assert np.array_equal(np.bincount(information.indices), np.diff(counts.pairs.indptr))

    def select(method: str) -> Any:
        return fb.InformationSelector(_SELECTED, method=method).fit(data.X, data.Y).scores_

    ours = partial(fb.mutual_information, data.X, data.Y)
    yield _as_long(race("mutual information", "our counting", ours, counting_job(data, Workers()), same_pairs), 1.5)
    selections = partial(select, "cmim"), partial(select, "mrmr")
    yield _as_long(race(f"cmim, {_SELECTED} features", "our mrmr", *selections, partial(agree, tolerance=0)), 3)


def _as_long(row: Row, most: float) -> Row:
    assert row.ratio
    ratio = 1 / row.ratio
    return row._replace(result=f"{ratio:.1f} x as long", target=f"{most:g} at most", met=ratio <= most, ratio=ratio)
