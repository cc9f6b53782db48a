"""Select among many labels, paying only for those that a row touches. Nothing is missed.

Between rows, each label's sum rests at its bias. A row's weights move a few of the sums, and only those are finished
and put back. The others keep an order that no row changes, so the first few of that order stand for them all.
A score has the same terms in the same order as in `linear`, and so the same bits.

A row that the shortlist does not serve is only marked. The kernels of `linear` score it, and are compiled only then.
"""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.calibration.calibrating import leading_strengths, log_odds_of, row_terms, strength
from fastbayes._kernels.scoring.linear import lowest_cut, to_probabilities
from fastbayes._kernels.scoring.probability import is_calibrated
from fastbayes._kernels.scoring.ranking import bring_within, select_above, select_by_counting, select_top_k
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.prefetching import prefetch_features
from fastbayes._kernels.support.simd import multiply_add
from fastbayes._kernels.support.types import BLOCK, CSR, Array, Calibrator, PackedWeights

UNTOUCHED_FOR_THRESHOLDS = 8
SUM, INTERCEPT = range(2)


class Shortlist(NamedTuple):
    """The model's labels in order of their intercepts, and one thread's working memory."""

    likeliest: Array  # uint32 (labels,): in falling order of their score without evidence; ties by label
    cells: Array  # float32 (labels * 2,): each label's SUM and INTERCEPT, so that one cache miss fetches both
    whole_cells: Array  # uint64: the same memory, so that one step copies both
    labels: Array  # uint32 (3/4 of the labels,): the untouched ones that are listed, then that of each weight added
    listed: Array  # their cells, and a line more
    whole_listed: Array
    scores: Array  # float32: as many
    intercepts: Array  # float32: as many
    keys: Array  # this and the next are for `select_by_counting`
    places: Array


@helper
def _place(label: int, field: int) -> int:
    return np.uint64(label) * np.uint64(2) + np.uint64(field)


@helper
def _resting_sum(calibrator: Calibrator, cells: Array, label: int) -> float:
    """Return the sum that a label holds between rows. Without a calibrator, a label's intercept is its bias."""
    return np.float32(0) if is_calibrated(calibrator) else cells[_place(label, INTERCEPT)]


@helper
def _add_weights(weights: CSR, rows: CSR, row: int, cells: Array, labels: Array) -> tuple[int, bool]:
    """List the label of each weight that is added. Return their number, and whether `labels` had room for all."""
    size = np.uint64(0)
    for j in range(rows.indptr[row], rows.indptr[row + 1]):
        prefetch_features(weights, rows.indices, j)
        feature = rows.indices[np.uint64(j)]
        value = np.float32(rows.values[np.uint64(j)])
        first = np.uint64(weights.indptr[feature])
        last = np.uint64(weights.indptr[feature + np.uint64(1)])
        if size + last - first > np.uint64(len(labels)):
            return np.int64(size), False
        for entry in range(first, last):
            label = weights.indices[entry]
            cells[_place(label, SUM)] = multiply_add(value, weights.values[entry], cells[_place(label, SUM)])
            labels[size] = label
            size += np.uint64(1)
    return np.int64(size), True


@helper
def _list_untouched(calibrator: Calibrator, shortlist: Shortlist, n_untouched: int) -> None:
    size = 0
    rank = 0
    while size < n_untouched:
        label = shortlist.labels[size] = shortlist.likeliest[rank]
        size += shortlist.cells[_place(label, SUM)] == _resting_sum(calibrator, shortlist.cells, label)
        rank += 1


@helper
def _take_cells(calibrator: Calibrator, shortlist: Shortlist, size: int) -> None:
    """Copy the listed labels' cells, and reset their sums. A label that is listed twice thus counts only once."""
    for i in range(size):
        label = shortlist.labels[i]
        shortlist.whole_listed[i] = shortlist.whole_cells[label]
        shortlist.cells[_place(label, SUM)] = _resting_sum(calibrator, shortlist.cells, label)
    for i in range(BLOCK):  # cells at rest fill the last line, so that the loops to come have no remainder
        shortlist.whole_listed[np.uint64(size + i)] = 0


