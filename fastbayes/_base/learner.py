"""How a model learns: a frozen value that is made from an estimator's arguments, and holds nothing else."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from fastbayes._calibration.thresholds import ThresholdRule
from fastbayes._inputs.columns import Columns
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.base import LabelTotals, SufficientStatistics
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counting import Counting
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label, Matrix
from fastbayes._targets.target import Target


class Learner(ABC):
    """Has a `Counting`, and estimates the fitted parameters from what that counted.

    A learner that needs the rows themselves overrides `fit` in the place of `estimate`.
    """

    target_type: str  # the kind of target that the first batch is read as

    @property
    @abstractmethod
    def counting(self) -> Counting:
        """What encodes X and adds up the rows."""

    @abstractmethod
    def check(self) -> None:
        """Refuse arguments that are wrong whatever the data."""

    def check_data(self, columns: Columns, target: Target) -> None:  # noqa: B027
        """Refuse, before a batch is taken in, arguments made for fewer classes, labels or categories."""

    def check_as_a_part(self) -> None:  # noqa: B027
        """Refuse arguments that would do nothing inside another model, which takes only this one's probabilities."""

    def estimate(self, summary: TrainingSummary, workers: Workers) -> FittedParameters:
        """Turn the sums into a scorer."""
        raise NotImplementedError

    def fit(self, batch: Batch, summary: TrainingSummary | None, workers: Workers) -> FittedParameters:
        """Estimate while all rows are at hand. `summary` is theirs, if they were counted."""
        assert summary is not None
        return self.estimate(summary, workers)

    def summary_of(self, batch: Batch, workers: Workers) -> TrainingSummary:
        """Count a batch, and keep none of its rows."""
        return self.summarize(batch, self.counting.count(batch, workers), workers)

    def summarize(self, batch: Batch, statistics: SufficientStatistics, workers: Workers) -> TrainingSummary:
        """Complete the statistics of a batch with any other sums that the model needs."""
        return TrainingSummary(batch.columns, batch.target, statistics)

    def counting_params(self) -> dict[str, object]:
        """Return the arguments that must not change between batches."""
        return self.counting.counting_params()

    def sample_budget(self) -> int | None:
        """Return how many non-zeros of training rows are kept, if more than calibration needs. None keeps no row."""
        return None

    def is_default_model(self) -> bool:
        """Return whether this is a calibrated `InfoWeightedNB`, whose summary is prepared for each estimate."""
        return False

    def takes_embedding(self) -> bool:
        """Return whether records may have a column of vectors beside their other fields."""
        return False

    def shows_sums(self) -> bool:
        """Return whether fitted attributes are read from the sums, so that every model file must keep those."""
        return False

    def known_classes(self) -> Array | None:
        """Return the classes, if they are fixed before any row is seen."""
        return None

    def threshold_rule(self) -> ThresholdRule:
        return ThresholdRule()

    def params_by_label(self, target: Target) -> list[str]:
        """Return the arguments that list labels, or have a value for each."""
        return []

    def why_no_late_labels(self, target: Target) -> str | None:
        """Say why a label cannot be compared with only the rows since it began, if so."""
        return (
            "a row of one class is known to lack the others"
            if target.is_exclusive
            else "its labels depend on each other"
        )

    def why_no_explain(self) -> str | None:
        return "its log-odds are no sum over the features"

    def learned_priors(self, totals: LabelTotals | None, target: Target, scorer: Scorer) -> Array | None:
        """Return the priors of one target's classes, if they are known."""
        return None

    def ignores_priors(self) -> bool:
        """Return whether the posteriors hold no priors."""
        return False

    def outcomes(self, target: Target) -> list[Label]:
        """Return the labels or classes that can be predicted."""
        return target.labels()

    def decoded(self, decided: CSR, target: Target) -> Matrix:
        """Give predicted outcomes the form that y had."""
        return target.decoded(decided)


@dataclass(frozen=True)
class GenerativeLearner(Learner):
    """Learns P(class) and P(x | class)."""

    priors: Priors

    target_type = "single"

    def check_data(self, columns: Columns, target: Target) -> None:
        self.priors.check_fits_target(target)

    def log_priors(self, summary: TrainingSummary) -> Array:
        return self.priors.logs(summary.statistics, summary.target)

    def shows_sums(self) -> bool:
        return self.sample_budget() is None

    def params_by_label(self, target: Target) -> list[str]:
        return [self.priors.name] if self.priors.are_listed and target.is_exclusive else []

    def learned_priors(self, totals: LabelTotals | None, target: Target, scorer: Scorer) -> Array | None:
        if totals is None and self.priors.value is None:
            return None
        return self.priors.of_classes(totals or LabelTotals(np.empty(0), 0.0), target)  # stated ones need no counts
