"""Binary relevance over the textbook models, against scikit-learn and SciPy."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn import naive_bayes
from sklearn.multiclass import OneVsRestClassifier

import fastbayes as fb

from .measure import Row, agree, race

_BLOCK = 2**21  # scores that SciPy forms at once: few enough to stay in the cache


def run() -> Iterator[Row]:
    for name in "MultinomialNB", "BernoulliNB":
        yield from _against_scikit_learn(name)
    yield _against_scipy(100, 7)
    yield _against_scipy(4000, 8)
    yield _against_sparse_scipy(100)


def best_five(scores: Any) -> Any:
    """Return the five highest scores of each row, in falling order."""
    positions = np.argpartition(scores, -5, axis=1)[:, -5:]
    return -np.sort(-np.take_along_axis(scores, positions, axis=1), axis=1)


def _against_scikit_learn(name: str) -> Iterator[Row]:
    X, Y = fb.datasets.make_corpus(30_000, 20_000, 100)
    ours, theirs = fb.BinaryRelevance(getattr(fb, name)()), OneVsRestClassifier(getattr(naive_bayes, name)())
    size, peer = "30,000 x 20,000 x 100", "scikit-learn one-vs-rest"

    def same_model(*models: Any) -> None:
        agree(*(model.predict_proba(X[:1000]) for model in models), 1e-3)

    yield race(f"{name} fit, {size}", peer, lambda: ours.fit(X, Y), lambda: theirs.fit(X, Y), same_model, 25)
    yield race(
        f"{name} top-5, {size}",
        peer,
        lambda: ours.predict_top_k(X, 5)[1],
        lambda: best_five(theirs.predict_proba(X)),
        lambda *best: agree(*best, 1e-3),
        30,
    )


def _against_scipy(labels: int, aim: float) -> Row:
    X, Y = fb.datasets.make_corpus(100_000, 50_000, labels)
    model = fb.BinaryRelevance(fb.MultinomialNB()).fit(X, Y)

    inside = (X.T @ Y).toarray()
    outside = X.sum(axis=0)[:, None] - inside
    weights = np.zeros_like(inside)
    for sign, counts in (1, inside), (-1, outside):
        weights += sign * np.log((counts + 1) / (counts.sum(axis=0, dtype=np.float64) + len(counts)).astype(np.float32))
    weights, on = np.ascontiguousarray(weights), Y.sum(axis=0)
    bias, step = np.log(on / (X.shape[0] - on)), _BLOCK // labels
    blocks = [X[start : start + step] for start in range(0, X.shape[0], step)]

    def product(block: Any) -> Any:
        scores = block @ weights
        scores += bias
        return expit(best_five(scores))

    return race(
        f"MultinomialNB top-5, 100,000 x 50,000 x {labels:,}",
        "SciPy float32 product",
        lambda: model.predict_top_k(X, 5)[1],
        lambda: np.vstack([product(block) for block in blocks]),
        lambda *best: agree(*best, 1e-3),
        aim,
    )


def _against_sparse_scipy(aim: float) -> Row:
    """A dense table would take 80 GB, so SciPy gets a sparse part and two terms too."""
    X, Y = fb.datasets.make_corpus(300_000, 200_000, 100_000)
    model, queries = fb.BinaryRelevance(fb.MultinomialNB()).fit(X, Y), X[:500]

    weights, totals, on = (X.T @ Y).tocsr(), X.sum(axis=0), Y.sum(axis=0)
    inside, total = weights.sum(axis=0, dtype=np.float64), np.repeat(totals, np.diff(weights.indptr))
    weights.data = np.log((weights.data + 1) * (total + 1) / (total - weights.data + 1))
    of_label = np.log((totals.sum(dtype=np.float64) - inside + len(totals)) / (inside + len(totals))).astype(np.float32)
    bias = np.log(np.maximum(on, 1e-30) / (X.shape[0] - on))

    def product(block: Any) -> Any:
        scores = (block @ weights).toarray()
        scores += bias
        scores += block.sum(axis=1)[:, None] * of_label
        return expit(best_five(scores) - (block @ np.log1p(totals))[:, None])

    return race(
        "MultinomialNB top-5 of 500 rows, 300,000 x 200,000 x 100,000",
        "SciPy sparse product",
        lambda: model.predict_top_k(queries, 5)[1],
        lambda: np.vstack([product(queries[start : start + 20]) for start in range(0, 500, 20)]),
        lambda *best: agree(*best, 2e-3),
        aim,
    )
