"""From scores to probabilities: log-odds of independent labels, or log-likelihoods of exclusive classes."""

import numpy as np

from .elementary import exp
from .jit import helper, kernel
from .layout import Array, Link

# A label's probability stays strictly between 0 and 1, so that its logarithm and its odds are finite.
_MIN_LOG_ODDS = -700.0
_MAX_PROBABILITY = 1.0 - 2.0**-53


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
def curved(score: float, link: Link | None) -> float:
    """Apply a link's last step. It keeps the order, so only the labels that are selected need it."""
    return np.float64(score) if link is None else interpolate(np.float64(score), link.curve[0], link.curve[1])


@helper
def uncurved(log_odds: float, link: Link | None) -> float:
    return log_odds if link is None else interpolate(log_odds, link.curve[1], link.curve[0])


@kernel
def apply_sigmoid(scores: Array) -> None:
    for row in range(scores.shape[0]):
        for label in range(scores.shape[1]):
            scores[row, label] = sigmoid(scores[row, label])


@kernel
def apply_softmax(scores: Array, bounds: Array) -> None:
    """Normalise each row within each range of columns that `bounds` marks off."""
    for row in range(len(scores)):
        for target in range(len(bounds) - 1):
            classes = scores[row, bounds[target] : bounds[target + 1]]
            largest, total = -np.inf, 0.0
            for k in range(len(classes)):
                largest = max(largest, classes[k])
            for k in range(len(classes)):
                classes[k] = exp(classes[k] - largest)
            for k in range(len(classes)):
                total += classes[k]
            for k in range(len(classes)):
                classes[k] /= total


@kernel
def apply_curve(scores: Array, link: Link) -> None:
    for i in range(len(scores)):
        scores[i] = curved(scores[i], link)
