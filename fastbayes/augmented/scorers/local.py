"""Score each row by a model of its nearest training rows."""

import copy
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator

from fastbayes._base.clones import check_classifier, fitted_clone, log_posteriors
from fastbayes._inputs.dense import DenseMatrix
from fastbayes._inputs.raw import RawInput
from fastbayes._kernels.counting.moments import MEAN
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.gaussian import log_densities, parameters_of
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.base import LabelTotals
from fastbayes._statistics.moments import means_and_variances, moments_by_label, variances_of
from fastbayes._support.csr import from_scipy, one_label_each, read_only, to_scipy
from fastbayes._support.records import record, require, require_array, require_csr
from fastbayes._support.threads import Span, Workers, split_evenly
from fastbayes._support.types import Matrix, is_sparse
from fastbayes._targets.target import Target
from fastbayes.naive.gaussian import GaussianNB

_CELLS_AT_ONCE = 2**18
_NEIGHBOURS_AT_ONCE = 2**21


@record("LocalScorer", class_offsets="bounds")
class LocalScorer(Scorer):
    """The training rows, and the unfitted classifier of a neighbourhood."""

    estimator: BaseEstimator
    rows: Array | CSR
    positions: Array  # of each row's class
    weights: Array
    classes: Array
    n_neighbors: int
    class_offsets: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.classes), self._X.shape[1]

    @property
    def n_training_rows(self) -> int:
        return len(self.weights)

    def check(self) -> None:
        size = len(self.weights)
        check_classifier(self.estimator, "predict_proba", refitted=True)
        if isinstance(self.rows, CSR):
            require(self.rows.values.dtype in (np.float32, np.float64), "type of rows")
            require(
                require_csr(self.rows, self.rows.values.dtype, (size, self.rows.n_columns), "rows"), "order in rows"
            )
        else:
            require_array(self.rows, np.float64, (size, self.rows.shape[-1]), "rows")
        require_array(self.weights, np.float64, (size,), "weights")
        require_array(self.positions, np.uint32, (size,), "classes")
        require(self.positions.max() < len(self.classes) and 0 < self.n_neighbors <= size, "classes or neighbours")
        super().check()

    @cached_property
    def _X(self) -> Matrix:
        return to_scipy(self.rows) if isinstance(self.rows, CSR) else self.rows

    @cached_property
    def _means(self) -> Array:
        return _moments(self._X, np.zeros(len(self.weights), np.uint32), 1, self.weights)[0, MEAN]

    @cached_property
    def _index(self) -> BaseEstimator:
        from sklearn.neighbors import NearestNeighbors

        return NearestNeighbors(n_neighbors=self.n_neighbors).fit(self._searchable(self._X))

    def _searchable(self, X: Matrix) -> Matrix:
        """Fill in missing values. Dense rows are centred too, or distances from dot products would lose digits."""
        if not sp.issparse(self._X):
            return np.nan_to_num(_dense(X) - self._means)
        X = sp.csr_array(X, dtype=np.float64, copy=True)
        X.data = np.where(np.isnan(X.data), self._means[X.indices], X.data)
        return X

    def scores_per_block(self) -> int:
        return 2**20

    def split_rows(self, rows: RawInput, per_label: float) -> list[Span]:
        return [(0, rows.n_rows)]  # the search brings its own threads

    def fill_scores(self, rows: RawInput, start: int, out: Array) -> None:
        step = 1 + _NEIGHBOURS_AT_ONCE // max(self.n_neighbors, 1 if sp.issparse(self._X) else self.shape[1])
        for first in range(0, len(out), step):
            scores = out[first : first + step]
            self._fill_some(rows.taken(slice(start + first, start + first + len(scores))), scores)

    def _fill_some(self, queries: RawInput, out: Array) -> None:
        search = copy.copy(self._index).set_params(n_jobs=queries.workers.threads if len(out) > 100 else 1)
        nearest = np.sort(search.kneighbors(self._searchable(queries.X), return_distance=False), axis=1)
        if type(self.estimator) is not GaussianNB:
            for i, neighbours in enumerate(nearest):
                out[i] = self._refitted(RawInput(queries.X[i : i + 1], Workers(1)), neighbours)
            return
        cells = (self.n_neighbors + 3 * len(self.classes)) * self.shape[1]

        def estimate(start: int, stop: int) -> None:
            step = 1 + _CELLS_AT_ONCE // cells
            for first in range(start, stop, step):
                some = slice(first, min(first + step, stop))
                out[some] = self._gaussian_scores(_dense(queries.X[some]), nearest[some])

        queries.workers.map(estimate, split_evenly(len(out), 5 * cells, setup=5 * _CELLS_AT_ONCE))

    def _refitted(self, query: RawInput, neighbours: Array) -> Array:
        positions = self.positions[neighbours]
        is_near = np.bincount(positions, minlength=len(self.classes)) > 0
        if is_near.sum() == 1:
            return np.where(is_near, 0, -np.inf)
        around = query._replace(X=self._X[neighbours])
        model = fitted_clone(self.estimator, around, self.classes[positions], self.weights[neighbours], self.classes)
        return np.where(is_near, log_posteriors(model, query, self.classes)[0], -np.inf)

    def _gaussian_scores(self, queries: Array, nearest: Array) -> Array:
        """Give what `_refitted` would. Each (query, class) is counted as a label, so one pass serves all queries."""
        (n_queries, n_features) = queries.shape
        n_classes = len(self.classes)
        X = self._X[nearest.ravel()]
        weights = self.weights[nearest.ravel()]
        query = np.repeat(np.arange(n_queries), self.n_neighbors)
        labels = query * n_classes + self.positions[nearest.ravel()]
        class_rows = np.bincount(labels, weights, n_queries * n_classes).reshape(n_queries, n_classes)
        by_class = _moments(X, labels, class_rows.size, weights).reshape(n_queries, n_classes, 3, n_features)
        overall = _moments(X, query, n_queries, weights)[:, None]
        unweighted = overall if (weights == 1).all() else _moments(X, query, n_queries, np.ones(len(weights)))[:, None]

        means, variances = means_and_variances(by_class, overall, class_rows)
        variances += self.estimator.var_smoothing * variances_of(unweighted).max(axis=2, keepdims=True)
        gaussians = parameters_of(means, variances, variances_of(overall) > 0)
        priors = class_rows if self.estimator.priors is None else (class_rows > 0) * self._given_priors
        priors = np.where(priors.any(axis=1, keepdims=True), priors, class_rows)  # where every near class has none
        with np.errstate(divide="ignore"):
            return log_densities(queries[:, None], *gaussians).sum(axis=2) + np.log(priors)

    @cached_property
    def _given_priors(self) -> Array:
        return self.estimator._priors().of_classes(LabelTotals(np.empty(0), 0.0), Target("single", (self.classes,)))


def _dense(X: Matrix) -> Array:
    return X.toarray() if is_sparse(X) else X


def _moments(X: Matrix, labels: Array, n_labels: int, weights: Array) -> Array:
    rows = from_scipy(X) if sp.issparse(X) else DenseMatrix(X)
    return moments_by_label(rows, one_label_each(labels, n_labels), read_only(weights), Workers(1))
