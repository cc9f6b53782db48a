"""Fit the calibrator, which maps evidence to probability (Platt scaling), on evidence that did not see its own row.

    log-odds = curve(b + p k t + q m + h g)

There are three fits: one set of coefficients for all labels; a correction for each label, held back so that a rare
label keeps the shared fit; and a rising curve that mends the shape of the result.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from fastbayes._calibration.held_out import Pairs, draw_chances
from fastbayes._calibration.logistic import fit_groups, fit_shared
from fastbayes._kernels.calibration.calibrating import LEAST_FACTOR, calibrator_terms
from fastbayes._kernels.calibration.logistic import Examples, leave_examples_out
from fastbayes._kernels.scoring.probability import apply_curve
from fastbayes._kernels.support.types import Array, Calibrator
from fastbayes._scoring.calibrated import LARGEST_DISCOUNT
from fastbayes._scoring.selection import rounded_intercepts
from fastbayes._statistics.base import LabelTotals, subtract
from fastbayes._support.csr import offsets_of, read_only
from fastbayes._support.threads import Workers, split

# For (1, t, m, g, prior log-odds, t times what g lacks of a long row's). A handful of rows leaves the shared fit near
# values that are usual on real data.
_USUAL = np.array([-1.5, 4, -1, 0, 1, 0])
_SHARED_RIDGE = np.array([0.1, 1, 1, 1, 1, 1])
_LONG_ROW_QUANTILE = 0.98  # k is not extrapolated to longer rows
_KNOTS = np.array([-7, -4, -2.2, -1, 0, 1, 2.5, 5])
_CURVE_RIDGE = 10.0
_LEAST_SLOPE = 0.1  # more evidence never lowers a probability
_USUAL_EVIDENCE = 1.0
_USUAL_POSITIVES = 10
_MIXES = (0.75, 0.5, 0.25, 0)
_TILTS = (1 / 6, 1 / 12, 0)  # powers of a label's odds against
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
    tilt: float

    def second_by_label(self, counts: LabelTotals) -> Array:
        """Return what the second kind is multiplied by for each label: more for a rare one, if there is a tilt."""
        return (self.second * np.exp(-self.tilt * counts.smoothed_log_odds())).astype(np.float32)


def best_mix(
    pairs: Pairs, first: Array, second: Array, lengths: Array, counts: LabelTotals, workers: Workers, *, may_tilt: bool
) -> Mix:
    """Return the mix whose shared calibrator has the least log loss. Each kind of evidence is scaled by its size.

    The second kind is refined. Its weights start at 0 and grow with their label's rows, so the same evidence means
    more for a rare label. A tilt makes up for that. It needs `counts` that include the held-out rows.
    """
    shared = _SharedFit(pairs, lengths, counts, workers)
    if may_tilt:
        shared.leave_rows_out_of_priors(counts)
    first_size = shared.size_of(first)
    # A small penalty favours the first kind of evidence when there are few distinct rows, as it needs fewer.
    charge = _NATS_FOR_ALL_OF_SECOND * (pairs.row_weights**2).sum() / (pairs.row_weights.sum() or 1)

    def tried(share: float, tilt: float) -> _Trial:
        tilted = second * np.exp(-tilt * shared.priors) if tilt else second
        mix = Mix((1 - share) / first_size, share / shared.size_of(tilted), tilt)
        loss = shared.fit(mix.first * first + mix.second * tilted)
        return _Trial(loss * (1 + _FLATTERY * share) + charge * share, share, mix)

    tilts = _TILTS if may_tilt else (0,)
    best = _first_minimum(tried(share, tilts[0]) for share in _MIXES)
    return _first_minimum(chain([best], (tried(best.share, tilt) for tilt in tilts[1:]))).mix


class _Trial(NamedTuple):
    loss: float
    share: float
    mix: Mix


def _first_minimum(trials: Iterator[_Trial]) -> _Trial:
    """Return the last trial before one that is no better. The later ones are not made."""
    best = next(trials)
    for trial in trials:
        if trial.loss >= best.loss:
            break
        best = trial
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
    # Both steps pay only where all labels share the slopes. Fitted on the newest rows, k tags the next period's worse.
    is_detailed = allowed.only_intercepts and older is None and len(lengths) > 0
    long_row = int(np.quantile(lengths, _LONG_ROW_QUANTILE)) if is_detailed else 0
    shared = _SharedFit(pairs, lengths, older or counts, workers, long_row)
    if is_detailed:
        shared.leave_rows_out_of_priors(counts)
    n_labels = pairs.outcomes.n_columns
    n_rows = len(lengths)
    shared.fit(evidence)
    discount = shared.fold_in_discount()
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
    calibrator = Calibrator(
        coefficients.astype(np.float32), shared.inverse_scale, curve, long_row=long_row, discount=discount
    )
    log_odds += shared.certainty[pairs.labels]
    workers.in_slices(lambda some: apply_curve(log_odds[some], calibrator), len(log_odds))
    return calibrator, log_odds


class _SharedFit:
    """One set of coefficients for all labels. Each fit starts from the one before. With a `long_row`, k is fitted."""

    def __init__(self, pairs: Pairs, lengths: Array, counts: LabelTotals, workers: Workers, long_row: int = 0) -> None:
        self.pairs = pairs
        self.lengths = lengths
        self.workers = workers
        self.certainty = counts.with_constant_labels(np.zeros(pairs.outcomes.n_columns))
        shortfalls = np.maximum(np.log1p(long_row) - np.log1p(lengths), 0) / 2
        self.shortfalls = np.repeat(shortfalls, np.diff(pairs.outcomes.indptr))
        size = len(pairs.labels)
        features, weights = np.empty((6 if long_row else 5, size)), np.empty(size)
        priors, is_uncertain = counts.smoothed_log_odds(), self.certainty == 0

        def fill(some: slice) -> None:
            labels = pairs.labels[some].astype(np.intp)
            features[0, some], features[4, some] = 1, priors[labels]
            weights[some] = pairs.weights[some] * is_uncertain[labels]

        workers.in_slices(fill, size)
        self.priors = features[4]
        self.examples = Examples(features, np.zeros(size), pairs.outcomes.values, weights)
        self.true = np.flatnonzero(pairs.outcomes.values > 0)
        self.coefficients = _USUAL[: len(features)]
        self.inverse_scale = 1.0

    def leave_rows_out_of_priors(self, counts: LabelTotals) -> None:
        """Count each true label without its held-out row, as its evidence was counted.

        The only row of a label then has no say. It can have no evidence, and would teach that evidence says little of
        a rare label.
        """
        weights = self.examples.weights
        true = self.true
        label_weights = counts.label_weights[self.pairs.labels[true]]
        others = subtract(label_weights, weights[true])
        self.priors[true] += np.log((others + 0.5) / (label_weights + 0.5))
        weights[true] *= others > 0

    def size_of(self, evidence: Array) -> float:
        """Return the mean size of the evidence for true labels."""
        return _mean_size(evidence[self.true], self.examples.weights[self.true], self.pairs.copies[self.true])

    def fit(self, evidence: Array) -> float:
        """Return the loss."""
        self.inverse_scale = 1 / self.size_of(evidence)
        by_row = self.pairs.outcomes._replace(values=read_only(evidence))
        features = self.examples.features

        def fill(start: int, stop: int) -> None:
            calibrator_terms(by_row, self.lengths, start, stop, self.inverse_scale, features[1:4])
            some = slice(by_row.indptr[start], by_row.indptr[stop])
            np.multiply(features[1, some], self.shortfalls[some], out=features[5:, some])

        self.workers.map(fill, split(by_row.indptr, 10))
        ridge, usual = _SHARED_RIDGE[: len(features)], _USUAL[: len(features)]
        self.coefficients, loss = fit_shared(self.examples, ridge, usual, self.workers, self.coefficients)
        return loss

    def fold_in_discount(self) -> float:
        """Replace the last term by the factor k of t, which leaves five. Return what k loses for each unit of g."""
        ratio = -self.coefficients[5:].sum() / max(self.coefficients[1], _LEAST_SLOPE)
        discount = float(np.clip(ratio, -LARGEST_DISCOUNT, LARGEST_DISCOUNT))
        self.examples = self.examples._replace(features=self.examples.features[:5])
        self.examples.features[1] *= np.maximum(1 - discount * self.shortfalls, LEAST_FACTOR)
        self.coefficients = self.coefficients[:5]
        return discount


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

    def leave_out(start: int, stop: int) -> None:
        inverses = np.linalg.inv(hessians[start:stop])
        leave_examples_out(
            one_copy, group_offsets[start : stop + 1], corrections[start:stop], inverses, order, log_odds
        )

    workers.map(leave_out, split(group_offsets, 20))
    corrections[:, 0] -= (corrections[:, 1:] * centres.T).sum(axis=1)
    return corrected, corrections.T, log_odds


def _fit_curve(log_odds: Array, outcomes: Array, weights: Array, workers: Workers) -> Array:
    """Fit a piecewise linear curve to the log-odds. Return its knots and its values at them."""
    low = np.r_[-np.inf, _KNOTS[1:-1]][:, None]
    high = np.r_[_KNOTS[1:-1], np.inf][:, None]

    def features(values: Array) -> Array:
        # The slopes are measured from where most examples lie, so that a change of one hardly affects the others.
        terms = np.empty((len(_KNOTS), len(values)))

        def fill(some: slice) -> None:
            terms[0, some] = 1
            np.clip(values[some], low, high, out=terms[1:, some])
            terms[1:, some] -= np.clip(_KNOTS[2], low, high)

        workers.in_slices(fill, len(values))
        return terms

    examples = Examples(features(log_odds), log_odds, outcomes, weights)
    changes = fit_shared(examples, np.full(len(_KNOTS), _CURVE_RIDGE), np.zeros(len(_KNOTS)), workers)[0]
    changes[1:] = np.maximum(changes[1:], _LEAST_SLOPE - 1)
    return np.array([_KNOTS, _KNOTS + np.einsum("a,ai->i", changes, features(_KNOTS))])
