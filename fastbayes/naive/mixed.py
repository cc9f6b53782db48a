"""Naive Bayes for tables, with a likelihood for each column."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastbayes._base.bayes_classifier import fitted_attribute
from fastbayes._base.classifier import Reader
from fastbayes._inputs.bins import check_n_bins
from fastbayes._inputs.categories import dense_copy, read_nominal
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dense import (
    Features,
    as_counts,
    as_csr,
    as_matrix,
    check_measurements,
    refuse_negative,
    take_columns,
)
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.categorical import CategoryScorer
from fastbayes._scoring.gaussian import VARIANCE_FLOOR, GaussianScorer
from fastbayes._scoring.scorer import Scorer
from fastbayes._scoring.sums import SumScorer
from fastbayes._statistics.base import totals_of
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.category_counts import CategoryCounts
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.moments import Moments, variances_of
from fastbayes._statistics.priors import Priors
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes._targets.target import Target
from fastbayes.naive.base import NaiveBayes
from fastbayes.naive.discrete import LEAST_ALPHA
from fastbayes.naive.gaussian_mixture import fit_mixtures
from fastbayes.naive.mixed_columns import (
    check_likelihoods,
    check_two_valued,
    likelihood_of_each,
    names_given,
    parts_of,
    planned_columns,
)
from fastbayes.naive.mixed_parts import MixedStatistics
from fastbayes.naive.multinomial import MultinomialNB


class MixedNB(NaiveBayes):
    """Naive Bayes for a pandas or polars dataframe as it is, or an array, with a likelihood for each column.

    ln P(x, k) = ln P(k) + sum over the columns of ln P(x_f | k). A missing value, and a category that was never seen,
    is summed out. The units of a column do not matter.

    Parameters
    ----------
    likelihoods : str or {column: str}, optional
        One name for all columns, or for some of them by name or position. By default numbers are "gaussian" and the
        rest "categorical".

        - "categorical": the smoothed share of each value that was seen.
        - "bernoulli": the same for "above 0" and "not above 0", or for a column of two texts.
        - "multinomial": all such columns together are the counts of one multinomial.
        - "gaussian": 1e-9 times the column's overall variance is added to each class's.
        - "mixture": `n_components` Gaussians for each class.
        - "histogram": the smoothed share of each of `n_bins` bins, which hold about equally many rows. A
          column of texts is "categorical" instead.

        With the last two there is no `partial_fit` or `merge`.
    alpha : float, default 1.0
        The pseudo-count of a value, a count or a bin.
    n_bins : "auto" or int, default "auto"
        "auto" is the cube root of the rows, from 2 to 32.
    n_components : int, default 2
    priors : "uniform" or array of shape (n_classes,), optional
        The default is the class frequencies.
    n_jobs : int, optional
        Threads. None and -1 mean every core.
    verbose : bool, default False
        Show progress bars.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"weight": [150.5, 170.2, 8.1, 6.4], "colour": ["red", "green", "red", "red"]})
    >>> model = MixedNB().fit(X, ["apple", "apple", "cherry", "cherry"])
    >>> model.likelihoods_
    {'weight': 'gaussian', 'colour': 'categorical'}
    >>> model.predict(pd.DataFrame({"weight": [7.0], "colour": ["red"]})).tolist()
    ['cherry']
    """

    def __init__(
        self,
        *,
        likelihoods: Any = None,
        alpha: float = 1.0,
        n_bins: int | str = "auto",
        n_components: int = 2,
        priors: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.likelihoods = likelihoods
        self.alpha = alpha
        self.n_bins = n_bins
        self.n_components = n_components
        self.priors = priors
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fitted_attribute
    def likelihoods_(self, summary: Any) -> dict[Any, str]:
        """The likelihood of each column, by name if X had names, else by position."""
        columns = summary.columns
        return dict(zip(columns.keys(), likelihood_of_each(self.likelihoods, columns).tolist(), strict=True))

    def _check_params(self) -> None:
        check_likelihoods(self.likelihoods)
        check_number("alpha", self.alpha, 0)
        check_n_bins(self.n_bins)
        check_number("n_components", self.n_components, 1, 1000, whole=True)
        given = names_given(self.likelihoods)
        if self.n_bins != "auto" and "histogram" not in given:
            raise ValueError("n_bins would do nothing: no column has the likelihood 'histogram'")
        if self.n_components > 2 and "mixture" not in given:  # 1 is what a Gaussian has
            raise ValueError("n_components would do nothing: no column has the likelihood 'mixture'")
        self._priors().check()

    def _check_params_match_data(self, columns: Columns, target: Target) -> None:
        check_two_valued(self.likelihoods, columns)
        if self.alpha != 1 and parts_of(self.likelihoods, columns).keys() <= {"gaussian", "mixture"}:
            raise ValueError("alpha would do nothing: every column is a Gaussian or a mixture")
        super()._check_params_match_data(columns, target)

    def _why_not_additive(self) -> str | None:
        learned = names_given(self.likelihoods) & {"histogram", "mixture"}
        return f"the likelihood {min(learned)!r} is learned from all rows together" if learned else None

    def _is_fused(self, max_features: int | None) -> bool:
        if max_features is not None and isinstance(self.likelihoods, Mapping):
            raise ValueError("max_features could drop the columns that likelihoods names: give one name for all")
        return max_features is None and "mixture" not in names_given(self.likelihoods)

    def _counting_params(self) -> dict[str, Any]:
        return {"likelihoods": self.likelihoods}

    def _priors(self) -> Priors:
        return Priors("priors", self.priors)

    def _reader(self) -> Reader:
        return read_nominal

    def _plan_columns(self, X: Any, found: Columns, weights: Array) -> Columns:
        return planned_columns(self.likelihoods, self.n_bins, X, found, weights)

    def _encode(self, X: Any, columns: Columns, workers: Workers) -> Features:
        rows = check_measurements(X, workers)
        if "multinomial" in names_given(self.likelihoods):
            counts = parts_of(self.likelihoods, columns)["multinomial"]
            if (as_csr(take_columns(rows, counts)).values < 0).any():
                refuse_negative(X, counts, "Negative values in data are not counts, which 'multinomial' needs")
        return rows

    def _count(self, batch: Batch, workers: Workers) -> MixedStatistics:
        features = parts_of(self.likelihoods, batch.columns)
        parts = tuple(self._count_part(name, own, batch, workers) for name, own in features.items())
        totals = totals_of(batch.labels, batch.weights)
        return MixedStatistics(*totals, tuple(features), tuple(features.values()), parts)

    def _count_part(self, likelihood: str, features: Array, batch: Batch, workers: Workers) -> Any:
        X = take_columns(batch.X, features)
        labels = batch.labels
        weights = batch.weights
        names = batch.columns.names
        match likelihood:
            case "gaussian":
                return Moments.of(X, labels, weights, workers)
            case "multinomial":
                return Counts.of(as_counts(X), labels, weights, workers)
            case "mixture":
                return fit_mixtures(dense_copy(as_matrix(X)), labels, weights, self.n_components, workers)
        own = Columns(len(features), features.astype(object) if names is None else names[features])
        return CategoryCounts.of(X, labels, weights, own, workers)

    def _class_scorer(
        self, statistics: MixedStatistics, bias: Array, class_offsets: Array | None, workers: Workers
    ) -> Scorer:
        parts = zip(statistics.likelihoods, statistics.parts, strict=True)
        scorers = tuple(
            self._part_scorer(name, part, np.zeros_like(bias), class_offsets, workers) for name, part in parts
        )
        return SumScorer(bias, scorers, statistics.features, (1.0,) * len(scorers), statistics.shape[1], class_offsets)

    def _label_scorer(self, statistics: Any, bias: Array, max_features: int | None, workers: Workers) -> Scorer:
        if self.alpha == 0:
            raise ValueError("alpha must be above 0 for a multi-label target: unseen values would give 0 against 0")
        return self._class_scorer(statistics, bias, None, workers)

    def _part_scorer(
        self, likelihood: str, part: Any, zeros: Array, class_offsets: Array | None, workers: Workers
    ) -> Scorer:
        """Score classes or, without `class_offsets`, labels."""
        alpha = max(self.alpha, LEAST_ALPHA)
        match likelihood:
            case "gaussian":
                floor = VARIANCE_FLOOR * variances_of(part.overall)
                if class_offsets is None:
                    return GaussianScorer.of_labels(part, floor, zeros)
                return GaussianScorer.of_classes(part, floor, zeros, class_offsets)
            case "multinomial":
                if class_offsets is None:
                    return MultinomialNB(alpha=alpha)._label_scorer(part, zeros, None, workers)
                return MultinomialNB(alpha=alpha)._class_scorer(part, zeros, class_offsets, workers)
            case "mixture":
                return replace(part, class_offsets=class_offsets)
            case "bernoulli":
                return CategoryScorer.of(part.widened(2), alpha, True, zeros, class_offsets)
        return CategoryScorer.of(part, alpha, part.are_seen, zeros, class_offsets)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
