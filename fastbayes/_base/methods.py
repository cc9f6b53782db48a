"""Prediction methods that some families of classifiers share."""

from typing import Any

import scipy.sparse as sp
from scipy.special import log_softmax

from fastbayes._base.classifier import Classifier
from fastbayes._inputs.dense import stored_values
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.explaining import explain
from fastbayes._support.csr import to_scipy


class OneTarget(Classifier):
    """A classifier that gives each row one class."""

    def predict_proba(self, X: Any) -> Array:
        """Return P(class | x), of shape (n_rows, n_classes)."""
        return self._scores(X, as_probabilities=True)

    def predict_log_proba(self, X: Any) -> Array:
        """Return ln P(class | x), of shape (n_rows, n_classes)."""
        return log_softmax(self._scores(X), axis=1)

    def _scores(self, X: Any, *, as_probabilities: bool = False) -> Array:
        _, parameters, rows, workers = self._prepared(X)
        return parameters.scorer.scores(rows, workers, as_probabilities=as_probabilities)


class Explainable(Classifier):
    """A classifier whose log-odds are a sum over the features."""

    def explain(self, X: Any, label: Any) -> tuple[Any, Array]:
        """Split the log-odds of one label or class among the features of each row.

        Under calibration the contributions are those of the evidence, rescaled. A class is compared with each row's
        strongest other class.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        label : a value of `classes_`; for a multi-dimensional target, (column, class)

        Returns
        -------
        contributions : `csr_array` if X is sparse, else an array, of shape (n_rows, n_features)
        remainder : array of shape (n_rows,)
            The prior, absent features and other labels. With a row's contributions, it sums to the log-odds.
        """
        self._fitted_state().estimator._check_explainable()
        state, parameters, rows, workers = self._prepared(X)
        rows = stored_values(rows)
        contributions, remainder = explain(parameters.scorer, rows, state.target.column_of(label), workers)
        matrix = to_scipy(rows._replace(values=contributions))
        return matrix.copy() if sp.issparse(X) else matrix.toarray(), remainder

    def _check_explainable(self) -> None:
        """Refuse settings under which the log-odds are no such sum."""
