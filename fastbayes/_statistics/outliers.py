"""Rows that lie so far out that they cannot be subtracted: the other rows' variance was rounded away when they came."""

import numpy as np

from fastbayes._inputs.dense import Features, as_matrix, take_columns
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.base import SufficientStatistics
from fastbayes._statistics.batch import Batch
from fastbayes._support.errors import RowError
from fastbayes._support.types import is_sparse


def refuse_outliers(whole: SufficientStatistics, part: SufficientStatistics, batch: Batch) -> None:
    """Refuse to take off a batch, whose sums are `part`, if that would leave a damaged variance."""
    for feature in np.flatnonzero(whole.damaged_without(part))[:1].tolist():
        row = farthest_first(batch.X, np.array([feature]))[0]
        value = _dense_columns(batch.X, np.array([feature]))[row, 0]
        cause = f"{batch.columns.describe(feature)} is {value:g}, so far from the rows that stay"
        raise RowError("X", row, f"{cause} that rounding has lost their variance: fit a new model on those rows")


def farthest_first(X: Features, features: Array) -> Array:
    """Order the rows by their best rank in distance from the median of any of some features."""
    values = np.ma.masked_invalid(_dense_columns(X, features))
    distances = np.ma.filled(abs(values - np.ma.median(values, axis=0)), -1)
    sizes = np.ma.filled(abs(values), -1)  # two rows are equally far from their median
    ranks = np.argsort(np.lexsort((-sizes, -distances), axis=0), axis=0)
    return np.argsort(ranks.min(axis=1), kind="stable")


def _dense_columns(X: Features, features: Array) -> Array:
    columns = as_matrix(take_columns(X, features))
    return np.asarray(columns.toarray() if is_sparse(columns) else columns, np.float64)
