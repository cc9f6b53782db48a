"""Measures of probabilities: what a threshold on them trades, and whether they come true as often as they say.

A threshold trades precision against recall, and against the share of rows that get a label.
"""

from operator import add
from typing import Any, NamedTuple, Self

import numpy as np

from fastbayes._inputs.matrices import check_matrix
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import row_numbers
from fastbayes._support.params import check_number
from fastbayes._support.types import SparseMatrix
from fastbayes.metrics._checks import beside_scores, check_probabilities, check_same_shape, indicator, truth_matrix

THRESHOLDS = np.r_[np.arange(1, 20) / 20, 0.98, 0.99]


class ThresholdCurve(NamedTuple):
    """The result of `threshold_curve`: four arrays of one length.

    Attributes
    ----------
    thresholds : a label is applied when its probability is above the threshold
    precision : the share of the applied labels that are true; NaN where none is applied
    recall : the share of the true labels that are applied
    tagged : the share of the rows that get at least one label
    """

    thresholds: Array
    precision: Array
    recall: Array
    tagged: Array


class CurveCounts(NamedTuple):
    """The counts behind a curve, which add up over batches. The first three have an entry for each threshold."""

    n_applied: Array
    n_right: Array
    n_tagged: Array
    n_true: int
    n_rows: int

    @classmethod
    def of(cls, truth: SparseMatrix, probabilities: CSR, thresholds: Array) -> Self:
        def n_above(values: Array) -> Array:
            return len(values) - np.searchsorted(np.sort(values), thresholds, side="right")

        values = probabilities.values
        rows = row_numbers(probabilities)
        is_right = truth[rows, probabilities.indices] != 0 if len(rows) else np.zeros(0, bool)
        best = np.zeros(probabilities.n_rows)
        np.maximum.at(best, rows, values)
        return cls(n_above(values), n_above(values[is_right]), n_above(best), truth.nnz, probabilities.n_rows)

    def plus(self, other: Self) -> Self:
        return type(self)(*map(add, self, other))

    def curve(self, thresholds: Array) -> ThresholdCurve:
        precision = self.n_right / np.where(self.n_applied > 0, self.n_applied, np.nan)
        return ThresholdCurve(thresholds, precision, self.n_right / max(self.n_true, 1), self.n_tagged / self.n_rows)


def threshold_curve(Y: Any, probabilities: Any, thresholds: Any = None, *, labels: Any = None) -> ThresholdCurve:
    """Return the precision, the recall and the share of rows that get a label, at each threshold.

    Parameters
    ----------
    Y : 0/1 matrix of shape (n_rows, n_labels), or lists of tags
        The true labels. A tag that is not among `labels` is missed at every threshold.
    probabilities : array or sparse matrix of shape (n_rows, n_labels)
        They may come from `predict_proba_above`, with a bound that is not above the lowest threshold.
    thresholds : array of floats from 0 to 1, optional
        The default is 0.05, 0.1, ..., 0.95, 0.98 and 0.99.
    labels : array of shape (n_labels,), optional
        The model's `classes_`, which lists of tags need.

    Returns
    -------
    curve : ThresholdCurve
    """
    thresholds = np.ravel(THRESHOLDS if thresholds is None else thresholds).tolist()
    for threshold in thresholds:
        check_number("a threshold", threshold, 0, 1)
    Y, probabilities, labels = beside_scores(Y, probabilities, "probabilities", labels)
    truth = truth_matrix(Y, labels)
    probabilities = check_matrix(probabilities)
    check_same_shape(truth if labels is None else truth[:, : len(labels)], probabilities, "probabilities")
    stated = check_probabilities(probabilities)
    cuts = np.array(thresholds, np.float64)
    return CurveCounts.of(truth, stated, cuts).curve(cuts)


def calibration_error(
    Y: Any, probabilities: Any, *, min_probability: float = 0.1, n_bins: int = 10, labels: Any = None
) -> float:
    """Return the mean gap between stated probabilities and how often they came true.

    The probabilities are put in bins. The result is the sum over the bins of `|sum(p - y)|`, divided by the number of
    probabilities, or 0 if there is none.

    Parameters
    ----------
    Y : 0/1 matrix of shape (n_rows, n_labels), or lists of tags
        The true labels.
    probabilities : array or sparse matrix of shape (n_rows, n_labels)
        They may come from `predict_proba_above`.
    min_probability : float, default 0.1
        Probabilities up to this are left out. Among many labels they are so many, and so near 0, that they would hide
        any error.
    n_bins : int, default 10
        The number of bins of equal width from 0 to 1.
    labels : array of shape (n_labels,), optional
        The model's `classes_`, which lists of tags need.

    Returns
    -------
    error : float
    """
    Y, probabilities, labels = beside_scores(Y, probabilities, "probabilities", labels)
    if labels is not None:
        Y = truth_matrix(Y, labels)[:, : len(labels)]
    counts, stated, came_true = binned_probabilities(Y, probabilities, min_probability, n_bins)
    return float(np.abs(stated - came_true).sum() / max(counts.sum(), 1))


def binned_probabilities(Y: Any, probabilities: Any, min_probability: float, n_bins: int) -> tuple[Array, Array, Array]:
    """Return each bin's number of probabilities, their sum, and how many came true."""
    check_number("min_probability", min_probability, 0, 1)
    check_number("n_bins", n_bins, 1, whole=True)
    truth = indicator(Y)
    probabilities = check_matrix(probabilities)
    check_same_shape(truth, probabilities, "probabilities")
    stated = check_probabilities(probabilities)
    counted = stated.values > min_probability
    if not counted.any():
        return np.zeros(0, int), np.zeros(0), np.zeros(0)
    p = stated.values[counted]
    came_true = truth[row_numbers(stated)[counted], stated.indices[counted]]
    bins = np.minimum(p * n_bins, n_bins - 1).astype(int)
    return np.bincount(bins), np.bincount(bins, p), np.bincount(bins, came_true)
