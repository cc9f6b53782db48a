"""Say why: each feature's share of a row's log-odds, and each label's strongest features."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp

from fastbayes._inputs.vectors import words_of
from fastbayes._kernels.support.types import CSR, Array, PackedWeights
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.base import CERTAIN
from fastbayes._support.csr import row_numbers
from fastbayes._support.threads import Workers
from fastbayes._support.top_k import best_entries
from fastbayes._support.types import SparseMatrix


def one_vs_rest_log_odds(scores: Array) -> Array:
    """Turn joint log-likelihoods into each class's log-odds."""
    is_best = np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]
    total = logsumexp(scores, axis=1, keepdims=True)
    with np.errstate(divide="ignore"):
        rest = total + np.log1p(-np.exp(scores - total))
        # The best class may hold all but 1e-300 of the total, so its rest is summed and not subtracted.
        rest[is_best] = logsumexp(np.where(is_best, -np.inf, scores), axis=1)
    return np.clip(scores - rest, -CERTAIN, CERTAIN)


def explain(scorer: Scorer, rows: Any, own: Array, workers: Workers) -> tuple[Array, Array]:
    """Return each stored value's contribution to its row's entry of `own`, and each row's remainder.

    If those entries are classes, they are all of one target.
    """
    if scorer.class_offsets is None:
        log_odds = scorer.scores_in(rows, own, workers)
        contributions = scorer.contributions_given(rows, own, log_odds, workers)
    else:
        target = np.searchsorted(scorer.class_offsets, own.max(initial=0), side="right")
        first, last = scorer.class_offsets[target - 1 : target + 1]

        def compare(start: int, block: Array) -> tuple[Array, ...]:
            each = np.arange(len(block))
            columns = own[start : start + len(block)]
            odds = one_vs_rest_log_odds(block[:, first:last])[each, columns - first]
            others = block[:, first:last].copy()
            others[each, columns - first] = -np.inf
            rivals = first + others.argmax(axis=1)
            return odds, block[each, columns], rivals, block[each, rivals]

        by_block = zip(*scorer.map_blocks(compare, rows, workers), strict=True)
        log_odds, own_scores, rivals, rival_scores = map(np.concatenate, by_block)
        contributions = scorer.contributions_given(rows, own, own_scores, workers)
        contributions -= scorer.contributions_given(rows, rivals, rival_scores, workers)
    return contributions, log_odds - np.bincount(row_numbers(words_of(rows)), contributions, rows.n_rows)


def own_weights(packed: PackedWeights, *, centred: bool) -> SparseMatrix:
    """Return the weights as a labels x features matrix.

    Only features with a weight of their own for the label are looked at. With `centred`, each feature's mean over the
    labels is taken off, as classes differ only by that.
    """
    sparse = packed.sparse
    n_features, rank = packed.factors.shape
    n_labels = sparse.n_columns
    dense_features = np.flatnonzero(packed.dense_row >= 0)
    dense = packed.dense[packed.dense_row[dense_features], :n_labels]
    places = row_numbers(sparse).astype(np.int32), sparse.indices.astype(np.int32)
    listed = sp.csr_array((sparse.values, places), (n_features, n_labels))
    label_factors = packed.dense[:rank, :n_labels]
    features = row_numbers(listed)
    means = (listed.sum(axis=1) + packed.factors @ label_factors.sum(axis=1)) / max(n_labels, 1)
    means[dense_features] = dense.sum(axis=1) / max(n_labels, 1)
    for of_feature, of_label in zip(packed.factors.T, label_factors, strict=True):
        listed.data += of_feature[features] * of_label[listed.indices]
    spread = sp.csr_array(
        (np.ones(len(dense), dense.dtype), (dense_features, np.arange(len(dense)))), (n_features, len(dense))
    )
    weights = (listed + spread @ sp.csr_array(dense)).T.tocsr()
    weights.data = weights.data - centred * means[weights.indices]
    return weights


def strongest(weights: SparseMatrix, k: int) -> CSR:
    """Return each row's k largest weights above zero, largest first. `weights` loses the others below zero."""
    weights.data = np.maximum(weights.data, 0)
    weights.eliminate_zeros()
    indptr, best = best_entries(weights.indptr.astype(np.int64), weights.data, k, Workers())
    return CSR(indptr, weights.indices[best], weights.data[best], weights.shape[1])
