"""How well labels are ranked.

`positions` is the first result of `predict_top_k`: each row's best labels, best first. `k` defaults to its width.
Every row counts in a mean, and one with no true label scores 0.
"""

from typing import Any

import numpy as np

from fastbayes._inputs.columns import names_in, order_by_name
from fastbayes._inputs.masks import masked_as_missing, refuse_masked
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.base import LabelTotals
from fastbayes._support.csr import row_numbers
from fastbayes._support.errors import RowError
from fastbayes._support.params import check_number
from fastbayes._support.types import SparseMatrix
from fastbayes.metrics._checks import beside_scores, check_same_shape, truth_matrix


def precision_at_k(Y: Any, positions: Any, k: int | None = None, *, labels: Any = None) -> float:
    """Return the mean share of the k best labels that are true.

    Parameters
    ----------
    Y : 0/1 matrix of shape (n_rows, n_labels), or lists of tags
        The true labels.
    positions : integer array of shape (n_rows, at least k)
        Each row's labels, best first, as `predict_top_k` gives them. A position of -1 is a miss.
    k : int, optional
        The default is the width of `positions`.
    labels : array of shape (n_labels,), optional
        The model's `classes_`, which lists of tags need. A true tag that is not among them is a miss.

    Returns
    -------
    precision : float
    """
    _, _, hits, k = _hits(Y, positions, k, labels)
    return float(hits.sum() / (k * len(hits)))


def recall_at_k(Y: Any, positions: Any, k: int | None = None, *, labels: Any = None) -> float:
    """Return the mean share of a row's true labels that are among its k best.

    Parameters
    ----------
    Y : 0/1 matrix of shape (n_rows, n_labels), or lists of tags
        The true labels.
    positions : integer array of shape (n_rows, at least k)
        Each row's labels, best first, as `predict_top_k` gives them. A position of -1 is a miss.
    k : int, optional
        The default is the width of `positions`.
    labels : array of shape (n_labels,), optional
        The model's `classes_`, which lists of tags need. A true tag that is not among them is a miss.

    Returns
    -------
    recall : float
    """
    truth, _, hits, _ = _hits(Y, positions, k, labels)
    return float(np.mean(hits.sum(axis=1) / np.maximum(np.diff(truth.indptr), 1)))


def ndcg_at_k(Y: Any, positions: Any, k: int | None = None, *, labels: Any = None) -> float:
    """Return the mean gain of the k best labels, discounted by log2(1 + rank), over the best gain possible.

    Parameters
    ----------
    Y : 0/1 matrix of shape (n_rows, n_labels), or lists of tags
        The true labels.
    positions : integer array of shape (n_rows, at least k)
        Each row's labels, best first, as `predict_top_k` gives them. A position of -1 is a miss.
    k : int, optional
        The default is the width of `positions`.
    labels : array of shape (n_labels,), optional
        The model's `classes_`, which lists of tags need. A true tag that is not among them is a miss.

    Returns
    -------
    ndcg : float
    """
    truth, _, hits, k = _hits(Y, positions, k, labels)
    discounts = 1 / np.log2(2 + np.arange(min(k, max(truth.shape[1], hits.shape[1]))))
    ideal = np.cumsum(discounts)[np.clip(np.diff(truth.indptr), 1, len(discounts)) - 1]
    return float(np.mean(hits @ discounts[: hits.shape[1]] / ideal))


def label_propensities(Y_train: Any, *, a: float = 0.55, b: float = 1.5, labels: Any = None) -> Array:
    """Return the chance that each label was recorded where it applied, by the model of Jain, Prabhu and Varma (2016).

    It is 1 / (1 + (ln n - 1) ((b + 1) / (n_l + b))^a) for a label on n_l of n training rows.

    Parameters
    ----------
    Y_train : 0/1 matrix of shape (n_rows, n_labels), or lists of tags
    a : float, default 0.55
    b : float, default 1.5
    labels : array of shape (n_labels,), optional
        The model's `classes_`, which lists of tags need.

    Returns
    -------
    propensities : array of shape (n_labels,)
    """
    truth = truth_matrix(Y_train, labels, "Y_train")
    n_labels = truth.shape[1] if labels is None else len(labels)
    return _propensities(np.bincount(truth.indices, minlength=n_labels)[:n_labels], truth.shape[0], a, b)


def propensities_in(totals: LabelTotals, n_labels: int) -> Array:
    """Return the propensities of a model's labels, followed by those of labels that it never saw."""
    label_rows = np.pad(totals.label_weights, (0, n_labels - len(totals.label_weights)))
    return _propensities(label_rows, totals.total_weight)


def _propensities(label_rows: Array, n_rows: float, a: float = 0.55, b: float = 1.5) -> Array:
    return 1 / (1 + max(np.log(n_rows) - 1, 0) * ((b + 1) / (label_rows + b)) ** a)


