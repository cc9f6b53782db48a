"""Quality on records: as joined text, as fields, reranked and with an embedding; and beside the peers."""

import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from peers.running import best_labels
from sklearn.preprocessing import MultiLabelBinarizer

import fastbayes as fb
from fastbayes._support.csr import to_scipy
from fastbayes._support.threads import Workers
from fastbayes.cli.label_files import read_label_names

from .linear_peers import run_peer
from .measure import median_time
from .public_sets import COOKING, FOLDER, N_COOKING_TRAIN, THE_THREE, Split
from .results import record

_MEASURES = "P@1 / P@5 / PSP@5"
# The columns of texts, those of categories, and the set whose `labels.tsv` names the tags.
_SETS = {
    "tibsid": (["title", "body"], [], "tibsid"),
    "tate": (["title", "body"], [], "tate"),
    "gutenberg": (["title", "body"], [], None),
    "tate-records": (["title", "series"], ["artist", "medium", "kind", "year"], "tate"),
    "cve": (["text"], [], "cve"),
}


class _Records(NamedTuple):
    data: Split
    categories: list[str]
    names: dict[str, str] | None
    times: Any = None

    @classmethod
    def named(cls, name: str) -> "_Records":
        texts, categories, named_in = _SETS[name]
        train, test = (pd.read_parquet(FOLDER / name / f"{part}.parquet") for part in ("train", "test"))
        names = named_in and read_label_names(str(FOLDER / named_in / "labels.tsv"), "utf-8")
        data = Split(train[texts + categories], train.tags, test[texts + categories], test.tags)
        return cls(data, categories, names, train.year if name == "cve" else None)

    def fitted(self, *, rerank: bool = False) -> fb.TextClassifier:
        tagger = fb.TextClassifier(fb.BinaryRelevance(rerank=rerank), categories=self.categories)
        return tagger.fit(self.data.X, self.data.Y, times=self.times, label_names=self.names)

    def cell(self, *, rerank: bool = False) -> str:
        model = self.fitted(rerank=rerank)
        return _precisions(self.data, model.predict_top_k(self.data.X_test, 5)[0], model.classes_)

    def joined(self) -> "_Records":
        tables = self.data.X.astype("string"), self.data.X_test.astype("string")
        X, queries = (list(map(" ".join, table.fillna("").itertuples(index=False))) for table in tables)
        return self._replace(data=self.data._replace(X=X, X_test=queries), categories=[])


def _precisions(data: Split, best: Any, labels: Any) -> str:
    known = set(labels.tolist())
    Y = MultiLabelBinarizer(classes=labels, sparse_output=True).fit_transform(known & {*tags} for tags in data.Y)
    propensities = fb.metrics.label_propensities(Y)
    figures = [fb.metrics.precision_at_k(data.Y_test, best, k, labels=labels) for k in (1, 5)]
    figures.append(fb.metrics.propensity_scored_precision_at_k(data.Y_test, best, propensities, labels=labels))
    return " / ".join(f"{100 * figure:.1f}" for figure in figures)


def _by_input() -> Iterator[dict[str, Any]]:
    for name in _SETS:
        if (FOLDER / name).is_dir():
            whole = _Records.named(name)
            plain = whole._replace(names=None, times=None)
            cells = plain.joined().cell(), plain.cell(), whole.cell(), whole.cell(rerank=True)
            yield {"cells": [f"{name}: {', '.join(whole.data.X)}", *cells]}


def _with_embedding() -> Iterator[dict[str, Any]]:
    if not COOKING.exists():
        return
    rows = fb.read(COOKING)
    table = pd.DataFrame({"words": rows.X, "vector": list(np.load(COOKING.with_name("minilm-float16.npy")))})
    train, test = np.s_[:N_COOKING_TRAIN], np.s_[N_COOKING_TRAIN:]
    for columns in ["words"], ["vector"], ["words", "vector"]:
        records = _Records(Split(table[columns][train], rows.Y[train], table[columns][test], rows.Y[test]), [], None)
        model, queries = records.fitted(), records.data.X_test
        seconds = median_time(lambda: model.predict_top_k(queries, 5))  # noqa: B023
        yield {"cells": [" and ".join(columns), records.cell(), f"{len(queries) / seconds:,.0f}"]}


def _as_matrices(records: _Records, model: fb.TextClassifier) -> Split:
    """Return the features that the model made of the rows. As for the model, each name is one more row."""
    data, encoder = records.data, model.state_.text_encoder(Workers())
    names = {label: (records.names or {}).get(label, label) for label in model.classes_.tolist()}
    X, of_names, queries = (to_scipy(encoder.features(part)) for part in (data.X, list(names.values()), data.X_test))
    X = sp.vstack([X, of_names], "csr")
    binarizer = MultiLabelBinarizer(classes=model.classes_, sparse_output=True)
    Y = sp.csr_array(binarizer.fit_transform([*data.Y, *([label] for label in names)]))
    used = np.unique(X.indices)
    return Split(X[:, used], Y, queries[:, used], None)


def _beside_peers(peers: list[str]) -> Iterator[dict[str, Any]]:
    for name in THE_THREE:
        if not (FOLDER / name).is_dir():
            continue
        records = _Records.named(name)
        model, data = records.fitted(rerank=True), records.data
        matrices = _as_matrices(records, model)
        cells, speed = [], ""
        for peer in peers:
            turns: list[float] = []
            result = run_peer(
                peer,
                matrices,
                beam=10,
                k=5,
                our_turn=lambda: turns.append(median_time(lambda: model.predict_top_k(data.X_test, 5), 0.2)),  # noqa: B023
            )
            cells.append(_precisions(data, best_labels(result.scores, 5), model.classes_))
            speed = f"{result.predict_seconds / statistics.median(turns):.1f} x" if peer == "PECOS" else speed
        yield {"cells": [name, *cells, records.cell(), records.cell(rerank=True), speed]}


def record_fields(folder: Path) -> None:
    record("fields", [_MEASURES, "Joined text", "Fields", "and names", "and `rerank=True`"], _by_input(), folder)
    record("words_and_vector", ["Cooking's fields", _MEASURES, "Top-5, rows a second"], _with_embedding(), folder)


def record_beside_peers(peers: list[str], folder: Path) -> None:
    columns = [_MEASURES, *peers, "fastbayes", "`rerank=True`", "Its top-5 against PECOS's"]
    record("records", columns, _beside_peers(peers), folder)
