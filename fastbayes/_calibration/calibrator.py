"""Fit the calibrator, which maps evidence to probability (Platt scaling), on evidence that did not see its own row.

    log-odds = curve(b + p t + q m + h g)

There are three fits: one set of coefficients for all labels; a correction for each label, held back so that a rare
label keeps the shared fit; and a rising curve that mends the shape of the result.
"""

from typing import NamedTuple

import numpy as np

from fastbayes._calibration.held_out import Pairs, draw_chances
from fastbayes._calibration.logistic import fit_groups, fit_shared
from fastbayes._kernels.calibration.calibrating import calibrator_terms
from fastbayes._kernels.calibration.logistic import Examples, leave_examples_out
from fastbayes._kernels.scoring.probability import apply_curve
from fastbayes._kernels.support.types import Array, Calibrator
from fastbayes._scoring.selection import rounded_intercepts
from fastbayes._statistics.base import LabelTotals
from fastbayes._support.csr import offsets_of, read_only
from fastbayes._support.threads import Workers

# For (1, t, m, g, prior log-odds). A handful of rows leaves the shared fit near values that are usual on real data.
_USUAL = np.array([-1.5, 4, -1, 0, 1])
_SHARED_RIDGE = np.array([0.1, 1, 1, 1, 1])
_KNOTS = np.array([-7, -4, -2.2, -1, 0, 1, 2.5, 5])
_CURVE_RIDGE = 10.0
_LEAST_SLOPE = 0.1  # more evidence never lowers a probability
_USUAL_EVIDENCE = 1.0
_USUAL_POSITIVES = 10
_MIXES = (0.75, 0.5, 0.25, 0)
_NATS_FOR_ALL_OF_SECOND = 4.0
_FLATTERY = 0.005  # of the loss. A held-out row helped to choose the pairs that are refined, so a near tie is none.


class Corrections(NamedTuple):
    """How far each label's coefficients may leave the shared ones."""

    ridge: Array  # for (1, t, m, g)
    fewest_draws: int  # that a label can expect among the held-out rows, to be corrected
    only_intercepts: bool  # of many labels that loses nothing, and scoring can then skip the untouched ones


FREE = Corrections(np.array([1, 0.3, 0.3, 1]), 0, False)
# A label that is seldom drawn has no negatives without evidence. Nothing then stops a correction from flattening its
# slope and raising its intercept, until it comes first in every row that it has no part in.
CAUTIOUS = Corrections(np.array([5, 1.5, 1.5, 1]), 20, True)


class Mix(NamedTuple):
    """What two kinds of evidence, or their weights, are multiplied by."""

    first: float
    second: float

    def of(self, first: Array, second: Array) -> Array:
        return self.first * first + self.second * second


def best_mix(pairs: Pairs, first: Array, second: Array, lengths: Array, counts: LabelTotals, workers: Workers) -> Mix:
    """Return the mix whose shared calibrator has the least log loss. Each kind of evidence is scaled by its size."""
    shared = _SharedFit(pairs, lengths, counts, workers)
    sizes = (shared.size_of(first), shared.size_of(second))
    best = None
    lowest = np.inf
    # A small penalty favours the first kind of evidence when there are few distinct rows, as it needs fewer.
    charge = _NATS_FOR_ALL_OF_SECOND * (pairs.row_weights**2).sum() / (pairs.row_weights.sum() or 1)
    for share in _MIXES:
        mix = Mix((1 - share) / sizes[0], share / sizes[1])
        loss = shared.fit(mix.of(first, second)) * (1 + _FLATTERY * share) + charge * share
        if best is not None and loss >= lowest:
            break
        best = mix
        lowest = loss
    assert best is not None
    return best


def fit_calibrator(
    pairs: Pairs,
    evidence: Array,
    lengths: Array,
    counts: LabelTotals,
    workers: Workers,
    allowed: Corrections = FREE,
    older: LabelTotals | None = None,
) -> tuple[Calibrator, Array]:
    """Return the calibrator, and the log-odds that each pair would get had it had no part in the fit.

    `lengths` are those of the held-out rows. If those are the newest rows, `older` has the totals of the others.
    """
    shared = _SharedFit(pairs, lengths, older or counts, workers)
    n_labels = pairs.outcomes.n_columns
    n_rows = len(lengths)
    shared.fit(evidence)
    coefficients = np.repeat(shared.coefficients[:4, None], n_labels, axis=1)
    coefficients[0] += shared.coefficients[4] * counts.smoothed_log_odds()

    features, _, outcomes, weights = shared.examples
    n_terms = 1 if allowed.only_intercepts else 4
    examples = Examples(features[:n_terms], np.einsum("a,ai->i", shared.coefficients, features), outcomes, weights)
    n_known = n_rows * (counts.known_weights() / counts.total_weight)
    is_corrected = n_known * draw_chances(counts) >= np.minimum(allowed.fewest_draws, n_known)
    # A correction would know the period of the newest rows, and the model will not know the next one.
    is_corrected &= older is None
    corrected, corrections, log_odds = _fit_corrections(examples, pairs, is_corrected, allowed.ridge[:n_terms], workers)
    coefficients[:n_terms, corrected] += corrections
    coefficients[1] = np.maximum(coefficients[1], _LEAST_SLOPE)
    coefficients[0] += counts.with_constant_labels(np.zeros(n_labels))
    if n_terms == 1:
        coefficients[0] = rounded_intercepts(coefficients[0])

    curve = _fit_curve(log_odds, outcomes, weights, workers)
    calibrator = Calibrator(coefficients.astype(np.float32), shared.inverse_scale, curve)
    log_odds += shared.certainty[pairs.labels]
    apply_curve(log_odds, calibrator)
    return calibrator, log_odds


