"""What the naive models share."""

from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np

from fastbayes._base.bayes_classifier import GenerativeClassifier
from fastbayes._base.methods import Explainable
from fastbayes._calibration.folds import scores_by_subtraction
from fastbayes._calibration.held_out import HeldOut, Pairs, draw_pairs
from fastbayes._calibration.independent import IndependentScorer, ScorerOptions, calibrate_scorer
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.base import SufficientStatistics
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.threads import Workers

NOT_A_COUNT = "Negative values in data are not counts; for measurements use GaussianNB or MixedNB"


class NaiveBayes(Explainable, GenerativeClassifier):
    """A classifier of one target that can also score many labels at once, for the multi-label models."""

    _is_calibrated_by_default = False

    @abstractmethod
    def _class_scorer(self, statistics: Any, bias: Array, class_offsets: Array, workers: Workers) -> Scorer:
        """Score `bias` + ln P(x | class) for every class."""

    @abstractmethod
    def _label_scorer(self, statistics: Any, bias: Array, max_features: int | None, workers: Workers) -> Scorer:
        """Score `bias` + ln P(x | label) - ln P(x | not label) for every label."""

    def _is_fused(self, max_features: int | None) -> bool:
        """Return whether `_label_scorer` serves. Otherwise the model is cloned for each label."""
        return max_features is None

    def _check_calibration(self) -> None:
        """Refuse settings that calibration would override."""
        if (priors := self._priors()).value is not None:
            raise ValueError(f"{priors.name} would do nothing: calibration learns the priors")

    def _check_without_calibration(self) -> None:
        """Refuse settings that need calibration."""

    def _needs_sample(self) -> bool:
        return self._is_calibrated_by_default

    def _estimate(self, summary: TrainingSummary, workers: Workers) -> FittedParameters:
        summary.statistics.require_weight()
        return FittedParameters(
            self._independent(summary, ScorerOptions(self._is_calibrated_by_default), workers).scorer
        )

    def _independent(self, summary: TrainingSummary, options: ScorerOptions, workers: Workers) -> IndependentScorer:
        statistics = summary.statistics
        target = summary.target
        if options.scores_classes(target):
            bias = self._log_priors(summary)
            return IndependentScorer(self._class_scorer(statistics, bias, target.class_offsets, workers))
        scorer = self._odds_or_evidence(statistics, options, workers)
        if not options.needs_held_out_scores:
            return IndependentScorer(scorer)
        assert summary.sample is not None
        pairs = draw_pairs(summary.sample, statistics, [scorer], workers, n_best=options.n_best)
        held_out = HeldOut(summary.sample, pairs, self._held_out_scores(summary, pairs, options, workers))
        return calibrate_scorer(scorer, held_out, statistics, target, options, workers)

    def _odds_or_evidence(self, statistics: SufficientStatistics, options: ScorerOptions, workers: Workers) -> Scorer:
        """Score log-odds or, for a calibrator, the evidence alone."""
        bias = np.zeros(statistics.shape[0]) if options.calibrated else self._priors().log_odds(statistics)
        return self._label_scorer(statistics, bias, options.max_features, workers)

    def _held_out_scores(
        self, summary: TrainingSummary, pairs: Pairs, options: ScorerOptions, workers: Workers
    ) -> Array:
        """Return `_odds_or_evidence` for each pair, by a model that has not counted the pair's row."""

        def build(rest: TrainingSummary) -> Scorer:
            return self._odds_or_evidence(rest.statistics, options, workers)

        return scores_by_subtraction(summary, pairs, partial(self._tally, workers=workers), build, workers)
