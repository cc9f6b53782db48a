"""What the naive models share."""

from abc import abstractmethod
from typing import Any

from scipy.special import log_softmax

from .._core.counts import Counts
from .._core.estimator import CountingClassifier
from .._core.scorer import TableScorer
from .._core.state import Estimate, State, Tally
from .._core.target import Target
from .._core.threads import Workers
from .._kernels.layout import Array, Table

CERTAIN = 1e30
"""The log-odds of a label that was always on: finite, and beyond the reach of any evidence."""


class NaiveBayes(CountingClassifier):
    """A classifier of one target that can also score many labels at once, for the multi-label models."""

    @abstractmethod
    def _class_table(self, counts: Counts, target: Target, workers: Workers) -> Table:
        """Tabulate ln P(x, class) for every class."""

    @abstractmethod
    def _label_table(self, counts: Counts, workers: Workers) -> Table:
        """Tabulate ln P(x, label) - ln P(x, not label) for every label."""

    def predict_proba(self, X: Any) -> Array:
        """Return P(class | x), of shape (n_rows, n_classes)."""
        _, estimate, rows, workers = self._prepared(X)
        return estimate.scorer.scores(rows, workers, as_probabilities=True)

    def predict_joint_log_proba(self, X: Any) -> Array:
        """Return ln P(x, class), of shape (n_rows, n_classes)."""
        _, estimate, rows, workers = self._prepared(X)
        return estimate.scorer.scores(rows, workers)

    def predict_log_proba(self, X: Any) -> Array:
        """Return ln P(class | x), of shape (n_rows, n_classes)."""
        return log_softmax(self.predict_joint_log_proba(X), axis=1)

    def _target_type(self) -> str:
        return "single"

    def _estimate(self, tally: Tally, workers: Workers) -> Estimate:
        return Estimate(self._scorer(tally, workers))

    def _scorer(self, tally: Tally, workers: Workers) -> TableScorer:
        counts, target = tally.statistics, tally.target
        if counts.rows <= 0:
            raise ValueError("every sample_weight is zero: at least one row must have weight")
        if target.exclusive:
            return TableScorer(self._class_table(counts, target, workers), target.bounds)
        return TableScorer(self._label_table(counts, workers))

    def _state_for_saving(self, *, trainable: bool) -> State:
        return super()._state_for_saving(trainable=True)  # the fitted attributes are read from the counts
