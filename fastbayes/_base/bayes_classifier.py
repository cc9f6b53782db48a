"""The classifiers that learn by counting: count, estimate, score."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np
from sklearn.base import clone

from fastbayes._base.classifier import Classifier
from fastbayes._base.methods import OneTarget
from fastbayes._base.state import State
from fastbayes._inputs.columns import Columns
from fastbayes._kernels.scoring.gaussian import LOWEST
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._statistics.base import SufficientStatistics
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.sample import BottomKSample
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.records import frozen
from fastbayes._support.threads import Workers
from fastbayes._targets.target import Target


class CountingClassifier(Classifier):
    """A classifier whose statistics are sums over rows."""

    @abstractmethod
    def _count(self, batch: Batch, workers: Workers) -> SufficientStatistics:
        """Add up the rows under each label."""

    @abstractmethod
    def _estimate(self, summary: TrainingSummary, workers: Workers) -> FittedParameters:
        """Turn the sums into tables."""

    def _why_not_additive(self) -> str | None:
        return None

    def _learned(self, batch: Batch, workers: Workers) -> State:
        sample = BottomKSample.of(*batch, workers, self._sample_budget()) if self._needs_sample() else None
        summary = replace(self._tally(batch, workers), sample=sample)
        return State(clone(self), batch.columns, batch.target, (summary,))

    def _tally(self, batch: Batch, workers: Workers) -> TrainingSummary:
        return TrainingSummary(batch.columns, batch.target, self._count(batch, workers))


def fitted_attribute(compute: Callable[[Any, Any], Any]) -> Any:
    """Make a read-only attribute of `compute(the model as it was trained, its summary)`, worked out on first use."""

    @wraps(compute)
    def get(model: Classifier) -> Any:
        state = model._fitted_state()
        if not state.summaries:
            raise AttributeError(f"{compute.__name__} is lost, as the model was saved without trainable=True")
        if (known := vars(state).get(compute.__name__)) is None:
            known = vars(state)[compute.__name__] = frozen(compute(state.estimator, state.summary()))
        return known

    return property(get)


class GenerativeClassifier(OneTarget, CountingClassifier):
    """A model of P(class) and P(x | class), which Bayes' rule turns into P(class | x)."""

    _is_smoothed = False

    @abstractmethod
    def _priors(self) -> Priors:
        """Return the argument that sets P(class)."""

    @fitted_attribute
    def class_count_(self, summary: TrainingSummary) -> Array:
        """The weighted number of rows in each class."""
        return summary.statistics.label_weights

    @fitted_attribute
    def class_prior_(self, summary: TrainingSummary) -> Array:
        """P(class)."""
        return self._priors().of_classes(summary.statistics, summary.target)

    def predict_joint_log_proba(self, X: Any) -> Array:
        """Return ln P(x, class), of shape (n_rows, n_classes), up to a term that all classes share."""
        return self._scores(X)

    def _log_priors(self, summary: TrainingSummary) -> Array:
        """Unless it is smoothed, a class without rows has no density: whatever its prior, it is never chosen."""
        logs = self._priors().logs(summary.statistics, summary.target)
        return (
            logs
            if self._is_smoothed
            else np.where(summary.statistics.label_weights > 0, logs, np.minimum(logs, 10 * LOWEST))
        )

    def _learned_priors(self) -> Array | None:
        return getattr(self, "class_prior_", None)

    def _check_params_match_data(self, columns: Columns, target: Target) -> None:
        self._priors().check_not_outgrown(target)

    def _state_for_saving(self, *, trainable: bool) -> State:
        if trainable or self._fitted_state().estimator._needs_sample():
            return super()._state_for_saving(trainable=trainable)
        return self._fitted_state().for_saving(
            self._workers(), trainable=True
        )  # fitted attributes are read from the sums
