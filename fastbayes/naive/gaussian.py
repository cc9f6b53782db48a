"""Naive Bayes for measurements."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from fastbayes._base.bayes_classifier import fitted_attribute
from fastbayes._inputs.dense import Features, take_columns
from fastbayes._inputs.encoders import Encoder, MeasurementEncoder
from fastbayes._kernels.counting.moments import MEAN, WEIGHT
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.gaussian import GaussianScorer
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.moments import Moments, variances_of
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes.naive.base import NaiveBayes
from fastbayes.naive.likelihood import Likelihood


@dataclass(frozen=True)
class GaussianLikelihood(Likelihood[Moments]):
    """Each feature is normally distributed within each class."""

    var_smoothing: float

    @property
    def encoder(self) -> Encoder:
        return MeasurementEncoder()

    def check_params(self) -> None:
        check_number("var_smoothing", self.var_smoothing, 0, 1e50)

    def count(self, batch: Batch[Features], workers: Workers) -> Moments:
        return Moments.of(batch.X, batch.labels, batch.weights, workers)

    def class_scorer(self, moments: Moments, bias: Array, class_offsets: Array, workers: Workers) -> Scorer:
        return GaussianScorer.of_classes(moments, self.variance_floor(moments), bias, class_offsets)

    def label_scorer(self, moments: Moments, bias: Array, max_features: int | None, workers: Workers) -> Scorer:
        return GaussianScorer.of_labels(moments, self.variance_floor(moments), bias)

    def variance_floor(self, moments: Moments) -> float | Array:
        """Return what is added to every variance. As in scikit-learn, the rows' weights have no part in it."""
        return float(self.var_smoothing * variances_of(moments.unweighted).max())


@dataclass(eq=False, repr=False, kw_only=True)
class GaussianNB(NaiveBayes):
    """Naive Bayes for measurements, with a Gaussian for each class and feature.

    ln P(x, k) = ln P(k) + sum over the features of ln N(x_f; mean_kf, variance_kf).

    A missing value (NaN) is summed out: it is left out of that sum, and of the mean and variance. A sparse matrix stays
    sparse, and its zeros are values like any other.

    Parameters
    ----------
    priors : array of shape (n_classes,) or "uniform", optional
        The default is the class frequencies.
    var_smoothing : float, default 1e-9
        This share of the largest variance among the features is added to every variance. A feature in large units can
        thus blunt the others; `MixedNB` has no such effect.
    n_jobs : int, optional
        Threads. None and -1 mean every core.
    verbose : bool, default False
        Show progress bars.

    Examples
    --------
    >>> X = [[1.0, 2.1], [1.2, 1.8], [0.9, 1.9], [4.1, 5.0], [3.8, 5.3], [4.0, 4.6]]
    >>> y = ["small", "small", "small", "large", "large", "large"]
    >>> GaussianNB().fit(X, y).predict([[1.1, 2.0], [4.0, 5.0]]).tolist()
    ['small', 'large']
    """

    priors: ArrayLike | None = None
    var_smoothing: float = 1e-9
    n_jobs: int | None = None
    verbose: bool | int = False

    @fitted_attribute
    def epsilon_(self, summary: TrainingSummary) -> float | Array:
        """What was added to every variance."""
        return self._likelihood().variance_floor(summary.statistics_as(Moments))

    @fitted_attribute
    def theta_(self, summary: TrainingSummary) -> Array:
        """The means, of shape (n_classes, n_features)."""
        return summary.statistics_as(Moments).means_and_variances()[0]

    @fitted_attribute
    def var_(self, summary: TrainingSummary) -> Array:
        """The maximum-likelihood variances plus `epsilon_`, of shape (n_classes, n_features)."""
        moments = summary.statistics_as(Moments)
        return moments.means_and_variances()[1] + self._likelihood().variance_floor(moments)

    def predict_joint_log_proba(self, X: Any) -> Array:
        """Return ln P(x, class).

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)

        Returns
        -------
        log_probabilities : array of shape (n_rows, n_classes)
        """
        state, parameters, rows, workers = self._prepared(X)
        scores = parameters.scorer.scores(rows, workers)
        moments = state.summary().statistics_as(Moments)
        # The scorer leaves out the constant features, whose term is the same in every class.
        overall = moments.overall
        floor = cast(GaussianLikelihood, state.learner.counting).variance_floor(moments)
        if floor and len(constant := np.flatnonzero(~moments.varies & (overall[WEIGHT] > 0))):
            scorer = GaussianScorer.of(overall[None, MEAN, constant], floor, True, np.zeros(1))
            scores += scorer.scores(take_columns(cast(Features, rows), constant), workers)
        return scores

    def _likelihood(self) -> GaussianLikelihood:
        return GaussianLikelihood(self.var_smoothing)

    def _priors(self) -> Priors:
        return Priors("priors", self.priors)
