"""Explanations in words. A hashed column's contribution is divided among the terms that fell into it."""

import unicodedata
from functools import cache
from itertools import pairwise
from typing import Any, cast

import numpy as np
import scipy.sparse as sp

from fastbayes._base.classifier import Classifier
from fastbayes._base.predictions import Predictions
from fastbayes._inputs.dense import Features, stored_values
from fastbayes._inputs.texts import Texts
from fastbayes._kernels.parsing.terms import Terms
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import from_scipy, offsets_of, row_numbers, take_rows
from fastbayes._support.string_hashes import scramble_all
from fastbayes._support.top_k import best_entries
from fastbayes._support.types import ArrowArray, SparseMatrix
from fastbayes._targets.tag_lists import lists_of


def term_names(texts: Texts, terms: Terms, which: Array | slice) -> list[str]:
    """Return the word, or the run of words, that each of some terms is credited to."""
    data = texts.data.data

    @cache
    def word(number: int) -> str:
        start, stop = terms.places[number].tolist()
        return unicodedata.normalize("NFC", str(data[start:stop], "utf-8", "replace").lower())

    runs = zip(terms.first_words[which].tolist(), terms.n_words[which].tolist(), strict=True)
    return [" ".join(map(word, range(first, first + length))) for first, length in runs]


def contributions_by_word(texts: Texts, terms: Terms, counts: CSR, contributions: Array) -> list[dict[str, float]]:
    """Return a {word: contribution} for each text, largest first. `contributions` has one for each stored count."""
    names = term_names(texts, terms, slice(None))
    of_terms = (contributions / counts.values)[_entries_of(terms, counts)].tolist()
    by_word = []
    for start, stop in pairwise(terms.indptr.tolist()):
        sums: dict[str, float] = {}
        for name, contribution in zip(names[start:stop], of_terms[start:stop], strict=True):
            sums[name] = sums.get(name, 0.0) + contribution
        by_word.append(dict(sorted(sums.items(), key=lambda pair: -pair[1])))
    return by_word


def strongest_words(model: Classifier, X: Any, predictions: Predictions, n: int) -> ArrowArray:
    """For each predicted label of each text, list the n words that add most to its log-odds, strongest first.

    `model` is the one inside a `TextClassifier`, and X is small enough to be one chunk.
    """
    import pyarrow as pa

    encoder = model.state_.text_encoder(model._workers())
    (texts,) = encoder.chunks(X)
    counts = encoder.hashing.counts([texts], encoder.workers)
    terms = encoder.hashing.terms(texts)
    _, parameters, rows, workers = model._encoded(counts)
    rows = stored_values(cast(Features, rows))
    word_shares, first_terms = _words_by_entry(terms, from_scipy(counts))
    first_words = np.searchsorted(first_terms, terms.indptr)
    n_labels = np.diff(predictions.indptr)
    pairs = [np.empty(0, np.int64)]
    chosen = [np.empty(0, np.int64)]
    for rank in range(n_labels.max(initial=0)):  # each round explains one label of every text that has so many
        labelled = np.flatnonzero(n_labels > rank)
        labels = predictions.positions[predictions.indptr[labelled] + rank].astype(np.int64)
        contributions = np.zeros(len(rows.values))
        is_explained = np.repeat(n_labels > rank, np.diff(rows.indptr))
        contributions[is_explained] = parameters.explain(take_rows(rows, labelled), labels, workers)[0]
        sums = word_shares @ contributions
        indptr, best = best_entries(first_words, sums, n, workers)
        is_positive = sums[best] > 0
        pairs.append(np.repeat(predictions.indptr[:-1] + rank, np.diff(indptr))[is_positive])
        chosen.append(first_terms[best[is_positive]])
    pair_of = np.concatenate(pairs)
    names = term_names(texts, terms, np.concatenate(chosen)[np.argsort(pair_of, kind="stable")])
    n_words = np.bincount(pair_of, minlength=len(predictions.positions))
    of_pairs = lists_of(offsets_of(n_words), pa.array(names, pa.large_string()))
    return lists_of(predictions.indptr, of_pairs)


def _entries_of(terms: Terms, counts: CSR) -> Array:
    """Return the place of each term's column among the stored counts."""
    text_of_term = np.repeat(np.arange(counts.n_rows), np.diff(terms.indptr))
    stored = row_numbers(counts).astype(np.int64) * counts.n_columns + counts.indices
    return np.searchsorted(stored, text_of_term * counts.n_columns + terms.columns)


def _words_by_entry(terms: Terms, counts: CSR) -> tuple[SparseMatrix, Array]:
    """Return the share that each distinct word of each text has in each stored count, and each word's first term."""
    text_of_term = np.repeat(np.arange(counts.n_rows, dtype=np.uint64), np.diff(terms.indptr))
    _, first_terms, word_of_term = np.unique(
        terms.keys + scramble_all(text_of_term), return_index=True, return_inverse=True
    )
    entries = _entries_of(terms, counts)
    shares = sp.csr_array((1 / counts.values[entries], (word_of_term, entries)), (len(first_terms), len(counts.values)))
    in_order = np.argsort(first_terms)
    return shares[in_order], first_terms[in_order]
