"""What the naive models share."""

from abc import abstractmethod
from typing import Any

import numpy as np
from scipy.special import expit, log_softmax

from .._calibration.held_out import Pairs, draw_pairs, scores_by_folds
from .._calibration.link import fit_link
from .._calibration.tuning import tuned_thresholds
from .._core.counts import Counts
from .._core.estimator import CountingClassifier
from .._core.state import Estimate, State, Tally
from .._core.table_scorer import TableScorer
from .._core.target import Target
from .._core.threads import Workers
from .._kernels.layout import Array, Table

NOT_A_COUNT = "Negative values in data are not counts; for measurements use GaussianNB or MixedNB"


class NaiveBayes(CountingClassifier):
    """A classifier of one target that can also score many labels at once, for the multi-label models."""

    _is_calibrated_by_default = False

    @abstractmethod
    def _class_table(self, counts: Counts, target: Target, workers: Workers) -> Table:
        """Tabulate ln P(x, class) for every class."""

    @abstractmethod
    def _label_table(self, counts: Counts, bias: Array, max_features: int | None, workers: Workers) -> Table:
        """Tabulate `bias` + ln P(x | label) - ln P(x | not label) for every label."""

    def predict_proba(self, X: Any) -> Array:
        """Return P(class | x), of shape (n_rows, n_classes)."""
        _, estimate, rows, workers = self._prepared(X)
        return estimate.scorer.scores(rows, workers, as_probabilities=True)

    def predict_joint_log_proba(self, X: Any) -> Array:
        """Return ln P(x, class), of shape (n_rows, n_classes), up to a term that all classes share."""
        _, estimate, rows, workers = self._prepared(X)
        return estimate.scorer.scores(rows, workers)

    def predict_log_proba(self, X: Any) -> Array:
        """Return ln P(class | x), of shape (n_rows, n_classes)."""
        return log_softmax(self.predict_joint_log_proba(X), axis=1)

    def _check_calibration(self) -> None:
        """Refuse settings that calibration would override."""

    def _target_type(self) -> str:
        return "single"

    def _counting_settings(self) -> dict[str, Any]:
        return {}

    def _needs_sample(self) -> bool:
        return self._is_calibrated_by_default

    def _state_for_saving(self, *, trainable: bool) -> State:
        # A textbook model's fitted attributes are read from its counts.
        return super()._state_for_saving(trainable=trainable or not self._is_calibrated_by_default)

    def _estimate(self, tally: Tally, workers: Workers) -> Estimate:
        return self._estimate_as(tally, workers, calibrated=self._is_calibrated_by_default)

    def _estimate_as(
        self,
        tally: Tally,
        workers: Workers,
        *,
        calibrated: bool,
        measure: str | None = None,
        max_features: int | None = None,
    ) -> Estimate:
        """Build the scorer and, if a `measure` is named, tune the labels' thresholds for it."""
        counts, target = tally.statistics, tally.target
        if counts.rows <= 0:
            raise ValueError("every sample_weight is zero: at least one row must have weight")
        bounds = target.bounds if target.exclusive else None
        if target.exclusive and not calibrated:
            if max_features is not None:
                raise ValueError("max_features would do nothing: a target's classes must share their features")
            return Estimate(TableScorer(self._class_table(counts, target, workers), bounds))
        scorer = self._label_scorer(counts, calibrated, max_features, workers)
        if not calibrated and measure is None:
            return Estimate(scorer)

        assert tally.sample is not None
        pairs = draw_pairs(tally.sample, counts, scorer, workers)
        log_odds = self._held_out_scores(tally, pairs, calibrated, max_features, workers)
        if calibrated:
            link, log_odds = fit_link(pairs, log_odds, tally.sample, counts, workers)
            scorer = TableScorer(scorer.table, bounds, link)
        return Estimate(scorer, tuned_thresholds(measure, pairs, expit(log_odds)) if measure else None)

    def _label_scorer(
        self, counts: Counts, calibrated: bool, max_features: int | None, workers: Workers
    ) -> TableScorer:
        """Score log-odds or, for a link, the evidence alone."""
        bias = np.zeros(counts.shape[0]) if calibrated else self._prior_log_odds(counts)
        return TableScorer(self._label_table(counts, bias, max_features, workers))

    def _held_out_scores(
        self, tally: Tally, pairs: Pairs, calibrated: bool, max_features: int | None, workers: Workers
    ) -> Array:
        """Return the label scorer's score for each pair, by a model that has not counted the pair's row."""
        return scores_by_folds(
            tally, pairs, lambda rest: self._label_scorer(rest, calibrated, max_features, workers), workers
        )

    def _prior_log_odds(self, counts: Counts) -> Array:
        on, off = counts.label_rows, counts.rows_without_label()
        with np.errstate(divide="ignore", invalid="ignore"):
            return counts.with_constant_labels(np.log(on) - np.log(off))
