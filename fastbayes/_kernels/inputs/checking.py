"""Find what is wrong with a matrix, and turn a dense one into CSR."""

import numpy as np

from fastbayes._kernels.support.jit import kernel
from fastbayes._kernels.support.types import Array

OUT_OF_RANGE = 1
UNORDERED = 2
STORED_ZERO = 4
NEGATIVE = 8
TOO_LARGE = 16
FRACTION = 32

MAX_VALUE = 1e18
"""Larger values could overflow a float32 score."""

MAX_MEASUREMENT = 1e100
"""Larger values could overflow a sum of squares."""


@kernel
def find_broken_row(indptr: Array, size: int) -> int:
    """Return the first row at which `indptr` fails to rise from 0 to at most `size`, or -1."""
    if indptr[0] != 0:
        return 0
    for row in range(len(indptr) - 1):
        if not indptr[row] <= indptr[row + 1] <= size:
            return row
    return -1


@kernel
def find_index_faults(indptr: Array, indices: Array, width: int) -> int:
    """Return OUT_OF_RANGE and UNORDERED flags for the rows of `indptr`, which is known to be sound.

    `indices` is viewed as unsigned, so a negative one is out of range too.
    """
    stored = indices[indptr[0] : indptr[-1]]
    if len(stored) == 0:
        return 0
    # One flat loop vectorises where short rows would not. An index may fall only where a row starts.
    largest = stored[0]
    falls = 0
    for j in range(len(stored) - 1):
        largest = max(largest, stored[j + 1])
        falls += stored[j + 1] <= stored[j]
    for row in range(1, len(indptr) - 1):
        start = indptr[row]
        if indptr[0] < start < indptr[row + 1]:
            falls -= indices[start] <= indices[start - 1]
    return OUT_OF_RANGE * (np.uint64(largest) >= np.uint64(width)) + UNORDERED * (falls > 0)


@kernel
def find_value_faults(values: Array) -> int:
    """Return STORED_ZERO, NEGATIVE and TOO_LARGE flags. NaN and infinity count as too large."""
    zero = values.dtype.type(0)
    limit = values.dtype.type(MAX_VALUE)
    any_zero = False
    any_negative = False
    all_small = True
    for j in range(len(values)):
        any_zero |= values[j] == zero
        any_negative |= values[j] < zero
        all_small &= abs(values[j]) <= limit
    return STORED_ZERO * any_zero + NEGATIVE * any_negative + TOO_LARGE * (not all_small)


@kernel
def find_measurement_faults(values: Array) -> int:
    """Return NEGATIVE, TOO_LARGE and FRACTION flags. NaN raises none."""
    any_negative = False
    any_large = False
    any_fraction = False
    for j in range(len(values)):
        any_negative |= values[j] < 0
        if not isinstance(values[j], np.int64):
            any_large |= abs(values[j]) > MAX_MEASUREMENT
            any_fraction |= values[j] > np.floor(values[j])
    return NEGATIVE * any_negative + TOO_LARGE * any_large + FRACTION * any_fraction


@kernel
def count_nonzeros(dense: Array, counts: Array) -> None:
    for row in range(dense.shape[0]):
        count = 0
        for column in range(dense.shape[1]):
            count += dense[row, column] != 0
        counts[row] = count


@kernel
def gather_nonzeros(dense: Array, indptr: Array, indices: Array, values: Array) -> None:
    for row in range(dense.shape[0]):
        position = np.uint64(indptr[row])
        end = np.uint64(indptr[row + 1])
        for column in range(dense.shape[1]):
            if position == end:
                break
            # Written whether zero or not: a branch here would be mispredicted.
            indices[position] = column
            values[position] = dense[row, column]
            position += np.uint64(dense[row, column] != 0)
