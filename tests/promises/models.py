"""The models whose files and pickles are kept, one or more for each class.

`python -m tests.promises.models` adds the missing ones. A file of a released format is never written again.
"""

import gzip
import json
import pickle
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import clone

import fastbayes as fb
from fastbayes._support.migrations.steps import FORMAT_VERSION
from fastbayes.cli import main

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
    "text": (fb.TextClassifier(n_features=64, ngrams=2, tokens="words"), TEXTS, TAGS),
}

NAMES = {"tag 0": "rye bread", "tea": "green tea"}
ROWS, ROWS_TAGS = MANY_ROWS[:600], MANY_ROWS_TAGS[:600]


def _with_a_late_tag(model, X, y):
    model.fit(X[:30], [sorted({*row} - {"tag 2"}) for row in y[:30]])
    return model.partial_fit(X[30:], y[30:], new_labels="from_now")


def _with_thresholds(model, X, y):
    model.fit(X, y).threshold_ = {"tag 1": 0.8}
    return model


def _by_the_command(model, X, y):
    with tempfile.TemporaryDirectory() as folder:
        data, path = Path(folder) / "data.csv", Path(folder) / "model.fbm"
        X.assign(kind=y).to_csv(data, sep=";", decimal=",", index=False)
        assert (
            main(["fit", str(data), "--labels", "kind", "--model", "MixedNB", "--trainable", "-q", "-o", str(path)])
            == 0
        )
        return fb.load(path)


def _known(model, X, y):
    return fb.GaussianBayes.from_parameters(np.eye(3, 4), [np.eye(4)] * 3, model.priors, classes=["a", "b", "c"])


# Format 1 has none of these features.
MODELS |= {
    "subwords": (fb.TextClassifier(n_features=64, subwords=3, tokens="all"), TEXTS, TAGS),
    "embeddings": (fb.BinaryRelevance(fb.GaussianBayes(covariance="total", shrinkage=0.1)), COUNTS, TAGS),
    "promise": (fb.BinaryRelevance(min_precision=0.7), ROWS, ROWS_TAGS),
    "label-names": (fb.TextClassifier(n_features=64, tokens="words"), TEXTS, TAGS),
    "late-tag": (fb.BinaryRelevance(), COUNTS, TAGS),
    "late-tag-textbook": (fb.BinaryRelevance(fb.MultinomialNB()), COUNTS, TAGS),
    "decayed": (fb.BinaryRelevance(), COUNTS, TAGS),
    "relabelled": (fb.BinaryRelevance(), COUNTS, TAGS),
    "assigned-thresholds": (fb.BinaryRelevance(), COUNTS, TAGS),
    "schema": (fb.MixedNB(), TABLE, CLASSES),
    "known-gaussians": (fb.GaussianBayes(priors=[0.2, 0.3, 0.5]), COUNTS, CLASSES),
}

RECORDS = pd.DataFrame(
    {
        "title": TEXTS,
        "body": TEXTS[::-1],
        "maker": np.array(["Ann Lee", "Bo", None])[COUNTS[:, 0]],
        "size": COUNTS[:, 3],
        "price": 1.5**_ROW,
        "is_sold": FLAGS[:, 0],
        "day": pd.to_datetime(_ROW * 100, unit="D"),
        "marks": [["a b", "c"][: row % 3] for row in _ROW],
    }
)
WITH_VECTORS = RECORDS[["title"]].assign(vector=(COUNTS + _ROW[:, None] % [5, 7, 11, 13] / 9).tolist())
WORD_TAGS = [[["rye", "crème", "dough"][label] for label in np.flatnonzero(row)] for row in FLAGS]

# Formats 1 and 2 have none of these.
MODELS |= {
    "records": (fb.TextClassifier(categories=("maker",), fold_accents=True), RECORDS, WORD_TAGS),
    "joined": (
        fb.TextClassifier(ignore=("size",), join_fields=True, own_names=False),
        RECORDS.iloc[:, [0, 1, 3]],
        TAGS,
    ),
    "vectors": (fb.TextClassifier(), WITH_VECTORS, TAGS),
    "rerank": (fb.BinaryRelevance(rerank=True), ROWS, ROWS_TAGS),
    "rerank-classes": (fb.TextClassifier(fb.BinaryRelevance(rerank=True)), WITH_VECTORS, CLASSES),
    "dates": (fb.MixedNB(), TABLE.assign(day=RECORDS.day), CLASSES),
    "weighted": (fb.BinaryRelevance(fb.InfoWeightedNB(sample_budget=1500)), ROWS, ROWS_TAGS),
    "examples": (fb.BinaryRelevance(), ROWS, ROWS_TAGS),
    "ids": (fb.TextClassifier(fb.BinaryRelevance(rerank=True), categories=("maker",)), RECORDS, WORD_TAGS),
    "times": (fb.BinaryRelevance(), ROWS, ROWS_TAGS),
}

