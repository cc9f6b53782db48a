"""Check what the metrics are given."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastbayes._inputs.columns import in_order_of, names_in
from fastbayes._inputs.matrices import check_csr, refuse_values
from fastbayes._kernels.support.types import CSR
from fastbayes._support.csr import to_scipy
from fastbayes._support.errors import list_first
from fastbayes._support.lookup import find_named
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label, Matrix, SparseMatrix
from fastbayes._targets.alignment import UnseenLabels, align_labels, refuse_all_unseen, true_labels
from fastbayes._targets.encoding import encode_labels
from fastbayes._targets.matching import in_one_spelling
from fastbayes._targets.target import Target


def indicator(Y: Any, name: str = "Y", for_tags: str = "") -> SparseMatrix:
    """Return a 0/1 matrix as checked CSR."""
    try:
        matrix = to_scipy(encode_labels(Y, "indicator")[1])
    except ValueError as error:
        advice = f"; lists of tags need {for_tags}" if for_tags else ""
        raise ValueError(f"{name} must be a 0/1 matrix of rows x labels{advice}. {error}") from None
    if not matrix.shape[0]:
        raise ValueError(f"{name} has no rows")
    return matrix


def check_same_shape(truth: Matrix, other: Matrix, name: str) -> None:
    if truth.shape != other.shape:
        raise ValueError(f"Y has shape {truth.shape}, but {name} has shape {other.shape}")


def in_one_order(Y: Any, other: Any, name: str, labels: Any = None) -> tuple[Any, Any]:
    """Match the columns of dataframes by name: with `labels` if they have those names, and else with each other."""
    Y, other = in_order_of(Y, labels), in_order_of(other, labels)
    names, others = names_in(Y), names_in(other)
    if names is None or others is None:
        return Y, other
    lacking = names[find_named(names, others) < 0]
    if len(lacking) and isinstance(names[0], str) and isinstance(others[0], str):
        advice = "rename its columns or, to match them by position, give an array"
        raise ValueError(f"Y has the columns {list_first(lacking)}, which {name} lacks: {advice}")
    return Y, in_order_of(other, names)


def beside_scores(Y: Any, scores: Any, name: str, labels: Any) -> tuple[Any, Any, Any]:
    """Return Y and scores with their columns in one order, and the labels, which a dataframe of scores may name."""
    names = names_in(scores)
    if labels is None and names is not None and holds_tags(Y):
        labels = names
    if labels is None:
        return *in_one_order(Y, scores, name), None
    if names is not None and len(labels) and isinstance(names[0], str):
        positions = find_named(np.fromiter(labels, object), names)
        if positions.min() < 0 <= positions.max():
            raise ValueError(f"{name} lacks the columns {list_first(np.fromiter(labels, object)[positions < 0])}")
    return Y, in_order_of(scores, labels), labels


def check_probabilities(matrix: Matrix) -> CSR:
    stated = check_csr(matrix, Workers(), name="probabilities")
    refuse_values(stated, (stated.values < 0) | (stated.values > 1), "not a probability", "probabilities")
    return stated


def truth_matrix(Y: Any, labels: Any, name: str = "Y") -> SparseMatrix:
    """Return a 0/1 matrix or, given the `labels` of the columns, lists of tags. Other tags get columns after those."""
    if labels is None:
        return indicator(Y, name, "labels=model.classes_")
    target = _target_of(labels)
    if len(getattr(Y, "shape", ())) == 2:
        truth = indicator(true_labels(Y, target), name)
    else:
        truth = tag_matrices([Y], labels)[0][0]
    refuse_all_unseen(truth, target)
    return truth


def _target_of(labels: Any) -> Target:
    return encode_labels(sp.csr_array((1, len(labels))), "indicator", labels)[0]


def tag_matrices(lists: Sequence[Any], labels: Any) -> tuple[list[SparseMatrix], list[Label]]:
    """Return some lists of tags as 0/1 matrices with the same columns, and those columns: `labels` and then others."""
    encoded = [encode_labels(Y, "tags") for Y in lists]
    if not all(rows.n_rows for _, rows in encoded):
        raise ValueError("the lists of tags have no rows")
    target = united([own for own, _ in encoded]) if labels is None else _target_of(labels)
    known = target.classes[0]
    for own, _ in encoded:
        tags = own.classes[0]
        if len(tags) and len(known) and isinstance(tags[0], str) != isinstance(known[0], str):
            raise ValueError(
                f"the tags are such as {list_first(tags, 3)}, but the labels such as {list_first(known, 3)}"
            )
    unseen: UnseenLabels = {}
    matrices = [align_labels(own, rows, target, unseen) for own, rows in encoded]
    for matrix in matrices:
        matrix.resize(matrix.shape[0], target.n_labels + len(unseen))
    return matrices, [*target.labels(), *(label for _, label in unseen)]


def united(targets: Sequence[Target]) -> Target:
    """Return the target that has the labels of all, each in one spelling."""
    target = reduce(Target.merged, targets)
    (move,) = in_one_spelling([target])
    return move[0] if move else target


def holds_tags(Y: Any) -> bool:
    """Return whether Y is lists of texts or sets, which cannot be the rows of a 0/1 matrix."""
    if getattr(Y, "ndim", 1) != 1 or not isinstance(Y, Iterable):
        return False
    rows = Y.to_pylist() if hasattr(Y, "to_pylist") else Y.to_list() if hasattr(Y, "to_list") else Y
    lists = (row for row in rows if isinstance(row, list | tuple | set | frozenset | np.ndarray))
    return any(isinstance(row, set | frozenset) or any(isinstance(tag, str) for tag in row) for row in lists)