def propensity_scored_precision_at_k(
    Y: Any, positions: Any, propensities: Any, k: int | None = None, *, labels: Any = None
) -> float:
    """Return precision at k with each hit weighted by 1 / propensity, over the most that any ranking could reach.

    Parameters
    ----------
    Y : 0/1 matrix of shape (n_rows, n_labels), or lists of tags
        The true labels.
    positions : integer array of shape (n_rows, at least k)
        Each row's labels, best first, as `predict_top_k` gives them. A position of -1 is a miss.
    propensities : array of shape (n_labels,)
        From `label_propensities`. A true tag that is not among `labels` gets the lowest.
    k : int, optional
        The default is the width of `positions`.
    labels : array of shape (n_labels,), optional
        The model's `classes_`, which lists of tags need. A true tag that is not among them is a miss.

    Returns
    -------
    precision : float
    """
    truth, positions, hits, k = _hits(Y, positions, k, labels)
    names = names_in(Y) if labels is None else np.fromiter(labels, object)
    order = order_by_name(np.fromiter(propensities.index, object), names) if hasattr(propensities, "iloc") else None
    propensities = np.asarray(masked_as_missing(propensities), np.float64)
    propensities = propensities if order is None else propensities[order]
    n_labels = truth.shape[1] if labels is None else len(labels)
    if propensities.shape != (n_labels,) or not (propensities > 0).all():
        raise ValueError(f"propensities must be {n_labels} numbers above 0, one for each label")
    propensities = np.pad(propensities, (0, truth.shape[1] - n_labels), "minimum")
    rows = row_numbers(truth)
    gains = 1 / propensities[truth.indices]
    rank = np.arange(len(rows)) - truth.indptr[rows]
    best = gains[np.lexsort((-gains, rows))][rank < k].sum()
    return float((hits / propensities[positions]).sum() / best) if best else 0.0


def ranking_loss(Y: Any, scores: Any, *, labels: Any = None) -> float:
    """Return the mean share of a row's (true, false) label pairs that dense `scores` rank wrongly or tie.

    Parameters
    ----------
    Y : 0/1 matrix of shape (n_rows, n_labels), or lists of tags
        The true labels.
    scores : array of shape (n_rows, n_labels)
    labels : array of shape (n_labels,), optional
        The model's `classes_`, which lists of tags need. A true tag that is not among them is a miss.

    Returns
    -------
    loss : float
    """
    from sklearn.metrics import label_ranking_loss

    refuse_masked(scores, "scores", "every label needs a score")
    Y, scores, labels = beside_scores(Y, scores, "scores", labels)
    truth = truth_matrix(Y, labels)
    scores = np.asarray(scores)
    if labels is not None and scores.shape[1:] == (len(labels),):  # other true tags rank last
        lowest = np.finfo(np.float64).min
        scores = np.pad(scores.astype(np.float64), ((0, 0), (0, truth.shape[1] - len(labels))), constant_values=lowest)
    check_same_shape(truth, scores, "scores")
    return float(label_ranking_loss(truth.copy(), scores)) if truth.shape[1] > 1 else 0.0


def _hits(Y: Any, positions: Any, k: int | None, labels: Any) -> tuple[SparseMatrix, Array, Array, int]:
    truth = truth_matrix(Y, labels)
    refuse_masked(positions, "positions", "filled(-1) makes it a miss")
    positions = np.asarray(positions)
    n_rows = truth.shape[0]
    n_labels = truth.shape[1] if labels is None else min(len(labels), truth.shape[1])
    if positions.ndim != 2 or len(positions) != n_rows or positions.dtype.kind not in "iu" or not positions.size:
        raise ValueError(
            f"positions must be integers of shape ({n_rows}, k), not {positions.dtype} of {positions.shape}"
        )
    if positions.min() < -1 or positions.max() >= n_labels:
        raise ValueError(f"positions must lie from 0 to {n_labels - 1}, as Y has {n_labels} labels, or be -1")
    k = positions.shape[1] if k is None else k
    check_number("k", k, 1, whole=True)
    if positions.shape[1] < min(k, n_labels):
        raise ValueError(f"k is {k}, but positions has only {positions.shape[1]} columns")
    ordered = np.sort(positions, axis=1)
    for row, place in np.argwhere((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0))[:1]:
        cause = f"the position {ordered[row, place]} is there twice, and would count twice: pad a short row with -1"
        raise RowError("positions", row, cause)
    positions = positions[:, :k]
    hits = truth[np.repeat(np.arange(n_rows), positions.shape[1]), positions.ravel()]
    return truth, positions, (hits.reshape(positions.shape) != 0) & (positions >= 0), k
