"""Learn a weight for each kept pair by AdaGrad on each label's logistic loss. No label depends on another."""

import math
from typing import NamedTuple

import numpy as np

from fastbayes._kernels.scoring.probability import sigmoid
from fastbayes._kernels.support.csr import row_of
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.prefetching import prefetch_features
from fastbayes._kernels.support.simd import mask_above, multiply_add, trailing_zeros
from fastbayes._kernels.support.types import BLOCK, CSR, Array

RATE = np.float32(2)
FIRST_SQUARES = np.float32(0.01)
SURE = np.float32(-4)
"""A label whose log-odds of being wrong are below this takes no step. That is faster, and it overfits less."""

_ONE = np.uint64(1)


class RefinementRows(NamedTuple):
    """The rows to learn from. The first few are held out: a block's evidence is noted before its first step."""

    rows: CSR  # float32
    labels: CSR
    weights: Array  # float32
    asked: CSR  # held-out rows x labels; its values are filled with the evidence
    block_stops: Array  # where the block ends that starts at each row; 0 for a block's later rows
    intercepts: Array  # float32 (labels,)
    cohorts: Array  # uint32: of each row; empty unless some labels started late
    is_unknown: Array  # (cohorts, labels)


class RefinementState(NamedTuple):
    """The pairs of a range of labels, and working memory. The last four hold any row's weights and two lines."""

    first: int
    last: int
    weights: CSR  # float32, features x all labels
    squares: Array  # for each weight, FIRST_SQUARES plus the sum of its squared gradients
    log_odds: Array  # float32 (labels,): the intercepts, between rows
    signs: Array  # float32 (labels,): ones, between rows
    visited: Array  # the label of each weight that a row added
    errors: Array  # float32: the log-odds that each of those labels is wrong
    entries: Array  # uint32: the weights that take a step
    values: Array  # float32: what each of these was multiplied by


@kernel
def scale_rows(rows: CSR, start: int, stop: int, scales: Array, out: Array) -> None:
    """Write the values of rows `start` to `stop`, each times its feature's entry of `scales`."""
    for j in range(np.uint64(rows.indptr[start]), np.uint64(rows.indptr[stop])):
        out[j] = rows.values[j] * scales[rows.indices[j]]


@helper
def _add_weights(rows: CSR, row: int, learner: RefinementState) -> int:
    """Add the row's weights to the log-odds, list their labels, and return their number."""
    weights = learner.weights
    size = np.uint64(0)
    for j in range(rows.indptr[row], rows.indptr[row + 1]):
        prefetch_features(weights, rows.indices, j)
        feature = rows.indices[np.uint64(j)]
        value = rows.values[np.uint64(j)]
        for entry in range(np.uint64(weights.indptr[feature]), np.uint64(weights.indptr[feature + _ONE])):
            label = weights.indices[entry]
            learner.log_odds[label] = multiply_add(value, weights.values[entry], learner.log_odds[label])
            learner.visited[size] = label
            size += _ONE
    return np.int64(size)


@helper
def _reset(examples: RefinementRows, n_added: int, learner: RefinementState) -> None:
    for i in range(n_added):
        learner.log_odds[learner.visited[i]] = examples.intercepts[learner.visited[i]]


@helper
def _note_evidence(examples: RefinementRows, row: int, learner: RefinementState) -> None:
    labels, evidence = row_of(examples.asked, row)
    for i in range(len(labels)):
        if learner.first <= labels[i] < learner.last:
            evidence[i] = learner.log_odds[labels[i]] - examples.intercepts[labels[i]]


@helper
def _pass_over_unknown(is_unknown: Array, n_added: int, learner: RefinementState) -> None:
    """A label that the row was never checked for counts as surely right, so that it takes no step."""
    for i in range(n_added):
        if is_unknown[learner.visited[i]]:
            learner.errors[i] = -np.inf


@helper
def _list_unsure(rows: CSR, row: int, learner: RefinementState) -> int:
    """List the row's weights whose labels are not sure, and return their number. `errors` then holds only theirs."""
    indptr = learner.weights.indptr
    errors = learner.errors
    (features, values) = row_of(rows, row)
    size = np.uint64(0)
    n_passed = 0
    for j in range(len(features)):
        first = indptr[features[j]]
        length = indptr[features[j] + _ONE] - indptr[features[j]]
        for block in range(0, length, 2 * BLOCK):
            start = n_passed + block
            unsure = mask_above(errors, start, SURE) | (mask_above(errors, start + BLOCK, SURE) << np.uint64(BLOCK))
            unsure &= (_ONE << np.uint64(min(length - block, 2 * BLOCK))) - _ONE
            while unsure:
                place = trailing_zeros(unsure)
                unsure = unsure & (unsure - _ONE)
                learner.entries[size], learner.values[size] = np.uint64(first + block) + place, values[j]
                errors[size] = errors[np.uint64(start) + place]
                size += _ONE
        n_passed += length
    return np.int64(size)


@helper
def _take_step(n_unsure: int, row_weight: float, learner: RefinementState) -> None:
    weights = learner.weights
    errors = learner.errors
    for i in range(n_unsure):  # a loop of its own vectorises
        errors[i] = np.float32(sigmoid(errors[i])) * row_weight * learner.values[i]
    for i in range(n_unsure):
        entry = learner.entries[i]
        gradient = errors[i] * learner.signs[weights.indices[entry]]
        learner.squares[entry] += gradient * gradient
        weights.values[entry] -= RATE * gradient / math.sqrt(learner.squares[entry])


@kernel
def learn_rows(examples: RefinementRows, start: int, stop: int, learner: RefinementState) -> None:
    """Take a step for each row from `start` to `stop`."""
    log_odds = learner.log_odds
    signs = learner.signs
    for row in range(start, stop):
        block_stop = examples.block_stops[row] if row < len(examples.asked.indptr) - 1 else 0
        n_added = 0
        for member in range(max(block_stop - 1, row), row - 1, -1):  # the row's own sums are made last, and stay
            _reset(examples, n_added, learner)
            n_added = _add_weights(examples.rows, member, learner)
            if block_stop:
                _note_evidence(examples, member, learner)
        true_labels = row_of(examples.labels, row)[0]
        for label in true_labels:  # from here on, the log-odds are those of being wrong
            log_odds[label] = -log_odds[label]
            signs[label] = -1
        for i in range(n_added):
            learner.errors[i] = log_odds[learner.visited[i]]
        if len(examples.cohorts):
            _pass_over_unknown(examples.is_unknown[examples.cohorts[row]], n_added, learner)
        _take_step(_list_unsure(examples.rows, row, learner), examples.weights[row], learner)
        _reset(examples, n_added, learner)
        for label in true_labels:
            log_odds[label] = examples.intercepts[label]
            signs[label] = 1


@kernel
def learn_means(means: Array, row_weights: Array, intercepts: Array, errors: Array, learner: RefinementState) -> None:
    """Take a step for each label, on a row of its own that has it. `means` has that row's value for each weight."""
    weights = learner.weights
    for label in range(len(errors)):
        errors[label] = intercepts[label]
    for entry in range(len(means)):
        errors[weights.indices[entry]] += means[entry] * weights.values[entry]
    for label in range(len(errors)):
        errors[label] = sigmoid(-errors[label]) * row_weights[label]
    for entry in range(len(means)):
        gradient = errors[weights.indices[entry]] * means[entry]
        learner.squares[entry] += gradient * gradient
        weights.values[entry] += RATE * gradient / math.sqrt(learner.squares[entry])
