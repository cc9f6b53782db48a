"""Accumulate each row's scores for all labels, and keep those asked for while they are still in the cache."""

from typing import NamedTuple

import numpy as np

from .counting import row_of
from .jit import helper, kernel
from .layout import LINE_BYTES, Array, Rows, Table
from .probability import log_normalizer, probability
from .ranking import position_of_best, select_above, select_top_k
from .simd import TILE_LINES, add_rows, prefetch

_STREAMS = 8


class Scratch(NamedTuple):
    """One thread's working memory. All but `scores` have room for the longest row, the table's rank and one more."""

    scores: Array  # like the table's bias
    offsets: Array  # int64: where the dense rows to add begin
    scales: Array  # what they are multiplied by
    others: Array  # uint32: the positions of the row's other features


@helper
def _add_dense_rows(table: Table, offsets: Array, scales: Array, scores: Array) -> None:
    line = LINE_BYTES // scores.itemsize
    # Long rows are read a few at a time, since a processor foresees only so many streams.
    group = _STREAMS if len(scores) > 32 * line else len(offsets) + 1
    base = table.bias
    for first in range(0, max(len(offsets), 1), group):
        some_offsets, some_scales = offsets[first : first + group], scales[first : first + group]
        for start in range(0, len(scores), TILE_LINES * line):
            lines = min(TILE_LINES, (len(scores) - start) // line)
            add_rows(scores, base, table.dense, some_offsets, some_scales, start, lines)
        base = scores


@helper
def _add_sparse_rows(sparse: Rows, features: Array, values: Array, positions: Array, scores: Array) -> None:
    for n in range(len(positions)):
        coming = np.int64(features[positions[min(n + 2, len(positions) - 1)]])
        for entry in range(sparse.indptr[coming], sparse.indptr[coming + 1], 16):
            prefetch(sparse.indices, entry)
            prefetch(sparse.values, entry)
        labels, weights = row_of(sparse, np.int64(features[positions[n]]))
        value = scores.dtype.type(values[positions[n]])
        for i in range(len(labels)):
            scores[labels[i]] += value * weights[i]


@helper
def accumulate(table: Table, rows: Rows, row: int, scratch: Scratch) -> None:
    """Set `scratch.scores` to `bias + x @ W`."""
    scores, offsets, scales, others = scratch
    features, values = row_of(rows, row)
    rank = table.factors.shape[1]

    # Each feature is written to both lists and kept in one: a branch here would be mispredicted.
    n_dense, n_others = np.uint64(rank), np.uint64(0)
    for j in range(len(features)):
        dense_row = table.dense_row[features[j]]
        offsets[n_dense] = dense_row * len(scores)
        scales[n_dense] = values[j]
        others[n_others] = j
        n_dense += np.uint64(dense_row >= 0)
        n_others += np.uint64(dense_row < 0)

    for j in others[:n_others]:
        start = table.sparse.indptr[features[j]]
        prefetch(table.sparse.indices, start)
        prefetch(table.sparse.values, start)
    for k in range(rank):
        total = 0.0
        for j in others[:n_others]:
            total += np.float64(values[j]) * table.factors[features[j], k]
        offsets[k] = k * len(scores)
        scales[k] = total
    _add_dense_rows(table, offsets[:n_dense], scales[:n_dense], scores)
    _add_sparse_rows(table.sparse, features, values, others[:n_others], scores)


@kernel
def score_all(table: Table, rows: Rows, start: int, scratch: Scratch, out: Array) -> None:
    """Fill `out` with the scores of the rows from `start` on."""
    for i in range(len(out)):
        accumulate(table, rows, start + i, scratch)
        for label in range(out.shape[1]):
            out[i, label] = scratch.scores[label]


@kernel
def score_best_classes(table: Table, rows: Rows, start: int, scratch: Scratch, bounds: Array, out: Array) -> None:
    """Fill `out` with the best class in each range of columns that `bounds` marks off, for the rows from `start` on."""
    for i in range(len(out)):
        accumulate(table, rows, start + i, scratch)
        for target in range(len(bounds) - 1):
            out[i, target] = position_of_best(scratch.scores[bounds[target] : bounds[target + 1]])


@kernel
def score_top_k(
    table: Table, rows: Rows, start: int, scratch: Scratch, exclusive: bool, labels: Array, probabilities: Array
) -> None:
    """Fill `labels` and `probabilities` with the best of each row from `start` on."""
    for i in range(len(labels)):
        accumulate(table, rows, start + i, scratch)
        best = probabilities[i]
        select_top_k(scratch.scores, labels[i], best)
        normalizer = log_normalizer(scratch.scores[: table.sparse.width], exclusive)
        for j in range(len(best)):
            best[j] = probability(best[j], exclusive, normalizer)


@kernel
def score_above(
    table: Table, rows: Rows, start: int, scratch: Scratch, exclusive: bool, thresholds: Array, lowest: float, out: Rows
) -> int:
    """Fill `out` with the probabilities above `thresholds` of the rows from `start` on; return how many rows fitted.

    `lowest` is the smallest threshold.
    """
    for i in range(len(out.indptr) - 1):
        size = out.indptr[i]
        if size + len(thresholds) > len(out.indices):
            return i
        accumulate(table, rows, start + i, scratch)
        found = select_above(scratch.scores, exclusive, thresholds, lowest, out.indices[size:], out.values[size:])
        out.indptr[i + 1] = size + found
    return len(out.indptr) - 1
