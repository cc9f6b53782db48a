"""From texts to tags, on the cooking titles, drawn again and again to make large files."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import MultiLabelBinarizer

import fastbayes as fb
from fastbayes.cli import main

from . import fasttext_peer
from .measure import Row, agree, median_time, race
from .public_sets import COOKING, N_COOKING_TRAIN, NO_COOKING, write_drawn_rows

_ROWS, _FASTTEXT_ROWS, _SCIKIT_LEARN_ROWS = 1_000_000, 100_000, 20_000
_SCIKIT_LEARN_COLUMNS = 2**15  # its dense tables take 32 bytes for each label and column

Tagger = Callable[[list[str]], tuple[Any, Any]]


def run() -> Iterator[Row]:
    if not COOKING.exists():
        print(NO_COOKING)
        return
    data = fb.read(COOKING)
    yield from _hashing(data.X)
    texts, tags = data.X[:N_COOKING_TRAIN], data.Y[:N_COOKING_TRAIN]
    held_out = pa.table({"body": data.X, "tags": data.Y})[N_COOKING_TRAIN:]
    with tempfile.TemporaryDirectory() as name:
        model, source, out = (str(Path(name) / file) for file in ("model.fbm", "in.parquet", "out.parquet"))
        fb.save(fb.TextClassifier().fit(texts, tags), model)

        def measured(work: Callable[[], Any], n_rows: int) -> tuple[float, str]:
            truth = write_drawn_rows(held_out, n_rows, source)["tags"][: len(held_out)].to_pylist()
            work()
            speed = n_rows / median_time(work, 3)
            best = pq.read_table(out)["labels"][: len(truth)].to_pylist()
            hits = [labels[0] in true for labels, true in zip(best, truth, strict=True)]
            return speed, f"{speed:,.0f} rows/s; {100 * np.mean(hits):.1f}"

        command = ["predict", model, source, "--text", "body", "--keep", "id", "--top-k", "5", "-o", out, "-q"]
        speed, ours = measured(lambda: main(command), _ROWS)
        peers = [("HashingVectorizer, one-vs-rest MultinomialNB", _scikit_learn(texts, tags), _SCIKIT_LEARN_ROWS)]
        if fasttext_peer.IS_INSTALLED:
            peers.append(("fastText", _fasttext(texts, tags, Path(name)), _FASTTEXT_ROWS))
        else:
            print(fasttext_peer.NOT_INSTALLED)
        for peer, tagger, n_rows in peers:
            their_speed, theirs = measured(lambda tagger=tagger: _through(tagger, source, out), n_rows)
            yield Row("Parquet titles to top-5 Parquet; P@1", peer, ours, theirs, f"{speed / their_speed:,.0f} x", "")


def _hashing(titles: list[str]) -> Iterator[Row]:
    titles = [title.replace("_", " ") for title in titles if title.isascii()] * 10  # where the two find the same words
    pages = [" ".join(titles[i : i + 50]) for i in range(0, len(titles), 50)]
    theirs = HashingVectorizer(norm=None, alternate_sign=False, dtype=np.float32)
    for kind, texts in ("titles", titles), ("texts of 50 titles", pages):
        yield race(
            f"TextHasher, a list of {len(texts):,} {kind}",
            "HashingVectorizer",
            lambda texts=texts: fb.TextHasher().transform(texts),
            lambda texts=texts: theirs.transform(texts),
            lambda *counts: agree(*(np.ravel(matrix.sum(axis=1)) for matrix in counts), 0),
            12,
        )
        runs = HashingVectorizer(
            analyzer="char_wb", ngram_range=(5, 5), norm=None, alternate_sign=False, dtype=np.float32
        )
        some = texts[: len(texts) // 5]
        yield race(
            f"TextHasher(subwords=5), a list of {len(some):,} {kind}",
            'HashingVectorizer(analyzer="char_wb")',
            lambda some=some: fb.TextHasher(subwords=5).transform(some),
            lambda some=some, runs=runs: runs.transform(some),
            _about_as_many_terms,
            20,
        )


def _about_as_many_terms(ours: Any, theirs: Any) -> None:
    """We also count the words themselves, and they leave punctuation on a word."""
    assert 0.9 < ours.sum() / theirs.sum() < 1.4


def _through(tagger: Tagger, source: str, out: str) -> None:
    table = pq.read_table(source, columns=["id", "body"])
    labels, probabilities = tagger(table["body"].to_pylist())
    pq.write_table(pa.table({"id": table["id"], "labels": list(labels), "probabilities": list(probabilities)}), out)


def _scikit_learn(texts: list[str], tags: list[list[str]]) -> Tagger:
    hasher = HashingVectorizer(n_features=_SCIKIT_LEARN_COLUMNS, norm=None, alternate_sign=False)
    Y = (binarizer := MultiLabelBinarizer(sparse_output=True)).fit_transform(tags)
    model = OneVsRestClassifier(MultinomialNB(alpha=0.01)).fit(hasher.transform(texts), Y)

    def tag(texts: list[str]) -> tuple[Any, Any]:
        scores = model.predict_proba(hasher.transform(texts))
        best = np.argpartition(scores, -5, axis=1)[:, -5:]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, axis=1), axis=1), axis=1)
        return binarizer.classes_[best], np.take_along_axis(scores, best, axis=1)

    return tag


def _fasttext(texts: list[str], tags: list[list[str]], folder: Path) -> Tagger:
    model = fasttext_peer.FastText(texts, tags, folder, lr=1, epoch=25, wordNgrams=2, dim=50)
    return lambda texts: model.top_k(texts, 5)
