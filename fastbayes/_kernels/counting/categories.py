"""Count and score dense category numbers. Each feature has a run of cells, and one last cell takes what has none."""

import numpy as np

from fastbayes._kernels.support.csr import row_of
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.prefetching import prefetch_later_row
from fastbayes._kernels.support.types import CSR, Array


@kernel
def raise_maxima(block: Array, maxima: Array) -> None:
    for row in range(len(block)):
        values = block[row]
        for feature in range(len(values)):
            maxima[feature] = values[feature] if values[feature] > maxima[feature] else maxima[feature]


@helper
def find_cells(values: Array, offsets: Array, cells: Array) -> None:
    """Find each value's cell. `offsets` (int32) gives each feature's cells; NaN and unseen values get the last one."""
    starts = offsets[:-1]
    ends = offsets[1:]
    last = offsets[-1]
    for feature in range(len(values)):
        has_cell = (values[feature] >= 0) & (values[feature] < np.int32(ends[feature] - starts[feature]))
        number = np.int32(values[feature] if has_cell else values.dtype.type(0))
        cells[feature] = starts[feature] + number if has_cell else last


@kernel
def count_categories(
    block: Array, first: int, labels: CSR, weights: Array, offsets: Array, cells: Array, counts: Array
) -> None:
    """Add the rows of `block`, which are those from `first` on, to `counts` (labels, cells)."""
    for i in range(len(block)):
        prefetch_later_row(block, i)
        find_cells(block[i], offsets, cells)
        weight = weights[first + i]
        for label in row_of(labels, first + i)[0]:
            own = counts[label]
            for cell in cells:
                own[cell] += weight
