"""The public multi-label sets, with their usual splits. FASTBAYES_DATA names their folder."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import MultiLabelBinarizer

import fastbayes as fb

_BUILT = Path(__file__).resolve().parents[1] / "data"  # by build_sets.py
_OF_THE_TESTS = _BUILT.parents[2] / "shared" / "data"
FOLDER = Path(os.environ.get("FASTBAYES_DATA", next(filter(Path.is_dir, [_BUILT, _OF_THE_TESTS]), _BUILT)))
THE_THREE, GENERATED = ["tibsid", "tate", "gutenberg"], "generated corpus"
NO_LARGE_SETS = (
    f"The large real sets are not in {FOLDER}, so a generated corpus stands in: run benchmarks/build_sets.py"
)
THE_EIGHT = ["bibtex", "delicious", "enron", "medical", "tmc2007-500", "slashdot", "ohsumed", "goemotions"]
COOKING, N_COOKING_TRAIN = FOLDER / "cooking" / "cooking.stackexchange.txt", 12_404
NO_COOKING = f"texts are skipped: they need {COOKING}"
_UNSPLIT = {"slashdot": "SLASHDOT-F.arff", "ohsumed": "OHSUMED-F.arff"}


class Split(NamedTuple):
    X: Any
    Y: Any
    X_test: Any
    Y_test: Any


def has_large_sets() -> bool:
    return all((FOLDER / name / "train.parquet").exists() for name in THE_THREE)


def large_sets() -> Iterator[tuple[str, Split]]:
    return ((name, load(name)) for name in (THE_THREE if has_large_sets() else [GENERATED]))


def generated(rows: int, features: int, labels: int) -> Split:
    X, Y = fb.datasets.make_corpus(rows + 5000, features, labels)
    return Split(X[:rows], Y[:rows], X[rows:], Y[rows:])


def read_large(name: str, part: str) -> fb.Dataset:
    return fb.read(FOLDER / name / f"{part}.parquet", text=["title", "body"], labels="tags")


def load(name: str) -> Split:
    folder = FOLDER / name
    if name == GENERATED:
        return generated(50_000, 50_000, 4000)
    if name in THE_THREE:
        return hashed(read_large(name, "train"), read_large(name, "test"))
    if name in _UNSPLIT:
        data = fb.read(folder / _UNSPLIT[name])
        is_test = np.arange(data.X.shape[0]) % 3 == 2
        return Split(data.X[~is_test], data.Y[~is_test], data.X[is_test], data.Y[is_test])
    if name == "goemotions":
        names = {"columns": ["text", "ids", "id"], "text": "text", "labels": "ids", "tag_separator": ","}
        return _vectorized(fb.read([folder / "train.tsv", folder / "test.tsv"], **names), 43_410)
    if name == "cooking":
        return _vectorized(fb.read(COOKING), N_COOKING_TRAIN)
    train, test = (fb.read(folder / f"{name}-{part}.arff") for part in ("train", "test"))
    return Split(train.X, train.Y, test.X, test.Y)


def write_drawn_rows(table: Any, n_rows: int, path: Any) -> Any:
    """Write and return a table's rows with ids: first each once, then drawn at random."""
    drawn = np.r_[: len(table), np.random.default_rng(0).integers(len(table), size=n_rows)][:n_rows]
    table = table.take(drawn).append_column("id", pa.array(np.arange(n_rows)).cast(pa.string()))
    pq.write_table(table, path, use_dictionary=False)  # real texts do not repeat
    return table


def hashed(train: fb.Dataset, test: fb.Dataset) -> Split:
    """Keep the columns and the tags that occur in training. No model can predict another tag, so it is a miss."""
    X, X_test = (sp.csr_array(fb.TextHasher().transform(data.X)) for data in (train, test))
    tags = sp.csr_array(MultiLabelBinarizer(sparse_output=True).fit_transform([*train.Y, *test.Y]))
    Y, Y_test = tags[: X.shape[0]], tags[X.shape[0] :]
    columns, labels = np.unique(X.indices), np.unique(Y.indices)
    return Split(X[:, columns], Y[:, labels].sorted_indices(), X_test[:, columns], Y_test[:, labels].sorted_indices())


def _vectorized(data: fb.Dataset, n_train: int) -> Split:
    texts, tags = data.X, data.Y
    X = sp.csr_array(CountVectorizer().fit(texts[:n_train]).transform(texts))
    Y = sp.csr_array(MultiLabelBinarizer(sparse_output=True).fit_transform(tags))
    return Split(X[:n_train], Y[:n_train], X[n_train:], Y[n_train:])
