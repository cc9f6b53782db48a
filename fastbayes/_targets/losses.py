"""Check what wrong decisions and rejections cost."""

from numbers import Real
from typing import Any

import numpy as np

from fastbayes._inputs.masks import refuse_masked
from fastbayes._kernels.support.types import Array
from fastbayes._support.errors import list_first
from fastbayes._support.lookup import all_composed, composed
from fastbayes._targets.target import refuse_other_order


def check_loss(loss: Any, classes: Array) -> Array:
    """Return a (classes, classes) matrix, with the truth in its rows and the decision in its columns."""
    n_classes = len(classes)
    matrix = _costs("loss", loss, classes)
    if matrix.shape != (n_classes, n_classes):
        hint = "; the cost of rejecting is reject_cost" if matrix.shape == (n_classes, n_classes + 1) else ""
        wanted = f"a row (truth) and a column (decision) for each of the {n_classes} classes {list_first(classes)}"
        raise ValueError(f"loss has shape {matrix.shape}, but needs {wanted}{hint}")
    return matrix


def check_reject_cost(reject_cost: Any, classes: Array) -> Array:
    """Return the cost of rejecting a row of each class."""
    costs = _costs("reject_cost", reject_cost, classes)
    if costs.shape not in ((), classes.shape):
        raise ValueError(f"reject_cost must be a number, or one for each of {len(classes)} classes, not {costs.shape}")
    return np.broadcast_to(costs, classes.shape).copy()


def check_reject_label(reject_label: Any, classes: Array) -> None:
    if not isinstance(reject_label, str | Real) or reject_label != reject_label:
        raise ValueError(f"reject_label must be a string or a number, not {reject_label!r:.60}")
    if composed(reject_label) in all_composed(classes).tolist():
        raise ValueError(f"reject_label {reject_label!r} is also a class")


def _costs(name: str, costs: Any, classes: Array) -> Array:
    refuse_other_order(name, costs, classes)
    refuse_masked(costs, name, "every cost is needed")
    try:
        array = np.array(costs, np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be numbers, in rows of equal length, not {costs!r:.60}") from None
    if not (np.abs(array) <= 1e100).all():
        raise ValueError(f"{name} must be finite; a large number can stand for 'never'")
    return array
