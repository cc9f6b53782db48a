"""Select from one row's scores, which are padded with -inf to whole cache lines."""

import numpy as np

from fastbayes._kernels.scoring.probability import curved, sigmoid
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.simd import count_higher, count_ones, mask_above, reached_by, trailing_zeros
from fastbayes._kernels.support.types import CACHE_LINE, CSR, LANE_LINES, Array, Calibrator

_ONE = np.uint64(1)
MOST_COUNTED = 96
_MOST_IN_ORDER = 32  # up to this k, the best labels are kept sorted; for a larger k, in a heap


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
    labels[place] = label
    best[place] = score


@helper
def _insert(labels: Array, best: Array, place: int, label: int, score: float) -> None:
    """Put a label among those that are in falling order before `place`. The one at `place` is lost."""
    while place > 0 and _is_worse(best[place - 1], labels[place - 1], score, label):
        labels[place], best[place] = labels[place - 1], best[place - 1]
        place -= 1
    labels[place] = label
    best[place] = score


@helper
def reached_by_k(scores: Array, k: int) -> float:
    """Return a value that k scores reach. One search serves only a few lines of them, so more are sought in parts."""
    line = CACHE_LINE // scores.itemsize
    n_parts = 1 + (k - 1) // (LANE_LINES * line * 5 // 8)
    size = len(scores) // (line * n_parts) * line
    floor = np.inf
    if size == 0:
        return -np.inf
    for part in range(n_parts):
        floor = min(floor, np.float64(reached_by(scores[part * size : (part + 1) * size], -(-k // n_parts))))
    return floor


@helper
def just_under(score: float) -> float:
    return score - 1e-6 * abs(score) - 1e-30


@helper
def _label_at(place: int, names: Array | None) -> int:
    return place if names is None else np.int64(names[place])


@helper
def select_top_k(scores: Array, names: Array | None, labels: Array, best: Array) -> None:
    """Fill `labels` and `best` with the highest scores in falling order; ties go to the lower label.

    `names` holds the label of each score. Without it, a score's label is its place.
    """
    k = len(labels)
    if k == 0:
        return
    is_heap = k > _MOST_IN_ORDER
    worst = 0 if is_heap else k - 1
    for place in range(k):
        if is_heap:
            _sink(labels, best, k, k - 1 - place, _label_at(place, names), np.float64(scores[place]))
        else:
            _insert(labels, best, place, _label_at(place, names), np.float64(scores[place]))
    line = CACHE_LINE // scores.itemsize
    # With a floor just under the k-th best, few labels enter only to be pushed out again.
    floor = just_under(reached_by_k(scores, k))
    for start in range(k - k % line, len(scores), line):
        candidates = mask_above(scores, start, floor)
        while candidates:
            place = start + np.int64(trailing_zeros(candidates))
            candidates &= candidates - _ONE
            label = _label_at(place, names)
            if place >= k and _is_worse(best[worst], labels[worst], scores[place], label):
                if is_heap:
                    _sink(labels, best, k, 0, label, np.float64(scores[place]))
                else:
                    _insert(labels, best, worst, label, np.float64(scores[place]))
            floor = max(floor, best[worst] if names is None else just_under(best[worst]))  # a later name may win a tie
    for size in range(k - 1 if is_heap else 0, 0, -1):
        last = labels[0]
        last_score = best[0]
        _sink(labels, best, size, 0, labels[size], best[size])
        labels[size] = last
        best[size] = last_score


@helper
def select_by_counting(scores: Array, names: Array, keys: Array, places: Array, labels: Array, best: Array) -> bool:
    """As `select_top_k` for float32 scores, but a label's place is the number that beat it, which takes no branch.

    Return False if more than MOST_COUNTED labels might be among the best, or fewer than k are above -inf. `keys`
    (float64) and each of the three rows of `places` have room for that many labels and a line more.
    """
    floor = just_under(reached_by_k(scores, len(labels)))
    line = CACHE_LINE // scores.itemsize
    size = 0
    for start in range(0, len(scores), 4 * line):
        candidates = np.uint64(0)
        for step in range(0, 4 * line, line):
            is_inside = np.uint64(start + step < len(scores))
            candidates |= is_inside * mask_above(scores, min(start + step, len(scores) - line), floor) << np.uint64(
                step
            )
        n_found = np.int64(count_ones(candidates))
        if size + n_found > MOST_COUNTED:
            return False
        for i in range(4):  # even if there are fewer, since a loop over so few would be mispredicted
            places[0, size + i] = np.uint64(start) + trailing_zeros(candidates)
            candidates &= candidates - _ONE
        for i in range(4, n_found):
            places[0, size + i] = np.uint64(start) + trailing_zeros(candidates)
            candidates &= candidates - _ONE
        size += n_found
    if size < len(labels):
        return False
    for i in range(size):
        # A label has at most 24 bits. They go into those that float32 leaves empty, and so break ties.
        score = min(np.float64(scores[places[0, i]]), 1e39)  # infinity has no such bits
        keys[i] = score - (abs(score) + 1e-200) * 2.0**-50 * names[places[0, i]]
    for start in range(0, size, 2 * CACHE_LINE // keys.itemsize):
        count_higher(keys, size, start, places[1])
    for i in range(size):
        places[2, places[1, i]] = places[0, i]
    for i in range(len(labels)):
        labels[i] = names[places[2, i]]
        best[i] = scores[places[2, i]]
    return True


@helper
def select_above(
    scores: Array,
    names: Array | None,
    first: int,
    calibrator: Calibrator,
    thresholds: Array,
    cut: float,
    out: CSR,
    size: int,
) -> int:
    """Append to `out` the probabilities above `thresholds`. Return its new size.

    The labels are `names`, or those from `first` on. No score at or below `cut` can pass, which spares most labels an
    exponential.
    """
    for start in range(0, len(scores), CACHE_LINE // scores.itemsize):
        candidates = mask_above(scores, start, cut)
        while candidates:
            place = start + np.int64(trailing_zeros(candidates))
            candidates &= candidates - _ONE
            label = first + _label_at(place, names)
            out.indices[size], out.values[size] = label, sigmoid(curved(scores[place], calibrator))
            size += out.values[size] > thresholds[label]
    return size


@helper
def bring_within(
    scores: Array,
    names: Array | None,
    calibrator: Calibrator,
    thresholds: Array,
    cut: float,
    bounds: tuple[int, int],
    out: CSR,
    start: int,
    size: int,
) -> int:
    """Top up, or cut, a row that `select_above` wrote from `start` to `size`, and that is out of its bounds.

    Return the new size of `out`, which has room for `at_least` more entries. `scores` is overwritten.
    """
    at_least, at_most = bounds
    is_short = size - start < at_least
    if not is_short:  # a label that misses its own threshold must not take the place of one that passes a lower one
        size = start
        for place in range(len(scores)):
            if scores[place] > cut:
                is_on = sigmoid(curved(scores[place], calibrator)) > thresholds[_label_at(place, names)]
                scores[place] = scores[place] if is_on else -np.inf
    k = at_least if is_short else at_most
    labels, best = out.indices[size : size + k], out.values[size : size + k]
    select_top_k(scores, names, labels, best)
    for i in range(k):
        label, probability = labels[i], sigmoid(curved(best[i], calibrator))
        if size - start < k and not (is_short and probability > thresholds[label]):
            out.indices[size], out.values[size] = label, probability
            size += 1
    return size


@kernel
def best_of_rows(indptr: Array, values: Array, padded: Array, kept: Array, entries: Array, best: Array) -> None:
    """Fill each range of `kept` with the places of the largest values in that range of `indptr`, and those values.

    `padded` has room for the longest range and a cache line more.
    """
    line = CACHE_LINE // padded.itemsize
    for row in range(len(indptr) - 1):
        first = indptr[row]
        length = indptr[row + 1] - indptr[row]
        scores = padded[: (length + line - 1) // line * line]
        for j in range(len(scores)):
            scores[j] = values[first + j] if j < length else -np.inf
        places = entries[kept[row] : kept[row + 1]]
        select_top_k(scores, None, places, best[kept[row] : kept[row + 1]])
        for j in range(len(places)):
            places[j] += first


@kernel
def gather_above(log_odds: Array, floors: Array, thresholds: Array, out: CSR) -> None:
    """Fill `out` with the probabilities above `thresholds`. It has room for all log-odds above `floors`."""
    size = 0
    for row in range(len(log_odds)):
        for label in range(len(floors)):
            if log_odds[row, label] > floors[label]:
                out.indices[size], out.values[size] = label, sigmoid(log_odds[row, label])
                size += out.values[size] > thresholds[label]
        out.indptr[row + 1] = size
