"""Count and score dense category numbers. Each feature has a run of cells, and one last cell takes what has none."""

import numpy as np

from .counting import row_of
from .jit import helper, kernel
from .layout import LINE_BYTES, Array, Rows
from .prefetching import prefetch_later_row
from .simd import TILE_LINES, add_rows


@kernel
def raise_maxima(block: Array, maxima: Array) -> None:
    for row in range(len(block)):
        values = block[row]
        for feature in range(len(values)):
            maxima[feature] = values[feature] if values[feature] > maxima[feature] else maxima[feature]


@helper
def _find_cells(values: Array, offsets: Array, cells: Array) -> None:
    """`offsets` (int32) mark off the runs. NaN, and a value past its feature's run, get the last cell."""
    starts, ends, last = offsets[:-1], offsets[1:], offsets[-1]
    for feature in range(len(values)):
        has_cell = (values[feature] >= 0) & (values[feature] < np.int32(ends[feature] - starts[feature]))
        number = np.int32(values[feature] if has_cell else values.dtype.type(0))
        cells[feature] = starts[feature] + number if has_cell else last


@kernel
def count_categories(
    block: Array, first: int, labels: Rows, weights: Array, offsets: Array, cells: Array, counts: Array
) -> None:
    """Add the rows of `block`, which are those from `first` on, to `counts` (labels, cells)."""
    for i in range(len(block)):
        prefetch_later_row(block, i)
        _find_cells(block[i], offsets, cells)
        weight = weights[first + i]
        for label in row_of(labels, first + i)[0]:
            own = counts[label]
            for cell in cells:
                own[cell] += weight


@kernel
def score_categories(
    table: Array, bias: Array, offsets: Array, block: Array, cells: Array, ones: Array, scores: Array, out: Array
) -> None:
    """Sum each row's rows of `table` (cells, labels padded to whole cache lines), in `scores`, which is as wide."""
    line = LINE_BYTES // scores.itemsize
    for i in range(len(block)):
        prefetch_later_row(block, i)
        _find_cells(block[i], offsets, cells)
        for feature in range(len(cells)):
            cells[feature] *= len(scores)
        for label in range(len(scores)):
            scores[label] = 0.0
        for start in range(0, len(scores), TILE_LINES * line):
            add_rows(scores, table, cells, ones, start, min(TILE_LINES, (len(scores) - start) // line))
        for label in range(len(bias)):
            out[i, label] = scores[label] + bias[label]
