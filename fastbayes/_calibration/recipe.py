"""The one recipe of every model of labels: hold out rows, estimate, refine, calibrate, and set thresholds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from fastbayes._calibration.calibrator import FREE, Corrections, fit_calibrator
from fastbayes._calibration.held_out import BEST_LABELS, HeldOut, IndependentScorer, Pairs, draw_pairs, older_totals
from fastbayes._calibration.promise import promised_parameters, repeated_rows
from fastbayes._calibration.thresholds import ThresholdRule, completed_thresholds, given_thresholds
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.calibrated import CalibratedScorer, softened
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._scoring.linear import LinearScorer
from fastbayes._scoring.scorer import Scorer
from fastbayes._scoring.selection import has_many_labels
from fastbayes._scoring.wrapping import ClassScorer
from fastbayes._statistics.base import LabelTotals
from fastbayes._statistics.kept_rows import KeptRows
from fastbayes._statistics.sample import BottomKSample
from fastbayes._statistics.summary import Training
from fastbayes._support.threads import Workers
from fastbayes._targets.target import Target

TrainingT = TypeVar("TrainingT", bound=Training)


class Sizing(NamedTuple):
    """The choices that depend on whether labels are many."""

    weights_a_row: int  # about so many weights are met by a row of mean length
    holds_out_half: bool  # the calibrator of many labels has few coefficients to fit, but many pairs in each row
    # A held-out row has a say in which pairs a rare feature keeps, and that flatters their refined weights. Among few
    # labels, where counting serves rare features well, this would only make the model too sure.
    fewest_rows_of_a_feature: int
    least_saliency: float  # of a weight that is kept, for evidence whose mean size on true labels is 1
    shares_slopes: bool  # whether the calibrator may correct only the labels' intercepts


FOR_FEW_LABELS = Sizing(2048, holds_out_half=False, fewest_rows_of_a_feature=10, least_saliency=0, shares_slopes=False)
FOR_MANY_LABELS = Sizing(1200, holds_out_half=True, fewest_rows_of_a_feature=0, least_saliency=1e-4, shares_slopes=True)


def sizing_for(n_labels: int, if_many: Sizing = FOR_MANY_LABELS) -> Sizing:
    return if_many if has_many_labels(n_labels) else FOR_FEW_LABELS


class Base(ABC, Generic[TrainingT]):
    """The model that a recipe is applied to. It is fused and takes sums, or it is cloned and takes rows."""

    @property
    def corrections(self) -> Corrections:
        """How far the calibrator may adapt to each label."""
        return FREE

    @abstractmethod
    def class_scorer(self, training: TrainingT, workers: Workers) -> Scorer:
        """Estimate the joint log-likelihoods of each target's classes."""

    @abstractmethod
    def label_scorer(self, training: TrainingT, recipe: "Recipe", workers: Workers) -> Scorer:
        """Estimate each label's log-odds. If a calibrator follows, leave the priors to it."""

    @abstractmethod
    def validated_scorer(self, training: TrainingT, recipe: "Recipe", workers: Workers) -> tuple[Scorer, HeldOut]:
        """As `label_scorer`, with the scores of held-out rows. A model that refines its weights does so here."""


class Stage(ABC):
    """A step after the calibrator, which corrects each label's log-odds by evidence of another kind."""

    def nominees(self, held_out: BottomKSample, k: int, workers: Workers) -> list[Array]:
        """Return the labels (rows, k) that this evidence ranks high, and that therefore need held-out scores too."""
        return []

    @abstractmethod
    def applied(self, base: Scorer, held_out: HeldOut, workers: Workers) -> tuple[Scorer, HeldOut]:
        """Fit the correction to the held-out log-odds. Return it around `base`, and those log-odds as corrected."""


@dataclass(frozen=True)
class Recipe:
    """What is asked of a base model beyond the textbook's scores."""

    calibrated: bool
    threshold: ThresholdRule = field(default_factory=ThresholdRule)
    min_precision: float | None = None
    max_features: int | None = None
    n_best: int = BEST_LABELS  # so many of each row's best labels always get a held-out score
    if_many_labels: Sizing = FOR_MANY_LABELS
    stages: tuple[Stage, ...] = ()  # only of the default model

    def sizing(self, target: Target) -> Sizing:
        return sizing_for(target.n_labels, self.if_many_labels)

    def holds_out(self, target: Target | None = None) -> bool:
        """Return whether some step needs held-out scores. Without a target, return whether one may."""
        return self.calibrated or self.min_precision is not None or self.threshold.measure(target) is not None

    def pairs_of(self, held_out: KeptRows, totals: LabelTotals, scorers: Sequence[Scorer], workers: Workers) -> Pairs:
        """Draw the pairs of held-out row and label that are to be scored."""
        assert held_out.sample is not None
        nominees = [best for stage in self.stages for best in stage.nominees(held_out.sample, self.n_best, workers)]
        return draw_pairs(held_out, totals, scorers, workers, n_best=self.n_best, nominees=nominees)

    def estimate(self, base: Base, training: Training, workers: Workers) -> FittedParameters:
        """Take every step."""
        given = given_thresholds(self.threshold.threshold, training.target)
        scorer, held_out = self.scorer(base, training, workers)
        if self.min_precision is not None and held_out is not None:
            sample = getattr(training, "sample", held_out.sample)  # the held-out rows are its first
            is_repeated = repeated_rows(sample, workers)[: held_out.sample.rows.n_rows]
            return promised_parameters(scorer, held_out, float(self.min_precision), is_repeated)
        return FittedParameters(scorer, completed_thresholds(given, self.threshold.measure(training.target), held_out))

    def scorer(self, base: Base, training: Training, workers: Workers) -> IndependentScorer:
        """Take every step but the thresholds."""
        target = training.target
        if target.is_exclusive and not self.calibrated:
            if self.max_features is not None:
                raise ValueError("max_features would do nothing: a target's classes must share their features")
            return IndependentScorer(base.class_scorer(training, workers))
        if not self.holds_out(target):
            return IndependentScorer(base.label_scorer(training, self, workers))
        scorer, held_out = base.validated_scorer(training, self, workers)
        if not self.calibrated:
            return IndependentScorer(scorer, held_out)
        corrections = base.corrections
        if not self.sizing(target).shares_slopes:
            corrections = corrections._replace(only_intercepts=False)
        scorer, held_out = calibrated(scorer, held_out, training, corrections, workers)
        for stage in self.stages:
            scorer, held_out = stage.applied(scorer, held_out, workers)
        if target.is_exclusive and self.stages:
            scorer = ClassScorer(scorer, target.class_offsets)
        elif target.is_exclusive:
            scorer = replace(scorer, class_offsets=target.class_offsets)  # type: ignore[type-var]
        return IndependentScorer(scorer, held_out)


def calibrated(
    scorer: Scorer, held_out: HeldOut, training: Training, corrections: Corrections, workers: Workers
) -> tuple[Scorer, HeldOut]:
    """Return a scorer of calibrated log-odds, and those of the held-out pairs."""
    sample, pairs, evidence = held_out
    totals = training.known_totals()
    older = older_totals(sample, training)
    lengths = sample.lengths
    if isinstance(scorer, LinearScorer):
        calibrator, log_odds = fit_calibrator(pairs, evidence, lengths, totals, workers, corrections, older)
        scorer = LinearScorer(scorer.packed, None, calibrator)
    else:
        calibrator, log_odds = fit_calibrator(
            pairs, softened(evidence), np.zeros_like(lengths), totals, workers, FREE, older
        )
        scorer = CalibratedScorer(scorer, calibrator)
    return scorer, HeldOut(sample, pairs, log_odds)
