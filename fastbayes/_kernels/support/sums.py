"""Sums of an array in float64, in whatever order vectorises."""

import numpy as np

from fastbayes._kernels.support.jit import reordering_helper
from fastbayes._kernels.support.types import Array


@reordering_helper
def sum_of(values: Array) -> float:
    total = 0.0
    for j in range(len(values)):
        total += values[j]
    return total


@reordering_helper
def sum_of_squares(values: Array) -> float:
    total = 0.0
    for j in range(len(values)):
        total += np.float64(values[j]) ** 2
    return total
