"""Naive Bayes for counts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastbayes._base.bayes_classifier import fitted_attribute
from fastbayes._inputs.encoders import CountEncoder, Encoder
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.linear import LinearScorer
from fastbayes._scoring.packed_weights import Term, pack_weights
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.counts import CountedPairs, Counts
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import read_only, row_numbers, to_scipy
from fastbayes._support.threads import Workers
from fastbayes.information.pairs import most_informative
from fastbayes.naive import discrete
from fastbayes.naive.base import NaiveBayes
from fastbayes.naive.discrete import Smoothing, discrete_priors, log_ratio
from fastbayes.naive.likelihood import Likelihood


@dataclass(frozen=True)
class MultinomialLikelihood(Likelihood[Counts]):
    """A row's counts are draws from its class's distribution over the features."""

    smoothing: Smoothing

    can_select_features = True

    @property
    def encoder(self) -> Encoder:
        return CountEncoder()

    def check_params(self) -> None:
        self.smoothing.check(per_feature=True)

    count = staticmethod(Counts.of)

    def class_scorer(self, counts: Counts, bias: Array, class_offsets: Array, workers: Workers) -> Scorer:
        # ln P(f | k) = ln(alpha) - ln(N + sum(alpha)) + ln(1 + c / alpha), and the last term is as sparse as c.
        alpha = self.smoothing.for_classes(counts.shape[1])
        weights = counts.map_pairs(lambda pairs: np.log1p(pairs.counts / alpha[pairs.features]), np.float64, workers)
        terms: list[Term] = [(np.log(alpha), 1), (1, -np.log(counts.label_totals + alpha.sum()))]
        return LinearScorer(pack_weights(bias, [weights], terms, workers), class_offsets)

    def label_scorer(self, counts: Counts, bias: Array, max_features: int | None, workers: Workers) -> Scorer:
        if max_features is not None:
            return self._selective_scorer(counts, bias, max_features, workers)
        # With T the feature's count in all rows, the weight is ln((c + alpha) / (T - c + alpha)) plus a term of the
        # label. Where c = 0 the first part depends on the feature alone; the sparse weights hold what c adds to that.
        alpha = self.smoothing.for_labels(counts.shape[1])
        totals = counts.feature_totals

        def gain(pairs: CountedPairs) -> Array:
            inside = pairs.counts
            smoothing = alpha[pairs.features]
            total = totals[pairs.features]
            outside = np.maximum(total - inside, 0)
            return np.log((inside + smoothing) / smoothing * ((total + smoothing) / (outside + smoothing)))

        inside = counts.label_totals
        outside = np.maximum(totals.sum() - inside, 0)
        terms = [(np.log(alpha / (totals + alpha)), 1), (1, np.log((outside + alpha.sum()) / (inside + alpha.sum())))]
        return LinearScorer(pack_weights(bias, [counts.map_pairs(gain, np.float32, workers)], terms, workers))

    def _selective_scorer(self, counts: Counts, bias: Array, max_features: int, workers: Workers) -> Scorer:
        """Give each label a multinomial over its own best features."""
        kept = most_informative(counts, counts.label_totals, counts.feature_totals.sum(), max_features, workers)
        labels = row_numbers(kept)
        alpha = self.smoothing.for_labels(counts.shape[1])[kept.indices]
        inside = kept.values + alpha
        outside = np.maximum(counts.feature_totals[kept.indices] - kept.values, 0) + alpha
        weights = np.log(
            inside / outside * (np.bincount(labels, outside)[labels] / np.bincount(labels, inside)[labels])
        )
        return LinearScorer(
            pack_weights(bias, [kept._replace(values=read_only(weights.astype(np.float32)))], [], workers)
        )


@dataclass(eq=False, repr=False, kw_only=True)
class MultinomialNB(NaiveBayes):
    """Naive Bayes for counts, such as words in a document.

    With c the count of feature f in class k and N the count of all features in it,
    P(f | k) = (c + alpha) / (N + alpha * n_features), and ln P(x, k) = ln P(k) + sum of x_f ln P(f | k).

    Parameters
    ----------
    alpha : float or array of shape (n_features,), default 1.0
        The pseudo-count.
    force_alpha : bool, default True
        If False, an alpha below 1e-10 is raised to that.
    fit_prior : bool, default True
        If False, the classes are equally likely.
    class_prior : array of shape (n_classes,), optional
        Given priors, which take the place of `fit_prior`.
    n_jobs : int, optional
        Threads. None and -1 mean every core.
    verbose : bool, default False
        Show progress bars.

    Examples
    --------
    >>> counts = [[4, 0, 1], [3, 1, 0], [0, 5, 1], [0, 3, 2]]
    >>> topics = ["bread", "bread", "meat", "meat"]
    >>> MultinomialNB().fit(counts, topics).predict([[2, 0, 1], [0, 2, 1]]).tolist()
    ['bread', 'meat']
    """

    alpha: float | Array = 1.0
    force_alpha: bool = True
    fit_prior: bool = True
    class_prior: ArrayLike | None = None
    n_jobs: int | None = None
    verbose: bool | int = False

    class_log_prior_ = discrete.class_log_prior_
    feature_count_ = discrete.feature_count_

    @fitted_attribute
    def feature_log_prob_(self, summary: TrainingSummary) -> Array:
        """ln P(f | k), as a dense (n_classes, n_features) array."""
        alpha = self._likelihood().smoothing.for_classes(summary.columns.n_features, least=0)
        smoothed = to_scipy(summary.statistics_as(Counts).pairs).toarray() + alpha
        return log_ratio(smoothed, smoothed.sum(axis=1, keepdims=True))

    def _likelihood(self) -> MultinomialLikelihood:
        return MultinomialLikelihood(Smoothing(self.alpha, self.force_alpha))

    def _priors(self) -> Priors:
        return discrete_priors(self.fit_prior, self.class_prior)
