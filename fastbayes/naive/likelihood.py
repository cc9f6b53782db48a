"""The likelihood P(x | class) of a model, which one-target and multi-label estimators hold."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, cast

import numpy as np

from fastbayes._calibration.folds import scores_by_subtraction
from fastbayes._calibration.held_out import HeldOut, Pairs, draw_pairs
from fastbayes._calibration.independent import IndependentScorer, ScorerOptions, calibrate_scorer
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.encoders import Encoder
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.scorer import Scorer
from fastbayes._scoring.stacked import StackedScorer
from fastbayes._statistics.base import SufficientStatistics
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.summary import Statistics, TrainingSummary
from fastbayes._support.threads import Workers


class Likelihood(ABC, Generic[Statistics]):
    """Counts rows into sufficient statistics, and estimates a `Scorer` from them, which then scores rows.

    A likelihood holds only its parameters. A new one needs `encoder` and the three abstract methods.
    """

    is_calibrated_by_default: ClassVar[bool] = False
    can_select_features: ClassVar[bool] = False  # whether `label_scorer` heeds `max_features`
    uses_priors: ClassVar[bool] = True

    @property
    @abstractmethod
    def encoder(self) -> Encoder:
        """What reads, checks and encodes X."""

    @abstractmethod
    def count(self, batch: Batch, workers: Workers) -> Statistics:
        """Add up the rows under each class or label."""

    @abstractmethod
    def class_scorer(self, statistics: Statistics, bias: Array, class_offsets: Array, workers: Workers) -> Scorer:
        """Return the scorer of `bias` + ln P(x | class) for every class.

        `bias` holds the log priors; add to it any term that does not depend on x. A term that all classes share may
        be left out. Pass `class_offsets`, which marks off the classes of each target, on to the scorer.
        """

    @abstractmethod
    def label_scorer(self, statistics: Statistics, bias: Array, max_features: int | None, workers: Workers) -> Scorer:
        """Return the scorer of `bias` + ln P(x | label) - ln P(x | not label) for every label.

        `bias` holds the prior log-odds, which are huge for a constant label. It is zero if a calibrator follows.
        """

    def evidence_scorer(self, statistics: Statistics, max_features: int | None, workers: Workers) -> Scorer:
        """Return the scorer whose scores a calibrator turns into log-odds. It also learns the priors."""
        return self.label_scorer(statistics, np.zeros(statistics.shape[0]), max_features, workers)

    def estimate(
        self, summary: TrainingSummary, priors: Priors, options: ScorerOptions, workers: Workers
    ) -> IndependentScorer:
        """Return the scorer of the classes or labels, calibrated on held-out rows if the options ask for that."""
        statistics = cast(Statistics, summary.statistics)
        target = summary.target
        if options.scores_classes(target):
            bias = priors.logs(statistics, target)
            return IndependentScorer(self.class_scorer(statistics, bias, target.class_offsets, workers))
        scorer = self._uncalibrated_scorer(summary, priors, options, workers)
        if not options.needs_held_out_scores:
            return IndependentScorer(scorer)
        assert summary.sample is not None
        totals = summary.known_totals()
        pairs = draw_pairs(summary.sample, totals, [scorer], workers, n_best=options.n_best, cohorts=summary.cohorts)
        held_out = HeldOut(summary.sample, pairs, self._held_out_scores(summary, pairs, priors, options, workers))
        return calibrate_scorer(scorer, held_out, totals, target, options, workers)

    def check_params(self) -> None:
        """Refuse parameters that are wrong whatever the data."""

    def check_columns(self, columns: Columns) -> None:
        """Refuse parameters that do not fit these columns."""

    def check_without_calibration(self) -> None:
        """Refuse parameters that need calibration."""

    def can_fuse(self, max_features: int | None) -> bool:
        """Return whether `label_scorer` serves. If not, a multi-label model fits a clone for each label."""
        return max_features is None or self.can_select_features

    def why_not_additive(self) -> str | None:
        """Say why the statistics of batches would not add up, if so."""
        return None

    def counting_params(self) -> dict[str, object]:
        """Return the parameters that the statistics depend on, which must not change between batches."""
        return {}

    def sample_budget(self) -> int:
        """Return how many non-zeros of training rows are kept, if that is more than calibration needs."""
        return 0

    def _uncalibrated_scorer(
        self, summary: TrainingSummary, priors: Priors, options: ScorerOptions, workers: Workers
    ) -> Scorer:
        """Score the labels' log-odds. If a calibrator follows, leave the priors to it."""

        def scorer_of(statistics: SufficientStatistics) -> Scorer:
            own = cast(Statistics, statistics)
            if options.calibrated:
                return self.evidence_scorer(own, options.max_features, workers)
            return self.label_scorer(own, priors.log_odds(own), options.max_features, workers)

        if summary.cohorts is None:
            return scorer_of(summary.statistics)
        groups = summary.cohorts.label_groups(summary.statistics)
        parts, labels = zip(*((scorer_of(group.statistics), group.labels) for group in groups), strict=True)
        return StackedScorer(parts, labels)

    def _held_out_scores(
        self, summary: TrainingSummary, pairs: Pairs, priors: Priors, options: ScorerOptions, workers: Workers
    ) -> Array:
        """Score each pair of row and label by an uncalibrated model that has not counted the row."""

        def count(fold: Batch) -> TrainingSummary:
            return TrainingSummary.of(fold, self.count(fold, workers))

        def estimate(rest: TrainingSummary) -> Scorer:
            return self._uncalibrated_scorer(rest, priors, options, workers)

        return scores_by_subtraction(summary, pairs, count, estimate, workers)
