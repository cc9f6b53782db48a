"""Linear discriminants that share the covariance of all rows, so that one factorisation serves every label."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fastbayes._inputs.dense import Features
from fastbayes._inputs.encoders import Encoder, VectorEncoder
from fastbayes._kernels.counting.moments import MEAN, WEIGHT
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.moments import VARIANCE_FLOOR
from fastbayes._statistics.total_scatter import TotalScatter
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes.augmented.scorers.discriminants import DiscriminantScorer
from fastbayes.augmented.scorers.quadratic import QuadraticScorer
from fastbayes.naive.likelihood import Likelihood


@dataclass(frozen=True)
class TotalCovarianceLikelihood(Likelihood[TotalScatter]):
    """Each class, each label and each label's absence is a Gaussian with a mean of its own, and one covariance S."""

    shrinkage: float

    is_calibrated_by_default = True

    @property
    def encoder(self) -> Encoder:
        return VectorEncoder()

    def count(self, batch: Batch[Features], workers: Workers) -> TotalScatter:
        return TotalScatter.of(batch.X, batch.labels, batch.weights, workers)

    def check_params(self) -> None:
        check_number("shrinkage", self.shrinkage, 0, 1)

    def counting_params(self) -> dict[str, object]:
        return {"covariance": "total"}

    def covariance(self, scatter: TotalScatter) -> Array:
        moments = scatter.overall.moments
        n_rows, n_features = int(moments.unweighted[WEIGHT].max()), np.count_nonzero(moments.varies)
        if not self.shrinkage and 0 < n_rows <= n_features:
            cause = f"{n_rows:,} rows are too few for the covariance of {n_features:,} features"
            raise ValueError(f"{cause}: give a shrinkage above 0, such as 0.2")
        (covariance,) = scatter.overall.cross_covariances()
        variances = np.diag(covariance) * (1 + VARIANCE_FLOOR)
        covariance *= 1 - self.shrinkage
        np.fill_diagonal(covariance, variances)
        return covariance

    def class_scorer(self, scatter: TotalScatter, bias: Array, class_offsets: Array, workers: Workers) -> Scorer:
        means = scatter.moments.by_label[:, MEAN]
        with workers.limiting_blas():
            return QuadraticScorer.of(
                means, self.covariance(scatter)[None], scatter.overall.moments.varies, bias, class_offsets
            )

    def label_scorer(self, scatter: TotalScatter, bias: Array, max_features: int | None, workers: Workers) -> Scorer:
        """Score d' inverse(S) (x - m), where d is the difference of the two means and m their midpoint."""
        gaps, scorer = self._projections(scatter, workers)
        midpoints = scatter.moments.by_label[:, MEAN] - gaps / 2 - scorer.centre
        return replace(scorer, bias=bias - np.einsum("lf,fl->l", midpoints, scorer.weights))

    def evidence_scorer(self, scatter: TotalScatter, max_features: int | None, workers: Workers) -> DiscriminantScorer:
        """Score each row's projection on d, in standard deviations, so that all labels have one scale."""
        gaps, scorer = self._projections(scatter, workers)
        deviations = np.sqrt(np.maximum(np.einsum("lf,fl->l", gaps, scorer.weights), 0))
        return replace(scorer, weights=scorer.weights / np.where(deviations > 0, deviations, np.inf))

    def _projections(self, scatter: TotalScatter, workers: Workers) -> tuple[Array, DiscriminantScorer]:
        """Return each label's d, and the scorer of d' inverse(S) (x - the mean of all rows)."""
        moments = scatter.moments
        centre = moments.overall[MEAN]
        without = moments.weights_without_label()
        is_known = (moments.label_weights > 0) & (without > 0)
        ratios = np.divide(moments.total_weight, without, np.zeros(len(without)), where=is_known)
        gaps = (moments.by_label[:, MEAN] - centre) * ratios[:, None]
        used = scatter.overall.moments.varies
        weights = np.zeros(scatter.shape[::-1])
        if used.any():
            with workers.limiting_blas():
                weights[used] = cho_solve(cho_factor(self.covariance(scatter)[np.ix_(used, used)]), gaps.T[used])
        return gaps, DiscriminantScorer(weights, centre, np.zeros(len(gaps)))
