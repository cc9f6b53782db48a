"""From scores to probabilities: log-odds of independent labels, or log-likelihoods of exclusive classes."""

import numpy as np

from fastbayes._kernels.support.elementary import exp
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import Array, Calibrator

# A label's probability stays strictly between 0 and 1, so that its logarithm and its odds are finite.
_MIN_LOG_ODDS = -700.0
_MAX_PROBABILITY = 1.0 - 2.0**-53
_SCORES_IN_CACHE = 2048


@helper
def sigmoid(log_odds: float) -> float:
    return min(1.0 / (1.0 + exp(-max(log_odds, _MIN_LOG_ODDS))), _MAX_PROBABILITY)


@helper
def interpolate(value: float, knots: Array, images: Array) -> float:
    """Follow the line through the two knots around `value`, or the nearest two."""
    left = 0
    for knot in knots[1:-1]:
        left += value > knot
    return images[left] + (value - knots[left]) * ((images[left + 1] - images[left]) / (knots[left + 1] - knots[left]))


@helper
def is_calibrated(calibrator: Calibrator) -> bool:
    """A model without a calibrator passes an empty one. With None, every kernel would be compiled twice."""
    return calibrator.inverse_scale > 0


@helper
def curved(score: float, calibrator: Calibrator) -> float:
    """Apply the calibrator's last step. It keeps the order, so only the labels that are selected need it."""
    if not is_calibrated(calibrator):
        return np.float64(score)
    return interpolate(np.float64(score), calibrator.curve[0], calibrator.curve[1])


@helper
def uncurved(log_odds: float, calibrator: Calibrator) -> float:
    return interpolate(log_odds, calibrator.curve[1], calibrator.curve[0]) if is_calibrated(calibrator) else log_odds


@kernel
def apply_sigmoid(scores: Array) -> None:
    for row in range(scores.shape[0]):
        for label in range(scores.shape[1]):
            scores[row, label] = sigmoid(scores[row, label])


@helper
def normalize(scores: Array, class_offsets: Array) -> None:
    """Turn a few whole rows of scores, end to end, into probabilities that sum to one over each target's classes."""
    for row in range(0, len(scores), class_offsets[-1]):
        for target in range(len(class_offsets) - 1):
            classes = scores[row + class_offsets[target] : row + class_offsets[target + 1]]
            largest = -np.inf
            for k in range(len(classes)):
                largest = classes[k] if classes[k] > largest else largest
            for k in range(len(classes)):
                classes[k] -= largest
    for i in range(len(scores)):  # one long loop vectorises where a row's few classes would not
        scores[i] = exp(scores[i])
    for row in range(0, len(scores), class_offsets[-1]):
        for target in range(len(class_offsets) - 1):
            classes = scores[row + class_offsets[target] : row + class_offsets[target + 1]]
            total = 0.0
            for k in range(len(classes)):
                total += classes[k]
            for k in range(len(classes)):
                classes[k] /= total


@kernel
def apply_softmax(scores: Array, class_offsets: Array) -> None:
    step = class_offsets[-1] * (1 + _SCORES_IN_CACHE // class_offsets[-1])
    for start in range(0, len(scores), step):
        normalize(scores[start : start + step], class_offsets)


@kernel
def apply_curve(scores: Array, calibrator: Calibrator) -> None:
    for i in range(len(scores)):
        scores[i] = curved(scores[i], calibrator)
