"""Log-densities of Gaussians. Each is level - ((x - mean) * scale)^2, and a missing x adds nothing.

Dense rows are scored a tile at a time, with the rows across the vector lanes, so that two classes fill them as well as
two hundred do.
"""

import numpy as np

from fastbayes._kernels.support.csr import row_of
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.prefetching import prefetch_range
from fastbayes._kernels.support.simd import multiply_add
from fastbayes._kernels.support.types import CSR, Array

MEAN = 0
SCALE = 1
LEVEL = 2
TILE = 128
LOWEST = -1e300
"""A log-density is no lower, so that two of them have a difference."""


@helper
def log_density(value: float, mean: float, scale: float, level: float) -> float:
    deviation = (value - mean) * scale
    return multiply_add(-deviation, deviation, level) if value == value else 0.0


@helper
def gather(tile: Array, feature: int, column: Array) -> None:
    """Copy a column, and start to load a column's share of the next tile."""
    prefetch_range(tile, tile.size + feature * TILE, TILE)
    for row in range(len(tile)):
        column[row] = tile[row, feature]


@helper
def write_out(sums: Array, bias: Array, out: Array) -> None:
    """Move a tile's sums (classes, rows) to `out` (rows, classes), and clear them."""
    for k in range(len(bias)):
        for row in range(len(out)):
            out[row, k] = max(sums[k, row], LOWEST) + bias[k]
            sums[k, row] = 0.0


@kernel
def score_dense(gaussians: Array, bias: Array, block: Array, scratch: Array, out: Array) -> None:
    """Score dense rows. `gaussians` is (features, 3, classes). `scratch` is (classes + 1, TILE), and starts at 0."""
    for first in range(0, len(block), TILE):
        tile = block[first : first + TILE]
        column = scratch[len(bias)]
        for feature in range(len(gaussians)):
            gather(tile, feature, column)
            for k in range(len(bias)):
                mean = gaussians[feature, MEAN, k]
                scale = gaussians[feature, SCALE, k]
                level = gaussians[feature, LEVEL, k]
                sums = scratch[k]
                for row in range(len(tile)):
                    sums[row] += log_density(column[row], mean, scale, level)
        write_out(scratch, bias, out[first : first + TILE])


@kernel
def score_sparse(
    gaussians: Array, bias: Array, at_zero: Array, far: Array, rows: CSR, start: int, values: Array, out: Array
) -> None:
    """Start each row from `at_zero`, the score of all zeros, and correct it for the stored values.

    That would cancel for the features that are `far` from zero, which are left out of `at_zero` and always scored.
    `values` (one a feature) is 0 for those and NaN for the others, before and after.
    """
    for i in range(len(out)):
        scores = out[i]
        (features, stored) = row_of(rows, start + i)
        for k in range(len(scores)):
            scores[k] = at_zero[k]
        for j in range(len(features)):
            value = np.float64(stored[j])
            own = gaussians[features[j]]
            if values[features[j]] == 0:
                values[features[j]] = value
                continue
            for k in range(len(scores)):
                mean = own[MEAN, k]
                scale = own[SCALE, k]
                level = own[LEVEL, k]
                scores[k] += log_density(value, mean, scale, level) - log_density(0.0, mean, scale, level)
        for feature in far:
            value = values[feature]
            own = gaussians[feature]
            for k in range(len(scores)):
                scores[k] += log_density(value, own[MEAN, k], own[SCALE, k], own[LEVEL, k])
            values[feature] = 0.0
        for k in range(len(scores)):
            scores[k] = max(scores[k], LOWEST) + bias[k]
