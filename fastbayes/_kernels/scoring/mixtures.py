"""Mixtures of Gaussians in one dimension. A component's level includes the log of its weight."""

from fastbayes._kernels.scoring.gaussian import LEVEL, LOWEST, MEAN, SCALE, TILE, gather, log_density, write_out
from fastbayes._kernels.support.elementary import exp, log
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import Array


@helper
def _mix(components: Array, values: Array, largest: Array, total: Array) -> None:
    """Write each value's density as exp(largest) * total, which cannot underflow."""
    for i in range(len(values)):
        largest[i] = LOWEST
        total[i] = 1e-300
    for c in range(len(components)):
        mean = components[c, MEAN]
        scale = components[c, SCALE]
        level = components[c, LEVEL]
        for i in range(len(values)):
            largest[i] = max(largest[i], log_density(values[i], mean, scale, level))
    for c in range(len(components)):
        mean = components[c, MEAN]
        scale = components[c, SCALE]
        level = components[c, LEVEL]
        for i in range(len(values)):
            total[i] += exp(log_density(values[i], mean, scale, level) - largest[i])


@kernel
def score_mixtures(mixtures: Array, bias: Array, block: Array, scratch: Array, out: Array) -> None:
    """Score rows. `mixtures` is (features, classes, components, 3). `scratch` is (classes + 3, TILE), and is 0."""
    column = scratch[len(bias)]
    largest = scratch[len(bias) + 1]
    total = scratch[len(bias) + 2]
    for first in range(0, len(block), TILE):
        tile = block[first : first + TILE]
        for feature in range(len(mixtures)):
            gather(tile, feature, column)
            for k in range(len(bias)):
                _mix(mixtures[feature, k], column[: len(tile)], largest, total)
                sums = scratch[k]
                for row in range(len(tile)):
                    sums[row] += largest[row] + log(total[row]) if column[row] == column[row] else 0.0
        write_out(scratch, bias, out[first : first + TILE])


@kernel
def expect(components: Array, values: Array, weights: Array, scratch: Array, sums: Array) -> float:
    """The E step of fitting one mixture (components, 3). Return the weighted log-likelihood of the values.

    `sums` (components, 3) gets the weight that falls to each, and its sums of deviations and of their squares from its
    mean. `scratch` is (3, TILE).
    """
    largest = scratch[0]
    total = scratch[1]
    work = scratch[2]
    likelihood = 0.0
    for first in range(0, len(values), TILE):
        tile = values[first : first + TILE]
        tile_weights = weights[first : first + TILE]
        _mix(components, tile, largest, total)
        for i in range(len(tile)):
            work[i] = tile_weights[i] * (largest[i] + log(total[i]))
        for i in range(len(tile)):
            likelihood += work[i]
        for c in range(len(components)):
            mean = components[c, MEAN]
            scale = components[c, SCALE]
            level = components[c, LEVEL]
            for i in range(len(tile)):
                work[i] = tile_weights[i] * exp(log_density(tile[i], mean, scale, level) - largest[i]) / total[i]
            weight = sums[c, 0]
            deviations = sums[c, 1]
            squares = sums[c, 2]
            for i in range(len(tile)):
                weight += work[i]
                deviations += work[i] * (tile[i] - mean)
                squares += work[i] * (tile[i] - mean) ** 2
            sums[c, 0] = weight
            sums[c, 1] = deviations
            sums[c, 2] = squares
    return likelihood
