"""What the models of dependent categories share: their encoder, counts, smoothing and priors."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from fastbayes._base.bayes_classifier import GenerativeClassifier
from fastbayes._base.learner import GenerativeLearner
from fastbayes._inputs.bins import check_n_bins
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dense import Features
from fastbayes._inputs.encoders import Encoder
from fastbayes._statistics.base import SufficientStatistics
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counting import Counting
from fastbayes._statistics.priors import Priors
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes.augmented.binning import BinningEncoder
from fastbayes.augmented.category_pairs import PairCounts
from fastbayes.naive.discrete import LEAST_ALPHA


@dataclass(frozen=True)
class PairCounting(Counting[SufficientStatistics]):
    """Counts the pairs of categories in each class."""

    binning: BinningEncoder

    @property
    def encoder(self) -> Encoder:
        return self.binning

    def count(self, batch: Batch[Features], workers: Workers) -> SufficientStatistics:
        for feature in self.binning.irregular_columns(batch.X, batch.columns, workers):
            cause = "held only small whole numbers, but now needs bins, which are learned from all rows together"
            raise ValueError(f"{batch.columns.describe(feature)} {cause}: fit on all at once, or make it categorical")
        return PairCounts.of(batch, workers)

    def counting_params(self) -> dict[str, object]:
        return {"n_bins": self.binning.n_bins}

    def why_not_additive(self, columns: Columns | None) -> str | None:
        if columns is None or not columns.edges:
            return None
        return f"the bins of {columns.describe(min(columns.edges))} are learned from all rows together"


@dataclass(frozen=True)
class DiscreteLearner(GenerativeLearner):
    """Estimates smoothed tables of probabilities."""

    alpha: float
    binning: BinningEncoder

    @property
    def counting(self) -> PairCounting:
        return PairCounting(self.binning)

    @property
    def smoothing(self) -> float:
        return max(float(self.alpha), LEAST_ALPHA)

    def check(self) -> None:
        check_number("alpha", self.alpha, 0)
        check_n_bins(self.binning.n_bins)
        self.priors.check()


class DiscreteBayes(GenerativeClassifier):
    """The base of the estimators of dependent categories."""

    alpha: float
    n_bins: int | str
    priors: ArrayLike | None

    def _shared_fields(self) -> tuple[Priors, float, BinningEncoder]:
        """Return the fields of a `DiscreteLearner`."""
        priors = Priors("priors", self.priors, self.alpha, allows_empty_classes=True)
        return priors, self.alpha, BinningEncoder(self.n_bins, type(self).__name__)
