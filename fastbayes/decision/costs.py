"""Costs as thresholds."""

from typing import Any

import numpy as np

from fastbayes._kernels.support.types import Array
from fastbayes._support.params import check_number


def cost_threshold(false_positive: Any, false_negative: Any) -> float | Array:
    """Return the probability above which it costs least to switch a label on: fp / (fp + fn).

    Parameters
    ----------
    false_positive, false_negative : float or array of shape (n_labels,)
        The cost of each kind of error.

    Returns
    -------
    threshold : float or array of shape (n_labels,)
        For the `threshold` argument of a multi-label model.

    Examples
    --------
    >>> cost_threshold(1, 4)
    0.2
    """
    for name, costs in ("false_positive", false_positive), ("false_negative", false_negative):
        for cost in np.ravel(costs).tolist():
            check_number(name, cost, 0)
    shapes = np.shape(false_positive), np.shape(false_negative)
    if len(set(shapes) - {()}) > 1:
        raise ValueError(f"false_positive has shape {shapes[0]}, but false_negative has shape {shapes[1]}")
    both = np.add(false_positive, false_negative, dtype=np.float64)
    if not np.all(both):
        raise ValueError("false_positive and false_negative are both 0, so no threshold is better than another")
    threshold = false_positive / both
    return threshold if np.ndim(threshold) else float(threshold)
