"""Count, in each class, the rows that hold both of two levels. A level is a value of a feature other than 0."""

import numpy as np

from fastbayes._kernels.support.csr import first_at_least, row_of
from fastbayes._kernels.support.jit import kernel
from fastbayes._kernels.support.types import CSR, Array


@kernel
def count_pairs(rows: CSR, classes: Array, weights: Array, first: int, table: Array) -> None:
    """Add to `table` (some levels from `first` on, classes, all levels) each level with itself and with later ones."""
    for row in range(len(weights)):
        levels = row_of(rows, row)[0]
        k = classes[row]
        weight = weights[row]
        for i in range(first_at_least(levels, first), len(levels)):
            if levels[i] >= first + len(table):
                break
            counts = table[levels[i] - first, k]
            for level in levels[i:]:
                counts[level] += weight


@kernel
def number_cells(rows: CSR, offsets: Array, cells: Array) -> None:
    """Give each stored category its place in its feature's run of cells; NaN, the last."""
    for j in range(len(cells)):
        feature = np.int64(rows.indices[j])
        value = rows.values[j]
        cells[j] = offsets[feature] + np.int64(value) if value == value else offsets[feature + 1] - 1
