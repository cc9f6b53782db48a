"""What is done to a summary for each estimate, and is never stored, since it depends on all rows together."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from fastbayes._base.learner import Learner
from fastbayes._calibration.arranging import arranged
from fastbayes._statistics.base import ROUNDING
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.imputing import imputed_labels
from fastbayes._statistics.ledger import Ledger
from fastbayes._statistics.sample import BottomKSample
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import from_scipy, to_scipy
from fastbayes._support.threads import Workers


def with_arranged_sample(summary: TrainingSummary, learner: Learner, n_rows: int, workers: Workers) -> TrainingSummary:
    """Draw the sample from a ledger, and put it in the order in which it is held out."""
    sample = summary.sample
    budget = learner.sample_budget()
    if sample is None or budget is None:
        return replace(summary, kept=replace(summary.kept, sample=None))
    sample = sample.sampled(budget) if isinstance(sample, Ledger) else sample
    return replace(summary, kept=replace(summary.kept, sample=arranged(sample, n_rows, workers)))


def with_imputed_labels(summary: TrainingSummary, learner: Learner, workers: Workers) -> TrainingSummary:
    """Give the labels that were started by examples to some of the rows that resemble those."""
    sample, is_undercounted = summary.sample, summary.kept.is_undercounted
    if sample is None or is_undercounted is None or not is_undercounted.any():
        return summary
    imputed = imputed_labels(sample, is_undercounted, summary.target)
    added = learner.counting.count(sample.as_batch(summary.columns, summary.target)._replace(labels=imputed), workers)
    statistics = summary.statistics + added.scaled(np.ones(summary.target.n_labels), 0)  # the rows are counted already
    sample = replace(sample, labels=from_scipy(to_scipy(sample.labels) + to_scipy(imputed)))
    return replace(summary, statistics=statistics, kept=replace(summary.kept, sample=sample))


def in_units_of_a_row(
    summary: TrainingSummary, learner: Learner, names: Callable[[], Batch], workers: Workers
) -> TrainingSummary:
    """Rescale the weights so that a typical row, with its copies, counts 1. A label's name counts 1 already."""
    assert summary.sample is not None
    unit = _typical_weight(summary.sample)
    if abs(unit - 1) <= ROUNDING:
        return summary
    if not summary.pseudo_weight:
        return summary.scaled(1 / unit)
    batch = names()
    part = summary.pseudo_rows(learner.summary_of(batch, workers))
    kept = summary.kept.without_pseudo_rows(batch, partial(learner.counting.count, workers=workers))
    return replace(summary - part, kept=kept).scaled(1 / unit).merged(part, 0)


def _typical_weight(sample: BottomKSample) -> float:
    """The mean is geometric, so that a few heavy rows hardly move it; and by weight, so that decayed rows do not."""
    if not len(sample.hashes):
        return 1.0
    of_a_copy = np.exp(np.average(np.log(sample.copy_weights), weights=sample.weights))
    held_out = sample.for_calibration()
    return float(of_a_copy * np.median(np.bincount(held_out.family_numbers, held_out.held_out_copies)))
