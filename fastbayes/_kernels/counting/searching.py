"""What a structure search does for each move that it weighs. A key of -1 is a missing value."""

from fastbayes._kernels.support.elementary import log
from fastbayes._kernels.support.jit import kernel
from fastbayes._kernels.support.types import Array


@kernel
def count_keys(first: Array, second: Array, weights: Array, table: Array) -> None:
    for row in range(len(weights)):
        if first[row] >= 0 and second[row] >= 0:
            table[first[row], second[row]] += weights[row]


@kernel
def add_left_out(
    keys: Array, classes: Array, own: Array, counts: Array, totals: Array, alpha: float, sign: float, scores: Array
) -> None:
    """Add to each row's scores `sign` times ln P(key | class), with the row's `own` weight taken off its class.

    `counts` is (keys, classes), and `totals` are their sums with all smoothing added.
    """
    for row in range(len(keys)):
        if keys[row] >= 0:
            of_key = counts[keys[row]]
            of_row = scores[row]
            truth = classes[row]
            before = of_row[truth]
            for k in range(len(totals)):
                of_row[k] += sign * log((of_key[k] + alpha) / totals[k] + 1e-300)
            left = (max(of_key[truth] - own[row], 0.0) + alpha) / max(totals[truth] - own[row], alpha)
            of_row[truth] = before + sign * log(left + 1e-300)


@kernel
def weigh_right_rows(scores: Array, classes: Array, weights: Array) -> float:
    """Return the weight of the rows whose own class leads by more than rounding."""
    total = 0.0
    for row in range(len(scores)):
        bar = scores[row, classes[row]] - 1e-9
        n_near = 0
        for k in range(scores.shape[1]):
            n_near += scores[row, k] > bar
        total += weights[row] * (n_near == 1)
    return total
