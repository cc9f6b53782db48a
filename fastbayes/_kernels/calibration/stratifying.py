"""Deal rows to folds, so that each label is spread evenly."""

import numpy as np

from fastbayes._kernels.support.csr import row_of
from fastbayes._kernels.support.jit import kernel
from fastbayes._kernels.support.types import CSR, Array


@kernel
def deal_rows(labels: CSR, prices: Array, order: Array, counts: Array, costs: Array, folds: Array) -> int:
    """Move each row in turn to the fold where its labels are scarcest. Return how many rows changed their fold.

    A row costs the sum over its labels of value x price x the fold's count, and so each move lowers the sum of price
    x count^2. `counts` (labels, folds) are those of the rows in `folds`, where -1 stands for no fold yet.
    """
    n_moved = 0
    for row in order:
        own, values = row_of(labels, row)
        earlier = folds[row]
        for fold in range(len(costs)):
            costs[fold] = 0
        for j in range(len(own)):
            if earlier >= 0:
                counts[own[j], earlier] -= values[j]
            for fold in range(len(costs)):
                costs[fold] += values[j] * prices[own[j]] * counts[own[j], fold]
        best = max(earlier, np.int64(0))
        for fold in range(len(costs)):
            best = fold if costs[fold] < costs[best] else best
        for j in range(len(own)):
            counts[own[j], best] += values[j]
        folds[row] = best
        n_moved += best != earlier
    return n_moved
