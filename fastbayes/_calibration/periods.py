"""What the calibrator knows of a label before it sees a row: how common it is and, with times, how common of late."""

from typing import NamedTuple, Self

import numpy as np

from fastbayes._calibration.arranging import are_newest
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.base import LabelTotals, subtract, totals_of
from fastbayes._statistics.cohorts import KnownTotals
from fastbayes._statistics.sample import BottomKSample

_PSEUDO_ROWS = 0.5


class LabelPriors(NamedTuple):
    """Of a model's training rows. `terms` are the prior log-odds and, with times, the trend."""

    totals: LabelTotals
    terms: Array

    @classmethod
    def of(cls, totals: LabelTotals, sample: BottomKSample | None = None, is_recent: Array | None = None) -> Self:
        if sample is None or is_recent is None:
            return cls(totals, totals.smoothed_log_odds()[None])
        recent, weight = totals_of(sample.labels, sample.weights * is_recent)
        expected = totals.label_weights * np.minimum(weight / totals.known_weights(), 1)
        trend = np.log((recent + _PSEUDO_ROWS) / (expected + _PSEUDO_ROWS))
        return cls(totals, np.array([totals.smoothed_log_odds(), trend]))


def label_priors(totals: LabelTotals, sample: BottomKSample) -> tuple[LabelPriors, LabelPriors]:
    """Return those of the model that scored the held-out rows, and those of the whole. Without times they are one."""
    if not sample.n_newest:
        return (LabelPriors.of(totals),) * 2
    assert sample.times is not None
    is_newest = np.arange(len(sample.times)) < sample.n_newest
    held_out, weight = totals_of(sample.labels, sample.weights * is_newest)
    label_weights = subtract(totals.label_weights, held_out)
    known = np.maximum(totals.known_weights() - weight, np.maximum(label_weights, 1e-12 * totals.total_weight))
    older = KnownTotals(label_weights, totals.total_weight - weight, known)
    times = sample.times[sample.n_newest :]
    were_newest = np.r_[np.zeros(sample.n_newest, bool), are_newest(times, len(times)) if len(times) else []]
    return LabelPriors.of(older, sample, were_newest), LabelPriors.of(totals, sample, is_newest)
