"""What the learners of the multi-label models share: a base that is fused or cloned, and the recipe for it."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from fastbayes._base.bayes_classifier import GenerativeClassifier
from fastbayes._base.learner import Learner
from fastbayes._base.settings import base_of
from fastbayes._calibration.recipe import Recipe
from fastbayes._calibration.thresholds import ThresholdRule, check_fits_target
from fastbayes._inputs.columns import Columns
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.base import LabelTotals
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counting import Counting
from fastbayes._statistics.summary import Training, TrainingSummary
from fastbayes._support.params import check_choice
from fastbayes._support.threads import Workers
from fastbayes._targets.target import KINDS, Target
from fastbayes.multilabel.cloning import Clones
from fastbayes.naive.learner import NaiveLearner


def shared_fields(model: Any, max_features: int | None = None) -> tuple[NaiveLearner | Clones, str, bool | str, str]:
    """Return the first fields of a model's learner. A base that has a likelihood is fused, and any other is cloned."""
    estimator = base_of(model)
    likelihood = estimator._likelihood() if isinstance(estimator, GenerativeClassifier) else None
    base: NaiveLearner | Clones = Clones(estimator)
    if likelihood is not None and likelihood.can_fuse(max_features):
        base = NaiveLearner(estimator._learner().priors, likelihood)
    return base, type(estimator).__name__, model.calibrate, model.target_type


@dataclass(frozen=True)
class MultiLabelLearner(Learner):
    """Estimates from the sums of a fused base, or from the rows that clones are fitted to."""

    base: NaiveLearner | Clones
    base_name: str  # for error messages
    calibrate: bool | str
    target_type: str

    @abstractmethod
    def recipe(self) -> Recipe:
        """Return what is asked of the base."""

    @abstractmethod
    def estimate(self, training: Training, workers: Workers) -> FittedParameters: ...

    def fit(self, batch: Batch, summary: TrainingSummary | None, workers: Workers) -> FittedParameters:
        return self.estimate(summary or batch, workers)

    @property
    def counting(self) -> Counting:
        return self.base.counting

    @property
    def is_calibrated(self) -> bool:
        if self.calibrate != "auto":
            return bool(self.calibrate)
        return isinstance(self.base, NaiveLearner) and self.base.likelihood.is_calibrated_by_default

    def is_default_model(self) -> bool:
        return self.is_calibrated and isinstance(self.base, NaiveLearner) and self.base.is_default_model()

    def threshold_rule(self) -> ThresholdRule:
        return self.recipe().threshold

    def needs_sample(self) -> bool:
        return self.recipe().holds_out()

    def sample_budget(self) -> int | None:
        if isinstance(self.base, Clones) or not self.needs_sample():
            return None
        return self.base.likelihood.sample_budget() if self.is_calibrated else 0

    def counting_params(self) -> dict[str, object]:
        of_base = {"fused": False} if isinstance(self.base, Clones) else self.base.counting_params()
        sample = {"the need of a sample, for calibrate or a tuned threshold,": self.needs_sample()}
        return {"estimator": self.base_name, **of_base, **sample}

    def check(self) -> None:
        self.base.check()
        check_choice("calibrate", self.calibrate, ("auto", True, False))
        check_choice("target_type", self.target_type, ("auto", *KINDS))
        self.threshold_rule().check()
        if isinstance(self.base, Clones):
            return
        if self.is_calibrated:
            self.base.priors.check_for_calibration()
        else:
            self.base.likelihood.check_without_calibration()

    def check_data(self, columns: Columns, target: Target) -> None:
        check_fits_target(self.threshold_rule().threshold, target)
        self.base.check_data(columns, target)

    def params_by_label(self, target: Target) -> list[str]:
        return self.base.params_by_label(target) + ["threshold"] * self.threshold_rule().is_by_label(target)

    def why_no_explain(self) -> str | None:
        return self.base.why_no_explain()

    def learned_priors(self, totals: LabelTotals | None, target: Target, scorer: Scorer) -> Array | None:
        return None if totals is None and self.is_calibrated else self.base.learned_priors(totals, target, scorer)

    def ignores_priors(self) -> bool:
        return not self.is_calibrated and self.base.ignores_priors()
