"""Select from one row's scores, which are padded with -inf to whole cache lines."""

import math

import numpy as np

from .jit import helper
from .layout import LINE_BYTES, Array
from .probability import log_normalizer, probability
from .simd import mask_above, trailing_zeros

_ONE = np.uint64(1)


@helper
def position_of_best(scores: Array) -> int:
    position, best = 0, scores[0]
    for k in range(1, len(scores)):
        position = k if scores[k] > best else position
        best = max(best, scores[k])
    return position


@helper
def _is_worse(score: float, label: int, other_score: float, other_label: int) -> bool:
    return (score < other_score) | ((score == other_score) & (label > other_label))


@helper
def _sink(labels: Array, best: Array, size: int, place: int, label: int, score: float) -> None:
    """Put a label into a heap whose root is its worst, at `place` or below."""
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            child += _is_worse(best[child + 1], labels[child + 1], best[child], labels[child])
        if not _is_worse(best[child], labels[child], score, label):
            break
        labels[place], best[place] = labels[child], best[child]
        place = child
    labels[place], best[place] = label, score


@helper
def select_top_k(scores: Array, labels: Array, best: Array) -> None:
    """Fill `labels` and `best` with the highest scores in falling order; ties go to the lower label."""
    k = len(labels)
    for label in range(k - 1, -1, -1):
        _sink(labels, best, k, label, label, np.float64(scores[label]))
    line = LINE_BYTES // scores.itemsize
    for start in range(k - k % line, len(scores), line):
        candidates = mask_above(scores, start, best[0])
        while candidates:
            label = start + np.int64(trailing_zeros(candidates))
            candidates &= candidates - _ONE
            if label >= k and scores[label] > best[0]:
                _sink(labels, best, k, 0, label, np.float64(scores[label]))
    for size in range(k - 1, 0, -1):
        worst, worst_score = labels[0], best[0]
        _sink(labels, best, size, 0, labels[size], best[size])
        labels[size], best[size] = worst, worst_score


@helper
def select_above(scores: Array, exclusive: bool, thresholds: Array, lowest: float, labels: Array, found: Array) -> int:
    """Fill `labels` and `found` with the probabilities above `thresholds`, and return their number."""
    normalizer = log_normalizer(scores[: len(thresholds)], exclusive)
    # The cut only spares most labels an exponential. It errs on the low side, and the probability itself decides.
    cut = normalizer[0] + math.log(lowest * normalizer[1]) if exclusive else math.log(lowest / (1.0 - lowest))
    cut = min(cut, 30.0) - 1e-3 * (1.0 + abs(min(cut, 30.0))) if lowest > 1e-300 else -np.inf
    size = 0
    for start in range(0, len(scores), LINE_BYTES // scores.itemsize):
        candidates = mask_above(scores, start, cut)
        while candidates:
            label = start + np.int64(trailing_zeros(candidates))
            candidates &= candidates - _ONE
            labels[size] = label
            found[size] = probability(np.float64(scores[label]), exclusive, normalizer)
            size += found[size] > thresholds[label]
    return size
