"""Tagging from sentence embeddings of the cooking titles, against one-vs-rest logistic regression."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import fastbayes as fb

from .measure import Row, duration, median_time, timed
from .public_sets import COOKING, N_COOKING_TRAIN, load

_EMBEDDINGS = COOKING.with_name("minilm-float16.npy")
_SHRINKAGES = 0.0, 0.1, 0.2, 0.3, 0.5, 0.7
_N_FITTED = 10_000  # of the training rows, while the others choose the settings
_PENALTIES = 10, 100  # the peer's C. The vectors have length 1, for which its default of 1 is far too strong a penalty


def run() -> Iterator[Row]:
    if not _EMBEDDINGS.exists():
        print(f"embeddings are skipped: they need {_EMBEDDINGS}")
        return
    X, X_test = np.split(np.load(_EMBEDDINGS).astype(np.float32), [N_COOKING_TRAIN])
    _, Y, _, Y_test = load("cooking")
    fitted, judged = (X[:_N_FITTED], Y[:_N_FITTED]), (X[_N_FITTED:], Y[_N_FITTED:])

    shrinkage = max(_SHRINKAGES, key=lambda value: _precision(_ours(value).fit(*fitted), *judged))
    ours = _ours(shrinkage)
    our_time = median_time(lambda: ours.fit(X, Y), 5)
    our_precision = _precision(ours, X_test, Y_test)

    penalty = max(_PENALTIES, key=lambda value: _precision(_theirs(value).fit(*fitted), *judged))
    theirs = _theirs(penalty)
    their_time = timed(lambda: theirs.fit(X, Y))
    their_precision = _precision(theirs, X_test, Y_test)
    yield Row(
        f'`GaussianBayes(covariance="total", shrinkage={shrinkage})`: fit; P@1',
        f"one-vs-rest `LogisticRegression(C={penalty})`",
        f"{duration(our_time)}; {100 * our_precision:.1f}",
        f"{duration(their_time)}; {100 * their_precision:.1f}",
        f"{their_time / our_time:.1f} x",
        "20 x; P@1 73",
        their_time >= 20 * our_time and our_precision >= 0.73,
    )


def _ours(shrinkage: float) -> fb.BinaryRelevance:
    return fb.BinaryRelevance(fb.GaussianBayes(covariance="total", shrinkage=shrinkage))


def _theirs(penalty: float) -> OneVsRestClassifier:
    return OneVsRestClassifier(LogisticRegression(C=penalty), n_jobs=2)


def _precision(model: Any, X: np.ndarray, Y: Any) -> float:
    return fb.metrics.precision_at_k(Y, model.predict_proba(X).argmax(axis=1)[:, None])
