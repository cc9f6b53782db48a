"""Whether stated probabilities come true as often as they say."""

from typing import Any

import numpy as np

from fastbayes._inputs.matrices import check_csr, check_matrix, refuse_values
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import row_numbers
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes.metrics._checks import check_same_shape, indicator, truth_matrix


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
    stated = check_csr(probabilities, Workers(), name="probabilities")
    refuse_values(stated, (stated.values < 0) | (stated.values > 1), "not a probability", "probabilities")
    counted = stated.values > min_probability
    if not counted.any():
        return np.zeros(0, int), np.zeros(0), np.zeros(0)
    p = stated.values[counted]
    came_true = truth[row_numbers(stated)[counted], stated.indices[counted]]
    bins = np.minimum(p * n_bins, n_bins - 1).astype(int)
    return np.bincount(bins), np.bincount(bins, p), np.bincount(bins, came_true)
