"""Count and estimate the Gaussians of `GaussianBayes`."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fastbayes._base.learner import GenerativeLearner
from fastbayes._inputs.dense import Features
from fastbayes._inputs.encoders import Encoder, MeasurementEncoder
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._scoring.gaussian import GaussianScorer
from fastbayes._statistics.base import SufficientStatistics
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counting import Counting
from fastbayes._statistics.moments import VARIANCE_FLOOR, Moments, variances_of
from fastbayes._statistics.scatter import Scatter
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._statistics.total_scatter import TotalScatter
from fastbayes._support.params import check_choice, check_number
from fastbayes._support.threads import Workers
from fastbayes.augmented.scorers.quadratic import QuadraticScorer
from fastbayes.augmented.total_covariance import TotalCovarianceLikelihood

_COVARIANCES = ("full", "shared", "diagonal", "shared_diagonal", "shared_spherical", "total")


@dataclass(frozen=True)
class GaussianCounting(Counting[SufficientStatistics]):
    """Counts each class's means, and its variances or products of deviations."""

    covariance: str  # "diagonal", "full" or "shared"

    @property
    def encoder(self) -> Encoder:
        return MeasurementEncoder()

    def count(self, batch: Batch[Features], workers: Workers) -> SufficientStatistics:
        if self.covariance == "diagonal":
            return Moments.of(batch.X, batch.labels, batch.weights, workers)
        return Scatter.of(batch.X, batch.labels, batch.weights, workers, pooled=self.covariance == "shared")

    def counting_params(self) -> dict[str, object]:
        return {"covariance": self.covariance}


@dataclass(frozen=True)
class GaussianLearner(GenerativeLearner):
    """Estimates a mean for each class, and covariances of one kind."""

    covariance: str
    shrinkage: float

    @property
    def is_shared(self) -> bool:
        return self.covariance not in ("full", "diagonal")

    @property
    def is_diagonal(self) -> bool:
        return self.covariance not in ("full", "shared", "total")

    @property
    def counting(self) -> Counting:
        return self.likelihood() or GaussianCounting("diagonal" if self.is_diagonal else self.covariance)

    def likelihood(self) -> TotalCovarianceLikelihood | None:
        """Only the total covariance can be fused: any other depends on which rows have a label."""
        return TotalCovarianceLikelihood(self.shrinkage) if self.covariance == "total" else None

    def check(self) -> None:
        check_choice("covariance", self.covariance, _COVARIANCES)
        check_number("shrinkage", self.shrinkage, 0, 1)
        if self.shrinkage and self.is_shared and self.is_diagonal:
            raise ValueError(f"shrinkage would do nothing: covariance={self.covariance!r} is shrunk all the way")
        self.priors.check()

    def covariances(self, summary: TrainingSummary) -> Array:
        """Return (classes or 1, features, features), or for a diagonal one (classes or 1, features)."""
        likelihood = self.likelihood()
        if likelihood:
            return likelihood.covariance(summary.statistics_as(TotalScatter))[None]
        moments = moments_of(summary)
        shared = moments.variances_within_labels()
        floor = VARIANCE_FLOOR * variances_of(moments.overall)
        own = shared[None] if self.is_shared else moments.means_and_variances()[1]
        variances = (1 - self.shrinkage) * own + self.shrinkage * shared + floor
        if self.covariance == "shared_spherical":
            variances[:] = variances.sum() / max(np.count_nonzero(moments.varies), 1)
        if not isinstance(summary.statistics, Scatter):
            return variances
        covariances = (1 - self.shrinkage) * summary.statistics.cross_covariances()
        np.einsum("kii->ki", covariances)[:] = variances
        return covariances

    def estimate(self, summary: TrainingSummary, workers: Workers) -> FittedParameters:
        moments = moments_of(summary)
        moments.require_weight()
        gaussians = moments.means_and_variances()[0], self.covariances(summary), moments.varies
        scorer = GaussianScorer if self.is_diagonal else QuadraticScorer
        with workers.limiting_blas():
            return FittedParameters(scorer.of(*gaussians, self.log_priors(summary), summary.target.class_offsets))

    def linear_weights(self, summary: TrainingSummary) -> Array:
        if not self.is_shared:
            raise AttributeError(f"coef_ and intercept_ need a shared covariance; {self.covariance!r} is quadratic")
        moments = moments_of(summary)
        covariance = self.covariances(summary)[0]
        used = moments.varies
        weights = np.zeros(moments.shape)
        means = moments.means_and_variances()[0][:, used]
        if self.is_diagonal:
            weights[:, used] = means / covariance[used]
        elif used.any():
            weights[:, used] = cho_solve(cho_factor(covariance[np.ix_(used, used)]), means.T).T
        return weights


def moments_of(summary: TrainingSummary) -> Moments:
    statistics = summary.statistics
    return statistics.moments if isinstance(statistics, Scatter | TotalScatter) else summary.statistics_as(Moments)
