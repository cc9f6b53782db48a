"""One independent classifier for each label."""

from typing import Any

from sklearn.utils import get_tags

from .._calibration.thresholds import check_threshold, thresholds_for
from .._core.settings import check_choice, settings_of
from .._core.state import Estimate, Tally
from .._core.target import KINDS
from .._core.threads import Workers
from .._kernels.layout import Rows
from ..naive.base import NaiveBayes
from ..naive.multinomial import MultinomialNB
from .base import MultiLabelClassifier


class BinaryRelevance(MultiLabelClassifier):
    """One naive Bayes classifier for each label, all counted in one pass and scored in one pass.

    Parameters
    ----------
    estimator : naive Bayes model of this package, optional
        The model of each label. The default is `MultinomialNB()`.
    threshold : "auto", float, array of shape (n_labels,) or {label: float}, default "auto"
        A label is on when its probability is above this. "auto" is 0.5.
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
        target_type: str = "auto",
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.estimator = estimator
        self.calibrate = calibrate
        self.threshold = threshold
        self.target_type = target_type
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _base(self) -> Any:
        return MultinomialNB() if self.estimator is None else self.estimator

    def _check_settings(self) -> None:
        if not isinstance(base := self._base(), NaiveBayes):
            raise ValueError(f"estimator must be one of fastbayes's naive models, not {type(base)}")
        base._check_settings()
        check_choice("calibrate", self.calibrate, ("auto", False))
        check_choice("target_type", self.target_type, ("auto", *KINDS))
        check_threshold(self.threshold)

    def _encode(self, X: Any, workers: Workers) -> Rows:
        return self._base()._encode(X, workers)

    def _counting_settings(self) -> dict[str, Any]:
        return {"estimator": type(self._base()).__name__, **self._base()._counting_settings()}

    def _all_settings(self) -> dict[str, Any]:
        return super()._all_settings() | {"estimator": type(self._base()).__name__} | settings_of(self._base())

    def _estimate(self, tally: Tally, workers: Workers) -> Estimate:
        thresholds = thresholds_for(self.threshold, tally.target)
        return Estimate(self._base()._scorer(tally, workers), thresholds)

    def __sklearn_tags__(self) -> Any:
        tags, base = super().__sklearn_tags__(), get_tags(self._base())
        tags.input_tags, tags.classifier_tags.poor_score = base.input_tags, base.classifier_tags.poor_score
        return tags
