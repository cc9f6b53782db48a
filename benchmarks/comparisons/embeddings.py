"""Tagging from sentence embeddings of the cooking titles, against one-vs-rest logistic regression."""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import fastbayes as fb

from .measure import Row, duration, median_time, timed
from .public_sets import COOKING, N_COOKING_TRAIN, load

_EMBEDDINGS = COOKING.with_name("minilm-float16.npy")
_SHRINKAGES = 0.0, 0.1, 0.2, 0.3, 0.5, 0.7
_N_FITTED = 10_000  # of the training rows, while the others choose the shrinkage
_C = 10  # the vectors have length 1, for which the default of 1 is far too strong a penalty


def run() -> Iterator[Row]:
    if not _EMBEDDINGS.exists():
        print(f"embeddings are skipped: they need {_EMBEDDINGS}")
        return
    X, X_test = np.split(np.load(_EMBEDDINGS).astype(np.float32), [N_COOKING_TRAIN])
    _, Y, _, Y_test = load("cooking")
    seen = np.flatnonzero(Y.sum(axis=0))

    def tagger(shrinkage: float) -> fb.BinaryRelevance:
        return fb.BinaryRelevance(fb.GaussianBayes(covariance="total", shrinkage=shrinkage))

    def on_training_rows(shrinkage: float) -> float:
        model = tagger(shrinkage).fit(X[:_N_FITTED], Y[:_N_FITTED])
        return fb.metrics.precision_at_k(Y[_N_FITTED:], model.predict_top_k(X[_N_FITTED:], 1)[0])

    shrinkage = max(_SHRINKAGES, key=on_training_rows)
    ours = tagger(shrinkage)
    our_time = median_time(lambda: ours.fit(X, Y), 5)
    our_precision = fb.metrics.precision_at_k(Y_test, ours.predict_top_k(X_test, 1)[0])
    theirs = OneVsRestClassifier(LogisticRegression(C=_C), n_jobs=2)
    their_time = timed(lambda: theirs.fit(X, Y[:, seen]))
    their_precision = fb.metrics.precision_at_k(Y_test, seen[theirs.decision_function(X_test).argmax(axis=1)][:, None])
    yield Row(
        f'`GaussianBayes(covariance="total", shrinkage={shrinkage})`: fit; P@1',
        f"one-vs-rest `LogisticRegression(C={_C})`",
        f"{duration(our_time)}; {100 * our_precision:.1f}",
        f"{duration(their_time)}; {100 * their_precision:.1f}",
        f"{their_time / our_time:.1f} x",
        "20 x; P@1 73",
        their_time >= 20 * our_time and our_precision >= 0.73,
    )
