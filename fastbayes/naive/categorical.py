"""Naive Bayes for features that take one of a few values."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from fastbayes._base.bayes_classifier import fitted_attribute
from fastbayes._base.classifier import Reader
from fastbayes._inputs.categories import read_nominal, with_plan
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dense import Features, check_measurements, refuse_negative
from fastbayes._kernels.inputs.checking import FRACTION, NEGATIVE
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.categorical import CategoryScorer
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.category_counts import CategoryCounts
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes._targets.target import Target
from fastbayes.naive.discrete import DiscreteNB


class CategoricalNB(DiscreteNB):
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

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        min_categories: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.min_categories = min_categories
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fitted_attribute
    def n_categories_(self, summary: Any) -> Array:
        """The number of categories of each feature."""
        return self._widened(summary.statistics).sizes

    @fitted_attribute
    def category_count_(self, summary: Any) -> list[Array]:
        """For each feature, the weighted rows of each class and category."""
        counts = self._widened(summary.statistics)
        return counts.by_feature(counts.counts[:-1])

    @fitted_attribute
    def feature_log_prob_(self, summary: Any) -> list[Array]:
        """For each feature, ln P(category | class), of shape (n_classes, n_categories)."""
        counts = self._widened(summary.statistics)
        return counts.by_feature(counts.log_probabilities(self._smoothing(1, 0)[0]))

    def _check_params(self) -> None:
        check_number("alpha", self.alpha, 0)
        if self.min_categories is not None:
            for least in set(np.ravel(self.min_categories).tolist()):
                check_number("min_categories", least, np.ndim(self.min_categories) == 0, 2**31, whole=True)
        super()._check_params()

    def _check_params_match_data(self, columns: Columns, target: Target) -> None:
        if (shape := np.shape(self.min_categories)) not in ((), (columns.n_features,)):
            raise ValueError(
                f"min_categories must be a number, or one for each of {columns.n_features} features, not {shape}"
            )
        super()._check_params_match_data(columns, target)

    def _reader(self) -> Reader:
        return read_nominal

    def _plan_columns(self, X: Any, found: Columns, weights: Array) -> Columns:
        return with_plan(found, found.with_texts())  # categories that are numbers stay those, as in scikit-learn

    def _encode(self, X: Any, columns: Columns, workers: Workers) -> Features:
        def respond(faults: int) -> None:
            if faults & NEGATIVE:
                cause = "Negative values in data are not category numbers; a missing value is NaN"
                refuse_negative(X, np.arange(columns.n_features), cause)
            if faults & FRACTION:
                warning = "X holds fractions, which are cut to whole category numbers; MixedNB can put them in bins"
                warnings.warn(warning, DataConversionWarning, stacklevel=2)

        return check_measurements(X, workers, respond)

    def _count(self, batch: Batch, workers: Workers) -> CategoryCounts:
        return CategoryCounts.of(batch.X, batch.labels, batch.weights, batch.columns, workers)

    def _widened(self, counts: CategoryCounts) -> CategoryCounts:
        return counts if self.min_categories is None else counts.widened(np.asarray(self.min_categories, np.int64))

    def _class_scorer(self, statistics: CategoryCounts, bias: Array, class_offsets: Array, workers: Workers) -> Scorer:
        return CategoryScorer.of(self._widened(statistics), self._smoothing(1)[0], True, bias, class_offsets)

    def _label_scorer(
        self, statistics: CategoryCounts, bias: Array, max_features: int | None, workers: Workers
    ) -> Scorer:
        return CategoryScorer.of(self._widened(statistics), self._label_smoothing(1)[0], True, bias, None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.categorical = inputs.positive_only = inputs.allow_nan = inputs.sparse = True
        tags.classifier_tags.poor_score = True  # the checks' blobs are not categories
        return tags