class _SharedFit:
    """One set of coefficients for all labels. Each fit starts from the one before."""

    def __init__(self, pairs: Pairs, lengths: Array, counts: LabelTotals, workers: Workers) -> None:
        self.pairs = pairs
        self.lengths = lengths
        self.workers = workers
        self.certainty = counts.with_constant_labels(np.zeros(pairs.outcomes.n_columns))
        labels = pairs.labels.astype(np.intp)
        features = np.empty((5, len(pairs.labels)))
        features[0], features[4] = 1, counts.smoothed_log_odds()[labels]
        weights = pairs.weights * (self.certainty == 0)[labels]
        self.examples = Examples(features, np.zeros(len(labels)), pairs.outcomes.values, weights)
        self.coefficients = _USUAL
        self.inverse_scale = 1.0

    def size_of(self, evidence: Array) -> float:
        """Return the mean size of the evidence for true labels."""
        true = np.flatnonzero(self.examples.outcomes)
        return _mean_size(evidence[true], self.examples.weights[true], self.pairs.copies[true])

    def fit(self, evidence: Array) -> float:
        """Return the loss."""
        self.inverse_scale = 1 / self.size_of(evidence)
        by_row = self.pairs.outcomes._replace(values=read_only(evidence))
        calibrator_terms(by_row, self.lengths, self.inverse_scale, self.examples.features[1:4])
        self.coefficients, loss = fit_shared(self.examples, _SHARED_RIDGE, _USUAL, self.workers, self.coefficients)
        return loss


def _mean_size(evidence: Array, weights: Array, copies: Array) -> float:
    n_weighted = copies[weights > 0].sum()
    mean = np.average(np.abs(evidence), weights=weights) if n_weighted else 0.0
    return float((n_weighted * mean + _USUAL_POSITIVES * _USUAL_EVIDENCE) / (n_weighted + _USUAL_POSITIVES))


def _fit_corrections(
    examples: Examples, pairs: Pairs, is_corrected: Array, ridge: Array, workers: Workers
) -> tuple[Array, Array, Array]:
    """Return the labels that are corrected, their corrections, and each example's log-odds as fitted without it."""
    order, all_bounds = pairs.by_label
    order = order[np.repeat(is_corrected, np.diff(all_bounds))]
    corrected = np.flatnonzero(np.diff(all_bounds) * is_corrected)
    group_offsets = offsets_of(np.diff(all_bounds)[corrected])
    terms, _, outcomes, weights = by_label = Examples(*(np.take(array, order, axis=-1) for array in examples))
    sizes = np.diff(group_offsets)

    # Centred on a label's positives, a change of slope does not fight the ridge on the intercept.
    positives = np.flatnonzero(outcomes)
    labels = np.searchsorted(group_offsets, positives, side="right") - 1
    sums = np.array([np.bincount(labels, term, len(sizes)) for term in terms[:, positives] * weights[positives]], float)
    overall = sums.sum(axis=1, keepdims=True) / (sums[0].sum() or 1)
    centres = (sums[1:] + 1e-6 * overall[1:]) / (sums[0] + 1e-6)  # with no positive, those of all labels
    terms[1:] -= np.repeat(centres, sizes, axis=1)
    corrections, hessians = fit_groups(by_label, group_offsets, ridge, workers)

    # Judged on the examples that it was fitted to, a rare label's correction would look better than it is.
    log_odds = examples.offsets.copy()
    one_copy = by_label._replace(weights=weights / np.maximum(pairs.copies[order], 1))
    leave_examples_out(one_copy, group_offsets, corrections, np.linalg.inv(hessians), order, log_odds)
    corrections[:, 0] -= (corrections[:, 1:] * centres.T).sum(axis=1)
    return corrected, corrections.T, log_odds


def _fit_curve(log_odds: Array, outcomes: Array, weights: Array, workers: Workers) -> Array:
    """Fit a piecewise linear curve to the log-odds. Return its knots and its values at them."""
    low = np.r_[-np.inf, _KNOTS[1:-1]][:, None]
    high = np.r_[_KNOTS[1:-1], np.inf][:, None]

    def features(values: Array) -> Array:
        # The slopes are measured from where most examples lie, so that a change of one hardly affects the others.
        terms = np.ones((len(_KNOTS), len(values)))
        np.clip(values, low, high, out=terms[1:])
        terms[1:] -= np.clip(_KNOTS[2], low, high)
        return terms

    examples = Examples(features(log_odds), log_odds, outcomes, weights)
    changes = fit_shared(examples, np.full(len(_KNOTS), _CURVE_RIDGE), np.zeros(len(_KNOTS)), workers)[0]
    changes[1:] = np.maximum(changes[1:], _LEAST_SLOPE - 1)
    return np.array([_KNOTS, _KNOTS + np.einsum("a,ai->i", changes, features(_KNOTS))])
