"""Turn a row's evidence into calibrated log-odds."""

import math

import numpy as np

from fastbayes._kernels.scoring.probability import curved, uncurved
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.simd import multiply_add, two_largest
from fastbayes._kernels.support.types import CSR, Array, Calibrator

_KNEE = np.float32(0.1)
_ROOT_OF_KNEE = np.sqrt(np.float32(0.1))
LEAST_FACTOR = 0.1


@helper
def strength(evidence: float, inverse_scale: float) -> float:
    """Return the calibrator's t: a signed root of the evidence, linear near 0. It is float32, so loops vectorise."""
    return math.copysign(math.sqrt(abs(evidence) * inverse_scale + _KNEE) - _ROOT_OF_KNEE, evidence)


@helper
def length_term(n_features: int) -> float:
    """Return the calibrator's g, which grows with the number of features in a row."""
    return np.float32(math.log1p(n_features) / 2)


@helper
def row_terms(calibrator: Calibrator, n_features: int) -> tuple[float, float]:
    """Return the calibrator's g and k for a row."""
    g = length_term(max(n_features, calibrator.shortest))
    shortfall = max(length_term(calibrator.long_row), g) - g
    return g, np.float32(max(1 - calibrator.discount * shortfall, LEAST_FACTOR))


@helper
def leading_strengths(evidence: Array, inverse_scale: float) -> tuple[float, float]:
    """Return the two largest t of a row of padded evidence. A lone label is measured against 0."""
    first, second = two_largest(evidence)
    return strength(first, inverse_scale), strength(second if second > -np.inf else np.float32(0), inverse_scale)


@helper
def log_odds_of(coefficients: tuple[float, float, float, float], t: float, m: float, g: float) -> float:
    b, p, q, h = coefficients
    return multiply_add(p, t, multiply_add(q, m, multiply_add(h, g, b)))


@helper
def apply_calibrator(calibrator: Calibrator, n_features: int, scores: Array) -> None:
    """Replace the padded evidence in `scores` by b + p k t + q m + h g."""
    inverse_scale = np.float32(calibrator.inverse_scale)
    g, k = row_terms(calibrator, n_features)
    terms = calibrator.coefficients
    first, second = leading_strengths(scores, inverse_scale)
    for label in range(terms.shape[1]):
        coefficients = terms[0, label], terms[1, label] * k, terms[2, label], terms[3, label]
        t = strength(np.float32(scores[label]), inverse_scale)
        scores[label] = log_odds_of(coefficients, t, second if t == first else first, g)


@kernel
def calibrate_scores(calibrator: Calibrator, padded: Array, scores: Array) -> None:
    """Replace rows of evidence by log-odds, with g = 0. `padded` holds -inf past the labels."""
    for row in range(len(scores)):
        for label in range(scores.shape[1]):
            padded[label] = scores[row, label]
        apply_calibrator(calibrator, 0, padded)
        for label in range(scores.shape[1]):
            scores[row, label] = curved(padded[label], calibrator)


@kernel
def calibrator_terms(
    evidence: CSR, n_features: Array, first_row: int, last_row: int, inverse_scale: float, out: Array
) -> None:
    """Write rows of t, m and g for each (row, label) pair of `evidence`; m goes by the pairs that are listed."""
    for row in range(first_row, last_row):
        g = length_term(n_features[row])
        start = evidence.indptr[row]
        stop = evidence.indptr[row + 1]
        first = -np.inf
        second = -np.inf if stop - start > 1 else 0.0
        for pair in range(start, stop):
            t = out[0, pair] = strength(np.float32(evidence.values[pair]), np.float32(inverse_scale))
            first, second = max(first, t), max(second, min(first, t))
        for pair in range(start, stop):
            out[1, pair] = second if out[0, pair] == first else first
            out[2, pair] = g


@kernel
def rate_evidence(calibrator: Calibrator, labels: Array, n_features: Array, evidence: Array, log_odds: Array) -> None:
    """Replace each of `log_odds` by what its label's own evidence added to it, per unit of that evidence."""
    for i in range(len(labels)):
        slope = calibrator.coefficients[1, labels[i]] * row_terms(calibrator, n_features[i])[1]
        added = slope * strength(np.float32(evidence[i]), np.float32(calibrator.inverse_scale))
        without = curved(uncurved(log_odds[i], calibrator) - added, calibrator)
        is_rated = (
            abs(evidence[i]) > 1e-9 and abs(log_odds[i]) < 1e20
        )  # a constant label does not depend on the evidence
        log_odds[i] = (log_odds[i] - without) / evidence[i] if is_rated else 0.0
