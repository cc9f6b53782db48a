"""Set true labels beside a model's columns, to measure it."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from fastbayes._inputs.columns import in_order_of
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import row_numbers
from fastbayes._support.errors import list_first
from fastbayes._support.lookup import composed, find_in_sorted, find_named
from fastbayes._support.types import Label, SparseMatrix
from fastbayes._targets.encoding import encode_labels, kind_of, unwrapped
from fastbayes._targets.target import Target

UnseenLabels = dict[tuple[int, Label], int]
"""The column that each label unknown to the model was given, by its target and its name."""


def true_labels(Y: Any, target: Target, *, are_tags: bool = False) -> SparseMatrix:
    """Return Y as `align_labels` does. Tags and a 0/1 matrix may stand for each other.

    `are_tags` says that lists are tags even if they look like rows of a matrix.
    """
    kind = target.kind
    Y = in_order_of(Y, target.names if kind == "multidimensional" else target.classes[0])
    if not target.is_exclusive:
        plain = unwrapped(Y)[0]
        is_matrix = kind == "indicator" and (target.n_labels == 1 or _are_flags(plain, target.n_labels))
        kind = "indicator" if is_matrix or kind_of(plain) == "indicator" else "tags"
    own, rows = encode_labels(Y, kind if are_tags else "auto", known=kind)
    if kind == "indicator" and not own.is_matched_by_name(target):
        if own.n_labels != target.n_labels:
            raise ValueError(f"Y has {own.n_labels} columns, but the model has {target.n_labels} labels")
        own = target
    refuse_other_kind(own, target)
    return align_labels(own, rows, target, {})


def refuse_other_kind(own: Target, target: Target) -> None:
    """Refuse texts for a model's numbers, and the reverse. They would all be taken for labels that it never saw."""
    for given, known in zip(own.classes, target.classes, strict=False):
        if len(given) and len(known) and isinstance(given[0], str) != isinstance(known[0], str):
            cause = f"Y has labels such as {list_first(given, 3)}, but the model has {list_first(known, 3)}"
            raise ValueError(f"{cause}: convert them to {'text' if isinstance(known[0], str) else 'numbers'}")


def refuse_all_unseen(truth: SparseMatrix, target: Target, fewest_rows: int = 20) -> None:
    """Refuse aligned labels of which the model knows none, in some dimension. Any model would score 0 on them.

    A few rows, such as a small fold, may all have new labels by chance, and then 0 is the right measure.
    """
    is_used = np.bincount(truth.indices, minlength=target.n_labels)[: target.n_labels] > 0
    for known, used in zip(target.classes, np.split(is_used, target.class_offsets[1:-1]), strict=True):
        if truth.nnz and truth.shape[0] >= fewest_rows and not used.any():
            cause = "the model knows none of the labels in Y, so there is nothing to measure"
            raise ValueError(f"{cause}: give labels such as {list_first(known, 3)}")


def _are_flags(Y: Any, width: int) -> bool:
    """Return whether Y is a column of lists that each hold a 0 or 1 for every label."""
    return isinstance(Y, list) and all(
        isinstance(row, list | tuple | np.ndarray) and len(row) == width and all(value in (0, 1) for value in row)
        for row in Y
    )


def align_labels(own: Target, rows: CSR, target: Target, unseen: UnseenLabels) -> SparseMatrix:
    """Return `rows`, whose columns are those of `own`, as 0/1 CSR over the columns of `target`.

    A class that `target` lacks gets a column after those. `unseen` numbers them by (dimension, class), across calls.
    """
    if len(own.classes) != len(target.classes):
        raise ValueError(f"Y has {len(own.classes)} columns, but the model has {len(target.classes)} targets")
    dimensions = (
        np.arange(len(own.classes))
        if own.names is None or target.names is None
        else find_named(own.names, target.names)
    )
    if -1 in dimensions:
        raise ValueError(f"Y has the columns {list_first(own.names)}, but the model has {list_first(target.names)}")
    used = np.bincount(rows.indices, minlength=own.n_labels) > 0
    parts = []
    for classes, start, dimension in zip(own.classes, own.class_offsets, dimensions.tolist(), strict=False):
        is_plain = target.kind != "indicator" and not any(own.decomposed + target.decomposed)
        found = (find_in_sorted if is_plain else find_named)(classes, target.classes[dimension])
        positions = found + target.class_offsets[dimension]
        for new in np.flatnonzero((found < 0) & used[start : start + len(classes)]):
            positions[new] = target.n_labels + unseen.setdefault(
                (dimension, composed(classes[new : new + 1].item())), len(unseen)
            )
        parts.append(positions)
    arrays = rows.values.copy(), np.concatenate(parts)[rows.indices], rows.indptr.copy()
    return sp.csr_array(arrays, shape=(rows.n_rows, target.n_labels + len(unseen))).sorted_indices()


def node_values(labels: CSR, target: Target) -> Array:
    """Return a dense (rows, nodes) array: 0 or 1 for each label, or the position of each target's class (else 0)."""
    values = np.zeros((labels.n_rows, len(target.classes) if target.is_exclusive else target.n_labels), np.int32)
    rows = row_numbers(labels)
    if target.is_exclusive:
        nodes = np.searchsorted(target.class_offsets, labels.indices, side="right") - 1
        values[rows, nodes] = labels.indices - target.class_offsets[nodes]
    else:
        values[rows, labels.indices] = 1
    return values
