"""Couple calibrated labels by what the features leave unexplained, and find how strongly to do so.

Textbook couplings would count the features' evidence twice. With R = Y - P on held-out probabilities and V = P (1 - P),
R'R / (V'V + 2) is one Newton step toward the couplings of a logistic model. For rare labels it overshoots by far, so W
is its asinh.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from itertools import pairwise, product
from operator import add
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, log_expit

from fastbayes._calibration.held_out import HeldOut
from fastbayes._calibration.tuning import FEWEST_POSITIVES
from fastbayes._kernels.chains.candidates import NEGLIGIBLE
from fastbayes._kernels.scoring.probability import apply_softmax
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import from_scipy, to_scipy
from fastbayes._support.threads import Workers
from fastbayes._support.top_k import best_entries
from fastbayes._support.types import Matrix, SparseMatrix
from fastbayes.multilabel.chaining.candidates import (
    CANDIDATES,
    candidates_of,
    run_candidates,
)
from fastbayes.multilabel.chaining.couplings import coupled_classes, indexed_couplings, without_bias
from fastbayes.multilabel.chaining.scorers import Schedule, run_chain

HELD_OUT_LABELS = CANDIDATES + 5  # as calibration reorders them
_MOST_PAIRS_A_ROW = 64
_RIDGE = 2.0
_FOLDS = 5
_LEAST_GAIN = 0.05  # in chi-square, for a coupling to be kept
_STRENGTHS = np.array([0, 0.25, 0.5, 0.75, 1, 1.4, 2, 2.8])
_THRESHOLDS = 0.5, 0.45, 0.55, 0.4, 0.6, 0.35, 0.65, 0.3, 0.7, 0.25, 0.2  # a tie goes to the first
_MOST_F1_LOST = 0.01
_UNLISTED = -20.0  # the log-odds of a class that has no held-out score


class Residuals(NamedTuple):
    """R and V (rows x labels, sparse), each row's weight, and which couplings of W to keep."""

    surprises: Matrix
    variances: Matrix
    weights: Array
    masked: Callable[[SparseMatrix], SparseMatrix]

    def couplings(self) -> Iterator[tuple[slice, SparseMatrix]]:
        """Yield each fold with the W of the other rows, on which it can be judged; last, all rows with theirs."""
        folds = [slice(*ends) for ends in pairwise(np.linspace(0, len(self.weights), _FOLDS + 1).astype(int))]
        products = [self.masked(self._product(self.surprises, fold)) for fold in folds]
        pairs = reduce(add, map(abs, products)).tocoo().coords
        sums = np.zeros((_FOLDS + 1, 2, len(pairs[0])))
        for i, fold in enumerate(folds if len(pairs[0]) else []):
            sums[i] = products[i][pairs], self._product(self.variances, fold)[pairs]
        for fold, (above, below) in zip([*folds, slice(None)], sums.sum(axis=0) - sums, strict=True):
            weights = np.arcsinh(above / (below + _RIDGE))
            kept = above**2 / (below + _RIDGE) >= _LEAST_GAIN
            yield fold, sp.csr_array((weights[kept], (pairs[0][kept], pairs[1][kept])), products[0].shape)

    def _product(self, matrix: Matrix, fold: slice) -> Matrix:
        scaled = sp.diags_array(np.sqrt(self.weights[fold])) @ matrix[fold]
        return (scaled.T @ scaled).tocsr()


