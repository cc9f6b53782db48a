"""Mix each pair's counted and refined weights, and drop those that matter little."""

import math
from typing import NamedTuple

import numpy as np

from fastbayes._kernels.support.jit import kernel
from fastbayes._kernels.support.types import CSR, Array


class Pruning(NamedTuple):
    """A weight's saliency is its square times its curvature: what dropping it costs, per time that scoring adds it."""

    curvatures: Array  # of each pair, from the rows that were refined on
    unseen: Array  # of each feature: what each of a pair's counts adds to its curvature, for the other rows
    least_saliencies: Array  # of each label
    factors: Array  # by which each feature is damped
    largest_ratio: float  # of a label's evidence before and after, that is made up for


@kernel
def mix_weights(
    kept: CSR, counted: Array, first: float, seconds: Array, pruning: Pruning, start: int, stop: int, weights: Array
) -> None:
    """Replace the refined `weights` of labels `start` to `stop` by the pruned mix. `kept` has the pairs' counts.

    A label's other weights grow to make up for half of what it loses. The calibrator is fitted on the evidence of all
    weights, so with less, its probabilities would be too low. The loss is measured on the training rows, and making up
    for all of it would be too much for new ones.
    """
    for label in range(start, stop):
        pairs = range(np.uint64(kept.indptr[label]), np.uint64(kept.indptr[label + 1]))
        before = after = 0.0
        for j in pairs:
            weight = weights[j] * seconds[label] + first * counted[j]
            curvature = pruning.curvatures[j] + pruning.unseen[kept.indices[j]] * kept.values[j]
            weights[j] = weight * (weight * weight * curvature >= pruning.least_saliencies[label])
            count = kept.values[j] * pruning.factors[kept.indices[j]]
            before += weight * count
            after += weights[j] * count
        growth = math.sqrt(min(max(before / after, 1.0), pruning.largest_ratio)) if after > 0 else 1.0
        for j in pairs:
            weights[j] *= growth
