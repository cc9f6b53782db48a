"""One independent classifier for each label."""

from typing import Any

import numpy as np
from sklearn.utils import get_tags

from .._calibration.thresholds import check_not_outgrown, check_threshold, given_thresholds, measure_to_tune
from .._core.settings import check_choice, check_number, settings_of
from .._core.state import Estimate, Tally
from .._core.target import KINDS, Target
from .._core.threads import Workers
from .._kernels.layout import Rows
from ..naive.base import NaiveBayes
from ..naive.info_weighted import InfoWeightedNB
from .base import MultiLabelClassifier


class BinaryRelevance(MultiLabelClassifier):
    """One naive Bayes classifier for each label, all counted in one pass and scored in one pass.

    Parameters
    ----------
    estimator : naive Bayes model of this package, optional
        The model of each label. The default is `InfoWeightedNB()`.
    calibrate : "auto" or bool, default "auto"
        Fit a link that makes the probabilities honest, on up to 10,000 training rows that the model keeps. "auto" does
        so for `InfoWeightedNB` alone, so that a textbook model gives textbook numbers.
    threshold : float, array of shape (n_labels,), {label: float} or str, default "auto"
        A label is on when its probability is above this. "micro_f1", "macro_f1" and "exact_match" tune it for that
        measure, on held-out scores of the kept rows. "auto" is "micro_f1" when calibrated, else 0.5; it also holds
        for the labels that a mapping leaves out.
    max_features : int, optional
        Let each label see only so many features: of those that occur with it, the ones with the most mutual
        information.
    target_type : {"auto", "tags", "indicator", "single", "multidimensional"}, default "auto"
        How to read Y. "auto" goes by the first batch.
    n_jobs : int, optional
        Threads. None and -1 mean every core. That of `estimator` is not used.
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

    def _base(self) -> Any:
        return InfoWeightedNB() if self.estimator is None else self.estimator

    def _is_calibrated(self) -> bool:
        return self._base()._is_calibrated_by_default if self.calibrate == "auto" else bool(self.calibrate)

    def _measure(self) -> str | None:
        return measure_to_tune(self.threshold, "micro_f1" if self._is_calibrated() else None)

    def _needs_sample(self) -> bool:
        return self._is_calibrated() or self._measure() is not None

    def _check_settings(self) -> None:
        if not isinstance(base := self._base(), NaiveBayes):
            kind = repr(base) if isinstance(base, type | str) else f"{type(base).__module__}.{type(base).__name__}"
            raise ValueError(f"estimator must be one of fastbayes's naive models, such as MultinomialNB(), not {kind}")
        base._check_settings()
        check_choice("calibrate", self.calibrate, ("auto", True, False))
        check_choice("target_type", self.target_type, ("auto", *KINDS))
        check_threshold(self.threshold)
        if self.max_features is not None:
            check_number("max_features", self.max_features, 1, whole=True)
        if self._is_calibrated():
            base._check_calibration()

    def _check_not_outgrown(self, target: Target) -> None:
        self._base()._check_not_outgrown(target)
        check_not_outgrown(self.threshold, target)

    def _encode(self, X: Any, workers: Workers) -> Rows:
        return self._base()._encode(X, workers)

    def _counting_settings(self) -> dict[str, Any]:
        sample = {"the need of a sample, for calibrate or a tuned threshold,": self._needs_sample()}
        return {"estimator": type(self._base()).__name__, **self._base()._counting_settings(), **sample}

    def _all_settings(self) -> dict[str, Any]:
        return super()._all_settings() | {"estimator": type(self._base()).__name__} | settings_of(self._base())

    def _estimate(self, tally: Tally, workers: Workers) -> Estimate:
        given = given_thresholds(self.threshold, tally.target)
        measure = None if tally.target.exclusive else self._measure()
        estimate = self._base()._estimate_as(
            tally, workers, calibrated=self._is_calibrated(), measure=measure, max_features=self.max_features
        )
        return Estimate(estimate.scorer, np.where(np.isnan(given), estimate.thresholds if measure else 0.5, given))

    def __sklearn_tags__(self) -> Any:
        tags, base = super().__sklearn_tags__(), get_tags(self._base())
        tags.input_tags, tags.classifier_tags.poor_score = base.input_tags, base.classifier_tags.poor_score
        return tags
