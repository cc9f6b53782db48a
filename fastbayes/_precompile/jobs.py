"""Run small jobs that call the kernels with every type that real jobs do."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
from sklearn.utils.validation import check_is_fitted

from fastbayes._base.model import Model, merge
from fastbayes._inputs.encoders import RawEncoder
from fastbayes._kernels.support.cache import cache_folders, write_entry
from fastbayes._persistence.model_file import load
from fastbayes._persistence.saving import save
from fastbayes._precompile.queries import matrices_like, queries_for
from fastbayes._precompile.scoring import score_in_every_way
from fastbayes.datasets import make_corpus
from fastbayes.io.reading import read
from fastbayes.multilabel.binary_relevance import BinaryRelevance
from fastbayes.naive.info_weighted import InfoWeightedNB
from fastbayes.text.classifier import TextClassifier

_FILES = {"rows.svm": "0 0:1\n", "rows.arff": "@relation r\n@attribute x numeric\n@attribute y {a}\n@data\n1,a\n"}
_N_LABELS = 20, 3000, 70_000  # few; many, of which only the touched ones are scored; and more than 16 bits can number


def precompile(*models: Model) -> Path:
    """Compile kernels ahead of time, so that later processes start without compiling.

    Parameters
    ----------
    *models : fitted estimators of this package
        Compile what loading these models, reading files and scoring need. Without any, compile the default model's
        whole job: its training and updating too.

    Returns
    -------
    folder : path
        Where the kernels are kept. Later processes only need to read it.

    Raises
    ------
    OSError
        If no folder can be written to. `NUMBA_CACHE_DIR` names one.
    """
    for position, model in enumerate(models):
        if not isinstance(model, Model):
            raise ValueError(f"model {position} is a {type(model).__name__}, and not one of fastbayes's classifiers")
        check_is_fitted(model)
    marker = write_entry("precompiled", b"")
    if marker is None:
        cause = f"compiled kernels cannot be kept in {cache_folders()[0].parent}"
        raise OSError(f"{cause}: set NUMBA_CACHE_DIR to a folder that can be written to")
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        folder = Path(name)
        for file, text in _FILES.items():
            (folder / file).write_text(text, "utf-8")
            read(folder / file)
        for model in models or _default_models():
            for X in queries_for(model):
                # What a clone takes may not be known, and another library's may refuse these rows in any way.
                with suppress(Exception) if _passes_rows_on(model) else nullcontext():
                    score_in_every_way(model, X)
            with suppress(ValueError):  # a model that holds another library's can only be pickled
                save(model, folder / "model", trainable=not models)
                load(folder / "model")
    return marker.parent


def _passes_rows_on(model: Model) -> bool:
    return isinstance(model.state_.learner.counting.encoder, RawEncoder)


def _default_models() -> Iterator[Model]:
    """Train, update and yield a default model of each kind that has kernels of its own."""
    for n_labels in _N_LABELS:
        X, Y = make_corpus(1000, 300, n_labels, words=20)
        model = BinaryRelevance().fit(X, Y)
        yield merge([model, model]).decay(0.5).forget(X[:9], Y[:9]).relabel({0: 1})
    X, Y = make_corpus(200, 50, _N_LABELS[0], words=10)
    # With one label a feature, some feature is capped.
    BinaryRelevance(InfoWeightedNB(labels_per_feature=1)).fit(X, Y, ids=range(200), times=range(200))
    for same_X, same_Y in zip(matrices_like(X), matrices_like(Y), strict=True):
        BinaryRelevance(target_type="indicator").fit(same_X, same_Y)
    texts = [" ".join(f"word{word}" for word in words) for words in X.tolil().rows]
    yield TextClassifier().fit(texts, np.arange(len(texts)) % 3)
    records = pa.table({"title": texts, "body": texts, "vector": list(X[:, :4].toarray() + 0.5)})
    yield TextClassifier(BinaryRelevance(rerank=True)).fit(records, list(map(set, Y.tolil().rows)))
    yield TextClassifier(subwords=5).fit(texts, list(map(set, Y.tolil().rows)))
