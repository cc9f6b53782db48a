"""What the naive models share."""

from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np

from fastbayes._base.bayes_classifier import GenerativeClassifier
from fastbayes._base.methods import Explainable
from fastbayes._calibration.folds import scores_by_subtraction
from fastbayes._calibration.held_out import HeldOut, Pairs, draw_pairs
from fastbayes._calibration.independent import Independent, Wanted, finished
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import Estimate
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.base import Statistics
from fastbayes._statistics.summary import Tally
from fastbayes._support.threads import Workers

NOT_A_COUNT = "Negative values in data are not counts; for measurements use GaussianNB or MixedNB"


class NaiveBayes(Explainable, GenerativeClassifier):
    """A classifier of one target that can also score many labels at once, for the multi-label models."""

    _is_calibrated_by_default = False

    @abstractmethod
    def _class_scorer(self, statistics: Any, bias: Array, bounds: Array, workers: Workers) -> Scorer:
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

    def _estimate(self, tally: Tally, workers: Workers) -> Estimate:
        tally.statistics.require_weight()
        return Estimate(self._independent(tally, Wanted(self._is_calibrated_by_default), workers).scorer)

    def _independent(self, tally: Tally, wanted: Wanted, workers: Workers) -> Independent:
        statistics, target = tally.statistics, tally.target
        if wanted.scores_classes(target):
            bias = self._log_priors(tally)
            return Independent(self._class_scorer(statistics, bias, target.bounds, workers))
        scorer = self._odds_or_evidence(statistics, wanted, workers)
        if not wanted.needs_held_out_scores:
            return Independent(scorer)
        assert tally.sample is not None
        pairs = draw_pairs(tally.sample, statistics, [scorer], workers, n_best=wanted.n_best)
        held_out = HeldOut(tally.sample, pairs, self._held_out_scores(tally, pairs, wanted, workers))
        return finished(scorer, held_out, statistics, target, wanted, workers)

    def _odds_or_evidence(self, statistics: Statistics, wanted: Wanted, workers: Workers) -> Scorer:
        """Score log-odds or, for a link, the evidence alone."""
        bias = np.zeros(statistics.shape[0]) if wanted.calibrated else self._priors().log_odds(statistics)
        return self._label_scorer(statistics, bias, wanted.max_features, workers)

    def _held_out_scores(self, tally: Tally, pairs: Pairs, wanted: Wanted, workers: Workers) -> Array:
        """Return `_odds_or_evidence` for each pair, by a model that has not counted the pair's row."""

        def build(rest: Tally) -> Scorer:
            return self._odds_or_evidence(rest.statistics, wanted, workers)

        return scores_by_subtraction(tally, pairs, partial(self._tally, workers=workers), build, workers)
