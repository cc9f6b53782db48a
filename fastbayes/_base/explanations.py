"""The work of `explain`, for the classifiers whose log-odds are a sum over the features."""

from typing import Any, cast

import numpy as np
import scipy.sparse as sp

from fastbayes._base.classifier import Classifier
from fastbayes._inputs.dense import Features, stored_values
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import to_scipy
from fastbayes._support.types import Label, Matrix


class Explaining(Classifier):
    """A classifier that has `explain`."""

    def explain(self, X: Any, label: Label) -> tuple[Matrix, Array]:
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
        return feature_contributions(self, X, label)


def feature_contributions(model: Classifier, X: Any, label: Label) -> tuple[Matrix, Array]:
    """Return each feature's part of the label's log-odds, sparse if X is, and the remainder of each row."""
    model.state_.check_explainable()
    state, parameters, rows, workers = model._encoded(X)
    rows = stored_values(cast(Features, rows))
    own = np.full(rows.n_rows, state.target.column_of(label))
    contributions, remainder = parameters.explain(rows, own, workers)
    matrix = to_scipy(rows._replace(values=contributions))
    return matrix.copy() if sp.issparse(X) else matrix.toarray(), remainder
