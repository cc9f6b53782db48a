"""What the models of dependent categories share: their encoder, counts, smoothing and priors."""

from numpy.typing import ArrayLike

from fastbayes._base.bayes_classifier import GenerativeClassifier
from fastbayes._inputs.bins import check_n_bins
from fastbayes._inputs.dense import Features
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes.augmented.binning import BinningEncoder
from fastbayes.augmented.category_pairs import PairCounts
from fastbayes.naive.discrete import LEAST_ALPHA


class DiscreteBayes(GenerativeClassifier):
    """Counts the pairs of categories in each class, which add up. A model that searches replaces `_learn`."""

    alpha: float
    n_bins: int | str
    priors: ArrayLike | None

    def _check_params(self) -> None:
        check_number("alpha", self.alpha, 0)
        check_n_bins(self.n_bins)
        self._priors().check()

    def _smoothing(self) -> float:
        return max(float(self.alpha), LEAST_ALPHA)

    def _priors(self) -> Priors:
        return Priors("priors", self.priors, self.alpha, allows_empty_classes=True)

    def _encoder(self) -> BinningEncoder:
        return BinningEncoder(self.n_bins, type(self).__name__)

    def _why_not_additive(self) -> str | None:
        if self._state is None or not (columns := self._state.columns).edges:
            return None
        return f"the bins of {columns.describe(min(columns.edges))} are learned from all rows together"

    def _counting_params(self) -> dict[str, object]:
        return {"n_bins": self.n_bins}

    def _count(self, batch: Batch[Features], workers: Workers) -> TrainingSummary:
        for feature in self._encoder().irregular_columns(batch.X, batch.columns, workers):
            cause = "held only small whole numbers, but now needs bins, which are learned from all rows together"
            raise ValueError(f"{batch.columns.describe(feature)} {cause}: fit on all at once, or make it categorical")
        return TrainingSummary.of(batch, PairCounts.of(batch, workers))
