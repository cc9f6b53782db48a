"""One independent classifier for each label."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from sklearn.base import BaseEstimator

from fastbayes._base.cloned_scorer import ClonedScorer
from fastbayes._calibration.recipe import Recipe
from fastbayes._calibration.thresholds import ThresholdRule
from fastbayes._inputs.columns import Columns
from fastbayes._scoring.calibrated import CalibratedScorer
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._statistics.summary import Training, TrainingSummary
from fastbayes._support.params import check_flag, check_number
from fastbayes._support.threads import Workers
from fastbayes._targets.target import Target
from fastbayes.multilabel.base import MultiLabelClassifier
from fastbayes.multilabel.learner import MultiLabelLearner, shared_fields
from fastbayes.multilabel.stages.embedding import EmbeddingStage
from fastbayes.multilabel.stages.reranking import CANDIDATES, RerankingStage
from fastbayes.multilabel.threshold_attribute import threshold_attribute


@dataclass(frozen=True)
class RelevanceLearner(MultiLabelLearner):
    """Applies the recipe as it is: no label sees another."""

    threshold: Any
    min_precision: float | None
    max_features: int | None
    rerank: bool

    def recipe(self) -> Recipe:
        threshold = ThresholdRule(self.threshold, "micro_f1" if self.is_calibrated else None)
        return Recipe(self.is_calibrated, threshold, self.min_precision, self.max_features)

    def estimate(self, training: Training, workers: Workers) -> FittedParameters:
        training.totals().require_weight()
        recipe = self.recipe()
        if isinstance(training, TrainingSummary) and training.sample is not None and training.target.n_labels:
            if training.sample.vectors is not None and self.takes_embedding():
                recipe = replace(recipe, stages=(EmbeddingStage(training, workers),))
            if self.rerank:
                recipe = replace(recipe, stages=(*recipe.stages, RerankingStage(training)), n_best=CANDIDATES)
        return recipe.estimate(self.base, training, workers)

    def takes_embedding(self) -> bool:
        return self.is_default_model()

    def check(self) -> None:
        check_flag("rerank", self.rerank)
        if self.rerank and not self.is_default_model():
            raise ValueError("rerank=True is for the default model: an InfoWeightedNB that is calibrated")
        if self.max_features is not None:
            check_number("max_features", self.max_features, 1, whole=True)
        if self.min_precision is not None:
            check_number("min_precision", self.min_precision, 0, 1)
            if not (isinstance(self.threshold, str) and self.threshold == "auto"):
                raise ValueError(f"threshold={self.threshold!r:.60} would do nothing: min_precision sets the threshold")
        super().check()

    def check_data(self, columns: Columns, target: Target) -> None:
        if self.min_precision is not None and target.is_exclusive:
            cause = "min_precision is for tags, but each row gets its most probable class"
            raise ValueError(f"{cause}: give lists of tags, so that a row may get none")
        super().check_data(columns, target)

    def why_no_late_labels(self, target: Target) -> str | None:
        return super().why_no_late_labels(target) if target.is_exclusive else None


@dataclass(eq=False, repr=False)
class BinaryRelevance(MultiLabelClassifier):
    """One classifier for each label.

    Parameters
    ----------
    estimator : classifier, optional
        The model of each label. The default is `InfoWeightedNB()`. This package's naive models run fused: all labels
        are counted in one pass and scored in one pass. Any other, and a mixture, is cloned for each label.
    calibrate : "auto" or bool, default "auto"
        Calibrate the probabilities (Platt scaling), on up to 10,000 training rows that the model keeps. "auto" does
        so for `InfoWeightedNB` alone, so that a textbook model gives textbook numbers.
    threshold : float, array of shape (n_labels,), {label: float} or str, default "auto"
        A label is on when its probability is above this. "micro_f1", "macro_f1" and "exact_match" tune it for that
        measure, on held-out scores of the kept rows. "auto" is "micro_f1" when calibrated, else 0.5; it also holds
        for the labels that a mapping leaves out.
    min_precision : float between 0 and 1, optional
        Set the threshold to the lowest at which the precision on held-out rows is at least this, with 95 % confidence.
        That is done again after every update. If no threshold will do, it warns, and applies no label.
    max_features : int, optional
        Let each label see only so many features: the ones with the most mutual information. The multinomial,
        Bernoulli and default models choose among those that occur with the label; any other is then cloned.
    rerank : bool, default False
        Score each row's 16 best labels again, by the votes of its nearest training rows, the labels that usually go
        with its best ones, and the labels' names. That is slower, and every model file then holds the training rows.
    target_type : {"auto", "tags", "indicator", "single", "multidimensional"}, default "auto"
        How to read Y. "auto" goes by the first batch.
    trainable : bool, default False
        Whether model files and pickles hold the counts and the training rows, which `partial_fit`, `forget` and `merge`
        need. A model in memory always has them.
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

    estimator: BaseEstimator | None = None
    _: KW_ONLY
    calibrate: bool | str = "auto"
    threshold: Any = "auto"
    min_precision: float | None = None
    max_features: int | None = None
    rerank: bool = False
    target_type: str = "auto"
    trainable: bool = False
    n_jobs: int | None = None
    verbose: bool | int = False

    threshold_ = threshold_attribute

    @property
    def estimators_(self) -> list[BaseEstimator | None]:
        """The fitted clones, if the model has them: one for each label or target, and None for a constant one."""
        scorer = self.state_.get_parameters(self._workers()).scorer
        scorer = scorer.evidence if isinstance(scorer, CalibratedScorer) else scorer
        if not isinstance(scorer, ClonedScorer):
            raise AttributeError("a fused model has no estimators_: all its labels are in one scorer")
        return list(scorer.models)

    def _learner(self) -> RelevanceLearner:
        shared = shared_fields(self, self.max_features)
        return RelevanceLearner(*shared, self.threshold, self.min_precision, self.max_features, self.rerank)
