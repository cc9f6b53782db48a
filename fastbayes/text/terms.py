"""The words and values of some rows, with the features that they fell into. Explanations are given in these."""

import unicodedata
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from fastbayes._inputs.hashing import Hashing
from fastbayes._inputs.hashing_encoder import Field, Values
from fastbayes._inputs.texts import Texts
from fastbayes._kernels.parsing.terms import Terms
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import offsets_of, row_numbers
from fastbayes._support.string_hashes import scramble_all
from fastbayes._support.types import SparseMatrix


class _Part(NamedTuple):
    """The terms of one field, or of one chunk of it."""

    rows: Array
    columns: Array
    keys: Array  # equal for the terms of one word
    names: Callable[[Array], list[str]]


class Words:
    """The distinct words of each row, field by field. A feature is divided among the words that made it."""

    def __init__(self, fields: list[Field], counts: SparseMatrix, hashing: Hashing) -> None:
        self._parts: list[tuple[str | None, _Part]] = []
        rows, keys, entries, weights = [], [], [], []
        for number, field in enumerate(fields):
            parts = _parts_of(field, hashing)
            self._parts += [(field.name, part) for part in parts]
            own_rows, columns, own_keys = (np.concatenate([part[i] for part in parts]) for i in range(3))
            in_field = _entries_of(own_rows, columns, field.counts)
            weights.append(field.counts.data[in_field] / np.bincount(in_field)[in_field])
            entries.append(_entries_of(own_rows, columns, counts))
            keys.append(
                own_keys + scramble_all(own_rows.astype(np.uint64) * np.uint64(len(fields)) + np.uint64(number))
            )
            rows.append(own_rows)
        row, key, entry, weight = map(np.concatenate, (rows, keys, entries, weights))
        _, first_terms, word_of_term = np.unique(key, return_index=True, return_inverse=True)
        order = np.lexsort((first_terms, row[first_terms]))
        shares = weight / np.bincount(entry, weight)[entry]
        self._first_terms = first_terms[order]
        self.indptr = offsets_of(np.bincount(row[first_terms], minlength=counts.shape[0]))
        self.shares = sp.csr_array((shares, (word_of_term, entry)), (len(first_terms), counts.nnz))[order]

    def names(self, words: Array) -> list[str]:
        """Return some words. Those of a record are named with their field, as in "title: dough"."""
        terms = self._first_terms[words]
        names = np.empty(len(terms), object)
        start = 0
        for field, part in self._parts:
            is_own = (start <= terms) & (terms < start + len(part.rows))
            own = part.names(terms[is_own] - start)
            names[is_own] = own if field is None else [f"{field}: {name}" for name in own]
            start += len(part.rows)
        return names.tolist()


def term_names(texts: Texts, terms: Terms, which: Array | slice) -> list[str]:
    """Return the word, or the run of words, that each of some terms is credited to."""
    data = texts.data.data

    @cache
    def word(number: int) -> str:
        start, stop = terms.places[number].tolist()
        return unicodedata.normalize("NFC", str(data[start:stop], "utf-8", "replace").lower())

    runs = zip(terms.first_words[which].tolist(), terms.n_words[which].tolist(), strict=True)
    return [" ".join(map(word, range(first, first + length))) for first, length in runs]


def _parts_of(field: Field, hashing: Hashing) -> list[_Part]:
    content = field.content
    if isinstance(content, Values):
        return [
            _Part(content.rows, content.columns, content.keys, lambda which: content.values.take(which).to_pylist())
        ]
    parts = []
    start = 0
    for texts in content:
        terms = hashing.terms(texts)
        rows = start + np.repeat(np.arange(len(terms.indptr) - 1), np.diff(terms.indptr))
        parts.append(_Part(rows, terms.columns, terms.keys, partial(term_names, texts, terms)))
        start += len(terms.indptr) - 1
    return parts


def _entries_of(rows: Array, columns: Array, counts: SparseMatrix) -> Array:
    """Return the place of each term among the stored counts."""
    width = counts.shape[1]
    return np.searchsorted(row_numbers(counts) * width + counts.indices, rows.astype(np.int64) * width + columns)
