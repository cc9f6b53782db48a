"""Counting, threads, chains and mutual information, on the large real sets."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import fastbayes as fb
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.matrices import check_csr, check_weights
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counts import Counts
from fastbayes._support.csr import to_scipy
from fastbayes._support.threads import Workers
from fastbayes._targets.target import Target

from .measure import Row, agree, race, same_shape
from .public_sets import NO_LARGE_SETS, Split, has_large_sets, large_sets

_SELECTED = 20


def run() -> Iterator[Row]:
    if not has_large_sets():
        print(NO_LARGE_SETS)
    for name, data in large_sets():
        for comparison in _counting, _threads, _chains, _classes, _information:
            yield from (row._replace(work=f"{name}: {row.work}") for row in comparison(data))


def counting_job(data: Split, workers: Workers) -> Callable[[], Counts]:
    """Return the counting of a `fit`: the product and its margins, from checked rows."""
    rows, labels = check_csr(data.X, workers), check_csr(data.Y, workers)
    target = Target("indicator", (np.arange(labels.n_columns),))
    batch = Batch(rows, labels, check_weights(None, rows.n_rows), Columns(rows.n_columns), target)
    return partial(Counts.of, batch, workers)


def _counting(data: Split) -> Iterator[Row]:
    def same_product(ours: Counts, theirs: Any) -> None:
        assert (to_scipy(ours.pairs) != theirs).nnz == 0

    ours = counting_job(data, Workers())
    yield race("counting", "SciPy's `(Y.T @ X).tocsr()`", ours, lambda: (data.Y.T @ data.X).tocsr(), same_product, 5)


def _threads(data: Split) -> Iterator[Row]:
    def fit(n_jobs: int) -> Any:
        return fb.BinaryRelevance(n_jobs=n_jobs).fit(data.X, data.Y).threshold_

    yield race("default fit, 2 threads", "1 thread", partial(fit, 2), partial(fit, 1), partial(agree, tolerance=0), 1.7)


def _chains(data: Split) -> Iterator[Row]:
    for name, base in ("default", None), ("MultinomialNB", fb.MultinomialNB()):
        models = (kind(base).fit(data.X, data.Y) for kind in (fb.CircularChain, fb.BinaryRelevance))
        ours, theirs = (partial(model.predict, data.X_test) for model in models)
        row = race(f"CircularChain.predict, {name}", "BinaryRelevance", ours, theirs, same_shape, 0.5 if base else 0.6)
        yield row._replace(result=f"{row.ratio:.2f} x")


def _classes(data: Split) -> Iterator[Row]:
    """Each row's class is its last tag."""
    tagged = np.flatnonzero(np.diff(data.Y.indptr))
    classes = data.Y.indices[data.Y.indptr[tagged + 1] - 1]
    models = fb.BinaryRelevance().fit(data.X[tagged], classes), fb.BinaryRelevance().fit(data.X, data.Y)
    ours, theirs = (lambda model=model: model.predict_top_k(data.X_test)[0] for model in models)
    yield _as_long(race("top-5 of one class a row", "of all tags", ours, theirs, same_shape), 3)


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
