"""The attribute `threshold_`, of the models that switch a label on when its probability is above a threshold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastbayes._calibration.assigned_thresholds import AssignedThresholds
from fastbayes._calibration.thresholds import check_threshold, given_thresholds
from fastbayes._kernels.support.types import Array
from fastbayes.multilabel.base import MultiLabelClassifier


def _get(model: MultiLabelClassifier) -> Array:
    """A label is on when its probability is above its entry here.

    Assigning a number, an array or {label: number} changes it until the next `fit`. It stays through
    `partial_fit`, `forget`, `merge` and a save; a number also holds for labels that come later.
    """
    thresholds = model.state_.get_parameters(model._workers()).thresholds
    assert thresholds is not None
    return thresholds


def _assign(model: MultiLabelClassifier, threshold: Any) -> None:
    if isinstance(threshold, str):
        raise ValueError(f"threshold_ takes numbers; to tune it, fit with threshold={threshold!r}")
    check_threshold(threshold)
    with model._turn():
        state = model.state_
        state.learner.threshold_rule()._replace(threshold=threshold).check()
        given = given_thresholds(threshold, state.target)
        if np.ndim(threshold) == 0 and not isinstance(threshold, Mapping):
            assigned = AssignedThresholds(float(threshold))
        else:
            assigned = (state.assigned or AssignedThresholds()).updated(given, state.target)
        assigned = replace(assigned, argument=model._learner().threshold_rule().threshold)
        parameters = assigned.applied_to(state.get_parameters(model._workers()), state.target)
        model._state = replace(state, parameters=parameters, assigned=assigned)


threshold_attribute = property(_get, _assign)
