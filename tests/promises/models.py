"""The models whose files and pickles are kept, one or more for each class.

`python -m tests.promises.models` adds the missing ones. A file of a released format is never written again.
"""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import clone

import fastbayes as fb
from fastbayes._support.records import FORMAT_VERSION

FOLDER = Path(__file__).parent

# Made by arithmetic, which no release of NumPy changes.
_ROW = np.arange(48)
COUNTS = (_ROW[:, None] * [1, 5, 7, 11] // [1, 3, 4, 5] + _ROW[:, None] % 3 * [0, 1, 0, 2]) % [3, 3, 2, 4]
CLASSES = np.array(["a", "b", "c"])[(_ROW + _ROW // 43) % 3]
FLAGS = COUNTS[:, :3] + _ROW[:, None] % 7 // 6 > 0
TAGS = [[f"tag {label}" for label in np.flatnonzero(row)] for row in FLAGS]
TEXTS = [" ".join(np.repeat(["rye", "crème", "寿", "Dough"], row)) for row in COUNTS]
TABLE = pd.DataFrame({"size": _ROW % 3 + _ROW % 11 / 7, "colour": np.array(["red", "blue", None])[COUNTS[:, 1]]})
TABLE = TABLE.assign(calls=COUNTS[:, 3], weight=_ROW % 5 * 1.5)
TARGETS = np.c_[COUNTS[:, 0], FLAGS[:, 1]]

# Enough labels, and faint enough values, for a table with lowering rows.
MANY_LABELS = sp.csr_array(np.arange(2048) % 48 == _ROW[:, None])
FAINT = np.eye(12)[_ROW % 12] * 50 + np.eye(12)[(_ROW + 1 + _ROW // 12) % 12] * (_ROW[:, None] % 4 == 0) / 50


def arithmetic_corpus(n_rows):
    """Return distinct rows of about five words in 300, and two tags in 40 that most of those words point to."""
    draws = np.arange(1, 8 * n_rows + 1, dtype=np.uint64).reshape(n_rows, 8)
    for _ in range(2):
        draws = (draws ^ draws >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    draws = (draws >> np.uint64(40)).astype(np.int64)
    labels = (draws[:, :2] % 40) ** 2 // 40
    words = np.c_[labels[:, [0, 0, 1]] * 5 + draws[:, 2:5] % 9, draws[:, 5:7] % 300]
    X = sp.csr_array((np.ones(words.size), (np.arange(words.size) // 5, words.ravel())), (n_rows, 300))
    return X, [sorted({f"tag {label}" for label in row}) for row in labels.tolist()]


# More rows than format 1 keeps in its sample.
MANY_ROWS, MANY_ROWS_TAGS = arithmetic_corpus(11_000)

MODELS = {
    "multinomial": (fb.MultinomialNB(alpha=0.5), COUNTS, CLASSES),
    "bernoulli": (fb.BernoulliNB(), COUNTS, CLASSES),
    "complement": (fb.ComplementNB(), COUNTS, CLASSES),
    "categorical": (fb.CategoricalNB(), COUNTS, CLASSES),
    "gaussian": (fb.GaussianNB(priors=[0.2, 0.3, 0.5]), COUNTS, CLASSES),
    "info-weighted": (fb.InfoWeightedNB(), COUNTS, CLASSES),
    "mixed": (fb.MixedNB(likelihoods={"calls": "multinomial"}), TABLE, CLASSES),
    "mixture": (fb.MixedNB(likelihoods={"size": "mixture", "weight": "histogram"}), TABLE, CLASSES),
    "quadratic": (fb.GaussianBayes(shrinkage=0.1), COUNTS, CLASSES),
    "linear": (fb.GaussianBayes(covariance="shared"), COUNTS, CLASSES),
    "local": (fb.LocalNB(n_neighbors=20), COUNTS, CLASSES),
    "tan": (fb.TAN(), COUNTS, CLASSES),
    "ban": (fb.BAN(), TABLE, CLASSES),
    "aode": (fb.AODE(), COUNTS, CLASSES),
    "semi-naive": (fb.SemiNaiveBayes(groups=[[0, 1], [3]]), COUNTS, CLASSES),
    "decision": (fb.BayesDecision(fb.MixedNB(), reject_cost=0.2, reject_label="?"), TABLE, CLASSES),
    "default": (fb.BinaryRelevance(), sp.csr_array(COUNTS), TAGS),
    "many-labels": (fb.BinaryRelevance(fb.InfoWeightedNB(min_information=0), calibrate=False), FAINT, MANY_LABELS),
    "many-labels-linked": (fb.BinaryRelevance(fb.InfoWeightedNB(min_information=0)), FAINT, MANY_LABELS),
    "many-rows": (fb.BinaryRelevance(), MANY_ROWS, MANY_ROWS_TAGS),
    "relevance-bernoulli": (fb.BinaryRelevance(fb.BernoulliNB(), threshold="macro_f1"), COUNTS, FLAGS),
    "relevance-mixed": (fb.BinaryRelevance(fb.MixedNB(), calibrate=True), TABLE, TAGS),
    "relevance-cloned": (fb.BinaryRelevance(fb.TAN(), max_features=2), COUNTS, FLAGS),
    "chain": (fb.ClassifierChain(fb.MultinomialNB(), order=[2, 0, 1]), COUNTS, FLAGS),
    "chain-cloned": (fb.CircularChain(fb.AODE()), COUNTS, FLAGS),
    "circular": (fb.CircularChain(), COUNTS, TAGS),
    "circular-targets": (fb.CircularChain(fb.BernoulliNB()), COUNTS, TARGETS),
    "bayesian": (fb.BayesianChain(fb.GaussianNB(), inference="exact"), COUNTS, FLAGS),
    "powerset": (fb.LabelPowerset(fb.CategoricalNB()), COUNTS, TAGS),
    "text": (fb.TextClassifier(n_features=64, ngrams=2), TEXTS, TAGS),
}

# `save` does not take these, so they are only pickled.
TRANSFORMERS = {
    "hasher": (fb.TextHasher(n_features=16, ngrams=2), TEXTS, None),
    "selector": (fb.InformationSelector(2, method="mrmr"), COUNTS, CLASSES),
}

# These are also pickled right after `partial_fit`, when they hold sums but no estimate yet.
STREAMED = ["default", "info-weighted", "circular", "relevance-mixed", "text"]


def outputs_of(model, X):
    """Return the first rows' and labels' predictions and probabilities, as plain lists."""
    if hasattr(model, "transform"):
        return [], sp.csr_array(model.transform(X[:8])).toarray().tolist()
    predicted, probabilities = model.predict(X[:8]), model.predict_proba(X[:8])
    predicted = predicted.toarray() if sp.issparse(predicted) else predicted
    probabilities = np.hstack(probabilities if type(probabilities) is list else [probabilities])
    return (predicted[:, :48] if predicted.ndim == 2 else predicted).tolist(), probabilities[:, :48].tolist()


def unpickled(path):
    return pickle.loads(gzip.decompress(path.read_bytes()))


def _keep_pickle(model, X, path):
    path.write_bytes(gzip.compress(pickle.dumps(model, protocol=5), mtime=0))
    path.with_suffix(".json").write_text(json.dumps(outputs_of(model, X)) + "\n")


if __name__ == "__main__":
    folder = FOLDER / f"format-{FORMAT_VERSION}"
    (folder / "pickles").mkdir(parents=True, exist_ok=True)
    for name, (blank, X, y) in MODELS.items():
        if not (path := folder / f"{name}.fbm").exists():
            model = clone(blank).fit(X, y)
            fb.save(model, path, trainable=hasattr(model, "partial_fit"))
            path.with_suffix(".json").write_text(json.dumps(outputs_of(model, X)) + "\n")
    for name, (blank, X, y) in (MODELS | TRANSFORMERS).items():
        if name != "many-rows" and not (path := folder / "pickles" / f"{name}.gz").exists():
            _keep_pickle(clone(blank).fit(X, y), X, path)
        if name in STREAMED and not (path := folder / "pickles" / f"streamed-{name}.gz").exists():
            _keep_pickle(clone(blank).partial_fit(X[:40], y[:40]).partial_fit(X[40:], y[40:]), X, path)
