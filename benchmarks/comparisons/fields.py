"""Quality on records, as joined text and as fields."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import fastbayes as fb
from fastbayes.cli.label_files import read_label_names

from .public_sets import FOLDER
from .results import record

# The columns of texts, those of categories, and the set whose `labels.tsv` names the tags.
_SETS = {
    "tibsid": (["title", "body"], [], "tibsid"),
    "tate": (["title", "body"], [], "tate"),
    "gutenberg": (["title", "body"], [], None),
    "tate-records": (["title", "series"], ["artist", "medium", "kind", "year"], "tate"),
    "cve": (["text"], [], "cve"),
}


def _joined(table: pd.DataFrame) -> list[str]:
    return [" ".join(cells) for cells in table.astype("string").fillna("").itertuples(index=False)]


def _cell(model: fb.TextClassifier, X: Any, tags: Any) -> str:
    best = model.predict_top_k(X, 5)[0]
    precisions = (fb.metrics.precision_at_k(tags, best[:, :k], labels=model.classes_) for k in (1, 5))
    return " / ".join(f"{100 * precision:.1f}" for precision in precisions)


def _rows() -> Iterator[dict[str, Any]]:
    for name, (texts, categories, named_in) in _SETS.items():
        if not (FOLDER / name).is_dir():
            continue
        train, test = (pd.read_parquet(FOLDER / name / f"{part}.parquet") for part in ("train", "test"))
        X, queries = train[texts + categories], test[texts + categories]
        tagger = fb.TextClassifier(categories=categories)
        cells = [
            _cell(fb.TextClassifier().fit(_joined(X), train.tags), _joined(queries), test.tags),
            _cell(tagger.fit(X, train.tags), queries, test.tags),
            "",
        ]
        if named_in:
            names = read_label_names(str(FOLDER / named_in / "labels.tsv"), "utf-8")
            cells[-1] = _cell(tagger.fit(X, train.tags, label_names=names), queries, test.tags)
        yield {"cells": [f"{name}: {', '.join(texts + categories)}", *cells]}


def record_fields(folder: Path) -> None:
    record("fields", ["P@1 / P@5", "Joined text", "Fields", "Fields and `label_names`"], _rows(), folder)
