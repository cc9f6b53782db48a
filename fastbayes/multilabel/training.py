"""The input of a multi-label model's estimate step."""

from fastbayes._statistics.base import LabelTotals
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.threads import Workers

Training = TrainingSummary | Batch
"""The sums of a fused model, or the rows that clones are fitted to."""


def label_totals_of(training: Training) -> LabelTotals:
    return training.totals() if isinstance(training, Batch) else training.statistics


def label_pairs_in(training: Training, workers: Workers) -> Counts:
    together = training.label_pairs(workers) if isinstance(training, Batch) else training.label_pairs
    assert together is not None
    return together
