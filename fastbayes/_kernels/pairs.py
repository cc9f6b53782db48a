"""Count, in each class, the rows that hold both of two levels. A level is a value of a feature other than 0."""

import numpy as np

from .counting import row_of
from .jit import helper, kernel
from .layout import Array, Rows
from .prefetching import prefetch_row


@helper
def count_with_later(rows: Rows, classes: Array, members: Rows, first: int, last: int, table: Array) -> None:
    """Add to `table` (levels `first` to `last`, classes, all levels) the rows with one of those and a later level."""
    for level in range(first, last):
        level_rows, weights = row_of(members, level)
        for i in range(len(level_rows)):
            prefetch_row(rows, np.int64(level_rows[min(i + 4, len(level_rows) - 1)]))
            levels, counts = row_of(rows, np.int64(level_rows[i]))[0], table[level - first, classes[level_rows[i]]]
            j = len(levels) - 1
            while levels[j] >= last:  # it ends at `level` itself
                counts[levels[j]] += weights[i]
                j -= 1


@kernel
def count_pairs(rows: Rows, classes: Array, members: Rows, offsets: Array, table: Array) -> None:
    """Add to `table` (levels, classes, levels) the pairs of each feature that `offsets` marks off with later ones."""
    for feature in range(len(offsets) - 1):
        first, last = offsets[feature], offsets[feature + 1]
        count_with_later(rows, classes, members, first, last, table[first:last])


@kernel
def number_cells(rows: Rows, start: int, stop: int, offsets: Array, cells: Array) -> None:
    """Give each stored category its place in its feature's run of cells; NaN, the last."""
    for j in range(rows.indptr[start], rows.indptr[stop]):
        feature, value = np.int64(rows.indices[j]), rows.values[j]
        cells[j] = offsets[feature] + np.int64(value) if value == value else offsets[feature + 1] - 1
