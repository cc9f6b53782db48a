"""TAN against pyAgrum's, and the semi-naive search beside naive Bayes."""

from collections.abc import Iterator
from importlib.util import find_spec

import numpy as np

import fastbayes as fb

from . import public_sets
from .measure import Row, duration, median_time, ratio_row, timed

_ROWS, _ROWS_FOR_THE_PEER = 100_000, 10_000


def run() -> Iterator[Row]:
    if find_spec("pyagrum"):
        yield from _against_pyagrum()
    else:
        print("TAN: skipped, as pyagrum is not installed")
    if public_sets.FOLDER.is_dir():
        yield from map(_semi_naive, ("letter", "adult"))
    else:
        print(f"SemiNaiveBayes: skipped, as there are no data sets in {public_sets.FOLDER}")


def _against_pyagrum() -> Iterator[Row]:
    """pyAgrum takes so long that it runs once, and predicts a tenth of the rows, one at a time as it always does."""
    from pyagrum.skbn import createBNClassifier

    rng = np.random.default_rng(0)
    y, X = rng.integers(4, size=_ROWS), rng.integers(5, size=(_ROWS, 40))
    for feature in range(1, 40):
        X[:, feature] = np.where(rng.random(_ROWS) < 0.2, (X[:, rng.integers(feature)] + y) % 5, X[:, feature])
    ours, theirs = fb.TAN(), createBNClassifier(learningMethod="TAN", prior="Smoothing", priorWeight=1)
    predicted, some = [ours.fit(X, y).predict(X[:_ROWS_FOR_THE_PEER])], X[:_ROWS_FOR_THE_PEER]
    for step, mine, its, share, target in (
        ("fit", lambda: ours.fit(X, y), lambda: theirs.fit(X, y), 1, 100),
        ("predict", lambda: ours.predict(X), lambda: predicted.append(theirs.predict(some)), len(some) / _ROWS, 1000),
    ):
        before, their_time, after = median_time(mine), timed(its) / share, median_time(mine)
        yield ratio_row(
            f"TAN {step}, 100,000 x 40 x 4 classes, 5 values", "pyAgrum", (before + after) / 2, their_time, target
        )
    accuracies = [f"{100 * np.mean(np.asarray(classes, int) == y[: len(some)]):.1f}" for classes in predicted]
    yield Row("Accuracy on those rows", "pyAgrum", *accuracies, "", "")


def _semi_naive(name: str) -> Row:
    """Every third row is for testing. Naive Bayes gets the same bins."""
    data = fb.read(public_sets.FOLDER / name / f"{name}.arff")
    is_test, cells = np.arange(len(data.Y)) % 3 == 2, []
    fb.SemiNaiveBayes().fit(data.X[:200], data.Y[:200])
    for model in fb.SemiNaiveBayes(), fb.MixedNB(likelihoods="histogram"):
        seconds = timed(lambda model=model: model.fit(data.X[~is_test], data.Y[~is_test]))
        cells.append(f"{duration(seconds)}; {100 * model.score(data.X[is_test], data.Y[is_test]):.1f}")
    return Row(f"SemiNaiveBayes fit; accuracy, {name}", "our naive Bayes", *cells, "", "")
