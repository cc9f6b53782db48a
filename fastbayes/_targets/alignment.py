"""Set true labels beside a model's columns, to measure it."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from fastbayes._kernels.support.types import Array, Rows
from fastbayes._support.csr import row_numbers
from fastbayes._support.errors import sample_of
from fastbayes._support.lookup import find, find_in_sorted
from fastbayes._targets.encoding import encode_labels
from fastbayes._targets.forms import kind_of, unwrapped
from fastbayes._targets.target import Target


def true_labels(Y: Any, target: Target, *, are_tags: bool = False) -> Any:
    """Return Y as `align_labels` does. Tags and a 0/1 matrix may stand for each other.

    `are_tags` says that lists are tags even if they look like rows of a matrix.
    """
    kind = target.kind
    if not target.exclusive:
        plain = unwrapped(Y)[0]
        is_matrix = kind == "indicator" and (target.size == 1 or _are_flags(plain, target.size))
        kind = "indicator" if is_matrix or kind_of(plain) == "indicator" else "tags"
    own, rows = encode_labels(Y, kind if are_tags else "auto", known=kind)
    if kind == "indicator" and not own.is_matched_by_name(target):
        if own.size != target.size:
            raise ValueError(f"Y has {own.size} columns, but the model has {target.size} labels")
        own = target
    return align_labels(own, rows, target, {})


def _are_flags(Y: Any, width: int) -> bool:
    """Return whether Y is a column of lists that each hold a 0 or 1 for every label."""
    return isinstance(Y, list) and all(
        isinstance(row, list | tuple | np.ndarray) and len(row) == width and all(value in (0, 1) for value in row)
        for row in Y
    )


def align_labels(own: Target, rows: Rows, target: Target, unseen: dict[Any, int]) -> Any:
    """Return `rows`, whose columns are those of `own`, as 0/1 CSR over the columns of `target`.

    A class that `target` lacks gets a column after those. `unseen` numbers them by (dimension, class), across calls.
    """
    if len(own.classes) != len(target.classes):
        raise ValueError(f"Y has {len(own.classes)} columns, but the model has {len(target.classes)} targets")
    dimensions = (
        np.arange(len(own.classes)) if own.names is None or target.names is None else find(own.names, target.names)
    )
    if -1 in dimensions:
        raise ValueError(f"Y has the columns {sample_of(own.names)}, but the model has {sample_of(target.names)}")
    used, parts = np.bincount(rows.indices, minlength=own.size) > 0, []
    for classes, start, dimension in zip(own.classes, own.bounds, dimensions.tolist(), strict=False):
        found = (find if target.kind == "indicator" else find_in_sorted)(classes, target.classes[dimension])
        positions = found + target.bounds[dimension]
        for new in np.flatnonzero((found < 0) & used[start : start + len(classes)]):
            positions[new] = target.size + unseen.setdefault((dimension, classes[new : new + 1].item()), len(unseen))
        parts.append(positions)
    arrays = rows.values.copy(), np.concatenate(parts)[rows.indices], rows.indptr.copy()
    return sp.csr_array(arrays, shape=(rows.height, target.size + len(unseen))).sorted_indices()


def node_values(labels: Rows, target: Target) -> Array:
    """Return a dense (rows, nodes) array: 0 or 1 for each label, or the position of each target's class (else 0)."""
    values = np.zeros((labels.height, len(target.classes) if target.exclusive else target.size), np.int32)
    rows = row_numbers(labels)
    if target.exclusive:
        nodes = np.searchsorted(target.bounds, labels.indices, side="right") - 1
        values[rows, nodes] = labels.indices - target.bounds[nodes]
    else:
        values[rows, labels.indices] = 1
    return values
