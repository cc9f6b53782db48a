"""The multi-label models that switch a label on when its probability is above a threshold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastbayes._calibration.assigned_thresholds import AssignedThresholds
from fastbayes._calibration.thresholds import check_not_outgrown, check_threshold, given_thresholds, measure_to_tune
from fastbayes._inputs.columns import Columns
from fastbayes._kernels.support.types import Array
from fastbayes._targets.target import Target
from fastbayes.multilabel.wrapper import Wrapper


class Thresholded(Wrapper):
    """Owns the `threshold` argument."""

    threshold: Any
    _automatic_measure: str  # what "auto" is tuned for when calibrated

    @property
    def threshold_(self) -> Array:
        """A label is on when its probability is above its entry here.

        Assigning a number, an array or {label: number} changes it until the next `fit`. It stays through
        `partial_fit`, `forget`, `merge` and a save; a number also holds for labels that come later.
        """
        thresholds = self._fitted_state().get_parameters(self._workers()).thresholds
        assert thresholds is not None
        return thresholds

    @threshold_.setter
    def threshold_(self, threshold: Any) -> None:
        if isinstance(threshold, str):
            raise ValueError(f"threshold_ takes numbers; to tune it, fit with threshold={threshold!r}")
        check_threshold(threshold)
        state = self._fitted_state()
        state.estimator._check_threshold_has_a_part(threshold)
        given = given_thresholds(threshold, state.target)
        if np.ndim(threshold) == 0 and not isinstance(threshold, Mapping):
            assigned = AssignedThresholds(float(threshold))
        else:
            assigned = (state.assigned or AssignedThresholds()).updated(given, state.target)
        assigned = replace(assigned, argument=self.threshold)
        parameters = assigned.applied_to(state.get_parameters(self._workers()), state.target)
        self._state = replace(state, parameters=parameters, assigned=assigned)

    def _measure(self, target: Target | None = None) -> str | None:
        """Return the measure that thresholds are tuned for, if any."""
        if target is not None and target.is_exclusive:
            return None
        return measure_to_tune(self.threshold, self._automatic_measure if self._is_calibrated() else None)

    def _needs_sample(self) -> bool:
        return self._is_calibrated() or self._measure() is not None

    def _check_params(self) -> None:
        check_threshold(self.threshold)
        self._check_threshold_has_a_part(self.threshold)
        super()._check_params()

    def _check_threshold_has_a_part(self, threshold: Any) -> None:
        """Refuse a threshold that other settings leave without effect."""

    def _check_params_match_data(self, columns: Columns, target: Target) -> None:
        check_not_outgrown(self.threshold, target)
        super()._check_params_match_data(columns, target)
