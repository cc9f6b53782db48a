"""The words of some texts, with which a model that holds only hashes can show each label's strongest words."""

from collections import Counter
from dataclasses import replace
from typing import cast

import numpy as np

from fastbayes._base.classifier import Classifier
from fastbayes._inputs.dense import Features, stored_values
from fastbayes._inputs.hashing import Hashing
from fastbayes._inputs.texts import in_chunks
from fastbayes._kernels.support.types import CSR
from fastbayes._scoring.explaining import strongest
from fastbayes._support.csr import stack, to_scipy
from fastbayes._support.types import ArrowArray, SparseMatrix
from fastbayes.text.terms import term_names

_LABELS_AT_ONCE = 256


class WordCounts:
    """Counts the distinct words of texts, as a model's hasher finds them."""

    def __init__(self, hashing: Hashing) -> None:
        self.hashing = replace(hashing, ngrams=1, subwords=None)
        self.counts: Counter[int] = Counter()
        self.words: dict[int, tuple[str, int]] = {}  # each one's name and column, by its hash

    def add(self, X: ArrowArray) -> None:
        for texts in in_chunks(X):
            terms = self.hashing.terms(texts)
            keys, examples, counts = np.unique(terms.keys, return_index=True, return_counts=True)
            self.counts.update(dict(zip(keys.tolist(), counts.tolist(), strict=True)))
            is_new = np.array([key not in self.words for key in keys.tolist()], bool)
            found = zip(
                term_names(texts, terms, examples[is_new]), terms.columns[examples[is_new]].tolist(), strict=True
            )
            self.words.update(zip(keys[is_new].tolist(), found, strict=True))

    def commonest_by_column(self) -> list[str]:
        """Of the words that share a column, which the model cannot tell apart, keep only the commonest."""
        by_column: dict[int, str] = {}
        for key, _ in self.counts.most_common():
            name, column = self.words[key]
            by_column.setdefault(column, name)
        return list(by_column.values())


def strongest_overall(tagger: Classifier, weights: SparseMatrix, words: list[str], k: int) -> CSR:
    """Return each label's k strongest words: labels x words. Each word is scored as a text of its own."""
    state, workers = tagger.state_, tagger._workers()
    encoder = replace(state.text_encoder(workers), roles={})
    encoded = encoder.encode(encoder.read(words, state.columns, "TextClassifier")[0], state.columns, workers)
    encoded = state.get_parameters(workers).for_scoring(encoded, workers)
    rows = stored_values(cast(Features, encoded))
    by_feature = to_scipy(rows).T.tocsr()
    starts = range(0, weights.shape[0], _LABELS_AT_ONCE)
    return stack(
        [strongest((weights[start : start + _LABELS_AT_ONCE] @ by_feature).sorted_indices(), k) for start in starts]
    )
