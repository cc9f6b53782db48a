"""The likelihoods that `MixedNB` gives to its columns. Its own encoder has already encoded their rows."""

from dataclasses import dataclass, replace

from fastbayes._inputs.categories import dense_copy
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dense import as_counts, as_matrix, take_columns
from fastbayes._inputs.encoders import Encoder, MeasurementEncoder
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.mixture import MixtureScorer
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.category_counts import CategoryCounts
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.moments import VARIANCE_FLOOR, Moments, variances_of
from fastbayes._support.threads import Workers
from fastbayes.naive.categorical import CategoricalLikelihood
from fastbayes.naive.discrete import Smoothing
from fastbayes.naive.gaussian import GaussianLikelihood
from fastbayes.naive.gaussian_mixture import fit_mixtures
from fastbayes.naive.likelihood import Likelihood
from fastbayes.naive.multinomial import MultinomialLikelihood


def column_likelihood(name: str, alpha: float, n_components: int) -> Likelihood:
    match name:
        case "gaussian":
            return _GaussianColumns(VARIANCE_FLOOR)
        case "multinomial":
            return _CountColumns(Smoothing(alpha))
        case "mixture":
            return _MixtureColumns(n_components)
        case "bernoulli":
            return CategoricalLikelihood(Smoothing(alpha), min_categories=2)
    return _CategoryColumns(Smoothing(alpha), min_categories=None)


def with_columns(batch: Batch, features: Array) -> Batch:
    """Return the batch with only these features, which keep their names or positions for error messages."""
    names = batch.columns.names
    columns = Columns(len(features), features.astype(object) if names is None else names[features])
    return batch._replace(X=take_columns(batch.X, features), columns=columns)


class _GaussianColumns(GaussianLikelihood):
    """Each column's floor follows its own variance, so that its units do not matter."""

    def variance_floor(self, moments: Moments) -> Array:
        return self.var_smoothing * variances_of(moments.overall)


class _CountColumns(MultinomialLikelihood):
    """The counts come as measurements, which may be dense or missing."""

    def count(self, batch: Batch, workers: Workers) -> Counts:
        return super().count(batch._replace(X=as_counts(batch.X)), workers)


class _CategoryColumns(CategoricalLikelihood):
    """Only the categories that were seen are smoothed. Any other is summed out."""

    def known_categories(self, counts: CategoryCounts) -> Array:
        return counts.are_seen


@dataclass(frozen=True)
class _MixtureColumns(Likelihood):
    """EM needs the rows themselves, so the mixtures are fitted in the count step and stand for the statistics."""

    n_components: int

    @property
    def encoder(self) -> Encoder:
        return MeasurementEncoder()

    def count(self, batch: Batch, workers: Workers) -> MixtureScorer:
        return fit_mixtures(dense_copy(as_matrix(batch.X)), batch.labels, batch.weights, self.n_components, workers)

    def class_scorer(self, mixtures: MixtureScorer, bias: Array, class_offsets: Array, workers: Workers) -> Scorer:
        return replace(mixtures, class_offsets=class_offsets)

    def label_scorer(self, mixtures: MixtureScorer, bias: Array, max_features: int | None, workers: Workers) -> Scorer:
        raise NotImplementedError  # `MixedLikelihood.can_fuse` is false for mixtures
