"""Naive Bayes for features that take one of a few values."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastbayes._base.bayes_classifier import fitted_attribute
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dense import Features
from fastbayes._inputs.encoders import CategoryEncoder, Encoder
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.categorical import CategoryScorer
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.category_counts import CategoryCounts
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes.naive import discrete
from fastbayes.naive.base import NaiveBayes
from fastbayes.naive.discrete import Smoothing, discrete_priors
from fastbayes.naive.likelihood import Likelihood


@dataclass(frozen=True)
class CategoricalLikelihood(Likelihood[CategoryCounts]):
    """Each feature has a distribution over its categories within each class."""

    smoothing: Smoothing
    min_categories: ArrayLike | None

    @property
    def encoder(self) -> Encoder:
        return CategoryEncoder()

    def check_params(self) -> None:
        self.smoothing.check()
        if self.min_categories is not None:
            for least in set(np.ravel(self.min_categories).tolist()):
                check_number("min_categories", least, np.ndim(self.min_categories) == 0, 2**31, whole=True)

    def check_columns(self, columns: Columns) -> None:
        shape = () if self.min_categories is None else np.shape(self.min_categories)
        if shape not in ((), (columns.n_features,)):
            raise ValueError(
                f"min_categories must be a number, or one for each of {columns.n_features} features, not {shape}"
            )

    def count(self, batch: Batch[Features], workers: Workers) -> CategoryCounts:
        return CategoryCounts.of(batch.X, batch.labels, batch.weights, batch.columns, workers)

    def class_scorer(self, counts: CategoryCounts, bias: Array, class_offsets: Array, workers: Workers) -> Scorer:
        return CategoryScorer.of(
            self.widened(counts), self.smoothing.for_classes(1)[0], self.known_categories(counts), bias, class_offsets
        )

    def label_scorer(self, counts: CategoryCounts, bias: Array, max_features: int | None, workers: Workers) -> Scorer:
        return CategoryScorer.of(
            self.widened(counts), self.smoothing.for_labels(1)[0], self.known_categories(counts), bias, None
        )

    def widened(self, counts: CategoryCounts) -> CategoryCounts:
        return counts if self.min_categories is None else counts.widened(np.asarray(self.min_categories, np.int64))

    def known_categories(self, counts: CategoryCounts) -> Array | bool:
        """Return which categories have a probability. As in scikit-learn, all do, up to the largest."""
        return True


@dataclass(eq=False, repr=False, kw_only=True)
class CategoricalNB(NaiveBayes):
    """Naive Bayes for features whose values are category numbers 0, 1, 2, ..., or texts.

    With c the rows of class k in which feature f has a value, n those in which it has any, and m its number of
    categories, P(value | k) = (c + alpha) / (n + alpha m), and ln P(x, k) = ln P(k) + sum of ln P(x_f | k).

    A missing value (NaN), and one beyond `n_categories_`, is summed out: it is left out of that sum. A column of texts
    is numbered in sorted order.

    Parameters
    ----------
    alpha : float, default 1.0
        The pseudo-count.
    min_categories : int or array of shape (n_features,), optional
        Each feature has at least so many categories; by default, up to the largest that was seen.
    force_alpha, fit_prior, class_prior, n_jobs, verbose
        As in `MultinomialNB`.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"sky": ["sun", "sun", "rain", "rain"], "wind": ["calm", "gale", "calm", "gale"]})
    >>> model = CategoricalNB().fit(X, ["walk", "walk", "stay", "stay"])
    >>> model.predict(pd.DataFrame({"sky": ["rain"], "wind": ["calm"]})).tolist()
    ['stay']
    """

    alpha: float = 1.0
    force_alpha: bool = True
    fit_prior: bool = True
    class_prior: ArrayLike | None = None
    min_categories: ArrayLike | None = None
    n_jobs: int | None = None
    verbose: bool | int = False

    class_log_prior_ = discrete.class_log_prior_

    @fitted_attribute
    def n_categories_(self, summary: TrainingSummary) -> Array:
        """The number of categories of each feature."""
        return self._likelihood().widened(summary.statistics_as(CategoryCounts)).sizes

    @fitted_attribute
    def category_count_(self, summary: TrainingSummary) -> list[Array]:
        """For each feature, the weighted rows of each class and category."""
        counts = self._likelihood().widened(summary.statistics_as(CategoryCounts))
        return counts.by_feature(counts.counts[:-1])

    @fitted_attribute
    def feature_log_prob_(self, summary: TrainingSummary) -> list[Array]:
        """For each feature, ln P(category | class), of shape (n_classes, n_categories)."""
        counts = self._likelihood().widened(summary.statistics_as(CategoryCounts))
        return counts.by_feature(counts.log_probabilities(self._likelihood().smoothing.for_classes(1, least=0)[0]))

    def _likelihood(self) -> CategoricalLikelihood:
        return CategoricalLikelihood(Smoothing(self.alpha, self.force_alpha), self.min_categories)

    def _priors(self) -> Priors:
        return discrete_priors(self.fit_prior, self.class_prior)