@helper
def _finish(calibrator: Calibrator, n_features: int, n_untouched: int, size: int, shortlist: Shortlist) -> None:
    """Score the listed cells, as `apply_calibrator` does. A repeated label gets -inf."""
    scores = shortlist.scores
    intercepts = shortlist.intercepts
    for i in range(size):
        scores[i], intercepts[i] = shortlist.listed[_place(i, SUM)], shortlist.listed[_place(i, INTERCEPT)]
    if not is_calibrated(calibrator):
        for i in range(n_untouched, size):
            scores[i] = -np.inf if scores[i] == intercepts[i] else scores[i]
        return
    inverse_scale = np.float32(calibrator.inverse_scale)
    g, k = row_terms(calibrator, n_features)
    first, second = leading_strengths(scores[:size], inverse_scale)
    p = calibrator.coefficients[1, 0] * k
    q = calibrator.coefficients[2, 0]
    h = calibrator.coefficients[3, 0]
    for i in range(size):
        t = strength(scores[i], inverse_scale)
        score = log_odds_of((intercepts[i], p, q, h), t, second if t == first else first, g)
        scores[i] = score if (scores[i] != 0) | (np.int32(i) < np.int32(n_untouched)) else np.float32(-np.inf)


@helper
def score_shortlist(
    packed: PackedWeights, calibrator: Calibrator, rows: CSR, row: int, n_untouched: int, shortlist: Shortlist
) -> int:
    """List and score the likeliest untouched labels, at least two, and all touched ones. Return their number, padded.

    Return 0 if the row has more weights than half the labels: then it is faster to finish all.
    """
    room = shortlist.labels[n_untouched : n_untouched + packed.sparse.n_columns // 2]
    n_added, has_all = _add_weights(packed.sparse, rows, row, shortlist.cells, room)
    _list_untouched(calibrator, shortlist, n_untouched)
    _take_cells(calibrator, shortlist, n_untouched + n_added)
    size = -(-(n_untouched + n_added) // BLOCK) * BLOCK
    _finish(calibrator, rows.indptr[row + 1] - rows.indptr[row], n_untouched, size, shortlist)
    return size if has_all else 0


@kernel
def touched_top_k(
    packed: PackedWeights,
    calibrator: Calibrator,
    rows: CSR,
    start: int,
    shortlist: Shortlist,
    labels: Array,
    best: Array,
) -> int:
    """As `score_top_k`, for k up to a quarter of the labels. Return how many rows were skipped: their labels are -1."""
    n_skipped = 0
    for i in range(len(labels)):
        n_listed = score_shortlist(packed, calibrator, rows, start + i, max(labels.shape[1], 2), shortlist)
        scores = shortlist.scores[:n_listed]
        if not n_listed:
            labels[i, 0] = -1
            n_skipped += 1
        elif not select_by_counting(scores, shortlist.labels, shortlist.keys, shortlist.places, labels[i], best[i]):
            select_top_k(scores, shortlist.labels, labels[i], best[i])
    to_probabilities(best, calibrator)
    return n_skipped


@kernel
def touched_above(
    packed: PackedWeights,
    calibrator: Calibrator,
    rows: CSR,
    start: int,
    shortlist: Shortlist,
    is_skipped: Array,
    thresholds: Array,
    bounds: tuple[int, int],
    out: CSR,
) -> int:
    """As `score_above`, but a row's labels come in any order. A skipped row gets none, and a flag in `is_skipped`."""
    cut = lowest_cut(thresholds, calibrator)
    n_untouched = max(UNTOUCHED_FOR_THRESHOLDS, bounds[0])
    for i in range(len(out.indptr) - 1):
        first = size = out.indptr[i]
        if first + len(thresholds) + bounds[0] > len(out.indices):
            return i
        n_listed = score_shortlist(packed, calibrator, rows, start + i, n_untouched, shortlist)
        scores = shortlist.scores[:n_listed]
        if n_listed and scores[n_untouched - 1] < cut:  # then so is every label that is not listed
            size = select_above(scores, shortlist.labels, 0, calibrator, thresholds, cut, out, size)
            if not bounds[0] <= size - first <= bounds[1]:
                size = bring_within(scores, shortlist.labels, calibrator, thresholds, cut, bounds, out, first, size)
        else:
            is_skipped[i] = True
        out.indptr[i + 1] = size
    return len(out.indptr) - 1
