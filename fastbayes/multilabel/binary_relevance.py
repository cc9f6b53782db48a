"""One independent classifier for each label."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from .._calibration.estimate import Wanted
from .._calibration.thresholds import check_not_outgrown, check_threshold, given_thresholds, measure_to_tune
from .._core.cloned_scorer import ClonedScorer
from .._core.clones import Unencoded, any_features, check_classifier, with_tags_of
from .._core.columns import Columns
from .._core.estimator import Reader
from .._core.linked_scorer import LinkedScorer
from .._core.settings import check_choice, check_number, settings_of
from .._core.state import Batch, Estimate, State, Tally
from .._core.statistics import Statistics
from .._core.target import KINDS, Target
from .._core.threads import Workers
from .._kernels.layout import Array
from ..naive.base import NaiveBayes
from ..naive.info_weighted import InfoWeightedNB
from .base import MultiLabelClassifier
from .cloning import estimate_by_cloning


class BinaryRelevance(MultiLabelClassifier):
    """One classifier for each label.

    Parameters
    ----------
    estimator : classifier, optional
        The model of each label. The default is `InfoWeightedNB()`. This package's naive models run fused: all labels
        are counted in one pass and scored in one pass. Any other, and a mixture, is cloned for each label.
    calibrate : "auto" or bool, default "auto"
        Fit a link that makes the probabilities honest, on up to 10,000 training rows that the model keeps. "auto" does
        so for `InfoWeightedNB` alone, so that a textbook model gives textbook numbers.
    threshold : float, array of shape (n_labels,), {label: float} or str, default "auto"
        A label is on when its probability is above this. "micro_f1", "macro_f1" and "exact_match" tune it for that
        measure, on held-out scores of the kept rows. "auto" is "micro_f1" when calibrated, else 0.5; it also holds
        for the labels that a mapping leaves out.
    max_features : int, optional
        Let each label see only so many features: the ones with the most mutual information. The multinomial,
        Bernoulli and default models choose among those that occur with the label; any other is then cloned.
    target_type : {"auto", "tags", "indicator", "single", "multidimensional"}, default "auto"
        How to read Y. "auto" goes by the first batch.
    n_jobs : int, optional
        Threads. None and -1 mean every core. That of an `estimator` of this package is not used. Clones of
        another library's are fitted by joblib, for which None is one process.
    verbose : bool, default False
        Show progress bars.

    Examples
    --------
    >>> model = BinaryRelevance().fit([[3, 0], [0, 3], [2, 2]], [["red"], ["blue"], ["blue", "red"]])
    >>> model.predict_labels([[5, 0]])
    [['red']]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        calibrate: bool | str = "auto",
        threshold: Any = "auto",
        max_features: int | None = None,
        target_type: str = "auto",
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.estimator = estimator
        self.calibrate = calibrate
        self.threshold = threshold
        self.max_features = max_features
        self.target_type = target_type
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def estimators_(self) -> list[Any]:
        """The fitted clones, if the model has them: one for each label or target, and None for a constant one."""
        scorer = self._fitted().estimated(self._workers()).scorer
        scorer = scorer.evidence if isinstance(scorer, LinkedScorer) else scorer
        if not isinstance(scorer, ClonedScorer):
            raise AttributeError("a fused model has no estimators_: all its labels are in one table")
        return list(scorer.models)

    def _base(self) -> Any:
        return InfoWeightedNB() if self.estimator is None else self.estimator

    def _is_fused(self) -> bool:
        return isinstance(base := self._base(), NaiveBayes) and base._is_fused(self.max_features)

    def _wanted(self) -> Wanted:
        automatic = getattr(self._base(), "_is_calibrated_by_default", False)
        calibrated = automatic if self.calibrate == "auto" else bool(self.calibrate)
        return Wanted(
            calibrated, measure_to_tune(self.threshold, "micro_f1" if calibrated else None), self.max_features
        )

    def _needs_sample(self) -> bool:
        return self._wanted().needs_held_out_scores

    def _why_not_additive(self) -> str | None:
        return self._base()._why_not_additive() if self._is_fused() else "it fits a clone for each label"

    def _check_settings(self) -> None:
        check_classifier(base := self._base(), "predict_proba", "decision_function", refitted=True)
        check_choice("calibrate", self.calibrate, ("auto", True, False))
        check_choice("target_type", self.target_type, ("auto", *KINDS))
        check_threshold(self.threshold)
        if self.max_features is not None:
            check_number("max_features", self.max_features, 1, whole=True)
        if self._is_fused() and self._wanted().calibrated:
            base._check_calibration()

    def _check_not_outgrown(self, columns: Columns, target: Target) -> None:
        if self._is_fused():
            self._base()._check_not_outgrown(columns, target)
        check_not_outgrown(self.threshold, target)

    def _check_explainable(self) -> None:
        if not self._is_fused():
            raise ValueError("explain needs a fused naive model; this one has a clone for each label in estimators_")

    def _reader(self) -> Reader:
        return self._base()._reader() if self._is_fused() else any_features

    def _plan_columns(self, X: Any, found: Columns, weights: Array) -> Columns:
        return self._base()._plan_columns(X, found, weights) if self._is_fused() else found

    def _encode(self, X: Any, columns: Columns, workers: Workers) -> Any:
        return self._base()._encode(X, columns, workers) if self._is_fused() else Unencoded(X, workers)

    def _counting_settings(self) -> dict[str, Any]:
        sample = {"the need of a sample, for calibrate or a tuned threshold,": self._needs_sample()}
        of_base = self._base()._counting_settings() if self._is_fused() else {"fused": False}
        return {"estimator": type(self._base()).__name__, **of_base, **sample}

    def _all_settings(self) -> dict[str, Any]:
        return super()._all_settings() | {"estimator": type(self._base()).__name__} | settings_of(self._base())

    def _learned(self, batch: Batch, workers: Workers) -> State:
        if self._is_fused():
            return super()._learned(batch, workers)
        estimate = self._with_thresholds(partial(estimate_by_cloning, self._base(), batch), batch.target, workers)
        return State(clone(self), batch.columns, batch.target, (), estimate)

    def _count(self, batch: Batch, workers: Workers) -> Statistics:
        return self._base()._count(batch, workers)

    def _estimate(self, tally: Tally, workers: Workers) -> Estimate:
        return self._with_thresholds(partial(self._base()._estimate_as, tally), tally.target, workers)

    def _with_thresholds(
        self, estimate: Callable[[Wanted, Workers], Estimate], target: Target, workers: Workers
    ) -> Estimate:
        given, wanted = given_thresholds(self.threshold, target), self._wanted()
        made = estimate(wanted._replace(measure=None) if target.exclusive else wanted, workers)
        tuned = 0.5 if made.thresholds is None else made.thresholds
        return Estimate(made.scorer, np.where(np.isnan(given), tuned, given))

    def __sklearn_tags__(self) -> Any:
        return with_tags_of(self._base(), super().__sklearn_tags__())
