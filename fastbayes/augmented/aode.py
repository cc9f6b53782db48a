"""Averaged one-dependence estimators."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._scoring.packed_weights import aligned_zeros, padded_width
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.stored_names import from_stored
from fastbayes._support.threads import Workers
from fastbayes.augmented.category_pairs import PairCounts
from fastbayes.augmented.discrete import DiscreteBayes, DiscreteLearner
from fastbayes.augmented.scorers.aode import AODEScorer


@dataclass(frozen=True)
class AveragingLearner(DiscreteLearner):
    """Estimates a table for each feature as the parent of all others."""

    def estimate(self, summary: TrainingSummary, workers: Workers) -> FittedParameters:
        pairs = summary.statistics_as(PairCounts)
        pairs.require_weight()
        codebook, counts = pairs.of_seen()
        alpha = self.smoothing
        n_classes = summary.target.n_labels

        def smoothed_logs(counts: Array) -> Array:
            totals = np.add.reduceat(counts, codebook.cells[:-1], axis=-1) + alpha * codebook.sizes
            return np.log(counts + alpha) - np.repeat(np.log(totals), codebook.sizes, axis=-1)

        table = aligned_zeros((*counts.shape[1:], padded_width(n_classes, counts.dtype)), np.float64)
        for k, of_class in enumerate(counts):
            table[:, :, k] = smoothed_logs(of_class)
            np.fill_diagonal(table[:, :, k], smoothed_logs(np.diag(of_class)))
        return FittedParameters(AODEScorer(codebook, self.log_priors(summary), summary.target.class_offsets, table))


@dataclass(eq=False, repr=False, kw_only=True)
class AODE(DiscreteBayes):
    """Averages the models in which one feature is a parent of all others (Webb, Boughton and Wang, 2005).

    P(x, k) = P(k) times the mean over the features i of P(x_i | k) times the product of P(x_j | x_i, k). It learns no
    structure. A missing or unseen value is neither parent nor child.

    Parameters
    ----------
    alpha, n_bins, priors, n_jobs, verbose
        As in `TAN`, which also says how X is read.

    Examples
    --------
    The class says whether two switches differ, which neither shows alone.

    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]] * 10
    >>> y = ["same", "differ", "differ", "same"] * 10
    >>> AODE().fit(X, y).predict([[0, 1], [1, 1]]).tolist()
    ['differ', 'same']
    """

    alpha: float = 1.0
    n_bins: int | str = "auto"
    priors: ArrayLike | None = None
    n_jobs: int | None = None
    verbose: bool | int = False

    def _learner(self) -> AveragingLearner:
        return AveragingLearner(*self._shared_fields())


def AveragedScorer(**fields: object) -> object:
    """The pickles of release 1 rebuild their scorer by this name."""
    return from_stored("AveragedScorer", fields, 1)
