"""The work of `explain`, for the classifiers whose log-odds are a sum over the features."""

from typing import Any, cast

import numpy as np
import scipy.sparse as sp

from fastbayes._base.classifier import Classifier
from fastbayes._inputs.dense import Features, stored_values
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.explaining import explain
from fastbayes._support.csr import to_scipy
from fastbayes._support.types import Label, Matrix


def feature_contributions(model: Classifier, X: Any, label: Label) -> tuple[Matrix, Array]:
    """Return each feature's part of the label's log-odds, sparse if X is, and the remainder of each row."""
    model.state_.check_explainable()
    state, parameters, rows, workers = model._prepared(X)
    rows = stored_values(cast(Features, rows))
    own = np.full(rows.n_rows, state.target.column_of(label))
    contributions, remainder = explain(parameters.scorer, rows, own, workers)
    matrix = to_scipy(rows._replace(values=contributions))
    return matrix.copy() if sp.issparse(X) else matrix.toarray(), remainder
