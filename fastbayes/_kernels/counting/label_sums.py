"""Sufficient statistics: for each label, the sum of its rows.

This is Gustavson's sparse product in two passes. The first finds each label's number of features, so that the second
writes straight into the result. Both copy a label's rows end to end into a list, because a loop over each short row
would be mispredicted at its end.

Up to two adds in three make a new pair, which must be put in order. So counting is far slower than a bare scatter.
"""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.support.csr import row_of
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.simd import copy_line, copy_scaled, count_ones, prefetch, trailing_zeros
from fastbayes._kernels.support.types import BLOCK, CSR, Array

BATCH = 1024
"""A large label's rows are listed until they have so many entries."""

STEP = 2 * BLOCK
"""Entries are copied so many at a time, and so a list needs that many to spare."""

_ONE = np.uint64(1)
_SIX = np.uint64(6)
_LOW_BITS = np.uint64(63)
_ROWS_AHEAD = 8
_LONGEST_PREFETCH = 512


class Members(NamedTuple):
    """The rows of each label, laid out as in CSR."""

    indptr: Array
    rows: Array  # uint32


class Accumulator(NamedTuple):
    """One thread's working memory. `sums` and the two bitmaps are zero between labels."""

    features: Array  # uint32: the list, with room for a small label or a batch, the longest row and a step
    values: Array  # float64: as many
    sums: Array  # (features,)
    touched: Array  # uint64: a bit for each feature
    touched_words: Array  # uint64: a bit for each word of `touched`
    words: Array  # uint32: the words of `touched` that are not zero
    ranks: Array  # uint32: for each word, the bits that are set in the words before it


@kernel
def sum_columns(rows: CSR, weights: Array, start: int, stop: int, sums: Array) -> None:
    for row in range(start, stop):
        features, values = row_of(rows, row)
        for j in range(len(features)):
            sums[features[j]] += weights[row] * values[j]


@kernel
def list_members(labels: CSR, weights: Array, members: Members, totals: Array) -> None:
    """Transpose `labels` into `members`, and add up each label's weight. `members.indptr` starts as zeros."""
    ends = members.indptr[1:]
    for label in labels.indices:
        ends[label] += 1
    start = 0
    for label in range(len(ends)):  # each label's end is at its start for now, and moves as its rows are listed
        start, ends[label] = start + ends[label], start
    for row in range(len(weights)):
        weight = weights[row]
        for label in row_of(labels, row)[0]:
            members.rows[np.uint64(ends[label])] = row
            ends[label] += 1
            totals[label] += weight


@helper
def _look_ahead(rows: CSR, members: Members, member: int, values: Array | None) -> None:
    """Start to load the coming rows. They lie all over the matrix, so the processor cannot foresee them."""
    last = len(members.rows) - 1
    prefetch(rows.indptr, members.rows[np.uint64(min(member + 3 * _ROWS_AHEAD, last))])
    row = members.rows[np.uint64(min(member + _ROWS_AHEAD, last))]
    entry = rows.indptr[row]
    stop = min(rows.indptr[row + _ONE], entry + _LONGEST_PREFETCH) + BLOCK
    while entry < stop:
        for step in (0, BLOCK, 2 * BLOCK):
            prefetch(rows.indices, entry + step)
            if values is not None:
                prefetch(values, entry + step)
        entry += 3 * BLOCK


@helper
def _append(rows: CSR, row: int, weight: float, features: Array, values: Array | None, size: int) -> int:
    """Append a row's features to the list, and unless `values` is None, its weighted values. Return the new size."""
    start = rows.indptr[row]
    length = rows.indptr[row + _ONE] - start
    if start + length + STEP > len(rows.indices):  # a whole step would read past the end of the matrix
        for j in range(length):
            features[size + j] = rows.indices[start + j]
            if values is not None:
                values[size + j] = weight * rows.values[start + j]
        return size + length
    j = 0
    while j < length:
        for step in (0, BLOCK):
            copy_line(rows.indices, start + j + step, features, size + j + step)
            if values is not None:
                copy_scaled(rows.values, start + j + step, weight, values, size + j + step)
        j += STEP
    return size + length


