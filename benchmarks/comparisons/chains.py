"""Chains against scikit-learn's, and against binary relevance."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import multioutput, naive_bayes

import fastbayes as fb

from .measure import Row, median_time, race, ratio_row, same_shape, timed


def run() -> Iterator[Row]:
    yield from _against_scikit_learn()
    X, Y = fb.datasets.make_corpus(55_000, 50_000, 4000)
    train, queries = (X[:50_000], Y[:50_000]), X[50_000:]
    for name, base, target in ("default", None, 0.5), ("MultinomialNB", fb.MultinomialNB(), None):
        chain, apart = fb.CircularChain(base), fb.BinaryRelevance(base)
        work = f"CircularChain, {name}, {{}}"
        yield race(
            work.format("fit, 50,000 x 50,000 x 4,000"), "BinaryRelevance", *_fits(chain, apart, train), same_shape
        )
        yield race(
            work.format("predict, 5,000 new rows"),
            "BinaryRelevance",
            *_predictions(chain, apart, queries),
            same_shape,
            target,
        )


def _fits(ours: Any, theirs: Any, data: Any) -> tuple[Any, Any]:
    return lambda: ours.fit(*data).threshold_, lambda: theirs.fit(*data).threshold_


def _predictions(ours: Any, theirs: Any, X: Any) -> tuple[Any, Any]:
    return lambda: ours.predict(X), lambda: theirs.predict(X)


def _against_scikit_learn() -> Iterator[Row]:
    """scikit-learn takes so long that it runs once."""
    X, Y = fb.datasets.make_corpus(30_000, 20_000, 100)
    ours, theirs = fb.ClassifierChain(fb.BernoulliNB()), multioutput.ClassifierChain(naive_bayes.BernoulliNB())
    matrix, dense, predicted = sp.csr_matrix(X), Y.toarray(), []
    predicted.append(ours.fit(X, Y).predict(X).toarray())
    peer, work = "scikit-learn's chain", "ClassifierChain(BernoulliNB()) {}, 30,000 x 20,000 x 100"
    for step, mine, its, target in (
        ("fit", lambda: ours.fit(X, Y), lambda: theirs.fit(matrix, dense), 40),
        ("predict", lambda: ours.predict(X), lambda: predicted.append(theirs.predict(matrix)), 200),
    ):
        before, their_time, after = median_time(mine), timed(its), median_time(mine)
        yield ratio_row(work.format(step), peer, (before + after) / 2, their_time, target)
    same = np.equal(*predicted).all(axis=1).mean()
    yield Row("Rows with the same labels", peer, "", "", f"{same:.3%}", "99.5%", same >= 0.995)
