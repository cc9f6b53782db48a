"""What the counts tell of the rows outside the sample: each label's mean row among them.

Refined on the sample alone, a rare label would meet only rows that lack it. Its mean row stands in for those that
have it, and takes no room in the sample.
"""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.base import subtract
from fastbayes._statistics.label_sums import members_of, sum_by_label
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import read_only, row_numbers, to_scipy
from fastbayes._support.threads import Workers


class Unsampled(NamedTuple):
    """The rows that were counted, but are not in the sample."""

    means: Array  # for each kept pair, its feature's mean value in those of them that have its label
    label_weights: Array


def unsampled_rows(summary: TrainingSummary, kept: CSR, workers: Workers) -> Unsampled | None:
    """`kept` has the counts of some pairs. Return None if the sample has all rows."""
    sample = summary.sample
    assert sample is not None
    if sample.holds_all_rows(summary.statistics, but_for=summary.pseudo_weight):
        return None
    members, in_sample = members_of(sample.labels, read_only(sample.weights))
    label_weights = subtract(summary.statistics.label_weights, in_sample)
    sums = to_scipy(sum_by_label(sample.rows, read_only(sample.weights * sample.divisors), members, workers))
    labels = row_numbers(kept)
    counts = kept.values * sample.scaling.factors[kept.indices] if sample.scaling else kept.values
    missing = np.maximum(counts - sums[labels, kept.indices], 0) if len(labels) else counts
    return Unsampled(missing / np.where(label_weights > 0, label_weights, np.inf)[labels], label_weights)
