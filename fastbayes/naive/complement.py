"""Naive Bayes for counts, estimated from the rows outside each class."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastbayes._base.bayes_classifier import fitted_attribute
from fastbayes._inputs.encoders import CountEncoder, Encoder
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.linear import LinearScorer
from fastbayes._scoring.packed_weights import Term, pack_weights
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.counts import CountedPairs, Counts
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import read_only, row_numbers, to_scipy
from fastbayes._support.params import check_flag
from fastbayes._support.threads import Workers
from fastbayes.naive import discrete
from fastbayes.naive.base import NaiveBayes
from fastbayes.naive.discrete import Smoothing, discrete_priors, log_ratio
from fastbayes.naive.likelihood import Likelihood


@dataclass(frozen=True)
class ComplementLikelihood(Likelihood[Counts]):
    """A row is scored by how badly the multinomial of all other classes fits it."""

    smoothing: Smoothing
    norm: bool

    uses_priors = False

    @property
    def encoder(self) -> Encoder:
        return CountEncoder()

    def check_params(self) -> None:
        check_flag("norm", self.norm)
        self.smoothing.check(per_feature=True)

    count = staticmethod(Counts.of)

    def class_scorer(self, counts: Counts, bias: Array, class_offsets: Array, workers: Workers) -> Scorer:
        weights, terms = self._weights(counts, self.smoothing.for_classes(counts.shape[1]), True, workers)
        return LinearScorer(
            pack_weights(bias if len(bias) == 1 else np.zeros_like(bias), [weights], terms, workers), class_offsets
        )

    def label_scorer(self, counts: Counts, bias: Array, max_features: int | None, workers: Workers) -> Scorer:
        # The complement of "not label" is the label.
        alpha = self.smoothing.for_labels(counts.shape[1])
        on, on_terms = self._weights(counts, alpha, True, workers)
        off, off_terms = self._weights(counts, alpha, False, workers)
        weights = on._replace(values=read_only((on.values - off.values).astype(np.float32)))
        terms = [on_terms[0], (-off_terms[0][0], off_terms[0][1]), (1, on_terms[1][1] - off_terms[1][1])]
        is_constant = (counts.label_weights == 0) | (counts.weights_without_label() == 0)
        return LinearScorer(pack_weights(np.where(is_constant, bias, 0), [weights], terms, workers))

    def _weights(self, counts: Counts, alpha: Array, outside: bool, workers: Workers) -> tuple[CSR, list[Term]]:
        """Return -ln q, from the counts outside or inside each label: a part as sparse as those, and two terms."""
        # Where a pair was never counted, the numerator of q depends on the feature alone.
        unpaired = counts.feature_totals * outside
        totals = np.abs(unpaired.sum() - counts.label_totals) + alpha.sum()
        of_feature = -np.log(unpaired + alpha)
        of_label = np.log(totals)
        sums = of_feature.sum() + len(alpha) * of_label

        def gain(pairs: CountedPairs) -> Array:
            paired = np.abs(unpaired[pairs.features] - pairs.counts) + alpha[pairs.features]
            gains = -np.log(paired) - of_feature[pairs.features]
            pairs.add_by_label(gains, sums)
            return gains

        weights = counts.map_pairs(gain, np.float64, workers)
        if not self.norm:
            return weights, [(of_feature, 1), (1, of_label)]
        scale = np.divide(1, sums, out=np.zeros_like(sums), where=sums > 1e-9)  # one feature has q = 1, and no weight
        weights = weights._replace(values=read_only(weights.values * scale[row_numbers(weights)]))
        return weights, [(of_feature, scale), (1, of_label * scale)]


@dataclass(eq=False, repr=False, kw_only=True)
class ComplementNB(NaiveBayes):
    """Naive Bayes for counts that picks the class whose complement fits a row worst. It suits unequal classes.

    With o the count of feature f outside class k and N the count of all features outside it,
    q = (o + alpha) / (N + alpha * n_features), and the score of k is -sum of x_f ln q (Rennie et al., 2003).

    Parameters
    ----------
    norm : bool, default False
        Divide each class's weights by their sum.
    fit_prior, class_prior
        As in scikit-learn, these set `class_log_prior_`, which has no part in the predictions.
    alpha, force_alpha, n_jobs, verbose
        As in `MultinomialNB`.

    Examples
    --------
    >>> counts = [[4, 0, 1], [3, 1, 0], [0, 5, 1], [0, 3, 2]]
    >>> topics = ["bread", "bread", "meat", "meat"]
    >>> ComplementNB().fit(counts, topics).predict([[2, 0, 1], [0, 2, 1]]).tolist()
    ['bread', 'meat']
    """

    alpha: float | Array = 1.0
    force_alpha: bool = True
    fit_prior: bool = True
    class_prior: ArrayLike | None = None
    norm: bool = False
    n_jobs: int | None = None
    verbose: bool | int = False

    class_log_prior_ = discrete.class_log_prior_
    feature_count_ = discrete.feature_count_

    @fitted_attribute
    def feature_all_(self, summary: TrainingSummary) -> Array:
        """The weighted sum of each feature over all classes."""
        return summary.statistics_as(Counts).feature_totals

    @fitted_attribute
    def feature_log_prob_(self, summary: TrainingSummary) -> Array:
        """The weights, as a dense (n_classes, n_features) array."""
        counts = summary.statistics_as(Counts)
        outside = np.maximum(counts.feature_totals - to_scipy(counts.pairs).toarray(), 0)
        smoothed = outside + self._likelihood().smoothing.for_classes(counts.shape[1], least=0)
        logs = log_ratio(smoothed, smoothed.sum(axis=1, keepdims=True))
        with np.errstate(invalid="ignore"):
            return logs / logs.sum(axis=1, keepdims=True) if self.norm else -logs

    def _likelihood(self) -> ComplementLikelihood:
        return ComplementLikelihood(Smoothing(self.alpha, self.force_alpha), self.norm)

    def _priors(self) -> Priors:
        return discrete_priors(self.fit_prior, self.class_prior)