def coupled_labels(
    held_out: HeldOut, schedule: Schedule, is_open: Array, workers: Workers
) -> tuple[SparseMatrix, Array]:
    """Return the couplings and thresholds with the best exact match, among those that keep micro-F1 within a point.

    Only the thresholds that are `is_open` are searched. Without that guard, a search would switch most labels off on
    data whose rows are seldom all right.
    """
    pairs = held_out.pairs
    probabilities = expit(held_out.scores)
    outcomes = pairs.outcomes
    n_labels = pairs.outcomes.n_columns
    if pairs.positives.sum() < FEWEST_POSITIVES:
        return sp.csr_array((n_labels, n_labels)), schedule.thresholds
    is_used = _uncrowded(outcomes.indptr, held_out.scores, workers)
    surprises, variances = (
        to_scipy(outcomes._replace(values=values * is_used)).copy()
        for values in (
            outcomes.values - probabilities * (probabilities >= NEGLIGIBLE),
            probabilities * (1 - probabilities),
        )
    )
    for matrix in surprises, variances:
        matrix.eliminate_zeros()
    *folds, (_, couplings) = Residuals(surprises, variances, pairs.row_weights, _mask_of(schedule)).couplings()

    best = best_entries(outcomes.indptr, held_out.scores, CANDIDATES, workers)[1].reshape(outcomes.n_rows, -1)
    choices = [np.where(is_open, value, schedule.thresholds) for value in _THRESHOLDS[: None if is_open.any() else 1]]
    settings = list(product(_STRENGTHS.tolist(), [replace(schedule, thresholds=choice) for choice in choices]))

    def judge(position: int, _: int) -> list[Array]:
        """Return, for each setting, a fold's weight of rows all right, and the two sides of its micro-F1."""
        fold = folds[position][0]
        weights = indexed_couplings(from_scipy(folds[position][1]))
        labels = pairs.labels[best[fold]].astype(np.int64)
        log_odds = held_out.scores[best[fold]]
        candidates = candidates_of(labels, log_odds, schedule.ranks, reused=True)
        truth = to_scipy(outcomes)[fold]
        n_true = truth.sum(axis=1)
        sums = []
        is_true = truth[np.arange(len(labels))[:, None], labels].toarray() > 0
        for strength, tried in settings:
            chained = log_odds.copy()
            run_candidates(candidates, weights, strength, tried, chained)
            is_on = chained > tried.cuts[labels]
            right = 2 * np.count_nonzero(is_on & is_true, axis=1)
            either = np.count_nonzero(is_on, axis=1) + n_true
            sums.append(np.einsum("ai,i->a", [right == either, right, either], pairs.row_weights[fold]))
        return sums

    spans = [(i, i + 1) for i, (fold, _) in enumerate(folds) if fold.stop > fold.start]
    exact, right, either = np.sum(workers.map(judge, spans, "tuning the chain"), axis=0).T
    f1 = right / either
    strength, chosen = settings[np.argmax(np.where(f1 >= f1[0] - _MOST_F1_LOST, exact, -1))]
    return _scaled(couplings, strength), chosen.thresholds


def _uncrowded(indptr: Array, scores: Array, workers: Workers) -> Array:
    """Flag the pairs that couplings are learned from.

    A row costs the square of its pairs, so a crowded one gives only its best labels. No others would be chained.
    """
    lengths = np.diff(indptr)
    is_used = np.repeat(lengths <= _MOST_PAIRS_A_ROW, lengths)
    is_used[best_entries(indptr, scores, HELD_OUT_LABELS, workers)[1]] = True
    return is_used


def coupled_targets(held_out: HeldOut, schedule: Schedule, class_offsets: Array) -> SparseMatrix:
    """Return the couplings between the classes of different targets that give the best exact match."""
    pairs = held_out.pairs
    mask = sp.csr_array(coupled_classes(class_offsets, schedule.graph))
    truth = to_scipy(pairs.outcomes).toarray()
    scores = np.full((pairs.outcomes.n_rows, class_offsets[-1]), _UNLISTED)
    scores[pairs.rows, pairs.labels] = log_expit(held_out.scores)
    expected = scores.copy()
    apply_softmax(expected.reshape(-1), class_offsets)
    surprises, variances = (
        sp.csr_array(array * (np.abs(array) > 1e-6)) for array in (truth - expected, expected * (1 - expected))
    )
    *folds, (_, couplings) = Residuals(surprises, variances, pairs.row_weights, mask.multiply).couplings()

    def exact_match(strength: float) -> float:
        chained = scores.copy()
        for fold, weights in folds:
            scaled = without_bias(weights * strength, is_residual=True)
            run_chain(schedule, scaled, class_offsets, expected[fold], chained[fold])
        best = np.maximum.reduceat(chained, class_offsets[:-1], axis=1)
        return pairs.row_weights[(chained[truth > 0].reshape(best.shape) == best).all(axis=1)].sum()

    # Both classes of a binary target act, and on both of another's, so a strength goes four times as far.
    return _scaled(couplings, max(_STRENGTHS / 4, key=exact_match) if len(truth) >= FEWEST_POSITIVES else 0)


def _mask_of(schedule: Schedule) -> Callable[[SparseMatrix], SparseMatrix]:
    graph = schedule.graph
    if graph is None:
        return lambda matrix: matrix - sp.diags_array(matrix.diagonal())
    shape = (len(graph.order),) * 2
    return sp.csr_array((np.ones(len(graph.parents)), (graph.parents, graph.children)), shape).multiply


def _scaled(couplings: SparseMatrix, strength: float) -> SparseMatrix:
    return couplings * strength if strength else sp.csr_array(couplings.shape)