@kernel
def measure_labels(
    rows: CSR, members: Members, start: int, stop: int, features: Array, last_seen: Array, work: Array, sizes: Array
) -> None:
    """Fill `work` with the number of entries in each label's rows, and `sizes` with their distinct features.

    `last_seen` holds, for each feature, one more than the last label that had it.
    """
    for label in range(start, stop):
        member = members.indptr[label]
        end = members.indptr[label + 1]
        stamp = np.uint32(label + 1)
        n_entries = 0
        n_features = 0
        if end - member == 1:
            n_entries = n_features = len(row_of(rows, np.int64(members.rows[member]))[0])
            member = end
        while member < end:
            size = 0
            while member < end and size < BATCH:
                _look_ahead(rows, members, member, None)
                size = _append(rows, members.rows[np.uint64(member)], 1.0, features, None, size)
                member += 1
            for feature in features[:size]:
                n_features += last_seen[feature] != stamp
                last_seen[feature] = stamp
            n_entries += size
        work[label] = n_entries
        sizes[label] = n_features


@helper
def _list_rows(
    rows: CSR, weights: Array, members: Members, member: int, end: int, most: int, accumulator: Accumulator
) -> tuple[int, int]:
    """List the rows from `member` to `end`, or until they have `most` entries. Return the next member, and the size."""
    size = 0
    while member < end and size < most:
        _look_ahead(rows, members, member, rows.values)
        row = members.rows[np.uint64(member)]
        size = _append(rows, row, weights[row], accumulator.features, accumulator.values, size)
        member += 1
    return member, size


@helper
def _collect_all(sums: Array, features: Array, values: Array) -> None:
    """Move the sums that are not zero to `features` and `values`, by looking at every one."""
    size = np.uint64(0)
    feature = np.uint64(0)
    while size < np.uint64(len(features)) and feature < np.uint64(len(sums)):
        features[size] = feature
        values[size] = sums[feature]
        size += np.uint64(sums[feature] != 0)
        sums[feature] = 0
        feature += _ONE


@helper
def _sum_listed(accumulator: Accumulator, size: int, features: Array, values: Array) -> None:
    """Add the listed values up by feature. A feature's place is its rank in a bitmap, so nothing needs sorting."""
    (listed, listed_values, _, touched, touched_words, words, ranks) = accumulator
    for feature in listed[:size]:
        word = feature >> _SIX
        touched[word] |= _ONE << (feature & _LOW_BITS)
        touched_words[word >> _SIX] |= _ONE << (word & _LOW_BITS)
    n_words = np.uint64(0)
    rank = np.uint64(0)
    for group in range(len(touched_words)):
        bits = touched_words[group]
        touched_words[group] = 0
        while bits:
            word = (np.uint64(group) << _SIX) + trailing_zeros(bits)
            bits &= bits - _ONE
            words[n_words] = word
            ranks[word] = rank
            n_words += _ONE
            rank += count_ones(touched[word])
    for j in range(size):
        feature = listed[j]
        word = feature >> _SIX
        place = ranks[word] + count_ones(touched[word] & ((_ONE << (feature & _LOW_BITS)) - _ONE))
        features[place] = feature
        values[place] += listed_values[j]
    for word in words[:n_words]:
        touched[word] = 0


@kernel
def sum_by_label(
    rows: CSR,
    weights: Array,
    members: Members,
    is_large: Array,
    start: int,
    stop: int,
    accumulator: Accumulator,
    out: CSR,
) -> bool:
    """Fill a range of the rows of `out`, whose lengths `measure_labels` found. Return whether no sum is zero.

    A label that is not large fits in the list. A large one is summed in batches, with a sum for every feature.
    The caller must drop the entries whose sum is zero: their indices may not be set.
    """
    are_all_set = True
    for label in range(start, stop):
        member = members.indptr[label]
        end = members.indptr[label + 1]
        features, values = row_of(out, label)
        for j in range(len(values)):
            values[j] = 0
        if is_large[label]:
            while member < end:
                member, size = _list_rows(rows, weights, members, member, end, BATCH, accumulator)
                for j in range(size):
                    accumulator.sums[accumulator.features[j]] += accumulator.values[j]
            _collect_all(accumulator.sums, features, values)
        else:
            _, size = _list_rows(rows, weights, members, member, end, len(accumulator.features), accumulator)
            if end - member == 1:
                for j in range(size):
                    features[j] = accumulator.features[j]
                    values[j] = accumulator.values[j]
            else:
                _sum_listed(accumulator, size, features, values)
        for j in range(len(values)):
            are_all_set &= values[j] != 0
    return are_all_set
