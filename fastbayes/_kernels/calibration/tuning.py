"""Search for the thresholds with the best F1."""

from fastbayes._kernels.support.jit import kernel
from fastbayes._kernels.support.types import Array


@kernel
def best_f1_cuts(
    falling: Array, outcomes: Array, weights: Array, group_offsets: Array, most_firing: float, cuts: Array
) -> None:
    """For each range of falling probabilities, write the cut between two of them that gives the best F1.

    No cut lets more than `most_firing` times the weight of the positives through. Where none finds a positive, the
    entry of `cuts` stays.
    """
    for group in range(len(cuts)):
        start = group_offsets[group]
        stop = group_offsets[group + 1]
        positives = 0.0
        hits = 0.0
        fired = 0.0
        best = 0.0
        for i in range(start, stop):
            positives += outcomes[i] * weights[i]
        for i in range(start, stop - 1):
            hits += outcomes[i] * weights[i]
            fired += weights[i]
            if fired > most_firing * positives:
                break
            if falling[i + 1] < falling[i] and hits / (positives + fired) > best:
                best = hits / (positives + fired)
                middle = (falling[i] + falling[i + 1]) / 2
                cuts[group] = middle if middle < falling[i] else falling[i + 1]
