"""Labels that were started by examples: other rows may deserve them, and yet lack them.

Such rows still supply the contrast, so the weights rank well, and only the intercept is too low (Elkan and Noto 2008).
Recall squared, over the share of rows that are tagged, goes up and down with F1, and needs no row that is known to
lack the label (Lee and Liu 2003). The intercept is raised until the label tags the share that is best by that measure.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from fastbayes._calibration.held_out import IndependentScorer, Pairs
from fastbayes._calibration.tuning import tuned_thresholds
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.linear import LinearScorer
from fastbayes._scoring.selection import rounded_intercepts
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.sample import BottomKSample
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import compacted_positions, csr_with_columns, to_scipy
from fastbayes._support.threads import Workers
from fastbayes.naive.default_model.counted_weights import CountedWeights

_MOST_ROWS = 20_000  # beside those that have the labels
_LABELS_AT_ONCE = 64


def with_raised_intercepts(
    calibrated: IndependentScorer,
    summary: TrainingSummary,
    weigh: Callable[[Counts, Array], CountedWeights],
    workers: Workers,
) -> IndependentScorer:
    scorer, held_out = calibrated
    assert isinstance(scorer, LinearScorer)
    assert scorer.calibrator is not None
    assert held_out is not None
    calibrator = scorer.calibrator
    knots, curved = calibrator.curve
    # A label's best cut is put where that of all other labels is, so a stricter threshold is stricter for it too.
    cut = np.interp(logit(tuned_thresholds("micro_f1", held_out.pairs, expit(held_out.scores))[0]), curved, knots)
    uncurved = replace(scorer, calibrator=calibrator._replace(curve=np.array([knots, knots])))
    coefficients = calibrator.coefficients.copy()
    undercounted = np.flatnonzero(np.asarray(summary.kept.is_undercounted))
    for start in range(0, len(undercounted), _LABELS_AT_ONCE):
        labels = undercounted[start : start + _LABELS_AT_ONCE]
        sample, outcomes, weights = _rows_for(labels, summary)
        shares = _best_shares(_evidence(labels, sample, outcomes, summary, weigh, workers), outcomes, weights)
        asked = csr_with_columns(np.tile(labels, (len(weights), 1)), summary.target.n_labels)
        log_odds = uncurved.scores_at(sample.rows, asked, workers).reshape(outcomes.shape)
        raised = np.maximum(cut - _cuts_at(shares, log_odds, weights[:, None] * ~outcomes), 0)
        coefficients[0, labels] = rounded_intercepts(coefficients[0, labels] + raised)
    return IndependentScorer(replace(scorer, calibrator=calibrator._replace(coefficients=coefficients)), held_out)


def _rows_for(labels: Array, summary: TrainingSummary) -> tuple[BottomKSample, Array, Array]:
    """Return the rows with some of the labels and a part of the others; their outcomes; and what each stands for."""
    sample = summary.sample
    assert sample is not None
    outcomes = to_scipy(sample.labels)[:, labels]
    has_some = np.diff(outcomes.indptr) > 0
    step = len(has_some) // _MOST_ROWS + 1
    rows = np.flatnonzero(has_some | (np.arange(len(has_some)) % step == 0))
    weights = sample.weights[rows] * np.where(has_some[rows], 1, step)
    return replace(sample.taken(rows), n_newest=0), outcomes[rows].toarray() > 0, weights


def _evidence(
    labels: Array,
    sample: BottomKSample,
    outcomes: Array,
    summary: TrainingSummary,
    weigh: Callable[[Counts, Array], CountedWeights],
    workers: Workers,
) -> Array:
    """Return each row's counted evidence for each label, had the row not been counted."""
    positions = compacted_positions(np.isin(np.arange(summary.target.n_labels), labels))
    counted = weigh(summary.statistics_as(Counts).with_labels_at(positions, len(labels)), labels)
    asked = csr_with_columns(np.tile(np.arange(len(labels)), (len(outcomes), 1)), len(labels), outcomes * 1.0)
    ones = np.ones(outcomes.size)
    return counted.left_out(sample, Pairs(asked, ones, sample.weights, ones), workers).reshape(outcomes.shape)


def _best_shares(evidence: Array, outcomes: Array, weights: Array) -> Array:
    """Return, for each label, the weight of the rows without it that its best cut tags."""
    order = np.lexsort((outcomes, -evidence), axis=0)
    ranked = weights[order]
    hits = np.cumsum(ranked * np.take_along_axis(outcomes, order, 0), axis=0)
    tagged = np.cumsum(ranked, axis=0)
    has_evidence = np.take_along_axis(evidence, order, 0) > 0
    best = (has_evidence * hits**2 / (tagged + hits[-1] + 1e-300)).argmax(axis=0)
    return np.take_along_axis(tagged - hits, best[None], 0)[0] * has_evidence[0]


def _cuts_at(shares: Array, log_odds: Array, weights: Array) -> Array:
    """Return, for each label, the log-odds above which rows of so much weight lie."""
    order = np.argsort(np.where(weights > 0, -log_odds, np.inf), axis=0)
    places = (np.cumsum(np.take_along_axis(weights, order, 0), axis=0) <= shares).sum(axis=0)
    rows = np.take_along_axis(order, np.minimum(places, len(order) - 1)[None], 0)
    return np.where(shares > 0, np.take_along_axis(log_odds, rows, 0)[0], np.inf)
