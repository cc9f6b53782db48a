"""Sufficient statistics: for each label, the sum of its rows."""

import numpy as np

from fastbayes._kernels.support.csr import row_of
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.prefetching import prefetch_members
from fastbayes._kernels.support.simd import trailing_zeros
from fastbayes._kernels.support.types import CSR, Array

_ONE = np.uint64(1)
_SIX = np.uint64(6)
_LOW_BITS = np.uint64(63)


@helper
def _add_row(rows: CSR, row: int, weight: float, sums: Array) -> None:
    features, values = row_of(rows, row)
    for j in range(len(features)):
        sums[features[j]] += weight * values[j]


@kernel
def sum_columns(rows: CSR, weights: Array, start: int, stop: int, sums: Array) -> None:
    for row in range(start, stop):
        _add_row(rows, row, weights[row], sums)


@kernel
def list_members(labels: CSR, weights: Array, cursor: Array, members: CSR, totals: Array) -> None:
    """Transpose `labels` into `members`, with the rows' weights. `cursor` starts as a copy of `members.indptr`."""
    for row in range(len(weights)):
        for label in row_of(labels, row)[0]:
            members.indices[cursor[label]], members.values[cursor[label]] = row, weights[row]
            cursor[label] += 1
            totals[label] += weights[row]


@kernel
def measure_labels(rows: CSR, members: CSR, work: Array) -> None:
    """Fill `work` with the number of non-zeros in each label's rows."""
    for label in range(len(work)):
        total = 0
        for row in row_of(members, label)[0]:
            total += rows.indptr[row + _ONE] - rows.indptr[row]
        work[label] = total


@helper
def _mark(features: Array, touched: Array, touched_words: Array) -> None:
    for feature in features:
        word = feature >> _SIX
        touched[word] |= _ONE << (feature & _LOW_BITS)
        touched_words[word >> _SIX] |= _ONE << (word & _LOW_BITS)


@helper
def _move(sums: Array, feature: int, out: CSR, size: int) -> int:
    out.indices[size] = feature
    out.values[size] = sums[feature]
    sums[feature] = 0.0
    return size + (out.values[size] != 0.0)


@helper
def _move_marked(sums: Array, touched: Array, touched_words: Array, out: CSR, size: int) -> int:
    for group in range(len(touched_words)):
        while touched_words[group]:
            word = (np.uint64(group) << _SIX) + trailing_zeros(touched_words[group])
            touched_words[group] &= touched_words[group] - _ONE
            while touched[word]:
                size = _move(sums, (word << _SIX) + trailing_zeros(touched[word]), out, size)
                touched[word] &= touched[word] - _ONE
    return size


@kernel
def sum_by_label(rows: CSR, members: CSR, work: Array, start: int, sums: Array, bitmap: Array, out: CSR) -> None:
    """Fill `out` with the rows of `members @ rows` from label `start` on, in order of feature.

    `members` (labels x rows) holds the weights. `sums` (one a feature) and `bitmap` (two rows of a bit a feature) are
    zero before and after. `out` has room for min(work, features) entries a label, and one more.
    """
    touched = bitmap[0]
    touched_words = bitmap[1, : (rows.n_columns >> 12) + 1]
    size = 0
    for position in range(len(out.indptr) - 1):
        label_weights, weights = row_of(members, start + position)
        # A large label is cheaper to collect by looking at every feature than by keeping track.
        is_large = 2 * work[start + position] > rows.n_columns
        for i in range(len(label_weights)):
            prefetch_members(rows, label_weights, i)
            row = np.int64(label_weights[i])
            _add_row(rows, row, weights[i], sums)
            if not is_large:
                _mark(row_of(rows, row)[0], touched, touched_words)
        if is_large:
            for feature in range(rows.n_columns):
                size = _move(sums, feature, out, size)
        else:
            size = _move_marked(sums, touched, touched_words, out, size)
        out.indptr[position + 1] = size
