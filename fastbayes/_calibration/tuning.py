"""Choose thresholds for a measure, from the held-out probabilities of the sample's pairs."""

from collections.abc import Callable

import numpy as np

from fastbayes._calibration.held_out import Pairs
from fastbayes._kernels.calibration.tuning import best_f1_cuts
from fastbayes._kernels.support.types import Array

FEWEST_POSITIVES = 20  # to tune anything on
_FEWEST_FOR_OWN_THRESHOLD = 8
# A label that cannot be predicted has its best F1 when it is always on. So it may be predicted at most this many times
# as often as it occurs.
_MOST_FIRING = 3.0


def tuned_thresholds(measure: str, pairs: Pairs, probabilities: Array) -> Array:
    """Return a threshold for each label; 0.5 if the sample is too small to tell."""
    thresholds = np.full(pairs.outcomes.n_columns, 0.5)
    if pairs.positives.sum() >= FEWEST_POSITIVES:
        thresholds[:] = TUNERS[measure](pairs, probabilities)
    return thresholds


def _best_cuts(
    pairs: Pairs, probabilities: Array, order: Array, group_offsets: Array, most_firing: float, default: float
) -> Array:
    cuts = np.full(len(group_offsets) - 1, default)
    best_f1_cuts(
        probabilities[order], pairs.outcomes.values[order], pairs.weights[order], group_offsets, most_firing, cuts
    )
    return cuts


def _micro_f1(pairs: Pairs, probabilities: Array) -> float:
    order = np.argsort(-probabilities)
    return _best_cuts(pairs, probabilities, order, np.array([0, len(order)]), np.inf, 0.5)[0]


def _macro_f1(pairs: Pairs, probabilities: Array) -> Array:
    """Each label gets its own best threshold, but those with few positives share one."""
    n_labels = pairs.outcomes.n_columns
    is_rare = np.bincount(pairs.labels, pairs.positives, n_labels) < _FEWEST_FOR_OWN_THRESHOLD
    group = np.where(is_rare, n_labels, np.arange(n_labels))
    order = np.lexsort((-probabilities, group[pairs.labels]))
    group_offsets = np.searchsorted(group[pairs.labels[order]], np.arange(n_labels + 2))
    return _best_cuts(pairs, probabilities, order, group_offsets, _MOST_FIRING, _micro_f1(pairs, probabilities))[group]


def _exact_match(pairs: Pairs, probabilities: Array) -> float:
    """Return the threshold at which most rows are all right.

    A row is all right if the threshold lies between its most probable false label and its least probable true one.
    """
    rows = pairs.rows
    is_true = pairs.outcomes.values > 0
    n_rows = pairs.outcomes.n_rows
    low = np.zeros(n_rows)
    high = np.ones(n_rows)
    is_false = ~is_true & (pairs.weights > 0)
    np.maximum.at(low, rows[is_false], probabilities[is_false])
    np.minimum.at(high, rows[is_true], probabilities[is_true])
    can_be_right = low < high
    if not can_be_right.any():
        return 0.5
    ends, which = np.unique(np.concatenate([low[can_be_right], high[can_be_right]]), return_inverse=True)
    weights = pairs.row_weights[can_be_right]
    best = np.cumsum(np.bincount(which, np.concatenate([weights, -weights])))[:-1].argmax()
    middle = (ends[best] + ends[best + 1]) / 2
    return middle if middle < ends[best + 1] else ends[best]


TUNERS: dict[str, Callable[[Pairs, Array], float | Array]] = {
    "micro_f1": _micro_f1,
    "macro_f1": _macro_f1,
    "exact_match": _exact_match,
}
