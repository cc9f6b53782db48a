"""Explanations in words. `model` is the one inside a `TextClassifier`."""

from itertools import pairwise
from typing import Any, cast

import numpy as np

from fastbayes._base.classifier import Classifier
from fastbayes._base.explanations import feature_contributions
from fastbayes._base.predictions import Predictions
from fastbayes._inputs.dense import Features, stored_values
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import offsets_of, take_rows
from fastbayes._support.top_k import best_entries
from fastbayes._support.types import ArrowArray, Label, SparseMatrix
from fastbayes._targets.tag_lists import lists_of
from fastbayes.text.terms import Words


def contributions_by_word(model: Classifier, X: Any, label: Label) -> tuple[list[dict[str, float]], Array]:
    """Return a {word: contribution} for each row, largest first, and each row's remainder."""
    counts, words = _words_in(model, X)
    contributions, remainder = feature_contributions(model, counts, label)
    of_words = (words.shares @ np.asarray(contributions.data)).tolist()
    names = words.names(np.arange(len(of_words)))
    by_word = []
    for start, stop in pairwise(words.indptr.tolist()):
        sums: dict[str, float] = {}
        for name, contribution in zip(names[start:stop], of_words[start:stop], strict=True):
            sums[name] = sums.get(name, 0.0) + contribution
        by_word.append(dict(sorted(sums.items(), key=lambda pair: -pair[1])))
    return by_word, remainder


def strongest_words(model: Classifier, X: Any, predictions: Predictions, n: int) -> ArrowArray:
    """For each predicted label of each text, list the n words that add most to its log-odds, strongest first."""
    import pyarrow as pa

    counts, words = _words_in(model, X)
    _, parameters, rows, workers = model._encoded(counts)
    rows = stored_values(cast(Features, rows))
    n_labels = np.diff(predictions.indptr)
    pairs = [np.empty(0, np.int64)]
    chosen = [np.empty(0, np.int64)]
    for rank in range(n_labels.max(initial=0)):  # each round explains one label of every text that has so many
        labelled = np.flatnonzero(n_labels > rank)
        labels = predictions.positions[predictions.indptr[labelled] + rank].astype(np.int64)
        contributions = np.zeros(len(rows.values))
        is_explained = np.repeat(n_labels > rank, np.diff(rows.indptr))
        contributions[is_explained] = parameters.explain(take_rows(rows, labelled), labels, workers)[0]
        sums = words.shares @ contributions
        indptr, best = best_entries(words.indptr, sums, n, workers)
        is_positive = sums[best] > 0
        pairs.append(np.repeat(predictions.indptr[:-1] + rank, np.diff(indptr))[is_positive])
        chosen.append(best[is_positive])
    pair_of = np.concatenate(pairs)
    names = words.names(np.concatenate(chosen)[np.argsort(pair_of, kind="stable")])
    n_words = np.bincount(pair_of, minlength=len(predictions.positions))
    of_pairs = lists_of(offsets_of(n_words), pa.array(names, pa.large_string()))
    return lists_of(predictions.indptr, of_pairs)


def _words_in(model: Classifier, X: Any) -> tuple[SparseMatrix, Words]:
    encoder = model.state_.text_encoder(model._workers())
    fields = list(encoder.fields(X))
    counts = encoder.summed(fields)
    return counts, Words(fields, counts, encoder.hashing)
