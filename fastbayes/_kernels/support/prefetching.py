"""Start to load what a kernel will soon read. The hot loops mostly wait for memory."""

import numpy as np

from fastbayes._kernels.support.jit import helper
from fastbayes._kernels.support.simd import prefetch
from fastbayes._kernels.support.types import CACHE_LINE, CSR, Array

_ROWS_AHEAD = 8
_LONGEST_PREFETCH = 512


@helper
def prefetch_row(rows: CSR, row: int) -> None:
    """Start to load up to 288 entries of a row. Most rows take one block, so the loop's end is easy to foresee."""
    start = rows.indptr[row]
    for block in range(start, min(rows.indptr[row + 1] + 16, start + 288), 96):
        for step in range(0, 96, 16):
            prefetch(rows.values, block + step)
            if step * rows.indices.itemsize % CACHE_LINE == 0:
                prefetch(rows.indices, block + step)


@helper
def prefetch_features(weights: CSR, features: Array, entry: int) -> None:
    """Start to load the short rows of `weights` that the coming features need, those of the next row too."""
    last = len(features) - 1
    prefetch(weights.indptr, features[np.uint64(min(entry + 32, last))])
    feature = features[np.uint64(min(entry + 14, last))]
    start = weights.indptr[feature]
    end = max(weights.indptr[feature + np.uint64(1)] - 1, start)
    for step in (0, 16, 32):  # most rows are so short that these are all one line
        prefetch(weights.values, min(start + step, end))
        prefetch(weights.indices, min(start + step, end))


@helper
def prefetch_range(array: Array, start: int, size: int) -> None:
    """Start to load `size` elements of a contiguous array, in memory order."""
    position = start
    while position < start + size:  # `range` would divide to count its steps
        prefetch(array, position)
        position += CACHE_LINE // array.itemsize


@helper
def prefetch_later_row(block: Array, row: int) -> None:
    """Start to load the dense row that is needed a few rows on."""
    prefetch_range(block, (row + _ROWS_AHEAD) * block.shape[1], min(block.shape[1], _LONGEST_PREFETCH))
