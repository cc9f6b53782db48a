"""The `threshold` argument: a label is on when its probability is above its threshold."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core.errors import sample_of
from .._core.settings import check_choice, check_number
from .._core.target import Target, find
from .._kernels.layout import Array


def check_threshold(threshold: Any) -> None:
    if isinstance(threshold, str):
        check_choice("threshold", threshold, ("auto",))
    else:
        for value in threshold.values() if isinstance(threshold, Mapping) else np.ravel(threshold).tolist():
            check_number("threshold", value, 0, 1)


def thresholds_for(threshold: Any, target: Target) -> Array:
    """Return one threshold for each label."""
    thresholds = np.full(target.size, 0.5)
    if isinstance(threshold, str):
        return thresholds
    if target.exclusive:
        is_number = not isinstance(threshold, Mapping) and np.ndim(threshold) == 0
        if target.kind == "single" and is_number and target.size == 2:
            return np.array([1 - threshold, threshold], np.float64)
        if target.kind == "single" and is_number and threshold == 0.5:
            return thresholds
        raise ValueError(f"threshold={threshold!r} would do nothing: each row gets its most probable class")
    if isinstance(threshold, Mapping):
        labels = np.fromiter(threshold, object)
        positions = find(labels, target.classes[0])
        if (positions < 0).any():
            raise ValueError(f"threshold names labels that the model does not have: {sample_of(labels[positions < 0])}")
        thresholds[positions] = list(threshold.values())
    elif np.shape(threshold) in ((), (target.size,)):
        thresholds[:] = threshold
    else:
        raise ValueError(f"threshold has shape {np.shape(threshold)}, but there are {target.size} labels")
    return thresholds
