"""Choose bins of about equal weight for a numeric column."""

import numpy as np

from fastbayes._kernels.support.types import Array
from fastbayes._support.params import check_number


def check_n_bins(n_bins: object) -> None:
    if not (isinstance(n_bins, str) and n_bins == "auto"):
        check_number("n_bins", n_bins, 2, whole=True)


def automatic_bins(weights: Array) -> int:
    """Return a number of bins that is small enough for chance to give a table of them little mutual information."""
    return int(np.clip(round(max(weights.sum(), np.count_nonzero(weights)) ** (1 / 3)), 2, 32))


def distinct_values(values: Array, weights: Array) -> tuple[Array, Array]:
    """Return the values that are neither missing nor weightless, in order, and the weight of each."""
    counted = ~np.isnan(values) & (weights > 0)
    distinct, which = np.unique(values[counted], return_inverse=True)
    return distinct, np.bincount(which, weights[counted])


def bin_tops(distinct: Array, weights: Array, n_bins: int) -> Array:
    """Return the largest value of each bin. Bins hold about equal weight, and never part equal values."""
    if len(distinct) <= n_bins:
        return distinct
    up_to = np.cumsum(weights)
    return np.unique(distinct[np.searchsorted(up_to, np.arange(1, n_bins + 1) / n_bins * up_to[-1] * (1 - 1e-12))])


def bin_edges(values: Array, weights: Array, n_bins: int) -> Array:
    """Return the borders between bins, midway between the values on either side. The outer bins have no end."""
    distinct, totals = distinct_values(values, weights)
    above = np.searchsorted(distinct, bin_tops(distinct, totals, n_bins)[:-1]) + 1
    low = distinct[above - 1]
    high = distinct[above]
    middle = low / 2 + high / 2
    return np.where(middle < high, middle, low)
