"""Explanations in words. `model` is the one inside a `TextClassifier`."""

from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa

from fastbayes._base.classifier import Classifier
from fastbayes._base.predictions import Predictions
from fastbayes._base.replacing import ledger_of
from fastbayes._inputs.dense import Features, stored_values
from fastbayes._inputs.fields import embedding_widths
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.scorer import Evidence
from fastbayes._support.csr import offsets_of, row_numbers, take_rows, to_scipy
from fastbayes._support.top_k import best_entries
from fastbayes._support.types import ArrowArray, Label
from fastbayes._targets.tag_lists import lists_of
from fastbayes.text.terms import Words


class _Reasons(NamedTuple):
    """What adds to the log-odds of one label of some rows, row by row."""

    indptr: Array
    numbers: Array  # for `_Explainer.names`
    contributions: Array
    remainder: Array


class _Explainer:
    """Splits log-odds among the words of some rows, their vectors and their nearest training rows."""

    def __init__(self, model: Classifier, X: Any) -> None:
        self.state = state = model.state_
        self.workers = model._workers()
        self.parameters = state.get_parameters(self.workers)
        encoder = state.text_encoder(self.workers)
        features, _ = encoder.read(X, state.columns, "TextClassifier")
        self.rows = stored_values(cast(Features, encoder.encode(features, state.columns, self.workers)))
        self.words = Words(list(encoder.fields(X)), to_scipy(self.rows), encoder.hashing)
        self.vectors = encoder.vectors(X)
        self._other_names: list[str] = []  # their numbers follow those of the words

    def reasons(self, which: Array, labels: Array) -> _Reasons:
        """Explain a label of each of some rows, whose numbers rise."""
        rows = take_rows(self.rows, which)
        vectors = None if self.vectors is None else self.vectors[which]
        places = np.full(self.rows.n_rows, -1)
        places[which] = np.arange(len(which))
        of_features = np.zeros(len(self.rows.values))
        is_explained = np.repeat(places >= 0, np.diff(self.rows.indptr))
        of_features[is_explained], remainder = self.parameters.explain(rows, labels, self.workers, vectors)
        row_of_word = places[row_numbers(self.words)]
        words = np.flatnonzero(row_of_word >= 0)
        parts = [(row_of_word[words], words, (self.words.shares @ of_features)[words])]
        scaled = self.parameters.for_scoring(rows, self.workers, vectors)
        for evidence in map(self._joined, self.parameters.scorer.other_evidence(scaled, labels, self.workers)):
            first = self.words.indptr[-1] + len(self._other_names)
            self._other_names += self._sources_of(evidence)
            parts.append((evidence.rows, first + np.arange(len(evidence.rows)), evidence.contributions))
            remainder = remainder - np.bincount(evidence.rows, evidence.contributions, len(which))
        row, numbers, contributions = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(row, kind="stable")
        return _Reasons(
            offsets_of(np.bincount(row, minlength=len(which))), numbers[order], contributions[order], remainder
        )

    def names(self, numbers: Array) -> list[str]:
        n_words = self.words.indptr[-1]
        is_word = numbers < n_words
        names = np.empty(len(numbers), object)
        names[is_word] = self.words.names(numbers[is_word])
        names[~is_word] = np.array(self._other_names, object)[numbers[~is_word] - n_words]
        return names.tolist()

    def _joined(self, evidence: Evidence) -> Evidence:
        """Training rows without ids cannot be told apart, so they are one reason."""
        if evidence.nearest is None or self.state.has_ids:
            return evidence
        rows, first, which = np.unique(evidence.rows, return_index=True, return_inverse=True)
        return Evidence(rows, np.bincount(which, evidence.contributions), evidence.nearest[first])

    def _sources_of(self, evidence: Evidence) -> list[str]:
        if evidence.nearest is None:
            return [f"{name}: the vector" for name in embedding_widths(self.state.roles)] * len(evidence.rows)
        if not self.state.has_ids:
            return ["nearest rows"] * len(evidence.rows)
        ledger = ledger_of(self.state)
        order = np.lexsort((ledger.weights == 0, ledger.hashes))
        places = order[np.searchsorted(ledger.hashes[order], evidence.nearest).clip(max=len(order) - 1)]
        return [f"nearest row: {text}" for text in ledger.ids.texts.take(places).to_pylist()]


def contributions_by_word(model: Classifier, X: Any, label: Label) -> tuple[list[dict[str, float]], Array]:
    """Return a {word: contribution} for each row, largest first, and each row's remainder."""
    explainer = _Explainer(model, X)
    n_rows = explainer.rows.n_rows
    reasons = explainer.reasons(np.arange(n_rows), np.full(n_rows, explainer.state.target.column_of(label)))
    names, contributions = explainer.names(reasons.numbers), reasons.contributions.tolist()
    by_word = []
    for start, stop in pairwise(reasons.indptr.tolist()):
        sums: dict[str, float] = {}
        for name, contribution in zip(names[start:stop], contributions[start:stop], strict=True):
            sums[name] = sums.get(name, 0.0) + contribution
        by_word.append(dict(sorted(sums.items(), key=lambda pair: -pair[1])))
    return by_word, reasons.remainder


def strongest_words(model: Classifier, X: Any, predictions: Predictions, n: int) -> ArrowArray:
    """For each predicted label of each text, list the n words that add most to its log-odds, strongest first."""
    explainer = _Explainer(model, X)
    n_labels = np.diff(predictions.indptr)
    pairs = [np.empty(0, np.int64)]
    chosen = [np.empty(0, np.int64)]
    for rank in range(n_labels.max(initial=0)):  # each round explains one label of every text that has so many
        labelled = np.flatnonzero(n_labels > rank)
        places = predictions.indptr[labelled] + rank
        reasons = explainer.reasons(labelled, predictions.positions[places].astype(np.int64))
        indptr, best = best_entries(reasons.indptr, reasons.contributions, n, explainer.workers)
        is_positive = reasons.contributions[best] > 0
        pairs.append(np.repeat(places, np.diff(indptr))[is_positive])
        chosen.append(reasons.numbers[best[is_positive]])
    pair_of = np.concatenate(pairs)
    names = explainer.names(np.concatenate(chosen)[np.argsort(pair_of, kind="stable")])
    n_words = np.bincount(pair_of, minlength=len(predictions.positions))
    of_pairs = lists_of(offsets_of(n_words), pa.array(names, pa.large_string()))
    return lists_of(predictions.indptr, of_pairs)
