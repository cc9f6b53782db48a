"""Score each row for all labels, and keep those asked for while they are still in the cache."""

import math

import numpy as np

from fastbayes._kernels.calibration.calibrating import apply_calibrator
from fastbayes._kernels.scoring.accumulating import Scratch, add_dense_rows, add_sparse_rows, start_from
from fastbayes._kernels.scoring.probability import curved, is_calibrated, sigmoid, uncurved
from fastbayes._kernels.scoring.ranking import bring_within, select_above, select_top_k
from fastbayes._kernels.support.csr import first_at_least, row_of
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import CSR, Array, Calibrator, PackedWeights


@helper
def score_row(packed: PackedWeights, calibrator: Calibrator, rows: CSR, row: int, scratch: Scratch) -> None:
    """Write the scores of all labels to `scratch.scores`, but for the calibrator's curve."""
    start_from(packed.bias, scratch.scores)
    n_dense = add_sparse_rows(packed, rows, row, scratch)
    add_dense_rows(packed.dense, scratch.offsets[:n_dense], scratch.scales[:n_dense], scratch.scores)
    if is_calibrated(calibrator):
        apply_calibrator(calibrator, rows.indptr[row + 1] - rows.indptr[row], scratch.scores)


@helper
def to_probabilities(scores: Array, calibrator: Calibrator) -> None:
    """Turn the best scores of many rows into probabilities. One long loop vectorises, and a row's few would not."""
    for row in range(scores.shape[0]):
        for j in range(scores.shape[1]):
            scores[row, j] = curved(scores[row, j], calibrator)
    for i in range(scores.size):
        scores.flat[i] = sigmoid(scores.flat[i])


@helper
def lowest_cut(thresholds: Array, calibrator: Calibrator) -> float:
    """Return a score that is too low to pass any threshold."""
    lowest = 1.0 - 1e-12
    for threshold in thresholds:
        lowest = min(lowest, threshold)
    cut = uncurved(math.log(lowest / (1.0 - lowest)), calibrator) if lowest > 1e-300 else -np.inf
    return cut - 1e-3 * (1.0 + abs(cut))  # more than any rounding: the probability itself decides


@kernel
def score_all(
    packed: PackedWeights, calibrator: Calibrator, rows: CSR, start: int, scratch: Scratch, out: Array
) -> None:
    """Fill `out` with the scores of the rows from `start` on."""
    for i in range(len(out)):
        score_row(packed, calibrator, rows, start + i, scratch)
        for label in range(out.shape[1]):
            out[i, label] = curved(scratch.scores[label], calibrator)


@kernel
def score_asked(
    packed: PackedWeights,
    calibrator: Calibrator,
    rows: CSR,
    start: int,
    stop: int,
    scratch: Scratch,
    indptr: Array,
    labels: Array,
    out: Array,
) -> None:
    """Write to `out` the score of each of `labels`, in which `indptr` marks off those of each row."""
    for row in range(start, stop):
        score_row(packed, calibrator, rows, row, scratch)
        for entry in range(indptr[row], indptr[row + 1]):
            out[entry] = curved(scratch.scores[labels[entry]], calibrator)


@kernel
def score_top_k(
    packed: PackedWeights,
    calibrator: Calibrator,
    rows: CSR,
    start: int,
    scratch: Scratch,
    labels: Array,
    probabilities: Array,
) -> None:
    """Fill `labels` and `probabilities` with the best of each row from `start` on."""
    for i in range(len(labels)):
        score_row(packed, calibrator, rows, start + i, scratch)
        select_top_k(scratch.scores, None, labels[i], probabilities[i])
    to_probabilities(probabilities, calibrator)


@kernel
def score_above(
    packed: PackedWeights,
    calibrator: Calibrator,
    rows: CSR,
    start: int,
    scratch: Scratch,
    thresholds: Array,
    bounds: tuple[int, int],
    out: CSR,
) -> int:
    """Fill `out` with the probabilities above `thresholds` of the rows from `start` on; return how many rows fitted.

    `bounds` are the least and the most labels of a row. Those of a row that is topped up or cut come in any order.
    """
    cut = lowest_cut(thresholds, calibrator)
    for i in range(len(out.indptr) - 1):
        first = out.indptr[i]
        if first + len(thresholds) + bounds[0] > len(out.indices):
            return i
        score_row(packed, calibrator, rows, start + i, scratch)
        size = select_above(scratch.scores, None, 0, calibrator, thresholds, cut, out, first)
        if not bounds[0] <= size - first <= bounds[1]:
            size = bring_within(scratch.scores, None, calibrator, thresholds, cut, bounds, out, first, size)
        out.indptr[i + 1] = size
    return len(out.indptr) - 1


@helper
def _listed_weight(sparse: CSR, row: int, label: int) -> float:
    (labels, weights) = row_of(sparse, row)
    total = 0.0
    for i in range(first_at_least(labels, label), first_at_least(labels, label + 1)):
        total += weights[i]
    return total


@kernel
def look_up_weights(packed: PackedWeights, rows: CSR, labels: Array, out: Array) -> None:
    """Write the weight of each stored feature of a row for that row's entry of `labels`."""
    for row in range(len(labels)):
        label = labels[row]
        for j in range(rows.indptr[row], rows.indptr[row + 1]):
            feature = np.int64(rows.indices[j])
            if packed.dense_row[feature] >= 0:
                out[j] = packed.dense[packed.dense_row[feature], label]
                continue
            weight = 0.0
            for k in range(packed.factors.shape[1]):
                weight += np.float64(packed.factors[feature, k]) * packed.dense[k, label]
            out[j] = weight + _listed_weight(packed.sparse, feature, label)
