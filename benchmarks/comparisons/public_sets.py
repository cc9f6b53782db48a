"""The public multi-label sets, with their usual splits. FASTBAYES_DATA names their folder."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import MultiLabelBinarizer

import fastbayes as fb

FOLDER = Path(os.environ.get("FASTBAYES_DATA", Path(__file__).resolve().parents[3] / "shared" / "data"))
THE_EIGHT = ["bibtex", "delicious", "enron", "medical", "tmc2007-500", "slashdot", "ohsumed", "goemotions"]
_UNSPLIT = {"slashdot": "SLASHDOT-F.arff", "ohsumed": "OHSUMED-F.arff"}


class Split(NamedTuple):
    X: Any
    Y: Any
    X_test: Any
    Y_test: Any


def load(name: str) -> Split:
    folder = FOLDER / name
    if name in _UNSPLIT:
        data = fb.read(folder / _UNSPLIT[name])
        is_test = np.arange(data.X.shape[0]) % 3 == 2
        return Split(data.X[~is_test], data.Y[~is_test], data.X[is_test], data.Y[is_test])
    if name == "goemotions":
        train, test = ([line.split("\t") for line in _lines(folder / f"{part}.tsv")] for part in ("train", "test"))
        return _vectorized([(text, ids.split(",")) for text, ids, _ in train + test], len(train))
    if name == "cooking":
        return _vectorized(list(map(_fasttext_row, _lines(folder / "cooking.stackexchange.txt"))), 12_404)
    train, test = (fb.read(folder / f"{name}-{part}.arff") for part in ("train", "test"))
    return Split(train.X, train.Y, test.X, test.Y)


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8").rstrip("\n").split("\n")


def _fasttext_row(line: str) -> tuple[str, list[str]]:
    words = line.split()
    return " ".join(w for w in words if not w.startswith("__label__")), [w for w in words if w.startswith("__label__")]


def _vectorized(rows: list[tuple[str, list[str]]], n_train: int) -> Split:
    texts, tags = zip(*rows, strict=True)
    X = sp.csr_array(CountVectorizer().fit(texts[:n_train]).transform(texts))
    Y = sp.csr_array(MultiLabelBinarizer(sparse_output=True).fit_transform(tags))
    return Split(X[:n_train], Y[:n_train], X[n_train:], Y[n_train:])
