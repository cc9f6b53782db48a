"""Score dense category numbers against a table with a row for each category."""

from fastbayes._kernels.counting.categories import find_cells
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.prefetching import prefetch_later_row
from fastbayes._kernels.support.simd import TILE_LINES, add_rows
from fastbayes._kernels.support.types import CACHE_LINE, Array


@helper
def sum_rows(table: Array, offsets: Array, ones: Array, scores: Array) -> None:
    line = CACHE_LINE // scores.itemsize
    for k in range(len(scores)):
        scores[k] = 0.0
    for start in range(0, len(scores), TILE_LINES * line):
        add_rows(scores, table, offsets, ones, start, min(TILE_LINES, (len(scores) - start) // line))


@kernel
def score_categories(
    table: Array, bias: Array, offsets: Array, block: Array, cells: Array, ones: Array, scores: Array, out: Array
) -> None:
    """Sum each row's rows of `table` (cells, labels padded to whole cache lines), in `scores`, which is as wide."""
    for i in range(len(block)):
        prefetch_later_row(block, i)
        find_cells(block[i], offsets, cells)
        for feature in range(len(cells)):
            cells[feature] *= len(scores)
        sum_rows(table, cells, ones, scores)
        for label in range(len(bias)):
            out[i, label] = scores[label] + bias[label]
