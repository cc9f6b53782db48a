"""Number the distinct values of a matrix's columns, where they are small whole numbers."""

import numpy as np

from fastbayes._kernels.inputs.checking import find_index_faults
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import CSR, Array

MOST_CATEGORIES = 256
ROWS_IN_CACHE = 128


@kernel
def are_all_ones(values: Array) -> bool:
    all_ones = True
    for j in range(len(values)):
        all_ones &= values[j] == 1
    return all_ones


@kernel
def find_column_maxima(indices: Array, values: Array, maxima: Array) -> None:
    """Raise `maxima` (uint16) to each column's largest value; to 257 if one is not a whole number from 1 to 255."""
    for j in range(len(values)):
        is_small = (values[j] > 0) & (values[j] < MOST_CATEGORIES) & (values[j] == np.floor(values[j]))
        value = np.uint16(values[j] if is_small else MOST_CATEGORIES + 1)
        maxima[indices[j]] = max(maxima[indices[j]], value)


@kernel
def number_levels(indices: Array, values: Array, offsets: Array, levels: Array, ones: Array) -> None:
    """Give value v of column f the number `offsets[f] + v - 1`."""
    for j in range(len(values)):
        levels[j] = offsets[indices[j]] + np.int64(values[j]) - 1
        ones[j] = 1


@helper
def _find_cells(features: Array, values: Array, table: Array, cells: Array) -> int:
    """Write each entry's place in class 0 of `table`. Return the largest value, or -1 if one has no place."""
    kind = values.dtype.type
    plane = np.int32(table[0].size)
    largest = np.int32(0)
    all_whole = True
    for j in range(len(values)):
        whole = np.int32(values[j] if (values[j] >= kind(0)) & (values[j] < kind(len(table))) else kind(0))
        all_whole &= kind(whole) == values[j]
        largest = max(largest, whole)
        cells[j] = whole * plane + features[j]
    return largest if all_whole else -1


@kernel
def count_small_values(
    rows: CSR, classes: Array, start: int, stop: int, cells: Array, table: Array, flat: Array
) -> int:
    """Count rows into `table` (values, classes, features), of which `flat` is a view, and return the largest value.

    Only `rows.indptr` is trusted. At an index that is out of order or range, or a value with no place, return -1.
    ROWS_IN_CACHE rows are checked at a time, in vector loops; `cells` has room for their entries.
    """
    overall = 0
    for first in range(start, stop, ROWS_IN_CACHE):
        indptr = rows.indptr[first : min(first + ROWS_IN_CACHE, stop) + 1]
        if find_index_faults(indptr, rows.indices, rows.n_columns):
            return -1
        largest = _find_cells(rows.indices[indptr[0] : indptr[-1]], rows.values[indptr[0] : indptr[-1]], table, cells)
        if largest < 0:
            return -1
        overall = max(overall, largest)
        for i in range(len(indptr) - 1):
            counts = flat[classes[first + i] * rows.n_columns :]
            for j in range(indptr[i] - indptr[0], indptr[i + 1] - indptr[0]):
                counts[cells[np.uint64(j)]] += np.uint32(1)
    return overall
