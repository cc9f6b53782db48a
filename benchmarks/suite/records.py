"""Records with fields, ids and times: the life of a tagger in service. Older releases skip what they lack."""

import inspect
import runpy
from copy import copy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

import fastbayes as fb

# asv imports this folder as a package of its own, from which the one beside it cannot be imported.
public_sets = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "comparisons" / "public_sets.py")))
_N_NEW = 5000


def _records() -> tuple[pd.DataFrame, pd.Series]:
    """Return tate's records or, without them, generated ones with the same columns."""
    path = public_sets.FOLDER / "tate-records" / "train.parquet"
    if path.exists():
        table = pd.read_parquet(path)
        return table[["title", "series", "artist", "medium"]], table.tags
    X, Y = fb.datasets.make_corpus(50_000, 20_000, 15_000, words=12)
    words = [[f"w{word}" for word in row] for row in np.split(X.indices, X.indptr[1:-1])]
    parts = {"title": np.s_[4:], "series": np.s_[2:4], "artist": np.s_[:1], "medium": np.s_[1:2]}
    table = pd.DataFrame({name: [" ".join(row[part]) for row in words] for name, part in parts.items()})
    return table, pd.Series([[f"t{tag}" for tag in row] for row in np.split(Y.indices, Y.indptr[1:-1])])


def _require(function: object, parameter: str) -> None:
    if parameter not in inspect.signature(function).parameters:
        raise NotImplementedError  # asv skips the benchmark


class Records:
    params = (["texts", "categories", "rerank", "embedding", "one class"],)
    param_names = ("model",)
    timeout = 600

    def setup(self, model: str) -> None:
        self.X, self.y = _records()
        self.model = fb.TextClassifier()
        if model == "one class":
            self.y = self.y.str[-1]
        elif model != "texts":
            _require(fb.TextClassifier, "categories")
            self.model = fb.TextClassifier(
                fb.BinaryRelevance(rerank=model == "rerank"), categories=["artist", "medium"]
            )
        if model == "embedding":
            self.X = self.X.assign(vector=list(np.random.default_rng(0).normal(size=(len(self.X), 64))))
        self.queries = self.X[-_N_NEW:]
        self.X, self.y = self.X[:-_N_NEW], self.y[:-_N_NEW]
        self.model.fit(self.X, self.y).predict_top_k(self.queries[:2])

    def time_fit(self, model: str) -> None:
        self.model.fit(self.X, self.y)

    def time_top_5(self, model: str) -> None:
        self.model.predict_top_k(self.queries, 5)


class InService:
    timeout = 600

    def setup(self) -> None:
        _require(fb.TextClassifier.fit, "ids")
        self.X, self.y = _records()
        self.ids = np.arange(len(self.X))
        self.model = fb.TextClassifier().fit(*self._rows(np.s_[:-_N_NEW]), **self._keys(np.s_[:-_N_NEW]))
        self.time_add()
        self.time_top_up_and_cut()
        self.time_stratified_folds()

    def _rows(self, rows: slice) -> tuple[pd.DataFrame, pd.Series]:
        return self.X[rows], self.y[rows]

    def _keys(self, rows: slice) -> dict[str, object]:
        return {"ids": self.ids[rows], "times": self.ids[rows] // 100}

    def time_add(self) -> None:
        copy(self.model).update(*self._rows(np.s_[-_N_NEW:]), **self._keys(np.s_[-_N_NEW:]))

    def time_correct(self) -> None:
        copy(self.model).update(self.X[:100], [["other"]] * 100, **self._keys(np.s_[:100]), new_labels="absent_before")

    def time_send_again(self) -> None:
        copy(self.model).update(*self._rows(np.s_[:_N_NEW]), **self._keys(np.s_[:_N_NEW]))

    def time_forget_by_id(self) -> None:
        copy(self.model).forget(ids=self.ids[:100]).predict_top_k(self.X[:2])

    def time_top_up_and_cut(self) -> None:
        self.model.predict_labels(self.X[-_N_NEW:], at_least=1, at_most=3)

    def time_stratified_folds(self) -> None:
        list(fb.model_selection.StratifiedLabelKFold().split(self.X, self.y))
