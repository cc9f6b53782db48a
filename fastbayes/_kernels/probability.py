"""From scores to probabilities: log-odds of independent labels, or log-likelihoods of exclusive classes."""

import math

import numpy as np

from .jit import helper, kernel
from .layout import Array

# A label's probability stays strictly between 0 and 1, so that its logarithm and its odds are finite.
_MIN_LOG_ODDS = -700.0
_MAX_PROBABILITY = 1.0 - 2.0**-53


@helper
def sigmoid(log_odds: float) -> float:
    return min(1.0 / (1.0 + math.exp(-max(log_odds, _MIN_LOG_ODDS))), _MAX_PROBABILITY)


@helper
def log_normalizer(scores: Array, exclusive: bool) -> tuple[float, float]:
    """Return the largest score, and the sum of exp(score - largest). Independent labels need neither."""
    largest, total = -np.inf, 0.0
    if exclusive:
        for score in scores:
            largest = max(largest, score)
        for score in scores:
            total += math.exp(score - largest)
    return largest, total


@helper
def probability(score: float, exclusive: bool, normalizer: tuple[float, float]) -> float:
    return math.exp(score - normalizer[0]) / normalizer[1] if exclusive else sigmoid(score)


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
                classes[k] = math.exp(classes[k] - largest)
                total += classes[k]
            for k in range(len(classes)):
                classes[k] /= total
