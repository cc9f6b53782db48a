"""Each label's weight, mean and squared deviations of each feature, by Welford's update, which nothing cancels in.

`sums` is (labels, 3, features). A NaN is left out of all three.
"""

import numpy as np

from fastbayes._kernels.support.csr import row_of
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.prefetching import prefetch_later_row
from fastbayes._kernels.support.types import CSR, Array

WEIGHT = 0
MEAN = 1
SQUARES = 2


@helper
def _add_value(value: float, weight: float, sums: tuple[Array, Array, Array], feature: int) -> None:
    """Add a value, whose `weight` is above 0. No load or store depends on a test, so the caller's loop vectorises."""
    weights, means, squares = sums
    before = weights[feature]
    deviation = value - means[feature]
    is_there = value == value
    deviation = deviation if is_there else 0.0
    step = deviation * (weight / (before + weight))
    weights[feature] = before + weight * is_there
    means[feature] += step
    squares[feature] += before * deviation * step


@helper
def _of_label(sums: Array, label: int) -> tuple[Array, Array, Array]:
    return sums[label, WEIGHT], sums[label, MEAN], sums[label, SQUARES]


@kernel
def add_dense_rows(block: Array, first: int, labels: CSR, weights: Array, sums: Array) -> None:
    """Add the rows of `block`, which are those from `first` on."""
    for i in range(len(block)):
        prefetch_later_row(block, i)
        values = block[i]
        weight = weights[first + i]
        if weight > 0:
            for label in row_of(labels, first + i)[0]:
                own = _of_label(sums, label)
                for feature in range(len(values)):
                    _add_value(np.float64(values[feature]), weight, own, feature)


@kernel
def add_sparse_rows(rows: CSR, start: int, stop: int, labels: CSR, weights: Array, stored: Array, sums: Array) -> None:
    """Add the stored values, then each label's zeros of a feature in one step.

    `stored` (labels, features + 1) starts at zero; it gets the weight of the stored values, and last that of the rows.
    """
    for row in range(start, stop):
        features, values = row_of(rows, row)
        if weights[row] > 0:
            for label in row_of(labels, row)[0]:
                own = _of_label(sums, label)
                stored[label, rows.n_columns] += weights[row]
                for j in range(len(features)):
                    stored[label, features[j]] += weights[row]
                    _add_value(np.float64(values[j]), weights[row], own, features[j])
    for label in range(len(sums)):
        own = _of_label(sums, label)
        for feature in range(rows.n_columns):
            # Both weights were summed in the same order, so a feature that is never zero leaves exactly 0.
            zeros = stored[label, rows.n_columns] - stored[label, feature]
            if zeros > 0:
                _add_value(0.0, zeros, own, feature)
