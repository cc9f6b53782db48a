"""Fit the link from evidence to probability, on evidence that did not see its own row.

    log-odds = curve(b + p t + q m + h g)

There are three fits: one set of coefficients for all labels; a correction for each label, held back so that a rare
label keeps the shared fit; and a rising curve that mends the shape of the result.
"""

import numpy as np

from .._core.rows import read_only
from .._core.statistics import LabelTotals
from .._core.threads import Workers
from .._kernels.layout import Array, Link
from .._kernels.link import link_terms
from .._kernels.logistic import Examples, leave_examples_out
from .._kernels.probability import apply_curve
from .held_out import Pairs
from .logistic import fit_groups, fit_shared

# For (1, t, m, g, prior log-odds). A handful of rows leaves the shared fit near values that are usual on real data.
_USUAL, _SHARED_RIDGE = np.array([-1.5, 4, -1, 0, 1]), np.array([0.1, 1, 1, 1, 1])
_LABEL_RIDGE = np.array([1, 0.3, 0.3, 1])
_KNOTS, _CURVE_RIDGE = np.array([-7, -4, -2.2, -1, 0, 1, 2.5, 5]), 10.0
_LEAST_SLOPE = 0.1  # more evidence never lowers a probability
_USUAL_EVIDENCE, _USUAL_POSITIVES = 1.0, 10


def fit_link(
    pairs: Pairs, evidence: Array, lengths: Array, counts: LabelTotals, workers: Workers
) -> tuple[Link, Array]:
    """Return the link, and the log-odds that each pair would get had it had no part in the fit.

    `lengths` are those of the sample's rows.
    """
    labels, outcomes, on, off = (
        pairs.labels.astype(np.intp),
        pairs.outcomes.values,
        counts.label_rows,
        counts.rows_without_label(),
    )
    certainty = counts.with_constant_labels(np.zeros(len(on)))
    weights = pairs.weights * (certainty == 0)[labels]
    inverse_scale = 1 / _mean_size(evidence, weights * outcomes, pairs.copies)
    prior, features = np.log((on + 0.5) / (off + 0.5)), np.empty((5, len(evidence)))
    features[0], features[4] = 1, prior[labels]
    by_row = pairs.outcomes._replace(values=read_only(evidence))
    link_terms(by_row, lengths, inverse_scale, features[1:4])

    shared = fit_shared(Examples(features, np.zeros(len(labels)), outcomes, weights), _SHARED_RIDGE, _USUAL, workers)
    coefficients = np.repeat(shared[:4, None], len(on), axis=1)
    coefficients[0] += shared[4] * prior

    examples = Examples(features[:4], np.einsum("a,ai->i", shared, features), outcomes, weights)
    corrected, corrections, log_odds = _fit_corrections(examples, pairs, workers)
    coefficients[:, corrected] += corrections
    coefficients[1] = np.maximum(coefficients[1], _LEAST_SLOPE)
    coefficients[0] += certainty

    link = Link(coefficients.astype(np.float32), inverse_scale, _fit_curve(log_odds, outcomes, weights, workers))
    log_odds += certainty[labels]
    apply_curve(log_odds, link)
    return link, log_odds


def _mean_size(evidence: Array, weights: Array, copies: Array) -> float:
    n_weighted = copies[weights > 0].sum()
    mean = np.average(np.abs(evidence), weights=weights) if n_weighted else 0.0
    return float((n_weighted * mean + _USUAL_POSITIVES * _USUAL_EVIDENCE) / (n_weighted + _USUAL_POSITIVES))


def _fit_corrections(examples: Examples, pairs: Pairs, workers: Workers) -> tuple[Array, Array, Array]:
    """Return the labels that have examples, their corrections, and each example's log-odds as fitted without it."""
    order, all_bounds = pairs.by_label
    corrected, bounds = np.flatnonzero(np.diff(all_bounds)), np.unique(all_bounds)
    terms, _, outcomes, weights = by_label = Examples(*(np.take(array, order, axis=-1) for array in examples))
    sizes = np.diff(bounds)

    # Centred on a label's positives, a change of slope does not fight the ridge on the intercept.
    positives = np.flatnonzero(outcomes)
    labels = np.searchsorted(bounds, positives, side="right") - 1
    sums = np.array([np.bincount(labels, term, len(sizes)) for term in terms[:, positives] * weights[positives]], float)
    overall = sums.sum(axis=1, keepdims=True) / (sums[0].sum() or 1)
    centres = (sums[1:] + 1e-6 * overall[1:]) / (sums[0] + 1e-6)  # with no positive, those of all labels
    terms[1:] -= np.repeat(centres, sizes, axis=1)
    corrections, hessians = fit_groups(by_label, bounds, _LABEL_RIDGE, workers)

    # In its own fit, a rare label would seem better known than it is.
    log_odds = np.empty(len(order))
    one_copy = by_label._replace(weights=weights / pairs.copies[order])
    leave_examples_out(one_copy, bounds, corrections, np.linalg.inv(hessians), order, log_odds)
    corrections[:, 0] -= (corrections[:, 1:] * centres.T).sum(axis=1)
    return corrected, corrections.T, log_odds


def _fit_curve(log_odds: Array, outcomes: Array, weights: Array, workers: Workers) -> Array:
    """Fit a change of level, and a change of slope between each two knots. Return the knots and their images."""
    low, high = np.r_[-np.inf, _KNOTS[1:-1]][:, None], np.r_[_KNOTS[1:-1], np.inf][:, None]

    def features(values: Array) -> Array:
        # Measured from where most examples lie, a slope moves little else.
        terms = np.ones((len(_KNOTS), len(values)))
        np.clip(values, low, high, out=terms[1:])
        terms[1:] -= np.clip(_KNOTS[2], low, high)
        return terms

    examples = Examples(features(log_odds), log_odds, outcomes, weights)
    changes = fit_shared(examples, np.full(len(_KNOTS), _CURVE_RIDGE), np.zeros(len(_KNOTS)), workers)
    changes[1:] = np.maximum(changes[1:], _LEAST_SLOPE - 1)
    return np.array([_KNOTS, _KNOTS + np.einsum("a,ai->i", changes, features(_KNOTS))])
