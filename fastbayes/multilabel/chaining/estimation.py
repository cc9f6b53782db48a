"""The learner of the chains, which differ only in their `ChainStructure`."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, cast

import numpy as np

from fastbayes._calibration.folds import by_refitting, by_subtraction
from fastbayes._calibration.held_out import IndependentScorer
from fastbayes._calibration.recipe import FOR_MANY_LABELS, Recipe
from fastbayes._calibration.thresholds import ThresholdRule, completed_thresholds, given_thresholds
from fastbayes._inputs.columns import Columns
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._statistics.base import LabelTotals, SufficientStatistics
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.summary import Training, TrainingSummary
from fastbayes._support.csr import from_scipy
from fastbayes._support.threads import Workers
from fastbayes._targets.target import Target
from fastbayes.multilabel.chaining.candidates import CandidateScorer
from fastbayes.multilabel.chaining.cloned import ClonedChainScorer
from fastbayes.multilabel.chaining.couplings import along_edges, among_all_labels, among_classes, without_bias
from fastbayes.multilabel.chaining.residuals import HELD_OUT_LABELS, coupled_labels, coupled_targets
from fastbayes.multilabel.chaining.scorers import ChainScorer, FusedChainScorer, Schedule
from fastbayes.multilabel.chaining.structure import ChainStructure, label_pairs_in
from fastbayes.multilabel.cloning import Clones
from fastbayes.multilabel.learner import MultiLabelLearner

_LEAST_ALPHA = 1e-10


# The couplings need all the held-out rows that they can get.
_RECIPE_OF_LINKS = Recipe(True, n_best=HELD_OUT_LABELS, if_many_labels=FOR_MANY_LABELS._replace(holds_out_half=False))


@dataclass(frozen=True)
class ChainLearner(MultiLabelLearner):
    """Uncalibrated, this learns the textbook chain. Calibrated, it couples the labels by their residuals."""

    threshold: Any
    structure: ChainStructure

    def recipe(self) -> Recipe:
        threshold = ThresholdRule(self.threshold, "exact_match" if self.is_calibrated else None)
        return replace(_RECIPE_OF_LINKS, calibrated=self.is_calibrated, threshold=threshold)

    def check(self) -> None:
        self.structure.check()
        super().check()

    def check_data(self, columns: Columns, target: Target) -> None:
        self.structure.check_target(target)
        super().check_data(columns, target)

    def params_by_label(self, target: Target) -> list[str]:
        return super().params_by_label(target) + ([] if target.is_exclusive else self.structure.params_by_label())

    def needs_sample(self) -> bool:
        return super().needs_sample() or self.structure.needs_sample()

    def summarize(self, batch: Batch, statistics: SufficientStatistics, workers: Workers) -> TrainingSummary:
        label_pairs = Counts.of_label_pairs(batch, workers) if self._counts_label_pairs() else None
        return replace(super().summarize(batch, statistics, workers), label_pairs=label_pairs)

    def estimate(self, training: Training, workers: Workers) -> FittedParameters:
        scorer = self._chain(training, workers)
        return FittedParameters(scorer, scorer.schedule.thresholds)

    def _counts_label_pairs(self) -> bool:
        """Pairs of labels cost the square of a row's labels, and a calibrated chain does without."""
        return self.structure.needs_label_pairs() or not self.is_calibrated

    def _chain(self, training: Training, workers: Workers) -> ChainScorer:
        if isinstance(training, TrainingSummary) and training.label_pairs is None and self._counts_label_pairs():
            training = replace(training, label_pairs=_label_pairs_of_sample(training, workers))
        given = given_thresholds(self.threshold, training.target)
        measure = self.threshold_rule().measure(training.target)
        totals = training.totals()
        totals.require_weight()
        calibrated = cache(partial(_RECIPE_OF_LINKS.scorer, self.base, training, workers))
        schedule = self.structure.schedule(training, completed_thresholds(given, None, None), calibrated, workers)
        if self.is_calibrated:
            return _residual_chain(calibrated(), schedule, given, measure, workers)
        build = partial(self._textbook_chain, totals=totals, schedule=schedule, workers=workers)
        scorer = build(training)
        if measure is None:
            return scorer
        if isinstance(training, Batch):
            held_out = by_refitting(training, scorer, build, workers)
        else:
            held_out = by_subtraction(training, scorer, build, partial(self.summary_of, workers=workers), workers)
        return scorer.with_thresholds(completed_thresholds(given, measure, held_out))

    def _textbook_chain(
        self, training: Training, totals: LabelTotals, schedule: Schedule, workers: Workers
    ) -> ChainScorer:
        if isinstance(self.base, Clones):
            return ClonedChainScorer.of(self.base.estimator, cast(Batch, training), totals, schedule, workers)
        base = Recipe(False).scorer(self.base, training, workers).scorer
        together = label_pairs_in(training, workers)
        likelihood = self.base.likelihood
        alpha = getattr(getattr(likelihood, "smoothing", likelihood), "alpha", 1.0)
        alpha = float(alpha or _LEAST_ALPHA) if np.ndim(alpha) == 0 else 1.0
        if base.class_offsets is not None:
            couplings = among_classes(together, alpha, base.class_offsets, schedule.graph)
        elif schedule.graph is not None:
            couplings = along_edges(together, alpha, schedule.graph)
        else:
            couplings = among_all_labels(together, alpha, schedule.order, workers)
        return FusedChainScorer(schedule, base, couplings, base.class_offsets)


def _label_pairs_of_sample(training: TrainingSummary, workers: Workers) -> Counts:
    """Count the pairs of labels in the sample. A chain needs this if its arguments were changed between batches."""
    sample = training.sample
    if sample is None or not sample.holds_all_rows(training.statistics):
        raise ValueError("the pairs of labels were not counted under the earlier arguments: fit the chain anew")
    return Counts.of_label_pairs(sample.as_batch(training.columns, training.target), workers)


def _residual_chain(
    independent: IndependentScorer, schedule: Schedule, given: Array, measure: str | None, workers: Workers
) -> ChainScorer:
    base, held_out = independent
    assert held_out is not None
    if base.class_offsets is not None:
        couplings = without_bias(coupled_targets(held_out, schedule, base.class_offsets), is_residual=True)
        return FusedChainScorer(schedule, base, couplings, base.class_offsets)
    is_searched = measure == "exact_match"
    schedule = replace(schedule, thresholds=completed_thresholds(given, None if is_searched else measure, held_out))
    weights, thresholds = coupled_labels(held_out, schedule, np.isnan(given) & is_searched, workers)
    return CandidateScorer(replace(schedule, thresholds=thresholds), base, from_scipy(weights))
