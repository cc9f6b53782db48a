"""The `allowed` argument: the labels that a prediction may use."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from fastbayes._inputs.columns import in_order_of
from fastbayes._inputs.matrices import check_csr, check_matrix
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import entries_where, read_only, row_numbers, to_scipy
from fastbayes._support.errors import list_first
from fastbayes._support.lookup import find_named
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label, is_sparse
from fastbayes._targets.target import Target

Allowed = Array | CSR
"""A flag for each label, or each row's own labels."""


def check_allowed(allowed: Any, target: Target, n_rows: int) -> Allowed:
    if target.kind == "multidimensional":
        raise ValueError("allowed has no meaning for a multi-dimensional target")
    if is_sparse(allowed) or len(getattr(allowed, "shape", ())) == 2:
        if allowed.shape != (n_rows, target.n_labels):
            needed = f"a row for each row of X and a column for each label, {(n_rows, target.n_labels)}"
            raise ValueError(f"allowed has shape {allowed.shape}, but a mask needs {needed}")
        allowed = in_order_of(allowed, target.classes[0])
        return check_csr(check_matrix(allowed), Workers(), name="allowed")
    if isinstance(allowed, str | bytes | Mapping) or not isinstance(allowed, Iterable):
        raise ValueError(f"allowed must be a list of labels or a sparse mask, not {allowed!r:.60}")
    labels = allowed.tolist() if hasattr(allowed, "tolist") else list(allowed)
    if labels and isinstance(labels[0], bool | np.bool_) and target.classes[0].dtype != bool:
        raise ValueError("allowed holds True or False, but must list labels: give classes_[flags]")
    # A service gives the same list many times, and looking it up can take a third as long as scoring a batch.
    known, flags = vars(target).get("_last_allowed", (None, None))
    with suppress(ValueError):  # an array among the labels cannot be compared, and is refused below
        if labels == known:
            return flags
    flags = _flags_of(labels, target)
    vars(target)["_last_allowed"] = labels, flags
    return flags


def _flags_of(labels: list[Label], target: Target) -> Array:
    named = np.fromiter(labels, object, len(labels))
    try:
        positions = find_named(named, target.classes[0])
    except TypeError:
        raise ValueError(f"allowed must be a list of labels or a sparse mask, not {labels!r:.60}") from None
    if (positions < 0).any():
        raise ValueError(f"allowed names labels that the model does not have: {list_first(named[positions < 0])}")
    flags = np.zeros(target.n_labels, bool)
    flags[positions] = True
    return read_only(flags)


def are_allowed(labels: CSR, allowed: Allowed) -> Array:
    """Return whether each stored label of each row is allowed."""
    if not isinstance(allowed, CSR):
        return allowed[labels.indices]
    if not len(labels.indices):
        return np.zeros(0, bool)
    return to_scipy(allowed)[row_numbers(labels), labels.indices] != 0


def only_allowed(labels: CSR, allowed: Allowed) -> CSR:
    return entries_where(labels, are_allowed(labels, allowed))
