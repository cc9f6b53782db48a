"""Set true labels beside a model's columns, to measure it."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .._kernels.layout import Array, Rows
from .errors import sample_of
from .label_forms import kind_of, unwrapped
from .labels import encode_labels
from .rows import row_numbers
from .target import Target, find


def true_labels(Y: Any, target: Target) -> Any:
    """Return Y as `align_labels` does. Tags and a 0/1 matrix may stand for each other."""
    kind = target.kind
    if not target.exclusive:
        plain = unwrapped(Y)[0]
        is_one_column = kind == "indicator" and target.size == 1
        kind = "indicator" if is_one_column or kind_of(plain) == "indicator" else "tags"
    own, rows = encode_labels(Y, kind)
    if kind == "indicator" and not own.is_matched_by_name(target):
        if own.size != target.size:
            raise ValueError(f"Y has {own.size} columns, but the model has {target.size} labels")
        own = target
    return align_labels(own, rows, target, {})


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
        found = find(classes, target.classes[dimension])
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
