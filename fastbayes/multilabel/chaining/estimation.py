"""What the chains share. They differ only in their `ChainStructure`."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from fastbayes._calibration.folds import held_out_by_refitting, scores_by_subtraction
from fastbayes._calibration.held_out import HeldOut, draw_pairs
from fastbayes._calibration.independent import IndependentScorer, ScorerOptions
from fastbayes._calibration.thresholds import ThresholdRule, completed_thresholds, given_thresholds
from fastbayes._inputs.columns import Columns
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._statistics.base import LabelTotals
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import from_scipy
from fastbayes._support.threads import Workers
from fastbayes._targets.target import Target
from fastbayes.multilabel.base import MultiLabelClassifier
from fastbayes.multilabel.chaining.candidates import CandidateScorer
from fastbayes.multilabel.chaining.cloned import ClonedChainScorer
from fastbayes.multilabel.chaining.couplings import along_edges, among_all_labels, among_classes, without_bias
from fastbayes.multilabel.chaining.residuals import HELD_OUT_LABELS, coupled_labels, coupled_targets
from fastbayes.multilabel.chaining.scorers import ChainScorer, FusedChainScorer, Schedule
from fastbayes.multilabel.chaining.structure import ChainStructure
from fastbayes.multilabel.threshold_attribute import threshold_attribute
from fastbayes.multilabel.training import Training, label_pairs_in, label_totals_of

_LEAST_ALPHA = 1e-10


class Chain(MultiLabelClassifier):
    """The base of the chains.

    Uncalibrated, it is the textbook chain. Calibrated, its labels are coupled by their residuals.
    """

    threshold: Any
    threshold_ = threshold_attribute

    @abstractmethod
    def _structure(self) -> ChainStructure:
        """Return what decides which labels see which."""

    def _threshold_rule(self) -> ThresholdRule:
        return ThresholdRule(self.threshold, "exact_match" if self._is_calibrated() else None)

    def _check_params(self) -> None:
        self._structure().check()
        super()._check_params()

    def _check_params_match_data(self, columns: Columns, target: Target) -> None:
        self._structure().check_target(target)
        super()._check_params_match_data(columns, target)

    def _params_by_label(self, target: Target) -> list[str]:
        listed = [name for name in ("order", "structure") if not isinstance(getattr(self, name, None), str | None)]
        return super()._params_by_label(target) + listed * (not target.is_exclusive)

    def _needs_sample(self) -> bool:
        return super()._needs_sample() or self._structure().needs_sample()

    def _count(self, batch: Batch, workers: Workers) -> TrainingSummary:
        summary = super()._count(batch, workers)
        return replace(summary, label_pairs=batch.label_pairs(workers)) if self._counts_label_pairs() else summary

    def _counts_label_pairs(self) -> bool:
        """Return whether pairs of labels must be counted.

        They cost the square of a row's labels, and a calibrated chain does without.
        """
        return self._structure().needs_label_pairs() or not self._is_calibrated()

    def _estimate(self, training: Training, workers: Workers) -> FittedParameters:
        scorer = self._chain(training, workers)
        return FittedParameters(scorer, scorer.schedule.thresholds)

    def _chain(self, training: Training, workers: Workers) -> ChainScorer:
        if isinstance(training, TrainingSummary) and training.label_pairs is None and self._counts_label_pairs():
            training = replace(training, label_pairs=_label_pairs_of_sample(training, workers))
        given = given_thresholds(self.threshold, training.target)
        measure = self._threshold_rule().measure(training.target)
        totals = label_totals_of(training)
        totals.require_weight()
        options = ScorerOptions(True, n_best=HELD_OUT_LABELS, for_chain=True)
        calibrated = cache(partial(self._independent_scorer, training, options, workers))
        schedule = self._structure().schedule(training, completed_thresholds(given, None, None), calibrated, workers)
        if self._is_calibrated():
            return _residual_chain(calibrated(), schedule, given, measure, workers)
        build = partial(self._textbook_chain, totals=totals, schedule=schedule, workers=workers)
        scorer = build(training)
        if measure is None:
            return scorer
        held_out = self._held_out(training, scorer, build, workers)
        return scorer.with_thresholds(completed_thresholds(given, measure, held_out))

    def _textbook_chain(
        self, training: Training, totals: LabelTotals, schedule: Schedule, workers: Workers
    ) -> ChainScorer:
        if isinstance(training, Batch):
            return ClonedChainScorer.of(self._base(), training, totals, schedule, workers)
        base = self._independent_scorer(training, ScorerOptions(False), workers).scorer
        together = label_pairs_in(training, workers)
        alpha = getattr(self._base(), "alpha", 1.0)
        alpha = float(alpha or _LEAST_ALPHA) if np.ndim(alpha) == 0 else 1.0
        if base.class_offsets is not None:
            couplings = among_classes(together, alpha, base.class_offsets, schedule.graph)
        elif schedule.graph is not None:
            couplings = along_edges(together, alpha, schedule.graph)
        else:
            couplings = among_all_labels(together, alpha, schedule.order, workers)
        return FusedChainScorer(schedule, base, couplings, base.class_offsets)

    def _held_out(
        self, training: Training, scorer: ChainScorer, build: Callable[[Training], ChainScorer], workers: Workers
    ) -> HeldOut:
        if isinstance(training, Batch):
            return held_out_by_refitting(training, scorer, build, workers)
        assert training.sample is not None
        pairs = draw_pairs(training.sample, training.statistics, [scorer], workers)
        count = partial(self._count, workers=workers)
        return HeldOut(training.sample, pairs, scores_by_subtraction(training, pairs, count, build, workers))


def _label_pairs_of_sample(training: TrainingSummary, workers: Workers) -> Counts:
    """Count the pairs of labels in the sample. A chain needs this if its arguments were changed between batches."""
    sample = training.sample
    if sample is None or not sample.holds_all_rows(training.statistics):
        raise ValueError("the pairs of labels were not counted under the earlier arguments: fit the chain anew")
    return Counts.of(sample.labels, sample.labels, sample.weights, workers)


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
