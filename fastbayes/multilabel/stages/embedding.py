"""Weigh an embedding's evidence beside that of the words.

The evidence is that of `GaussianBayes(covariance="total")`, estimated from the sample's vectors.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fastbayes._calibration.calibrator import FREE
from fastbayes._calibration.folds import refitting_folds
from fastbayes._calibration.held_out import HeldOut
from fastbayes._calibration.logistic import SETTLED, corrected, fit_correction
from fastbayes._calibration.recipe import Stage, calibrated
from fastbayes._inputs.dense import DenseMatrix
from fastbayes._inputs.encoders import Rows
from fastbayes._inputs.vectors import EmbeddedRows, has_vector, words_of
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.scorer import Evidence, Scorer
from fastbayes._scoring.wrapping import WrappingScorer
from fastbayes._statistics.sample import BottomKSample
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._statistics.total_scatter import TotalScatter
from fastbayes._support.csr import read_only, row_range, take_rows
from fastbayes._support.records import record, require, require_array
from fastbayes._support.threads import Span, Workers

if TYPE_CHECKING:  # a model without an embedding starts faster if it does not load the Gaussian models
    from fastbayes.augmented.scorers.discriminants import DiscriminantScorer

_SHRINKAGE = 0.3
_FEWEST_VECTORS = 3


def _terms(by_words: Array, by_vector: Array, priors: Array) -> list[Array | float]:
    """Both kinds of log-odds hold the prior, which should count only once."""
    by_words, by_vector = by_words.clip(-SETTLED, SETTLED), by_vector.clip(-SETTLED, SETTLED)
    return [1.0, by_words, by_vector, np.maximum(by_words, by_vector), priors]


@record("EmbeddingScorer")
class EmbeddingScorer(WrappingScorer):
    """Mixes the log-odds of `base` with those of each row's vector. A row without a vector keeps the first."""

    base: Scorer
    of_vectors: Scorer
    priors: Array
    coefficients: Array
    class_offsets: None = None

    @property
    def n_dimensions(self) -> int:
        return self.of_vectors.shape[1]

    def scores_per_block(self) -> int:
        return self.of_vectors.scores_per_block()

    def fill_scores(self, rows: Rows, start: int, out: Array) -> None:
        self.base.fill_scores(words_of(rows), start, out)
        if isinstance(rows, EmbeddedRows):
            vectors = rows.vectors[start : start + len(out)]
            given = np.flatnonzero(has_vector(vectors))
            by_words = out[given]
            by_vector = self.of_vectors.scores(DenseMatrix(vectors[given]), Workers(1))
            out[given] = corrected(by_words, _terms(by_words, by_vector, self.priors), self.coefficients)

    def split_rows(self, rows: Rows, per_label: float) -> list[Span]:
        return self.of_vectors.split_rows(DenseMatrix(np.empty((rows.n_rows, 0))), per_label + 10)

    def contributions(self, rows: Rows, columns: Array, workers: Workers) -> Array:
        words = words_of(rows)
        is_embedded = has_vector(rows.vectors) if isinstance(rows, EmbeddedRows) else np.zeros(rows.n_rows)
        slopes = 1 + self._mean_slopes[0] * is_embedded
        return self.base.contributions(words, columns, workers) * np.repeat(slopes, np.diff(words.indptr))

    def other_evidence(self, rows: Rows, columns: Array, workers: Workers) -> list[Evidence]:
        """A vector contributes as far as its log-odds differ from the prior ones."""
        if not isinstance(rows, EmbeddedRows):
            return []
        given = np.flatnonzero(has_vector(rows.vectors))
        by_vector = self.of_vectors.scores_in(DenseMatrix(rows.vectors[given]), columns[given], workers)
        return [
            Evidence(given, self._mean_slopes[1] * (by_vector.clip(-SETTLED, SETTLED) - self.priors[columns[given]]))
        ]

    @property
    def _mean_slopes(self) -> Array:
        """Of the words' log-odds and the vector's, if each is the larger half the time."""
        return self.coefficients[1:3] + self.coefficients[3] / 2

    def check(self) -> None:
        from fastbayes.augmented.scorers.discriminants import DiscriminantScorer

        require(isinstance(self.base, Scorer) and self.base.class_offsets is self.class_offsets is None, "first stage")
        require(isinstance(getattr(self.of_vectors, "evidence", None), DiscriminantScorer), "discriminants")
        require(self.of_vectors.shape[0] == self.shape[0] and self.n_dimensions > 0, "number of discriminants")
        require_array(self.priors, np.float64, self.shape[:1], "priors")
        require_array(self.coefficients, np.float64, (len(_terms(*np.zeros((3, 1)))),), "coefficients")


@dataclass(frozen=True)
class EmbeddingStage(Stage):
    """Learns from a sample that has vectors."""

    summary: TrainingSummary
    workers: Workers

    def nominees(self, held_out: BottomKSample, k: int, workers: Workers) -> list[Array]:
        assert held_out.vectors is not None
        return [self._discriminants.select(DenseMatrix(np.nan_to_num(held_out.vectors)), workers, k=k).positions]

    def applied(self, base: Scorer, held_out: HeldOut, workers: Workers) -> tuple[Scorer, HeldOut]:
        sample, pairs, log_odds = held_out
        assert sample.vectors is not None
        vectors = np.nan_to_num(sample.vectors)
        by_fold = [
            self._fitted(weights).scores_at(
                DenseMatrix(vectors[fold]), row_range(pairs.outcomes, fold.start, fold.stop), workers
            )
            for fold, weights in refitting_folds(sample, self._sample)
        ]
        # The calibrator of the vectors learns only from the rows that have one.
        is_given = has_vector(sample.vectors)[pairs.rows]
        given = HeldOut(sample, replace(pairs, weights=pairs.weights * is_given), np.concatenate(by_fold))
        of_vectors, by_vector = calibrated(self._discriminants, given, self.summary, FREE, workers)
        priors = self.summary.known_totals().smoothed_log_odds()
        terms = np.array(np.broadcast_arrays(*_terms(log_odds, by_vector.scores, priors[pairs.labels]))) * is_given
        coefficients = fit_correction(terms, log_odds, pairs.outcomes.values, pairs.weights, workers)
        scorer = EmbeddingScorer(base, of_vectors, priors, coefficients)
        return scorer, held_out._replace(scores=corrected(log_odds, terms, coefficients))

    @property
    def _sample(self) -> BottomKSample:
        assert self.summary.sample is not None
        return self.summary.sample

    @cached_property
    def _discriminants(self) -> "DiscriminantScorer":
        return self._fitted(self._sample.weights)

    def _fitted(self, weights: Array) -> "DiscriminantScorer":
        """Estimate from the sample's rows at these weights."""
        from fastbayes.augmented.scorers.discriminants import DiscriminantScorer
        from fastbayes.augmented.total_covariance import TotalCovarianceLikelihood

        vectors, labels = self._sample.vectors, self._sample.labels
        assert vectors is not None
        rows = np.flatnonzero(weights * has_vector(vectors))
        if len(rows) < _FEWEST_VECTORS:
            shape = vectors.shape[1], labels.n_columns
            return DiscriminantScorer(np.zeros(shape), np.zeros(shape[0]), np.zeros(shape[1]))
        some = DenseMatrix(vectors[rows]), take_rows(labels, rows), read_only(weights[rows])
        likelihood = TotalCovarianceLikelihood(shrinkage=_SHRINKAGE)
        return likelihood.evidence_scorer(TotalScatter.of(*some, self.workers), None, self.workers)
