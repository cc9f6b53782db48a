"""Naive Bayes for features that are present or absent."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fastbayes._base.bayes_classifier import fitted_attribute
from fastbayes._inputs.encoders import Encoder, PresenceEncoder
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.linear import LinearScorer
from fastbayes._scoring.packed_weights import pack_weights
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counts import CountedPairs, Counts
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import from_scipy, read_only, row_numbers, to_scipy
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes.information.pairs import most_informative
from fastbayes.naive import discrete
from fastbayes.naive.absent_pairs import expand_log_neither
from fastbayes.naive.base import NaiveBayes
from fastbayes.naive.discrete import Smoothing, discrete_priors, log_ratio
from fastbayes.naive.likelihood import Likelihood


@dataclass(frozen=True)
class BernoulliLikelihood(Likelihood[Counts]):
    """Each feature is present with a probability that depends on the class."""

    smoothing: Smoothing
    binarize: float | None

    can_select_features = True

    @property
    def encoder(self) -> Encoder:
        return PresenceEncoder(self.binarize)

    def check_params(self) -> None:
        self.smoothing.check()
        if self.binarize is not None:
            check_number("binarize", self.binarize, 0)

    def counting_params(self) -> dict[str, object]:
        return {"binarize": self.binarize}

    def count(self, batch: Batch[CSR], workers: Workers) -> Counts:
        return replace(Counts.of(batch, workers), is_presence=True)

    def class_scorer(self, counts: Counts, bias: Array, class_offsets: Array, workers: Workers) -> Scorer:
        # The bias is the score of a row with every feature absent; a present one adds ln(p / (1 - p)).
        # Both start from c = 0, and the counted pairs correct them.
        (alpha,) = self.smoothing.for_classes(1)
        n = counts.label_weights
        bias = bias + counts.shape[1] * np.log((n + alpha) / (n + 2 * alpha))

        def gain(pairs: CountedPairs) -> Array:
            rows = n[pairs.labels]
            absent = np.log((np.maximum(rows - pairs.counts, 0) + alpha) / (rows + alpha))
            pairs.add_by_label(absent, bias)
            return np.log1p(pairs.counts / alpha) - absent

        weights = counts.map_pairs(gain, np.float64, workers)
        return LinearScorer(pack_weights(bias, [weights], [(1, np.log(alpha / (n + alpha)))], workers), class_offsets)

    def label_scorer(self, counts: Counts, bias: Array, max_features: int | None, workers: Workers) -> Scorer:
        if max_features is not None:
            return self._selective_scorer(counts, bias, max_features, workers)
        # A pair's rows fall in four cells: both (c), label only, feature only, neither. With each smoothed, presence
        # adds ln(both * neither / (label only * feature only)), and absence ln(label only / neither) plus a constant.
        (alpha,) = self.smoothing.for_labels(1)
        totals = counts.feature_totals
        on = counts.label_weights
        off = counts.weights_without_label()
        neither = expand_log_neither(off, totals, counts.total_weight, alpha)
        bias = bias - neither.label_sums
        bias += len(totals) * np.log((on + alpha) * (off + 2 * alpha) / (on + 2 * alpha))

        def gain(pairs: CountedPairs) -> Array:
            both = pairs.counts
            label = on[pairs.labels]
            feature = totals[pairs.features]
            spare = off[pairs.labels] - feature
            absent = np.log(
                (np.maximum(label - both, 0) + alpha)
                / (label + alpha)
                * ((np.maximum(spare, 0) + alpha) / (np.maximum(spare + both, 0) + alpha))
            )
            pairs.add_by_label(absent, bias)
            return (
                np.log((both + alpha) / alpha * ((feature + alpha) / (np.maximum(feature - both, 0) + alpha))) - absent
            )

        weights = [counts.map_pairs(gain, np.float32, workers), from_scipy(neither.remainder)]
        terms = [(np.log(alpha / (totals + alpha)) + neither.of_feature, 1), (1, np.log((off + alpha) / (on + alpha)))]
        return LinearScorer(pack_weights(bias, weights, terms + neither.products, workers))

    def _selective_scorer(self, counts: Counts, bias: Array, max_features: int, workers: Workers) -> Scorer:
        """Let each label see only its own best features."""
        kept = most_informative(counts, counts.label_weights, counts.total_weight, max_features, workers)
        (alpha,) = self.smoothing.for_labels(1)
        labels = row_numbers(kept)
        on = counts.label_weights[labels]
        off = counts.weights_without_label()[labels]
        feature = counts.feature_totals[kept.indices]
        cells = kept.values, on - kept.values, feature - kept.values, off - feature + kept.values
        both, label_only, feature_only, neither = np.log(np.maximum(cells, 0) + alpha)
        absent = label_only - neither + np.log((off + 2 * alpha) / (on + 2 * alpha))
        weights = read_only((both + neither - label_only - feature_only).astype(np.float32))
        return LinearScorer(
            pack_weights(bias + np.bincount(labels, absent, len(bias)), [kept._replace(values=weights)], [], workers)
        )


@dataclass(eq=False, repr=False, kw_only=True)
class BernoulliNB(NaiveBayes):
    """Naive Bayes for features that are present or absent. An absent feature is evidence too.

    With c the rows of class k that have feature f, and n all its rows, p = (c + alpha) / (n + 2 alpha), and
    ln P(x, k) = ln P(k) + sum of ln p over the present features + sum of ln(1 - p) over the absent ones.

    Parameters
    ----------
    alpha : float, default 1.0
        The pseudo-count.
    binarize : float or None, default 0.0
        A feature is present when above this. With None, values must lie from 0 to 1, and are taken as they are.
    force_alpha, fit_prior, class_prior, n_jobs, verbose
        As in `MultinomialNB`.

    Examples
    --------
    >>> has_word = [[1, 0, 1], [1, 0, 0], [0, 1, 1], [0, 1, 0]]
    >>> topics = ["bread", "bread", "meat", "meat"]
    >>> BernoulliNB().fit(has_word, topics).predict_proba([[1, 0, 0]]).round(2).tolist()
    [[0.9, 0.1]]
    """

    alpha: float = 1.0
    force_alpha: bool = True
    binarize: float | None = 0.0
    fit_prior: bool = True
    class_prior: ArrayLike | None = None
    n_jobs: int | None = None
    verbose: bool | int = False

    class_log_prior_ = discrete.class_log_prior_
    feature_count_ = discrete.feature_count_

    @fitted_attribute
    def feature_log_prob_(self, summary: TrainingSummary) -> Array:
        """ln P(f is present | k), as a dense (n_classes, n_features) array."""
        alpha = self._likelihood().smoothing.for_classes(1, least=0)
        counts = summary.statistics_as(Counts)
        return log_ratio(to_scipy(counts.pairs).toarray() + alpha, counts.label_weights[:, None] + 2 * alpha)

    def _likelihood(self) -> BernoulliLikelihood:
        return BernoulliLikelihood(Smoothing(self.alpha, self.force_alpha), self.binarize)

    def _priors(self) -> Priors:
        return discrete_priors(self.fit_prior, self.class_prior)
