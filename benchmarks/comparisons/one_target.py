"""The classifiers of one target, against scikit-learn's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import naive_bayes
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

import fastbayes as fb

from .measure import Row, agree, race

_PEER = "scikit-learn"


def run() -> Iterator[Row]:
    X, Y = fb.datasets.make_corpus(200_000, 50_000, 20, tags=1)
    X, y, size = X.astype(np.float64), Y.indices.astype(np.int64), "200,000 x 50,000 x 20 classes"
    for name, targets in ("MultinomialNB", (4, 3)), ("ComplementNB", (4, 3)), ("BernoulliNB", (4, 4)):
        yield from _fit_and_score(name, size, getattr(fb, name)(), getattr(naive_bayes, name)(), X, y, targets)
    ours, theirs, row = fb.MultinomialNB().fit(X, y), naive_bayes.MultinomialNB().fit(X, y), X[[0]]
    calls = (lambda: ours.predict_proba(row)), (lambda: theirs.predict_proba(row))
    yield race("MultinomialNB predict_proba, one of those rows", _PEER, *calls, lambda *p: agree(*p, 1e-9), 50)

    rng, size = np.random.default_rng(0), "300,000 x 50 x 10 classes"
    y = rng.integers(10, size=300_000)
    X = rng.normal(size=(len(y), 50)) + 0.3 * rng.normal(size=(10, 50))[y]
    yield from _fit_and_score("GaussianNB", size, fb.GaussianNB(), naive_bayes.GaussianNB(), X, y, (10, 10))
    for covariance, theirs in ("full", QuadraticDiscriminantAnalysis()), ("shared", LinearDiscriminantAnalysis("lsqr")):
        # Our floor on the variances, and theirs of n or n - 1, move a probability this far.
        ours = fb.GaussianBayes(covariance=covariance)
        yield from _fit_and_score(f"GaussianBayes, {covariance},", size, ours, theirs, X, y, (None, None), 1e-3)
    X, size = np.digitize(X, [-1, -0.5, 0, 0.5, 1]), f"{size}, 6 values"
    yield from _fit_and_score("CategoricalNB", size, fb.CategoricalNB(), naive_bayes.CategoricalNB(), X, y, (40, 10))


def _fit_and_score(
    name: str, size: str, ours: Any, theirs: Any, X: Any, y: Any, targets: Any, tolerance: float = 1e-9
) -> Iterator[Row]:
    def same_model(*models: Any) -> None:
        agree(*(model.predict_proba(X[:1000]) for model in models), tolerance)

    yield race(f"{name} fit, {size}", _PEER, lambda: ours.fit(X, y), lambda: theirs.fit(X, y), same_model, targets[0])
    calls = (lambda: ours.predict_proba(X)), (lambda: theirs.predict_proba(X))
    yield race(f"{name} predict_proba", _PEER, *calls, lambda *both: agree(*both, tolerance), targets[1])
