"""Measures of decisions among classes, some of which may be rejections."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from fastbayes._inputs.columns import in_order_of, names_in
from fastbayes._inputs.masks import refuse_masked
from fastbayes._inputs.matrices import check_matrix, check_weights
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.base import LabelTotals
from fastbayes._statistics.priors import Priors
from fastbayes._support.csr import to_scipy
from fastbayes._support.errors import RowError, list_first
from fastbayes._support.limits import check_memory
from fastbayes._support.lookup import find_named
from fastbayes._support.params import check_choice, check_flag
from fastbayes._support.types import Matrix, is_sparse
from fastbayes._targets.alignment import true_labels
from fastbayes._targets.encoding import encode_labels, kind_of, unwrapped
from fastbayes._targets.losses import check_loss, check_reject_cost, check_reject_label
from fastbayes._targets.target import Target
from fastbayes.metrics._checks import beside_scores, check_probabilities, in_one_order, indicator, united


def confusion_matrix(
    y: Any,
    predicted: Any,
    *,
    labels: Any = None,
    reject_label: Any = None,
    normalize: str | None = None,
    sample_weight: Any = None,
) -> Array:
    """Return the K x (K + 1) matrix of true classes (rows) and decisions (columns). The last column holds rejections.

    Parameters
    ----------
    y, predicted : a class for each row, or a 0/1 matrix with one 1 in each
    labels : list of classes, optional
        Their order. The default is all that occur, sorted.
    reject_label : optional
        What stands in `predicted` for a rejected row.
    normalize : {"true", "all"}, optional
        Divide by each row's sum, which gives P(decision | class), or by the sum of all. By default rows are counted.
    sample_weight : array, optional
    """
    check_choice("normalize", normalize, (None, "true", "all"))
    matrix = _confusions(y, predicted, labels, reject_label, sample_weight)[1]
    if normalize is None:
        return matrix.astype(np.int64) if sample_weight is None else matrix
    totals = matrix.sum(axis=1 if normalize == "true" else None, keepdims=True)
    return matrix / np.where(totals > 0, totals, 1)


def total_risk(
    y: Any,
    predicted: Any,
    loss: Any = None,
    *,
    reject_cost: Any = None,
    reject_label: Any = None,
    priors: Any = None,
    labels: Any = None,
    sample_weight: Any = None,
) -> float:
    """Return the sum over classes k and decisions l of P(k) loss[k, l] P(l | k): by default, the mean loss of a row.

    Parameters
    ----------
    y, predicted, labels, sample_weight
        As in `confusion_matrix`.
    loss, reject_cost, reject_label
        As in `BayesDecision`.
    priors : "uniform" or array of shape (n_classes,), optional
        P(k). The default is the class frequencies in y.

    Returns
    -------
    risk : float
    """
    classes, matrix = _confusions(y, predicted, labels, reject_label, sample_weight)
    if (reject_cost is None) != (reject_label is None):
        raise ValueError("reject_cost and reject_label need each other")
    losses = 1 - np.eye(len(classes)) if loss is None else check_loss(loss, classes)
    costs = np.column_stack([losses, check_reject_cost(0 if reject_cost is None else reject_cost, classes)])
    totals = LabelTotals(matrix.sum(axis=1), float(matrix.sum()))
    given = Priors("priors", priors)
    totals.require_weight()
    given.check()
    shares = given.of_classes(totals, Target("single", (classes,)))
    unknown = classes[(shares > 0) & (totals.label_weights == 0)]
    if len(unknown):
        raise ValueError(f"priors give weight to {list_first(unknown)}, but y has no such rows")
    return float(shares @ ((matrix * costs).sum(axis=1) / np.where(totals.label_weights > 0, totals.label_weights, 1)))


def posterior_error(
    y: Any, probabilities: Any, *, labels: Any = None, normalize: bool = True, sample_weight: Any = None
) -> float:
    """Return the sum over the classes of `|P(class | x) - [x is of it]|`, which lies from 0 to 2.

    Parameters
    ----------
    y : array of shape (n_rows,), or 0/1 matrix shaped like `probabilities`
    probabilities : array of shape (n_rows, n_classes)
    labels : array of shape (n_classes,), optional
        The class of each column of `probabilities`. The default is the sorted classes of y.
    normalize : bool, default True
        Take the mean over the rows. False takes their sum.
    sample_weight : array of shape (n_rows,), optional

    Returns
    -------
    error : float
    """
    check_flag("normalize", normalize)
    _, truth, stated = truth_beside(y, probabilities, labels)
    stated = stated.toarray() if is_sparse(stated) else stated
    weights = check_weights(sample_weight, len(stated))
    LabelTotals(np.empty(0), float(weights.sum())).require_weight()
    return float(weights @ np.abs(stated - truth).sum(axis=1) / (weights.sum() if normalize else 1))


def truth_beside(y: Any, probabilities: Any, labels: Any) -> tuple[Array, Any, Matrix]:
    """Check probabilities. Return the classes of their columns, y as a 0/1 matrix, and them as one of its shape."""
    kind = kind_of(unwrapped(y)[0])
    names = names_in(probabilities)
    if labels is None and names is not None and kind == "single":
        own = encode_labels(_classes_of(y, "y"), "single")[0].classes[0]
        if (find_named(own, names) >= 0).all():
            labels = np.array(sorted(names.tolist()))
    y, probabilities, labels = beside_scores(y, probabilities, "probabilities", labels)
    probabilities = check_matrix(probabilities)
    check_probabilities(probabilities)
    if kind != "single":
        target, rows = encode_labels(y, "tags" if kind == "tags" else "indicator")
        classes = target.classes[0] if labels is None else np.asarray(labels)
        truth = to_scipy(rows) if labels is None else true_labels(y, Target("indicator", (classes,)))
        truth = truth[:, : len(classes)] if kind == "tags" else truth  # a tag without a column has no probability
    else:
        classes, (positions,) = _positions({"y": _classes_of(y, "y")}, labels)
        truth = sp.csr_array((np.ones(len(y)), positions, np.arange(len(y) + 1)), (len(y), len(classes)))
    if truth.shape != probabilities.shape:
        shapes = f"y has {truth.shape} rows and classes, but probabilities has {probabilities.shape}"
        raise ValueError(f"{shapes}: give labels")
    return classes, truth, probabilities


def _confusions(y: Any, predicted: Any, labels: Any, reject_label: Any, sample_weight: Any) -> tuple[Array, Array]:
    y, predicted = in_one_order(y, predicted, "predicted", labels) if _is_matrix(y) else (y, predicted)
    predicted = in_order_of(predicted, labels)
    if labels is None and _is_matrix(y) != _is_matrix(predicted):  # the classes are then the names of the columns
        matrix, classes = (y, predicted) if _is_matrix(y) else (predicted, y)
        names = names_in(matrix)
        if names is not None and (find_named(_classes_of(classes, "y"), names) >= 0).any():
            labels = np.array(names.tolist())
    if labels is None and _is_matrix(y):
        labels = np.arange(np.shape(y)[1])
    y = _classes_of(y, "y", labels)
    predicted = _classes_of(predicted, "predicted", labels)
    if len(y) != len(predicted) or not len(y):
        raise ValueError(
            f"y has {len(y)} rows, and predicted has {len(predicted)}: they need the same number, at least 1"
        )
    is_decided = predicted.astype(object) != reject_label if reject_label is not None else np.ones(len(y), bool)
    classes, (truth, decided) = _positions({"y": y, "predicted": predicted[is_decided]}, labels)
    if reject_label is not None:
        check_reject_label(reject_label, classes)
    check_memory(8 * len(classes) ** 2, f"a confusion matrix of {len(classes):,} classes")
    cells = truth * (len(classes) + 1) + len(classes)
    cells[is_decided] += decided - len(classes)
    counts = np.bincount(cells, check_weights(sample_weight, len(y)), len(classes) * (len(classes) + 1))
    return classes, counts.reshape(len(classes), -1)


def _is_matrix(y: Any) -> bool:
    return (sp.issparse(y) or np.ndim(y) == 2) and np.shape(y)[1] > 1


def _classes_of(y: Any, name: str, labels: Any = None) -> Array:
    refuse_masked(y, name, "a class cannot be missing, so leave out its row")
    y = unwrapped(y)[0]
    if not sp.issparse(y) and np.shape(y)[1:] in ((), (1,)):
        return np.ravel(y)
    matrix = indicator(y, name)
    odd = np.flatnonzero(np.diff(matrix.indptr) != 1)
    if len(odd):
        raise RowError(name, odd[0], "there must be exactly one class; metrics.report is for many labels")
    if labels is not None and len(labels) != matrix.shape[1]:
        raise ValueError(f"{name} has {matrix.shape[1]} columns, but there are {len(labels)} labels")
    return matrix.indices if labels is None else np.asarray(labels)[matrix.indices]


def _positions(named: dict[str, Array], labels: Any) -> tuple[Array, list[Array]]:
    """Return the classes, and where each array's values stand among them."""
    encoded = [encode_labels(values, "single") for values in named.values()]
    classes = united([target for target, _ in encoded]).classes[0] if labels is None else np.asarray(labels)
    if classes.ndim != 1 or len(set(classes.tolist())) < len(classes):
        raise ValueError(f"labels must be a list of different classes, not {labels!r:.60}")
    positions = []
    for name, (target, rows) in zip(named, encoded, strict=True):
        found = find_named(target.classes[0], classes)
        if -1 in found:
            raise ValueError(f"{name} holds {list_first(target.classes[0][found < 0])}, which labels lacks")
        positions.append(found[rows.indices])
    return classes, positions
