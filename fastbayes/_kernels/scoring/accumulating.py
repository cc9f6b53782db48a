"""Add up the weights of one row's features, for all labels."""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.support.jit import helper
from fastbayes._kernels.support.prefetching import prefetch_range, prefetch_row
from fastbayes._kernels.support.simd import TILE_LINES, add_rows, multiply_add, prefetch
from fastbayes._kernels.support.types import CACHE_LINE, CSR, Array, PackedWeights

_STREAMS = 8
_NARROW_BYTES = 4 * CACHE_LINE
_PREFETCHED_BYTES = 8 * CACHE_LINE
_TAIL = np.array([1, 1, 1, 0, 0, 0], np.float32)


class Scratch(NamedTuple):
    """One thread's working memory. The three lists have room for the longest row, the weights' rank and one more."""

    scores: Array  # like the table's bias
    offsets: Array  # int64: where the dense rows to add begin
    scales: Array  # what they are multiplied by
    others: Array  # int64: where the row's other features are stored


@helper
def start_from(bias: Array, scores: Array) -> None:
    for label in range(len(scores)):
        scores[label] = bias[label]


@helper
def add_dense_rows(dense: Array, offsets: Array, scales: Array, scores: Array) -> None:
    line = CACHE_LINE // scores.itemsize
    # Long rows are read a few at a time, because a processor prefetches only a few streams at once.
    group = _STREAMS if len(scores) > 32 * line else len(offsets) + 1
    for first in range(0, len(offsets), group):
        some_offsets = offsets[first : first + group]
        some_scales = scales[first : first + group]
        for start in range(0, len(scores), TILE_LINES * line):
            add_rows(scores, dense, some_offsets, some_scales, start, min(TILE_LINES, (len(scores) - start) // line))


@helper
def _add_entry(sparse: CSR, entry: int, value: float, scores: Array) -> None:
    label = sparse.indices[np.uint64(entry)]
    scores[label] = multiply_add(value, sparse.values[np.uint64(entry)], scores[label])


@helper
def _scatter(sparse: CSR, feature: int, value: float, scores: Array) -> None:
    entry = sparse.indptr[feature]
    stop = sparse.indptr[feature + 1]
    if entry == stop:
        return
    while entry + 128 <= stop:  # a long row goes past what was prefetched
        prefetch(sparse.values, entry + 128)
        prefetch(sparse.indices, entry + 128)
        for i in range(16):
            _add_entry(sparse, entry + i, value, scores)
        entry += 16
    while entry + 4 <= stop:
        for i in range(4):
            _add_entry(sparse, entry + i, value, scores)
        entry += 4
    # Always three more steps, the surplus ones times zero: the end of a second loop would be mispredicted too.
    for i in range(3):
        _add_entry(sparse, min(entry + i, stop - 1), value * _TAIL[np.uint64(3 - (stop - entry) + i)], scores)


@helper
def _look_ahead(packed: PackedWeights, features: Array, entry: int) -> None:
    """Start to load what the coming features need, those of the next row too: scoring mostly waits for memory."""
    later = features[min(entry + 16, len(features) - 1)]
    sooner = features[min(entry + 5, len(features) - 1)]
    prefetch(packed.dense_row, later)
    prefetch(packed.sparse.indptr, later)
    if sooner < len(packed.dense_row) and packed.dense_row[sooner] < 0:
        prefetch_row(packed.sparse, np.int64(sooner))


@helper
def add_sparse_rows(packed: PackedWeights, rows: CSR, row: int, scratch: Scratch) -> int:
    """Add the row's sparse weights to `scratch.scores`. List its dense rows, and return their number."""
    scores = scratch.scores
    offsets = scratch.offsets
    scales = scratch.scales
    others = scratch.others
    # With few labels nearly every feature has a dense row, and it is those that must be fetched ahead.
    rank = packed.factors.shape[1]
    row_bytes = len(scores) * scores.itemsize
    n_dense = rank
    n_others = 0
    for entry in range(np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + 1])):
        feature = np.int64(rows.indices[entry])
        if row_bytes > _NARROW_BYTES:
            _look_ahead(packed, rows.indices, np.int64(entry))
        value = scores.dtype.type(rows.values[entry])
        offset = packed.dense_row[np.uint64(feature)] * len(scores)
        if offset >= 0:
            offsets[np.uint64(n_dense)] = offset
            scales[np.uint64(n_dense)] = value
            if row_bytes <= _PREFETCHED_BYTES:
                prefetch_range(packed.dense, offset, len(scores))
            n_dense += 1
        else:
            _scatter(packed.sparse, feature, value, scores)
            others[n_others] = entry
            n_others += 1
    for k in range(rank):
        total = 0.0
        for entry in others[:n_others]:
            total += np.float64(rows.values[entry]) * packed.factors[rows.indices[entry], k]
        offsets[k] = k * len(scores)
        scales[k] = total
    return n_dense