# The ids and times of the models that have some.
KEYS = {
    "ids": {"ids": np.char.add("row ", _ROW.astype(str)), "times": RECORDS.day.to_numpy()},
    "times": {"times": np.arange(600) // 20},
}


def keys_of(name, rows):
    return {argument: values[rows] for argument, values in KEYS.get(name, {}).items()}


def _with_a_correction(model, X, y):
    model.fit(X[:40], [["wrong"], *y[1:40]], **keys_of("ids", np.s_[:40]))
    rows = [0, *range(40, 48)]
    return model.update(X.iloc[rows], [y[row] for row in rows], **keys_of("ids", rows))


def _with_examples(model, X, y):
    rows = [row for row in range(600, 2000) if "tag 1" in MANY_ROWS_TAGS[row]][:30]
    model.fit(X, y).update(MANY_ROWS[rows], [["new"]] * 30)
    assert model.last_update_["new_labels"] == {"new": "unlabelled_before"}
    return model


# How the models are made that a plain `fit` does not give.
HISTORIES = {
    "label-names": lambda model, X, y: model.fit(X, y, label_names=NAMES),
    "late-tag": _with_a_late_tag,
    "late-tag-textbook": _with_a_late_tag,
    "decayed": lambda model, X, y: model.fit(X[30:], y[30:]).decay(0.5).partial_fit(X[:30], y[:30]),
    "relabelled": lambda model, X, y: model.fit(X, [[*row, "old"] for row in y]).relabel({"old": None}),
    "assigned-thresholds": _with_thresholds,
    "schema": _by_the_command,
    "known-gaussians": _known,
    "weighted": lambda model, X, y: model.fit(X, y, 1 + np.arange(600) % 3),
    "examples": _with_examples,
    "ids": _with_a_correction,
    "times": lambda model, X, y: model.fit(X, y, **KEYS["times"]),
}

# `save` does not take these, so they are only pickled.
TRANSFORMERS = {
    "hasher": (fb.TextHasher(n_features=16, ngrams=2), TEXTS, None),
    "selector": (fb.InformationSelector(2, method="mrmr"), COUNTS, CLASSES),
}

# These are also pickled right after `partial_fit`, when they hold sums but no estimate yet.
STREAMED = ["default", "info-weighted", "circular", "relevance-mixed", "text"]

# From format 3 on, these are also stored as `fit` leaves them: without their rows, unless they rerank.
PLAIN = ["default", "records", "vectors", "rerank"]


def recipe_of(path):
    """Return the unfitted model and the rows of a stored one."""
    return (MODELS | TRANSFORMERS)[path.stem.removeprefix("streamed-").removeprefix("plain-")]


def trained(name):
    blank, X, y = (MODELS | TRANSFORMERS)[name]
    return HISTORIES[name](clone(blank), X, y) if name in HISTORIES else clone(blank).fit(X, y)


def outputs_of(model, X):
    """Return the first rows' and labels' predictions and probabilities, as plain lists."""
    if hasattr(model, "transform"):
        return [], sp.csr_array(model.transform(X[:8])).toarray().tolist()
    predicted, probabilities = model.predict(X[:8]), model.predict_proba(X[:8])
    predicted = predicted.toarray() if sp.issparse(predicted) else predicted
    probabilities = np.hstack(probabilities if type(probabilities) is list else [probabilities])
    return (predicted[:, :48] if predicted.ndim == 2 else predicted).tolist(), probabilities[:, :48].tolist()


def default_estimators():
    """Return what `estimator=None` stands for in each class."""
    inner = {name: getattr(getattr(fb, name), "default_estimator", None) for name in fb.__all__}
    return {name: [kind.__name__, kind().get_params()] for name, kind in inner.items() if kind}


def unpickled(path):
    return pickle.loads(gzip.decompress(path.read_bytes()))


def _keep_pickle(model, X, path):
    path.write_bytes(gzip.compress(pickle.dumps(model, protocol=5), mtime=0))
    path.with_suffix(".json").write_text(json.dumps(outputs_of(model, X)) + "\n")


def _keep_file(model, X, path, trainable):
    fb.save(model, path, trainable=trainable)
    path.with_suffix(".json").write_text(json.dumps(outputs_of(model, X)) + "\n")


if __name__ == "__main__":
    folder = FOLDER / f"format-{FORMAT_VERSION}"
    (folder / "pickles").mkdir(parents=True, exist_ok=True)
    if not (path := folder / "defaults.json").exists():
        path.write_text(json.dumps(default_estimators(), indent=1) + "\n")
    for name, (_, X, _) in MODELS.items():
        if not (path := folder / f"{name}.fbm").exists():
            model = trained(name)
            _keep_file(model, X, path, hasattr(model, "partial_fit") and name != "known-gaussians")
        if name in PLAIN and not (path := folder / f"plain-{name}.fbm").exists():
            _keep_file(trained(name), X, path, None)
    for name, (blank, X, y) in (MODELS | TRANSFORMERS).items():
        if name != "many-rows" and not (path := folder / "pickles" / f"{name}.gz").exists():
            # A model that was loaded with its rows is pickled with them.
            _keep_pickle(fb.load(folder / f"{name}.fbm") if name in MODELS else trained(name), X, path)
        if name in PLAIN and not (path := folder / "pickles" / f"plain-{name}.gz").exists():
            _keep_pickle(trained(name), X, path)
        if name in STREAMED and not (path := folder / "pickles" / f"streamed-{name}.gz").exists():
            _keep_pickle(clone(blank).partial_fit(X[:40], y[:40]).partial_fit(X[40:], y[40:]), X, path)
