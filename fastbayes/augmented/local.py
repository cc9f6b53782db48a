"""Naive Bayes whose estimates are made only around the query."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags

from fastbayes._base.bayes_classifier import GenerativeClassifier
from fastbayes._base.classifier import Classifier
from fastbayes._base.clones import check_classifier, fitted_clone, with_tags_of
from fastbayes._base.learner import Learner
from fastbayes._base.settings import base_of
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dense import DenseMatrix, as_matrix, check_measurements, finish_checks
from fastbayes._inputs.encoders import Encoder, MeasurementEncoder
from fastbayes._inputs.raw import RawInput
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.base import LabelTotals
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counting import NoCounting
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import from_scipy
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes._support.types import Matrix
from fastbayes._targets.target import Target
from fastbayes.augmented.scorers.local import LocalScorer
from fastbayes.naive.gaussian import GaussianNB


@dataclass(frozen=True)
class LocalLearner(Learner):
    """Keeps the rows, and leaves all estimating to the queries."""

    estimator: BaseEstimator
    n_neighbors: int

    target_type = "single"

    @property
    def counting(self) -> NoCounting:
        return NoCounting("it keeps rows and no sums", _NeighbourEncoder(self.estimator))

    def check(self) -> None:
        check_classifier(self.estimator, "predict_proba", refitted=True)
        check_number("n_neighbors", self.n_neighbors, 1, whole=True)

    def fit(self, batch: Batch[RawInput], summary: TrainingSummary | None, workers: Workers) -> FittedParameters:
        batch.totals().require_weight()
        kept = np.flatnonzero(batch.weights)
        (classes,) = batch.target.classes
        X = batch.X.X[kept]
        positions = batch.labels.indices[kept]
        weights = batch.weights[kept]
        if isinstance(self.estimator, Classifier):  # settings that do not fit the data fail now, not at the first query
            fitted_clone(self.estimator, RawInput(X, workers), classes[positions], weights, classes)
        rows = X.astype(np.float64, copy=False) if isinstance(X, np.ndarray) else from_scipy(X)
        n_neighbors = min(int(self.n_neighbors), len(kept))
        scorer = LocalScorer(
            clone(self.estimator), rows, positions, weights, classes, n_neighbors, batch.target.class_offsets
        )
        return FittedParameters(scorer)

    def learned_priors(self, totals: LabelTotals | None, target: Target, scorer: Scorer) -> Array:
        assert isinstance(scorer, LocalScorer)
        totals = LabelTotals(np.bincount(scorer.positions, scorer.weights, target.n_labels), scorer.weights.sum())
        is_generative = isinstance(self.estimator, GenerativeClassifier)
        return (self.estimator._learner().priors if is_generative else Priors("", None)).of_classes(totals, target)


@dataclass(eq=False, repr=False)
class LocalNB(Classifier):
    """Fits a classifier to the training rows nearest to each query, and asks it.

    Features that depend on each other over the whole space, as in XOR, may be nearly independent in a small part of it.

    Nearness is Euclidean, so features in unlike units should be scaled first. For the search alone, a missing value
    stands at its feature's mean. The model holds all its training rows.

    Parameters
    ----------
    estimator : classifier, optional
        The default is `GaussianNB()`, for which all queries are estimated together. Any other is fitted once for each
        query, which takes about a millisecond.
    n_neighbors : int, default 50
        With fewer training rows than this, all are used.
    n_jobs : int, optional
        Threads. None and -1 mean every core.
    verbose : bool, default False
        Show progress bars.

    Examples
    --------
    The class says whether two switches differ, which neither shows alone.

    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]] * 50
    >>> y = ["same", "differ", "differ", "same"] * 50
    >>> LocalNB().fit(X, y).predict([[0, 1], [1, 1]]).tolist()
    ['differ', 'same']
    """

    estimator: BaseEstimator | None = None
    _: KW_ONLY
    n_neighbors: int = 50
    n_jobs: int | None = None
    verbose: bool | int = False

    default_estimator = GaussianNB

    def predict_log_proba(self, X: Any) -> Array:
        """Return ln P(class | x), which is -inf for a class that is not near.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)

        Returns
        -------
        log_probabilities : array of shape (n_rows, n_classes)
        """
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _learner(self) -> LocalLearner:
        return LocalLearner(base_of(self), self.n_neighbors)

    def __sklearn_tags__(self) -> Tags:
        tags = with_tags_of(base_of(self), super().__sklearn_tags__())
        tags.input_tags.string = False
        return tags


@dataclass(frozen=True)
class _NeighbourEncoder(Encoder):
    """Takes measurements, which must also suit the classifier that is fitted to the neighbours."""

    estimator: BaseEstimator

    def encode(self, X: Matrix, columns: Columns, workers: Workers) -> RawInput:
        rows = as_matrix(check_measurements(X, workers))
        encoder = self.estimator._learner().counting.encoder if isinstance(self.estimator, Classifier) else None
        if not isinstance(encoder, MeasurementEncoder | None):
            # Checked now, a fault is named by its row in X, and not by its place among the neighbours.
            encoded = encoder.encode(rows, columns, workers)
            if isinstance(encoded, DenseMatrix):
                finish_checks(encoded, workers)
        return RawInput(rows, workers)
