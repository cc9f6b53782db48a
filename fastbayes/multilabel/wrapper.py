"""How a multi-label model uses its base classifier: fused if that is one of the naive models, else cloned."""

from abc import abstractmethod
from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from fastbayes._base.bayes_classifier import GenerativeClassifier
from fastbayes._base.classifier import Reader
from fastbayes._base.clones import check_classifier, with_tags_of
from fastbayes._base.state import State
from fastbayes._calibration.independent import IndependentScorer, ScorerOptions
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.raw import RawInput, read_raw
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._statistics.base import LabelTotals, SufficientStatistics
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.params import check_choice, params_of
from fastbayes._support.threads import Workers
from fastbayes._targets.target import KINDS, Target
from fastbayes.multilabel.base import MultiLabelClassifier
from fastbayes.multilabel.cloning import independent_clones
from fastbayes.naive.base import NaiveBayes
from fastbayes.naive.info_weighted import InfoWeightedNB

Training = TrainingSummary | Batch
"""The sums of a fused model, or the rows that clones are fitted to."""


class Wrapper(MultiLabelClassifier):
    """Leaves reading, encoding and counting to a fused base, and passes X on as it is to a cloned one."""

    estimator: Any
    calibrate: bool | str

    @abstractmethod
    def _estimate(self, training: Training, workers: Workers) -> FittedParameters: ...

    def _base(self) -> Any:
        return InfoWeightedNB() if self.estimator is None else self.estimator

    def _max_features(self) -> int | None:
        return None

    def _is_fused(self) -> bool:
        return isinstance(base := self._base(), NaiveBayes) and base._is_fused(self._max_features())

    def _is_calibrated(self) -> bool:
        automatic = getattr(self._base(), "_is_calibrated_by_default", False)
        return automatic if self.calibrate == "auto" else bool(self.calibrate)

    def _needs_sample(self) -> bool:
        return self._is_calibrated()

    def _sample_budget(self) -> int:
        return self._base()._sample_budget() if self._is_fused() and self._is_calibrated() else 0

    def _as_in_format_1(self) -> Self:
        base = self._base()
        if not self._is_fused() or (old_base := base._as_in_format_1()) is base:
            return self
        return copy(self).set_params(estimator=old_base)

    def _why_not_additive(self) -> str | None:
        return self._base()._why_not_additive() if self._is_fused() else "it fits clones of its estimator"

    def _check_params(self) -> None:
        check_classifier(base := self._base(), "predict_proba", "decision_function", refitted=True)
        check_choice("calibrate", self.calibrate, ("auto", True, False))
        check_choice("target_type", self.target_type, ("auto", *KINDS))
        if self._is_fused() and self._is_calibrated():
            base._check_calibration()
        elif self._is_fused():
            base._check_without_calibration()

    def _check_params_match_data(self, columns: Columns, target: Target) -> None:
        if self._is_fused():
            self._base()._check_params_match_data(columns, target)

    def _learned_priors(self) -> Array | None:
        state = self._fitted_state()
        base = state.estimator._base()
        if state.summaries:
            return base._priors().of_classes(state.summary().statistics, state.target)
        if not isinstance(base, GenerativeClassifier) or base._priors().value is None or self._is_calibrated():
            return None
        return base._priors().of_classes(LabelTotals(np.empty(0), 0.0), state.target)  # stated ones need no counts

    def _check_explainable(self) -> None:
        if not self._is_fused():
            raise ValueError("explain needs a fused naive model, but this one fits clones of its estimator")

    def _reader(self) -> Reader:
        return self._base()._reader() if self._is_fused() else read_raw

    def _plan_columns(self, X: Any, found: Columns, weights: Array) -> Columns:
        return self._base()._plan_columns(X, found, weights) if self._is_fused() else found

    def _encode(self, X: Any, columns: Columns, workers: Workers) -> Any:
        return self._base()._encode(X, columns, workers) if self._is_fused() else RawInput(X, workers)

    def _counting_params(self) -> dict[str, Any]:
        sample = {"the need of a sample, for calibrate or a tuned threshold,": self._needs_sample()}
        of_base = self._base()._counting_params() if self._is_fused() else {"fused": False}
        return {"estimator": type(self._base()).__name__, **of_base, **sample}

    def _all_params(self) -> dict[str, Any]:
        return super()._all_params() | {"estimator": type(self._base()).__name__} | params_of(self._base())

    def _learned(self, batch: Batch, workers: Workers) -> State:
        if self._is_fused():
            return super()._learned(batch, workers)
        return State(clone(self), batch.columns, batch.target, (), self._estimate(batch, workers))

    def _count(self, batch: Batch, workers: Workers) -> SufficientStatistics:
        return self._base()._count(batch, workers)

    def _independent(self, training: Training, options: ScorerOptions, workers: Workers) -> IndependentScorer:
        if isinstance(training, TrainingSummary):
            return self._base()._independent(training, options, workers)
        return independent_clones(self._base(), training, options, workers)

    def __sklearn_tags__(self) -> Any:
        return with_tags_of(self._base(), super().__sklearn_tags__())


def label_totals_of(training: Training) -> LabelTotals:
    return training.totals() if isinstance(training, Batch) else training.statistics
